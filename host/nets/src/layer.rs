//! The layer that lenc's decoders are stacks of.

use std::sync::Arc;

use burn::{
    backend::Dispatch,
    tensor::{Device, Tensor},
};
use rand::Rng;

use crate::{
    Activation, Parameter,
    fused::{FusedOps, is_fused},
    parameter::normal_values,
    stock,
};

/// The shape of a [`Layer`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LayerSpec {
    /// Features in each input row.
    pub inputs: usize,
    /// Features in each output row.
    pub outputs: usize,
    /// The offsets of the input rows that an output row reads: `[0]` for a dense layer, `[-d, 0, d]`
    /// for a dilated convolution.
    pub taps: Vec<isize>,
    /// Applied after the bias.
    pub activation: Activation,
    /// Whether the input is added after the activation. Needs `inputs == outputs`.
    pub residual: bool,
}

impl LayerSpec {
    /// A layer that reads only its own row, and is not residual.
    pub fn dense(inputs: usize, outputs: usize, activation: Activation) -> Self {
        Self {
            inputs,
            outputs,
            taps: vec![0],
            activation,
            residual: false,
        }
    }

    /// `[taps·inputs, outputs]`: the taps' matrices, one below the other.
    pub fn weight_shape(&self) -> [usize; 2] {
        [self.taps.len() * self.inputs, self.outputs]
    }
}

/// `y[r] = x[r] + activation(bias + Σₖ x[r + taps[k]]·Wₖ)`, the first term only if residual.
/// Rows outside the tensor count as zero.
#[derive(Clone, Debug)]
pub struct Layer {
    spec: Arc<LayerSpec>,
    weights: Parameter,
    bias: Parameter,
}

impl Layer {
    /// A layer with zero bias and normal weights that keep the input's scale, times `gain`.
    pub fn random(spec: LayerSpec, gain: f32, rng: &mut impl Rng, device: &Device) -> Self {
        let [fan_in, outputs] = spec.weight_shape();
        let deviation = gain * (spec.activation.weight_variance() / fan_in as f32).sqrt();
        let weights = normal_values(fan_in * outputs, deviation, rng);
        Self::from_values(spec, &weights, &vec![0.0; outputs], device)
    }

    /// A layer with the given row-major weights and bias.
    ///
    /// # Panics
    /// If the layer is empty, residual between different widths, or the values do not fit it.
    pub fn from_values(spec: LayerSpec, weights: &[f32], bias: &[f32], device: &Device) -> Self {
        assert!(!spec.weight_shape().contains(&0), "empty layer: {spec:?}");
        assert!(
            !spec.residual || spec.inputs == spec.outputs,
            "a residual layer keeps its width: {spec:?}"
        );
        Self {
            weights: Parameter::new(weights, spec.weight_shape(), device),
            bias: Parameter::new(bias, [1, spec.outputs], device),
            spec: Arc::new(spec),
        }
    }

    /// The layer's shape.
    pub fn spec(&self) -> &LayerSpec {
        &self.spec
    }

    /// The weights and the bias, as [`Self::from_values`] takes them.
    pub fn values(&self) -> (Vec<f32>, Vec<f32>) {
        (self.weights.values(), self.bias.values())
    }

    /// Maps `[rows, inputs]` to `[rows, outputs]`.
    ///
    /// # Panics
    /// If the input has another width.
    pub fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        assert_eq!(input.dims()[1], self.spec.inputs, "the input's width");
        let [weights, bias] = self.tensors();
        if !is_fused(&input) {
            return stock::layer(&self.spec, input, weights, bias);
        }
        Tensor::from_dispatch(Dispatch::layer(
            input.into_dispatch(),
            weights.into_dispatch(),
            bias.into_dispatch(),
            self.spec.clone(),
            self.weights.packed(),
        ))
    }

    /// The weights and the bias, as tensors.
    pub fn tensors(&self) -> [Tensor<2>; 2] {
        [self.weights.tensor(), self.bias.tensor()]
    }

    /// The weights, then the bias, for the optimiser.
    pub fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter> {
        [&mut self.weights, &mut self.bias].into_iter()
    }
}
