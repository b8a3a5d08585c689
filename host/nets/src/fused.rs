//! The kernels as burn operations on flex, with their gradients.

use std::{fmt, sync::Arc};

use burn::{
    backend::{
        Autodiff, Backend, Flex,
        autodiff::{
            checkpoint::{base::Checkpointer, strategy::CheckpointStrategy},
            grads::Gradients,
            ops::{Backward, Ops},
        },
        backend_extension,
        flex::FlexTensor,
        tensor::FloatTensor,
    },
    tensor::{Device, Tensor, TensorData},
};

use crate::{
    ConvolutionSpec, LayerSpec,
    kernels::{
        Matrix, activation,
        layer::{PackedWeights, Plan},
        loss, patches,
    },
};

/// Whether the fused operations can take this tensor.
pub(crate) fn is_fused(tensor: &Tensor<2>) -> bool {
    tensor.device().without_autodiff() == Device::flex()
}

/// The values of a contiguous 2-D tensor.
pub(crate) fn matrix(tensor: &FlexTensor) -> Matrix<'_> {
    let shape = tensor.layout().shape();
    Matrix {
        values: tensor.as_slice().expect("a contiguous f32 tensor"),
        rows: shape[0],
        columns: shape[1],
    }
}

fn from_values(values: Vec<f32>, columns: usize) -> FlexTensor {
    let rows = values.len() / columns.max(1);
    FlexTensor::from_data(TensorData::new(values, [rows, columns]))
}

#[backend_extension(Autodiff, Flex)]
pub(crate) trait FusedOps: Backend {
    fn layer(
        input: FloatTensor<Self>,
        weights: FloatTensor<Self>,
        bias: FloatTensor<Self>,
        plan: Arc<Plan>,
        packed: PackedWeights,
    ) -> FloatTensor<Self>;

    fn squared_error(
        prediction: FloatTensor<Self>,
        target: FloatTensor<Self>,
        row_weights: Option<Vec<f32>>,
    ) -> FloatTensor<Self>;

    /// One row for each pixel of the small image: the patch of the large image under it.
    fn gather_patches(images: FloatTensor<Self>, spec: ConvolutionSpec) -> FloatTensor<Self>;

    /// Adds patches up into large images, then applies the bias and the activation.
    fn scatter_patches(
        patches: FloatTensor<Self>,
        bias: FloatTensor<Self>,
        spec: ConvolutionSpec,
    ) -> FloatTensor<Self>;
}

impl FusedOps for Flex {
    fn layer(
        input: FlexTensor,
        weights: FlexTensor,
        bias: FlexTensor,
        plan: Arc<Plan>,
        packed: PackedWeights,
    ) -> FlexTensor {
        let tensors = [input.to_contiguous(), weights, bias];
        let output = plan.forward(tensors.each_ref().map(matrix), &packed, false);
        from_values(output.values, plan.spec.outputs)
    }

    fn squared_error(
        prediction: FlexTensor,
        target: FlexTensor,
        row_weights: Option<Vec<f32>>,
    ) -> FlexTensor {
        let (prediction, target) = (prediction.to_contiguous(), target.to_contiguous());
        let sum = loss::sum(matrix(&prediction), matrix(&target), row_weights.as_deref());
        FlexTensor::from_data(TensorData::new(vec![sum], [1]))
    }

    fn gather_patches(images: FlexTensor, spec: ConvolutionSpec) -> FlexTensor {
        let images = images.to_contiguous();
        let images = matrix(&images);
        from_values(
            patches::gather(spec, images),
            spec.kernel.pow(2) * images.columns,
        )
    }

    fn scatter_patches(patches: FlexTensor, bias: FlexTensor, spec: ConvolutionSpec) -> FlexTensor {
        let (bias, patches) = (matrix(&bias).values, matrix(&patches));
        let output = patches::scatter(spec, patches, bias, spec.activation, false);
        from_values(output.values, spec.outputs)
    }
}

