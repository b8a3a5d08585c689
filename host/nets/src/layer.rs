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
    kernels::layer::Plan,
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

/// How exactly a [`Layer`] multiplies. Weights, activations and gradients are always stored as f32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// In f32.
    #[default]
    Single,
    /// In 16-bit integers, with a scale for each row and column, wherever that is faster: on flex,
    /// on x86-64 with AVX2 or AVX-512 VNNI, in layers that are not narrow. A product over 512 inputs
    /// is then off by about 0.03% of its typical size, as in half-precision floats.
    Mixed,
    /// As `Mixed`, but on AVX2 the gradients of wide layers are multiplied in 7-bit integers. They
    /// are then off by about 2%, which is far less than they vary from batch to batch.
    Coarse,
}

/// `y[r] = x[r] + activation(bias + Σₖ x[r + taps[k]]·Wₖ)`, the first term only if residual.
/// Rows outside the tensor count as zero.
#[derive(Clone, Debug)]
pub struct Layer {
    plan: Arc<Plan>,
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
            plan: Arc::new(Plan::new(spec, Precision::Single)),
        }
    }

    /// The same layer, computed at another precision from now on.
    pub fn with_precision(mut self, precision: Precision) -> Self {
        self.plan = Arc::new(Plan::new(self.spec().clone(), precision));
        self.weights.update(|unchanged| unchanged);
        self
    }

    /// The layer's shape.
    pub fn spec(&self) -> &LayerSpec {
        &self.plan.spec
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
        assert_eq!(input.dims()[1], self.spec().inputs, "the input's width");
        let [weights, bias] = self.tensors();
        if !is_fused(&input) {
            return stock::layer(self.spec(), input, weights, bias);
        }
        Tensor::from_dispatch(Dispatch::layer(
            input.into_dispatch(),
            weights.into_dispatch(),
            bias.into_dispatch(),
            self.plan.clone(),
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
