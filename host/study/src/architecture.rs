//! The models that a study compares.

use std::fmt;
use std::str::FromStr;

/// Which halves of an autoencoder are linear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Architecture {
    /// Neither.
    Ae,
    /// The encoder, as in lenc's codec.
    LencAe,
    /// The decoder.
    LdecAe,
    /// Both, trained from a random projection.
    Lae,
    /// Both, computed exactly.
    Pca,
}

impl Architecture {
    /// All, in the order of the table.
    pub const ALL: [Self; 5] = [Self::Ae, Self::LencAe, Self::LdecAe, Self::Lae, Self::Pca];

    /// Whether a network takes part in encoding.
    pub fn has_encoder_network(self) -> bool {
        matches!(self, Self::Ae | Self::LdecAe)
    }

    /// Whether a network takes part in decoding.
    pub fn has_decoder_network(self) -> bool {
        matches!(self, Self::Ae | Self::LencAe)
    }

    /// Its training steps for each of Lenc-AE's. AE's steps cost twice as much, and a linear
    /// decoder starts next to its optimum unless the UMAP loss moves that.
    pub(crate) fn share_of_steps(self, umap: bool) -> f32 {
        match self {
            Self::LencAe => 1.0,
            Self::Ae => 0.5,
            Self::LdecAe | Self::Lae if umap => 0.5,
            Self::LdecAe | Self::Lae => 0.05,
            Self::Pca => 0.0,
        }
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Ae => "AE",
            Self::LencAe => "Lenc-AE",
            Self::LdecAe => "Ldec-AE",
            Self::Lae => "LAE",
            Self::Pca => "PCA",
        })
    }
}

impl FromStr for Architecture {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let known = Self::ALL
            .into_iter()
            .find(|known| known.to_string().eq_ignore_ascii_case(name));
        known.ok_or("expected ae, lenc-ae, ldec-ae, lae or pca")
    }
}
