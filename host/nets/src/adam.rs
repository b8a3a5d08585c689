//! The Adam optimiser.

use burn::{
    backend::Flex,
    tensor::{Gradients, Tensor},
};

use crate::{
    Parameter,
    fused::{is_fused, matrix},
    kernels::{self, adam::Update},
    stock,
};

/// Adam with decoupled weight decay (AdamW).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Adam {
    /// The decay of the mean gradient.
    pub beta1: f32,
    /// The decay of the mean squared gradient.
    pub beta2: f32,
    /// Added to the root of the mean squared gradient.
    pub epsilon: f32,
    /// Each step shrinks the values by this times the learning rate.
    pub weight_decay: f32,
}

impl Default for Adam {
    fn default() -> Self {
        Self {
            beta1: 0.9,
            beta2: 0.99,
            epsilon: 1e-8,
            weight_decay: 0.0,
        }
    }
}

/// Adam's state for one slice of values.
#[derive(Clone, Debug)]
pub struct Moments {
    mean: Vec<f32>,
    square: Vec<f32>,
    steps: i32,
}

impl Moments {
    /// The state of `len` values before their first step.
    pub fn new(len: usize) -> Self {
        Self {
            mean: vec![0.0; len],
            square: vec![0.0; len],
            steps: 0,
        }
    }
}

impl Adam {
    /// Takes the parameter's gradient out of `gradients` and steps against it. A parameter without
    /// a gradient is left alone.
    pub fn step(&self, parameter: &mut Parameter, gradients: &mut Gradients, learning_rate: f32) {
        let Some(gradient) = parameter.tensor().grad_remove(gradients) else {
            return;
        };
        if is_fused(&gradient) {
            self.step_fused(parameter, gradient, learning_rate);
        } else {
            let state = parameter.stock_moments.take();
            let mut moments = state.unwrap_or_else(|| stock::Moments::like(&gradient));
            let update = self.next_update(&mut moments.steps, learning_rate);
            parameter.update(|values| moments.step(values, gradient, update));
            parameter.stock_moments = Some(moments);
        }
    }

    /// The same step, for values whose gradient was worked out by hand.
    ///
    /// # Panics
    /// If the three lengths differ.
    pub fn step_slice(
        &self,
        moments: &mut Moments,
        values: &mut [f32],
        gradient: &[f32],
        learning_rate: f32,
    ) {
        assert_eq!(gradient.len(), values.len(), "the gradient's length");
        assert_eq!(moments.mean.len(), values.len(), "the moments' length");
        let update = self.next_update(&mut moments.steps, learning_rate);
        let Moments { mean, square, .. } = moments;
        kernels::adam::step(update, values, gradient, mean, square);
    }

    fn step_fused(&self, parameter: &mut Parameter, gradient: Tensor<2>, learning_rate: f32) {
        let on_flex = |tensor: Tensor<2>| {
            let primitive = tensor.try_into_primitive::<Flex>();
            primitive.expect("a parameter and its gradient share a device")
        };
        let gradient = on_flex(gradient).to_contiguous();
        let gradient = matrix(&gradient).values;
        let state = parameter.moments.take();
        let mut moments = state.unwrap_or_else(|| Moments::new(gradient.len()));
        parameter.update(|values| {
            let mut values = on_flex(values);
            self.step_slice(&mut moments, values.storage_mut(), gradient, learning_rate);
            Tensor::from_primitive::<Flex>(values)
        });
        parameter.moments = Some(moments);
    }

    /// Counts a step, and folds its bias corrections into the rate and epsilon.
    fn next_update(&self, steps: &mut i32, learning_rate: f32) -> Update {
        *steps = steps.saturating_add(1);
        let root_correction = (1.0 - self.beta2.powi(*steps)).sqrt();
        Update {
            beta1: self.beta1,
            beta2: self.beta2,
            epsilon: self.epsilon * root_correction,
            rate: learning_rate * root_correction / (1.0 - self.beta1.powi(*steps)),
            shrink: 1.0 - learning_rate * self.weight_decay,
        }
    }
}
