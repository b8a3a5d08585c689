//! Trainable tensors.

use burn::tensor::{Device, Tensor};
use rand::Rng;
use rand_distr::{Distribution, StandardNormal};

use crate::{Moments, kernels::layer::PackedWeights, stock, tensor, values};

/// A trainable 2-D tensor with its Adam state. On a device without autodiff it is a constant.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// Absent only inside [`Self::update`].
    tensor: Option<Tensor<2>>,
    packed: PackedWeights,
    /// Adam's state on flex, from the first step on.
    pub(crate) moments: Option<Moments>,
    /// Adam's state on the other backends, where it stays on the device.
    pub(crate) stock_moments: Option<stock::Moments>,
}

impl Parameter {
    /// A `[rows, columns]` parameter that starts at row-major `values`.
    ///
    /// # Panics
    /// If the number of values does not fit the shape.
    pub fn new(values: &[f32], shape: [usize; 2], device: &Device) -> Self {
        let start = tensor(values.to_vec(), shape, device);
        Self {
            tensor: Some(leaf(start, device.is_autodiff())),
            packed: PackedWeights::default(),
            moments: None,
            stock_moments: None,
        }
    }

    /// The current value, to compute with.
    pub fn tensor(&self) -> Tensor<2> {
        self.tensor.clone().expect("an update ran to its end")
    }

    /// The current values, row by row.
    pub fn values(&self) -> Vec<f32> {
        values(self.tensor())
    }

    /// Replaces the values, and keeps Adam's state.
    ///
    /// # Panics
    /// If their number differs from before.
    pub fn set(&mut self, values: &[f32]) {
        self.update(|old| tensor(values.to_vec(), old.dims(), &old.device()));
    }

    /// Hands the tensor over without autodiff, so that `change` can write in place.
    pub(crate) fn update(&mut self, change: impl FnOnce(Tensor<2>) -> Tensor<2>) {
        let old = self.tensor.take().expect("an update ran to its end");
        let trainable = old.is_autodiff();
        self.packed = PackedWeights::default();
        self.tensor = Some(leaf(change(old.without_autodiff()), trainable));
    }

    /// Where the fused layer keeps its rearranged copy of the current value.
    pub(crate) fn packed(&self) -> PackedWeights {
        self.packed.clone()
    }
}

fn leaf(tensor: Tensor<2>, trainable: bool) -> Tensor<2> {
    if trainable {
        tensor.autodiff().require_grad()
    } else {
        tensor
    }
}

/// `count` normal values of standard deviation `deviation`.
pub(crate) fn normal_values(count: usize, deviation: f32, rng: &mut impl Rng) -> Vec<f32> {
    let draws = StandardNormal.sample_iter(rng).take(count);
    // Adding zero turns the -0.0 of a zero deviation into 0.0.
    draws.map(|draw: f32| draw * deviation + 0.0).collect()
}
