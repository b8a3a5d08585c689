//! The nonlinearities that a layer can end with.

/// The function applied to each output of a layer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Activation {
    /// The identity.
    #[default]
    None,
    /// `max(x, 0)`.
    Relu,
    /// `x` above zero, `exp(x) - 1` below.
    Elu,
    /// `x·Φ(x)`, with the normal distribution's Φ (not the tanh form).
    Gelu,
}

impl Activation {
    /// The variance that weights need, times their fan-in, for a layer to keep its input's scale.
    pub(crate) fn weight_variance(self) -> f32 {
        match self {
            Self::None => 1.0,
            Self::Elu => 1.55,
            Self::Relu | Self::Gelu => 2.0,
        }
    }
}
