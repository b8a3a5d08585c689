//! Each operation in stock burn: what backends other than flex run, and what the fused operations
//! are tested against.

use std::f32::consts::FRAC_1_SQRT_2;

use burn::tensor::{
    Tensor,
    activation::relu,
    module::{conv_transpose2d, conv2d},
    ops::{ConvOptions, ConvTransposeOptions},
};

use crate::{Activation, ConvolutionSpec, LayerSpec, kernels::adam::Update};

/// [`Layer::forward`](crate::Layer::forward).
pub fn layer(spec: &LayerSpec, input: Tensor<2>, weights: Tensor<2>, bias: Tensor<2>) -> Tensor<2> {
    let shifted = spec.taps.iter().map(|&tap| shift(input.clone(), tap));
    let sum = Tensor::cat(shifted.collect(), 1).matmul(weights) + bias;
    let output = activate(spec.activation, sum);
    if spec.residual {
        output + input
    } else {
        output
    }
}

/// Row `r` of the result is row `r + tap` of the input, or zero.
fn shift(input: Tensor<2>, tap: isize) -> Tensor<2> {
    let [rows, columns] = input.dims();
    let distance = tap.unsigned_abs().min(rows);
    if distance == 0 {
        return input;
    }
    let zeros = Tensor::zeros([distance, columns], &input.device());
    if tap > 0 {
        Tensor::cat(vec![input, zeros], 0).narrow(0, distance, rows)
    } else {
        Tensor::cat(vec![zeros, input], 0).narrow(0, 0, rows)
    }
}

fn activate(activation: Activation, sum: Tensor<2>) -> Tensor<2> {
    match activation {
        Activation::None => sum,
        Activation::Relu => relu(sum),
        // burn's own `elu` has a NaN gradient from 89 up, where `exp` overflows.
        Activation::Elu => relu(sum.clone()) + (sum.clone() - relu(sum)).exp() - 1.0,
        // On some backends burn's own `gelu` has the gradient of the tanh form.
        Activation::Gelu => ((sum.clone() * FRAC_1_SQRT_2).erf() + 1.0) * sum * 0.5,
    }
}

/// [`squared_error`](crate::squared_error).
pub fn squared_error(
    prediction: Tensor<2>,
    target: Tensor<2>,
    row_weights: Option<Tensor<2>>,
) -> Tensor<1> {
    let squares = (prediction - target).square();
    match row_weights {
        Some(weights) => (squares * weights).sum(),
        None => squares.sum(),
    }
}

/// [`Convolution::forward`](crate::Convolution::forward).
pub fn convolution(
    spec: ConvolutionSpec,
    input: Tensor<2>,
    weights: Tensor<2>,
    bias: Tensor<2>,
) -> Tensor<2> {
    let weights = weights.reshape([spec.kernel, spec.kernel, spec.inputs, spec.outputs]);
    let options = ConvOptions::new([2; 2], [1; 2], [1; 2], 1);
    let images = channels_first(input, spec.large);
    let sum = conv2d(images, weights.permute([3, 2, 0, 1]), None, options);
    activate(spec.activation, channels_last(sum) + bias)
}

/// [`TransposedConvolution::forward`](crate::TransposedConvolution::forward).
pub fn transposed_convolution(
    spec: ConvolutionSpec,
    input: Tensor<2>,
    weights: Tensor<2>,
    bias: Tensor<2>,
) -> Tensor<2> {
    let weights = weights.reshape([spec.inputs, spec.kernel, spec.kernel, spec.outputs]);
    let output_padding = spec.large.map(|side| (side + spec.kernel) % 2);
    let options = ConvTransposeOptions::new([2; 2], [1; 2], output_padding, [1; 2], 1);
    let images = channels_first(input, spec.small());
    let sum = conv_transpose2d(images, weights.permute([0, 3, 1, 2]), None, options);
    activate(spec.activation, channels_last(sum) + bias)
}

fn channels_first(pixels: Tensor<2>, [height, width]: [usize; 2]) -> Tensor<4> {
    let [rows, channels] = pixels.dims();
    let images = pixels.reshape([rows / (height * width), height, width, channels]);
    images.permute([0, 3, 1, 2])
}

fn channels_last(images: Tensor<4>) -> Tensor<2> {
    images.permute([0, 2, 3, 1]).flatten(0, 2)
}

/// Adam's state for one parameter, on its device.
#[derive(Clone, Debug)]
pub(crate) struct Moments {
    mean: Tensor<2>,
    square: Tensor<2>,
    pub steps: i32,
}

impl Moments {
    pub fn like(gradient: &Tensor<2>) -> Self {
        Self {
            mean: gradient.zeros_like(),
            square: gradient.zeros_like(),
            steps: 0,
        }
    }

    pub fn step(&mut self, values: Tensor<2>, gradient: Tensor<2>, update: Update) -> Tensor<2> {
        self.mean = self.mean.clone() * update.beta1 + gradient.clone() * (1.0 - update.beta1);
        self.square = self.square.clone() * update.beta2 + gradient.square() * (1.0 - update.beta2);
        let scale = self.square.clone().sqrt() + update.epsilon;
        values * update.shrink - self.mean.clone() * update.rate / scale
    }
}