impl<C: CheckpointStrategy> FusedOps for Autodiff<Flex, C> {
    fn layer(
        input: FloatTensor<Self>,
        weights: FloatTensor<Self>,
        bias: FloatTensor<Self>,
        plan: Arc<Plan>,
        packed: PackedWeights,
    ) -> FloatTensor<Self> {
        let input_is_tracked = input.is_tracked();
        record::<C, 3>([input, weights, bias], |[input, weights, bias]| {
            let LayerSpec {
                inputs, outputs, ..
            } = plan.spec;
            let output = plan.forward([&input, &weights, &bias].map(matrix), &packed, true);
            let result = from_values(output.values, outputs);
            let backward = move |gradient: FlexTensor| {
                let [input, weights, gradient] = [&input, &weights, &gradient].map(matrix);
                let sums = activation::backward(gradient, output.slopes);
                let to_weights = plan.weight_gradient(input, sums.matrix());
                let to_input =
                    input_is_tracked.then(|| plan.input_gradient(weights, sums.matrix(), gradient));
                [
                    to_input.map(|values| from_values(values, inputs)),
                    Some(from_values(to_weights, outputs)),
                    Some(from_values(sums.to_bias, outputs)),
                ]
            };
            (result, Box::new(backward))
        })
    }

    fn squared_error(
        prediction: FloatTensor<Self>,
        target: FloatTensor<Self>,
        row_weights: Option<Vec<f32>>,
    ) -> FloatTensor<Self> {
        let factors = [(&prediction, 2.0), (&target, -2.0)]
            .map(|(tensor, factor)| tensor.is_tracked().then_some(factor));
        record::<C, 2>([prediction, target], |[prediction, target]| {
            let sum = Flex::squared_error(prediction.clone(), target.clone(), row_weights.clone());
            let backward = move |gradient: FlexTensor| {
                let (prediction, target) = (matrix(&prediction), matrix(&target));
                factors.map(|factor| {
                    let scale = factor? * gradient.storage::<f32>()[0];
                    let values =
                        loss::difference(prediction, target, row_weights.as_deref(), scale);
                    Some(from_values(values, target.columns))
                })
            };
            (sum, Box::new(backward))
        })
    }

    fn gather_patches(images: FloatTensor<Self>, spec: ConvolutionSpec) -> FloatTensor<Self> {
        record::<C, 1>([images], |[images]| {
            let backward = move |gradient: FlexTensor| {
                let (zeros, linear) = (vec![0.0; spec.inputs], crate::Activation::None);
                let sums = patches::scatter(spec, matrix(&gradient), &zeros, linear, false);
                [Some(from_values(sums.values, spec.inputs))]
            };
            (Flex::gather_patches(images, spec), Box::new(backward))
        })
    }

    fn scatter_patches(
        patches: FloatTensor<Self>,
        bias: FloatTensor<Self>,
        spec: ConvolutionSpec,
    ) -> FloatTensor<Self> {
        record::<C, 2>([patches, bias], |[patches, bias]| {
            let (bias, patches) = (matrix(&bias).values, matrix(&patches));
            let output = patches::scatter(spec, patches, bias, spec.activation, true);
            let patch = patches.columns;
            let backward = move |gradient: FlexTensor| {
                let sums = activation::backward(matrix(&gradient), output.slopes);
                [
                    Some(from_values(patches::gather(spec, sums.matrix()), patch)),
                    Some(from_values(sums.to_bias, spec.outputs)),
                ]
            };
            (from_values(output.values, spec.outputs), Box::new(backward))
        })
    }
}

/// Maps the gradient of an operation's output to those of its `N` inputs.
type Pullback<const N: usize> = Box<dyn FnOnce(FlexTensor) -> [Option<FlexTensor>; N] + Send>;

/// Runs `operation` on contiguous inputs, and puts its pullback on burn's tape.
fn record<C: CheckpointStrategy, const N: usize>(
    inputs: [FloatTensor<Autodiff<Flex, C>>; N],
    operation: impl FnOnce([FlexTensor; N]) -> (FlexTensor, Pullback<N>),
) -> FloatTensor<Autodiff<Flex, C>> {
    let nodes = inputs.each_ref().map(|input| input.node());
    let (output, pullback) = operation(inputs.map(|input| input.primitive().to_contiguous()));
    let step = Step(pullback).prepare::<C>(nodes);
    step.compute_bound().stateless(output)
}

struct Step<const N: usize>(Pullback<N>);

impl<const N: usize> fmt::Debug for Step<N> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("fused operation")
    }
}

impl<const N: usize> Backward<Flex, N> for Step<N> {
    type State = ();

    fn backward(self, ops: Ops<(), N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let of_output = gradients.consume::<Flex>(&ops.node).to_contiguous();
        for (parent, gradient) in ops.parents.into_iter().zip(self.0(of_output)) {
            if let (Some(parent), Some(gradient)) = (parent, gradient) {
                gradients.register::<Flex>(parent.id, gradient);
            }
        }
    }
}
