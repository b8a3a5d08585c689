//! Stride-2 convolutions on channels-last images, `[images·height·width, channels]`.

use burn::{
    backend::Dispatch,
    tensor::{Device, Tensor},
};
use rand::Rng;

use crate::{
    Activation, Layer, LayerSpec, Parameter, Precision,
    fused::{FusedOps, is_fused},
    parameter::normal_values,
    stock,
};

/// The shape of a [`Convolution`] or a [`TransposedConvolution`]: stride 2, padding 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConvolutionSpec {
    /// Channels in.
    pub inputs: usize,
    /// Channels out.
    pub outputs: usize,
    /// The side of the square kernel, 3 or 4.
    pub kernel: usize,
    /// Height and width of the larger image: a convolution's input, a transposed one's output.
    pub large: [usize; 2],
    /// Applied after the bias.
    pub activation: Activation,
}

impl ConvolutionSpec {
    /// Height and width of the smaller image: half, rounded up by kernel 3 and down by kernel 4.
    ///
    /// # Panics
    /// If the kernel is neither, or does not fit the padded image.
    pub fn small(&self) -> [usize; 2] {
        assert!(
            matches!(self.kernel, 3 | 4) && self.large.iter().all(|side| side + 2 >= self.kernel),
            "the kernel must be 3 or 4, and fit the image: {self:?}"
        );
        self.large.map(|side| (side + 2 - self.kernel) / 2 + 1)
    }
}

fn assert_whole_images(input: &Tensor<2>, [height, width]: [usize; 2], channels: usize) {
    let [rows, columns] = input.dims();
    assert!(
        rows % (height * width) == 0 && columns == channels,
        "[{rows}, {columns}] is not a batch of {height}x{width} images of {channels} channels"
    );
}

/// Halves an image: a dense layer over its patches.
#[derive(Clone, Debug)]
pub struct Convolution {
    spec: ConvolutionSpec,
    dense: Layer,
}

impl Convolution {
    /// A convolution with zero bias and normal weights that keep the input's scale, times `gain`.
    pub fn random(spec: ConvolutionSpec, gain: f32, rng: &mut impl Rng, device: &Device) -> Self {
        let dense = Layer::random(Self::dense_spec(spec), gain, rng, device);
        Self { spec, dense }
    }

    /// A convolution with weights `[kernel y, kernel x, inputs, outputs]`.
    pub fn from_values(
        spec: ConvolutionSpec,
        weights: &[f32],
        bias: &[f32],
        device: &Device,
    ) -> Self {
        let dense = Layer::from_values(Self::dense_spec(spec), weights, bias, device);
        Self { spec, dense }
    }

    fn dense_spec(spec: ConvolutionSpec) -> LayerSpec {
        let patch = spec.kernel.pow(2) * spec.inputs;
        LayerSpec::dense(patch, spec.outputs, spec.activation)
    }

    /// As [`Layer::with_precision`].
    pub fn with_precision(self, precision: Precision) -> Self {
        let dense = self.dense.with_precision(precision);
        Self { dense, ..self }
    }

    /// The weights and the bias, as [`Self::from_values`] takes them.
    pub fn values(&self) -> (Vec<f32>, Vec<f32>) {
        self.dense.values()
    }

    /// Maps `[images·large pixels, inputs]` to `[images·small pixels, outputs]`.
    pub fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        assert_whole_images(&input, self.spec.large, self.spec.inputs);
        if !is_fused(&input) {
            let [weights, bias] = self.dense.tensors();
            return stock::convolution(self.spec, input, weights, bias);
        }
        let patches = Dispatch::gather_patches(input.into_dispatch(), self.spec);
        self.dense.forward(Tensor::from_dispatch(patches))
    }

    /// The weights, then the bias.
    pub fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter> {
        self.dense.parameters_mut()
    }
}

/// Doubles an image: a dense layer makes a patch of each pixel, and the patches are added up.
#[derive(Clone, Debug)]
pub struct TransposedConvolution {
    spec: ConvolutionSpec,
    /// Its bias stays zero: ours is added once, after the patches.
    dense: Layer,
    bias: Parameter,
}

impl TransposedConvolution {
    /// One with zero bias and normal weights that keep the input's scale, times `gain`.
    pub fn random(spec: ConvolutionSpec, gain: f32, rng: &mut impl Rng, device: &Device) -> Self {
        let connections = spec.kernel.pow(2) * spec.inputs;
        // At stride 2 an output pixel meets a quarter of the kernel.
        let variance = spec.activation.weight_variance() * 4.0 / connections as f32;
        let weights = normal_values(connections * spec.outputs, gain * variance.sqrt(), rng);
        Self::from_values(spec, &weights, &vec![0.0; spec.outputs], device)
    }

    /// One with weights `[inputs, kernel y, kernel x, outputs]`.
    pub fn from_values(
        spec: ConvolutionSpec,
        weights: &[f32],
        bias: &[f32],
        device: &Device,
    ) -> Self {
        let patch = spec.kernel.pow(2) * spec.outputs;
        let dense = LayerSpec::dense(spec.inputs, patch, Activation::None);
        Self {
            spec,
            dense: Layer::from_values(dense, weights, &vec![0.0; patch], device),
            bias: Parameter::new(bias, [1, spec.outputs], device),
        }
    }

    /// As [`Layer::with_precision`].
    pub fn with_precision(self, precision: Precision) -> Self {
        let dense = self.dense.with_precision(precision);
        Self { dense, ..self }
    }

    /// The weights and the bias, as [`Self::from_values`] takes them.
    pub fn values(&self) -> (Vec<f32>, Vec<f32>) {
        (self.dense.values().0, self.bias.values())
    }

    /// Maps `[images·small pixels, inputs]` to `[images·large pixels, outputs]`.
    pub fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        assert_whole_images(&input, self.spec.small(), self.spec.inputs);
        if !is_fused(&input) {
            let [weights, _] = self.dense.tensors();
            return stock::transposed_convolution(self.spec, input, weights, self.bias.tensor());
        }
        Tensor::from_dispatch(Dispatch::scatter_patches(
            self.dense.forward(input).into_dispatch(),
            self.bias.tensor().into_dispatch(),
            self.spec,
        ))
    }

    /// The weights, then the bias.
    pub fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter> {
        self.dense.parameters_mut().take(1).chain([&mut self.bias])
    }
}
