//! The nonlinear halves: three hidden layers of 128 ELUs, or for images three convolutions and
//! three dense layers with ReLUs. Every network starts with an output of zero.

use lenc_nets::{
    Activation, Convolution, ConvolutionSpec, Device, Layer, LayerSpec, Parameter, Precision,
    Tensor, TransposedConvolution,
};
use rand::{RngExt, rngs::StdRng};
use rand_distr::StandardNormal;

use crate::{ImageShape, Layout};

const HIDDEN: usize = 128;
/// Images with more pixels get half as wide a network, which their size makes up for.
const LARGE_IMAGE: usize = 64 * 64;

#[expect(clippy::large_enum_variant, reason = "a network has only a dozen")]
enum Stage {
    Dense(Layer),
    Halve(ConvolutionSpec, Convolution),
    Double(ConvolutionSpec, TransposedConvolution),
    /// Cuts the same values into rows of this width: one for each pixel, or one for each image.
    Regroup(usize),
}

/// A stack of layers from `[points, inputs]` to `[points, outputs]`.
pub(crate) struct Network(Vec<Stage>);

impl Network {
    pub fn encoder(
        layout: &Layout,
        dimension: usize,
        latent: usize,
        rng: &mut StdRng,
        device: &Device,
    ) -> Self {
        let &Layout::Image(shape) = layout else {
            return Self(dense_stack(
                &[dimension, HIDDEN, HIDDEN, HIDDEN, latent],
                Activation::Elu,
                rng,
                device,
            ));
        };
        let pyramid = Pyramid::new(shape);
        let mut stages = vec![Stage::Regroup(shape.channels)];
        stages.extend(
            pyramid
                .levels
                .map(|level| Stage::Halve(level, Convolution::random(level, 1.0, rng, device))),
        );
        stages.push(Stage::Regroup(pyramid.top));
        stages.extend(dense_stack(
            &[pyramid.top, pyramid.hidden, pyramid.hidden, latent],
            Activation::Relu,
            rng,
            device,
        ));
        Self::in_mixed_precision(stages)
    }

    pub fn decoder(
        layout: &Layout,
        latent: usize,
        dimension: usize,
        rng: &mut StdRng,
        device: &Device,
    ) -> Self {
        let &Layout::Image(shape) = layout else {
            let mut stages = vec![Stage::Dense(spread_layer(
                LayerSpec::dense(latent, HIDDEN, Activation::Elu),
                rng,
                device,
            ))];
            stages.extend(dense_stack(
                &[HIDDEN, HIDDEN, HIDDEN, dimension],
                Activation::Elu,
                rng,
                device,
            ));
            return Self(stages);
        };
        let Pyramid {
            levels,
            hidden,
            top,
        } = Pyramid::new(shape);
        let relu = |inputs, outputs| LayerSpec::dense(inputs, outputs, Activation::Relu);
        let mut stages = vec![
            Stage::Dense(spread_layer(relu(latent, hidden), rng, device)),
            Stage::Dense(Layer::random(relu(hidden, hidden), 1.0, rng, device)),
            Stage::Dense(Layer::random(relu(hidden, top), 1.0, rng, device)),
            Stage::Regroup(levels[2].outputs),
        ];
        for (depth, level) in levels.into_iter().enumerate().rev() {
            let (activation, gain) = if depth == 0 {
                (Activation::None, 0.0)
            } else {
                (level.activation, 1.0)
            };
            let mirrored = ConvolutionSpec {
                inputs: level.outputs,
                outputs: level.inputs,
                activation,
                ..level
            };
            stages.push(Stage::Double(
                mirrored,
                TransposedConvolution::random(mirrored, gain, rng, device),
            ));
        }
        stages.push(Stage::Regroup(dimension));
        Self::in_mixed_precision(stages)
    }

