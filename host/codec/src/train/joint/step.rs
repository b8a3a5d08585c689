//! One batch of joint training, and the steering that keeps the errors on target.

use lenc_nets::{Adam, tensor, values};

use super::{FREEZE, Joint};
use crate::train::context::Coded;
use crate::train::corpus::{Sample, Signal};
use crate::train::descent;
use crate::train::projection::Projected;
use crate::train::variation::Variation;
use crate::train::workshop::Trial;

const MATRIX_RATE: f32 = 3e-3;
const CONTEXT_RATE: f32 = 1e-2;
/// Where the rows cannot get the least-squares error under this multiple of the one asked for,
/// the step gets finer than that error needs.
const MOST_LINEAR_ERROR: f32 = 2.0;
/// More familiar windows than this on the plain path would cost over a few percent of the bytes.
const MOST_PLAIN_SHARE: f64 = 0.004;
/// The bits that a squared cosine between two rows costs in each window.
const LEANING_BITS: f32 = 2.0;

impl Joint {
    /// Quantises a sample. Gives its latents, what the context made of them, and the network's input.
    fn code(&self, sample: &Sample) -> (Projected, Coded, lenc_nets::Tensor<2>) {
        let exact = self.projection.forward(self.centred(sample));
        let latents: Vec<f32> = values(exact.latents.clone())
            .iter()
            .map(|latent| latent / self.coarseness)
            .collect();
        let coded = self.context.code(&latents, sample.run);
        let input = self.network.input(
            coded
                .restored
                .iter()
                .map(|latent| latent * self.coarseness)
                .collect(),
        );
        (exact, coded, input)
    }

    /// The squared error of `sample`, as a share of the one asked for.
    fn error(&self, loss: &lenc_nets::Tensor<1>, sample: &Sample) -> f32 {
        let scale = (self.network.shape.signal_scale / self.unit_error).powi(2);
        loss.clone().into_scalar::<f32>() * scale / sample.values.len() as f32
    }

    /// Corrects the goals by what a `trial` with real packets on validation data showed, since
    /// what the decoder and the rows do not generalise to has to be made up for.
    pub fn heed(&mut self, trial: &Trial) {
        self.goal = (self.recent_error / trial.error().max(1e-6) as f32).clamp(0.5, 1.4);
        if trial.plain_share > MOST_PLAIN_SHARE {
            self.linear_error = (0.9 * self.linear_error).max(1.25);
        }
    }

    pub(super) fn train_step(&mut self, signal: &Signal) {
        let share = descent::rate_share(self.step, self.steps);
        let mut sample = self.sample(signal, self.batch);
        Variation::SLIGHT.apply(&mut sample, &self.draft.params(), &mut self.rng);
        let (batch, mut coded, input) = self.code(&sample);
        let input = input.require_grad();
        let loss = descent::loss(
            &self.network,
            self.network.forward(input.clone()),
            &sample.values,
            &self.draft.params(),
        );
        let error = self.error(&loss, &sample);
        let mut gradients = loss.backward();
        descent::learn(&mut self.network, &mut gradients, share);

        if self.step >= (FREEZE * self.steps as f32) as usize {
            // The exposure is no longer measured, so it can only keep the step from growing.
            self.exposure = if self.exposure > 0.95 { 1.0 } else { 0.0 };
        } else {
            let by_input = values(
                input
                    .grad_remove(&mut gradients)
                    .expect("the input asked for one"),
            );
            self.learn_matrix(&batch, &coded, by_input);
        }
        self.context.learn(&mut coded, CONTEXT_RATE * share);

        let windows = (coded.restored.len() / self.usage.len()) as f32;
        self.usage
            .iter_mut()
            .zip(&coded.nonzero)
            .for_each(|(usage, count)| *usage += 0.02 * (count / windows - *usage));
        self.recent_error += 3.0 * self.steering() * (error - self.recent_error);
        let steer = self.steering() * (1.0 - (error / self.goal).max(self.exposure)).max(-1.0);
        self.coarseness = (self.coarseness * steer.exp()).clamp(0.25, 4.0);
    }

    /// Rounding passes the decoder's gradient, `slopes`, straight through to the matrix.
    fn learn_matrix(&mut self, batch: &Projected, coded: &Coded, mut slopes: Vec<f32>) {
        let per_bit = self.price * self.coarseness / self.network.shape.signal_scale.powi(2);
        let spreads = self.network.spreads.iter().cycle();
        for ((slope, by_bits), spread) in slopes.iter_mut().zip(&coded.slopes).zip(spreads) {
            *slope = *slope / spread + per_bit * by_bits;
        }
        // Each term is linear, so its gradient is the slopes that it is made of.
        let device = self.network.device.clone();
        let term = |of: lenc_nets::Tensor<2>, slopes| {
            (of.clone() * tensor(slopes, of.dims(), &device)).sum()
        };
        let mut cost = term(batch.latents.clone(), slopes);
        if let Some(slopes) = self.guard_slopes(batch, coded, per_bit * self.coarseness) {
            let [mixing, _] = self.projection.mixing.tensors();
            cost = cost + term(mixing, slopes);
        }
        let weights = self
            .projection
            .mixing
            .parameters_mut()
            .next()
            .expect("a layer has weights");
        let share = descent::rate_share(self.step, (FREEZE * self.steps as f32) as usize + 1);
        Adam::default().step(weights, &mut cost.backward(), MATRIX_RATE * share);
        self.projection.confine();
    }

    /// The gradient that keeps familiar windows clear of the guard's limits. Its strength is
    /// steered to be no more than that takes.
    fn guard_slopes(&mut self, batch: &Projected, coded: &Coded, per_bit: f32) -> Option<Vec<f32>> {
        let exact = values(batch.latents.clone());
        let errors: Vec<f32> = exact
            .iter()
            .zip(&coded.restored)
            .map(|(exact, restored)| exact - restored * self.coarseness)
            .collect();
        let allowed =
            (self.linear_error * self.unit_error).powi(2) * self.projection.mean.len() as f32;
        let caution = self.caution / self.network.shape.signal_scale.powi(2);
        // Windows near the limit count the most.
        let weigh = |energy: f32| caution * (0.3 + energy / allowed).min(6.0);
        let exposure = self
            .projection
            .exposure(batch, &errors, LEANING_BITS * per_bit, weigh)?;
        let mean = exposure.energies.iter().sum::<f32>() / exposure.energies.len() as f32 / allowed;

        let share = mean * (self.linear_error / MOST_LINEAR_ERROR).powi(2);
        self.exposure += 0.1 * (share - self.exposure);
        self.caution = (self.caution * (3.0 * self.steering() * (mean - 1.0).min(1.0)).exp())
            .clamp(0.002, 0.5);
        Some(exposure.slopes)
    }

    /// How strongly one batch moves the quantities that are steered.
    fn steering(&self) -> f32 {
        (12.0 / self.steps as f32).clamp(0.002, 0.05)
    }
}
