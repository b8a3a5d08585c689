//! Adam's update in one pass.

use super::{
    threads::{self, ELEMENT_COST, ELEMENTS_PER_TASK},
    vector::vectorised,
};

/// The constants of one step.
#[derive(Clone, Copy)]
pub struct Update {
    pub beta1: f32,
    pub beta2: f32,
    pub epsilon: f32,
    pub rate: f32,
    pub shrink: f32,
}

/// Updates the values and their two moments. All four slices are equally long.
pub fn step(
    update: Update,
    values: &mut [f32],
    gradient: &[f32],
    mean: &mut [f32],
    square: &mut [f32],
) {
    let cost = 2 * ELEMENT_COST * values.len();
    let [values, mean, square] =
        [values, mean, square].map(|all| all.chunks_mut(ELEMENTS_PER_TASK));
    let tasks = values
        .zip(gradient.chunks(ELEMENTS_PER_TASK))
        .zip(mean.zip(square));
    threads::for_each(tasks, cost, |((values, gradient), (mean, square))| {
        vectorised(
            #[inline(always)]
            move || {
                let Update {
                    beta1,
                    beta2,
                    epsilon,
                    rate,
                    shrink,
                } = update;
                let moments = mean.iter_mut().zip(square);
                for ((value, gradient), (mean, square)) in
                    values.iter_mut().zip(gradient).zip(moments)
                {
                    *mean = flushed(beta1 * *mean + (1.0 - beta1) * gradient);
                    *square = flushed(beta2 * *square + (1.0 - beta2) * gradient * gradient);
                    *value = flushed(shrink * *value - rate * *mean / (square.sqrt() + epsilon));
                }
            },
        );
    });
}

/// The state of a dead unit decays for ever, and would slow every step once it became denormal.
#[inline(always)]
fn flushed(value: f32) -> f32 {
    if value.abs() < 1e-30 { 0.0 } else { value }
}