    /// Images take most of a study's time, and their errors are far above 16-bit rounding.
    fn in_mixed_precision(stages: Vec<Stage>) -> Self {
        let mixed = |stage| match stage {
            Stage::Dense(layer) => Stage::Dense(layer.with_precision(Precision::Mixed)),
            Stage::Halve(spec, layer) => Stage::Halve(spec, layer.with_precision(Precision::Mixed)),
            Stage::Double(spec, layer) => {
                Stage::Double(spec, layer.with_precision(Precision::Mixed))
            }
            Stage::Regroup(_) => stage,
        };
        Self(stages.into_iter().map(mixed).collect())
    }

    pub fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        self.0.iter().fold(input, |input, stage| match stage {
            Stage::Dense(layer) => layer.forward(input),
            Stage::Halve(_, layer) => layer.forward(input),
            Stage::Double(_, layer) => layer.forward(input),
            Stage::Regroup(width) => {
                let [rows, columns] = input.dims();
                input.reshape([rows * columns / width, *width])
            }
        })
    }

    pub fn move_to(&mut self, device: &Device) {
        for stage in &mut self.0 {
            match stage {
                Stage::Dense(layer) => move_layer(layer, device),
                Stage::Halve(spec, layer) => {
                    let (weights, bias) = layer.values();
                    *layer = Convolution::from_values(*spec, &weights, &bias, device);
                }
                Stage::Double(spec, layer) => {
                    let (weights, bias) = layer.values();
                    *layer = TransposedConvolution::from_values(*spec, &weights, &bias, device);
                }
                Stage::Regroup(_) => {}
            }
        }
    }

    pub fn parameters_mut(&mut self) -> Vec<&mut Parameter> {
        let mut parameters = Vec::new();
        for stage in &mut self.0 {
            match stage {
                Stage::Dense(layer) => parameters.extend(layer.parameters_mut()),
                Stage::Halve(_, layer) => parameters.extend(layer.parameters_mut()),
                Stage::Double(_, layer) => parameters.extend(layer.parameters_mut()),
                Stage::Regroup(_) => {}
            }
        }
        parameters
    }
}

pub(crate) fn move_layer(layer: &mut Layer, device: &Device) {
    let (weights, bias) = layer.values();
    *layer = Layer::from_values(layer.spec().clone(), &weights, &bias, device);
}

/// The sizes that an image's encoder and decoder share.
struct Pyramid {
    /// The convolutions, from the image up.
    levels: [ConvolutionSpec; 3],
    hidden: usize,
    /// The values that the last convolution leaves of an image.
    top: usize,
}

impl Pyramid {
    fn new(shape: ImageShape) -> Self {
        let width = if shape.height * shape.width > LARGE_IMAGE {
            8
        } else {
            16
        };
        let (mut large, mut inputs) = ([shape.height, shape.width], shape.channels);
        let levels = [width, 2 * width, 4 * width].map(|outputs| {
            let level = ConvolutionSpec {
                inputs,
                outputs,
                kernel: 4,
                large,
                activation: Activation::Relu,
            };
            (large, inputs) = (level.small(), outputs);
            level
        });
        Self {
            levels,
            hidden: 16 * width,
            top: large[0] * large[1] * inputs,
        }
    }
}

/// Dense layers between `widths`; the last is linear and zero.
fn dense_stack(
    widths: &[usize],
    activation: Activation,
    rng: &mut StdRng,
    device: &Device,
) -> Vec<Stage> {
    let layer = |(index, pair): (usize, &[usize])| {
        let (activation, gain) = if index + 2 == widths.len() {
            (Activation::None, 0.0)
        } else {
            (activation, 1.0)
        };
        Stage::Dense(Layer::random(
            LayerSpec::dense(pair[0], pair[1], activation),
            gain,
            rng,
            device,
        ))
    };
    widths.windows(2).enumerate().map(layer).collect()
}

/// A first layer whose bends lie all over the latent space. With no bias they would all pass
/// through its centre, and in few dimensions take most of the training to move apart.
fn spread_layer(spec: LayerSpec, rng: &mut StdRng, device: &Device) -> Layer {
    let bias: Vec<f32> = rng.sample_iter(StandardNormal).take(spec.outputs).collect();
    let (weights, _) = Layer::random(spec.clone(), 1.0, rng, device).values();
    Layer::from_values(spec, &weights, &bias, device)
}
