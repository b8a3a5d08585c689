//! A trained model: the device's parameters, and what the workstation needs to undo them.

mod counts;
mod file;
mod pacing;

use std::fmt;

use lenc_recording::{Layout, Precision};
use lenc_shared::cost::{Activity, Cost};
use lenc_shared::{Params, Settings};
use serde::{Deserialize, Serialize};

pub use counts::check_same_rows;
pub(crate) use counts::count;
pub use file::{FORMAT_VERSION, MAX_MODEL_BYTES};
pub use pacing::Pacing;

use crate::Error;
use crate::network::StoredNetwork;
use crate::synthesis::Inverse;

/// Names an encoder. Every packet carries it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EncoderId(pub u32);

impl fmt::Display for EncoderId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

impl Serialize for EncoderId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// An encoder and its decoder.
#[derive(Clone)]
pub struct Model {
    pub(crate) words: Vec<u32>,
    pub(crate) description: Description,
    /// One for each stage of the matrix.
    pub(crate) inverses: Vec<Inverse>,
    pub(crate) network: Option<StoredNetwork>,
}

/// All of a model that is not an array.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Description {
    pub layout: Layout,
    /// The error asked for, in the data's units: one value, or one for each channel.
    pub rmse: Vec<f64>,
    /// That error in the encoder's units.
    pub unit_error: f32,
    /// The most RMS error that a window can have, in the encoder's units.
    pub unit_bound: f32,
    pub pacing: Pacing,
    pub hold: Hold,
    pub training: TrainingRecord,
}

/// How far the network may take a window from the least-squares reconstruction.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Hold {
    /// The share of the network's correction that is applied.
    pub trust: f32,
    /// The most RMS correction in a window, in the encoder's units.
    pub window: f32,
    /// The most on average.
    pub mean: f32,
}

/// What training chose, and what it measured on its validation data.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TrainingRecord {
    /// The matrix that it started from, in words.
    pub start: String,
    /// Whether the matrix was learned, and not only chosen.
    pub learned_matrix: bool,
    /// Wire bytes for each window.
    pub bytes_per_window: f64,
    /// The share of the symbols that were not zero.
    pub nonzero_share: f64,
    /// The share of the windows with a sample so sharp that the guard must rebuild it.
    pub sharp_share: f64,
    /// How many such samples a window has on average.
    pub sharp_per_window: f64,
    /// The RMS error, as a share of the one asked for.
    pub error_share: f64,
    /// Wire bytes of the best classical transform at equal error, as a multiple of the model's.
    pub gain_over_classical: f64,
}

impl Model {
    /// The encoder's parameters as firmware holds them.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// A view of [`Self::words`].
    pub fn params(&self) -> Params<'_> {
        Params::parse(&self.words).expect("a model's words were checked")
    }

    /// The id that this model's packets carry.
    pub fn id(&self) -> EncoderId {
        EncoderId(self.params().header.id)
    }

    /// The rows that the model takes and gives.
    pub fn layout(&self) -> &Layout {
        &self.description.layout
    }

    /// The error asked for, in the data's units: one value, or one for each channel.
    pub fn rmse(&self) -> &[f64] {
        &self.description.rmse
    }

    /// No window's RMS error exceeds this, in the data's units, unless a byte cap coarsens it.
    pub fn window_rmse_bound(&self) -> f64 {
        let coarsest = self.scales().map(|scale| scale.value_per_unit);
        f64::from(self.description.unit_bound) * coarsest.fold(0.0, f64::max)
    }

    /// What the encoder costs a device, on data like the training data. The cycles are modelled.
    pub fn cost(&self) -> Cost {
        let record = self.training();
        let activity = Activity {
            nonzero_share: record.nonzero_share as f32,
            bytes_per_window: record.bytes_per_window as f32,
            sharp_share: record.sharp_share as f32,
            sharp_per_window: record.sharp_per_window as f32,
        };
        Cost::estimate(&self.params(), &activity)
    }

    /// What training chose and measured.
    pub fn training(&self) -> &TrainingRecord {
        &self.description.training
    }

    /// The decoder's network in words, if it has one.
    pub fn network(&self) -> Option<String> {
        self.network.as_ref().map(StoredNetwork::to_string)
    }

    /// The same encoder with only the linear decoder, which keeps the bound in a smaller file.
    pub fn without_network(self) -> Self {
        Self {
            network: None,
            ..self
        }
    }

    /// The limits on packet size, latency and bytes.
    pub fn pacing(&self) -> Pacing {
        self.description.pacing
    }

    /// Changes those limits, which are no part of the encoder's id. A `rate` replaces the model's.
    pub fn set_pacing(&mut self, pacing: Pacing, rate: Option<f64>) -> Result<(), Error> {
        let rate = rate.or(self.layout().rate);
        pacing.settings(self.params().rows(), rate, self.params().link())?;
        (self.description.pacing, self.description.layout.rate) = (pacing, rate);
        Ok(())
    }

    /// The encoder's settings, with boot id 0.
    pub fn settings(&self) -> Settings {
        let params = self.params();
        let settings = self
            .pacing()
            .settings(params.rows(), self.layout().rate, params.link());
        settings.expect("a model's pacing was checked")
    }

    /// Rows from a sample's arrival until its packet leaves, on data like the training data.
    pub fn latency_rows(&self) -> f64 {
        let (params, settings) = (self.params(), self.settings());
        let filled = (f64::from(settings.packet_bytes) / self.training().bytes_per_window).ceil();
        let longest = match settings.slot_windows {
            0 => lenc_shared::packet::MAX_SEGMENT_WINDOWS,
            slot => slot,
        };
        filled.clamp(1.0, longest.into()) * params.rows() as f64
    }

    /// The narrowest floats that keep the decoded values well within their error.
    pub fn precision(&self) -> Precision {
        let unit_error = f64::from(self.description.unit_error);
        let mut scales = self.scales();
        match scales.any(|s| s.zero.abs() > s.value_per_unit * unit_error * f64::from(1 << 18)) {
            true => Precision::Double,
            false => Precision::Single,
        }
    }
}
