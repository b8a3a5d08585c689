//! Learns the matrix, its context and the decoder together, for the fewest bits at the error asked for.

use lenc_nets::{Adam, Device, Layer, tensor, values};
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::classical::RUN;
use super::columns::Columns;
use super::context::{Coded, Context};
use super::corpus::{Sample, Signal};
use super::design::{Design, Room};
use super::front::Front;
use super::integer::IntegerMatrix;
use super::options::Phase;
use super::projection::{Projected, Projection};
use super::tables::{self, STEPS_PER_BIT};
use super::variation::Variation;
use super::workshop::Trial;
use super::{descent, shapes, taps};
use crate::draft::Draft;
use crate::network::{Network, StoredNetwork};
use crate::synthesis::select;

// The shares of the steps after which:
/// silent latents are dropped, and the first time, the taps chosen again;
const PRUNINGS: [f32; 3] = [0.12, 0.3, 0.55];
/// the matrix stays as it is.
const FREEZE: f32 = 0.92;

const MATRIX_RATE: f32 = 3e-3;
const CONTEXT_RATE: f32 = 1e-2;
/// Sets the dead zones. Under the price of a bit, as the matrix also shrinks what is not worth it.
const DEAD_ZONE_STEPS_PER_BIT: f64 = 0.1;
/// A latent with fewer symbols that are not zero is dropped.
const LEAST_USAGE: f32 = 0.004;
/// The usual RMS error of the least-squares reconstruction, as a multiple of the one asked for,
/// that leaves the guard's limits a margin.
const LINEAR_ERROR: f32 = 1.7;
/// Where the rows cannot get it under this, the step gets finer than the error asked for needs.
const MOST_LINEAR_ERROR: f32 = 2.0;
/// More familiar windows than this on the plain path would cost over a few percent of the bytes.
const MOST_PLAIN_SHARE: f64 = 0.004;
/// The bits that a squared cosine between two rows costs in each window.
const LEANING_BITS: f32 = 2.0;

/// A learned encoder on its way.
pub(super) struct Joint {
    /// Has the channels and the window's rows.
    draft: Draft,

    unit_error: f32,
    projection: Projection,
    context: Context,
    network: Network,
    /// Divides all latents, and is steered to keep the error on target.
    coarseness: f32,
    /// The squared units that one bit is worth at a coarseness of 1.
    price: f32,
    /// The error to reach on training data, as a share of the squared one asked for.
    goal: f32,
    recent_error: f32,
    /// The recent squared least-squares error, as a share of the most allowed.
    exposure: f32,
    /// The goal for the least-squares reconstruction, as [`LINEAR_ERROR`] starts it.
    linear_error: f32,
    /// The recent share of each latent's symbols that were not zero.
    usage: Vec<f32>,
    /// What the least-squares error costs, as a share of what the decoder's does.
    caution: f32,

    tap_share: f32,
    batch: usize,
    step: usize,
    pub steps: usize,
    rng: StdRng,
}

/// A learned encoder and its decoder, as a model holds them.
pub(super) struct Learned {
    pub matrix: IntegerMatrix,
    pub draft: Draft,
    pub network: StoredNetwork,
}

impl Joint {
    /// `None` if the signal needs more rows than a learned matrix can have.
    pub fn new(
        front: &Front,
        signal: &Signal,
        room: &Room,
        effort: f64,
        device: &Device,
        rng: &mut StdRng,
    ) -> Option<Self> {
        let (series, unit_error) = (shapes::is_series(&front.draft.params()), front.unit_error);
        let design = Design::new(signal, series, unit_error, room, rng)?;
        let mut draft = front.draft.clone();
        (draft.header.rows, draft.header.restart_change) = (design.window_rows as u32, u32::MAX);

        let variances = || {
            design
                .groups
                .iter()
                .flat_map(|group| &group.pca.variances[..group.rows])
        };
        let scale = (variances().sum::<f32>() / design.values() as f32 + unit_error.powi(2)).sqrt();
        let deviations: Vec<f32> = variances()
            .map(|v| v.max(0.0).sqrt() / design.step)
            .collect();
        let (latents, step, projection) = (
            deviations.len(),
            design.step,
            Projection::new(&design, device),
        );
        let shape =
            shapes::behind_learned(&draft.params(), latents, scale, unit_error, signal, rng);
        let batch = if series { 128 } else { 256 };
        let tables = tables::smooth_tables(DEAD_ZONE_STEPS_PER_BIT);
        let mut joint = Self {
            steps: descent::steps(&shape, batch, signal.values(), effort),
            network: Network::untrained(shape, rng, device),
            context: Context::new(&deviations, design.hidden, tables, rng),
            price: STEPS_PER_BIT as f32 * step * step,
            usage: vec![1.0; latents],
            rng: StdRng::from_rng(rng),
            coarseness: 1.0,
            goal: 1.0,
            tap_share: design.tap_share,
            recent_error: 1.0,
            exposure: 0.0,
            linear_error: LINEAR_ERROR,
            caution: 0.05,

            step: 0,
            draft,
            unit_error,
            projection,
            batch,
        };
        joint.start_synthesis(&deviations, step);
        joint.choose_taps(signal);
        Some(joint)
    }

    /// The rows start out orthogonal, so their transpose undoes them.
    fn start_synthesis(&mut self, deviations: &[f32], step: f32) {
        let network = &mut self.network;
        network.spreads = deviations
            .iter()
            .map(|deviation| deviation.max(0.7))
            .collect();
        let (matrix, scale) = (self.projection.matrix(), network.shape.signal_scale);
        let rows = matrix.row_iter().zip(&network.spreads);
        let weights: Vec<f32> = rows
            .flat_map(|(row, spread)| {
                (0..row.len()).map(move |c| row[c] as f32 * step * step * spread / scale)
            })
            .collect();
        let bias: Vec<f32> = self
            .projection
            .mean
            .iter()
            .map(|mean| mean / scale)
            .collect();
        network.synthesis = network
            .synthesis
            .take()
            .map(|old| Layer::from_values(old.spec().clone(), &weights, &bias, &network.device));
    }

    fn centred(&self, sample: &Sample) -> Vec<f32> {
        let mut windows = sample.floats();
        for window in windows.chunks_exact_mut(self.projection.mean.len()) {
            crate::sums::add_scaled(window, -1.0, &self.projection.mean);
        }
        windows
    }

    fn sample(&mut self, signal: &Signal, windows: usize) -> Sample {
        signal.sample(self.draft.params().rows(), RUN, windows, &mut self.rng)
    }

    fn choose_taps(&mut self, signal: &Signal) {
        let sample = self.sample(signal, 4096);
        let latents = values(self.projection.forward(self.centred(&sample)).latents);
        let width = self.projection.latents();
        let columns = Columns::of(
            &latents
                .iter()
                .map(|latent| latent / self.coarseness)
                .collect::<Vec<_>>(),
            width,
        );
        for (kind, key) in [true, false].into_iter().enumerate() {
            let used: Vec<usize> = (0..latents.len() / width)
                .filter(|w| key || w % sample.run > 0)
                .collect();
            if !used.is_empty() {
                let sources = taps::choose(&columns, width, &used, key, 3, self.tap_share);
                self.context
                    .set_means(kind, &taps::weigh(&columns, &columns, &used, key, &sources));
            }
        }
    }

    /// Trains until `until` steps are done.
    pub fn train(&mut self, signal: &Signal, until: usize, phase: Phase) {
        let first = self.step;
        while self.step < until {
            let (step, steps) = (self.step, self.steps as f32);
            let at = |share: f32| step == (share * steps) as usize;
            if PRUNINGS.into_iter().any(at) {
                self.prune();
            }
            if at(FREEZE) {
                self.projection.freeze(&self.network.device);
            }
            if at(PRUNINGS[0]) {
                self.choose_taps(signal);
            }
            self.train_step(signal);
            self.step += 1;
            phase.report(
                self.step - first,
                until - first,
                "learning the matrix and its decoder",
            );
        }
    }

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

    fn train_step(&mut self, signal: &Signal) {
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

    /// Drops the latents that the price of bits has all but silenced.
    fn prune(&mut self) {
        let kept: Vec<usize> = (0..self.usage.len())
            .filter(|&latent| self.usage[latent] > LEAST_USAGE)
            .collect();
        if kept.is_empty() || kept.len() == self.usage.len() {
            return;
        }
        let (mut stored, before) = (self.network.to_stored(), self.usage.len());
        // The centres, the spreads, the synthesis and perhaps the first layer have a row for each latent.
        let first_layer = (stored.shape.patch == 0).then(|| (4, stored.shape.taps[0].len()));
        for (array, taps) in [(0, 1), (1, 1), (2, 1)].into_iter().chain(first_layer) {
            let rows: Vec<usize> = (0..taps)
                .flat_map(|tap| kept.iter().map(move |latent| tap * before + latent))
                .collect();
            let array = &mut stored.arrays[array];
            *array = select(array, array.len() / (taps * before), &rows);
        }
        stored.shape.latents = kept.len();
        self.network = Network::from_stored(&stored, &self.network.device);
        self.usage = select(&self.usage, 1, &kept);
        self.projection.keep(&kept, &self.network.device);
        self.context.keep(&kept);
    }

    /// The encoder and decoder as they stand, with tables that have yet to be fitted.
    pub fn learned(&self) -> Option<Learned> {
        let rows = self.projection.matrix() / f64::from(self.coarseness);
        let matrix = IntegerMatrix::new(self.draft.clone(), &[&rows])?;
        let mut draft = matrix.draft.clone();
        matrix.set_steps(&mut draft, &(0..rows.nrows()).collect::<Vec<_>>(), |row| {
            matrix.row_scales[row]
        });
        let mean = nalgebra::DVector::from_column_slice(&self.projection.mean).cast::<f64>();
        let offsets: Vec<f32> = (rows * mean).iter().map(|&offset| offset as f32).collect();
        self.context.write(&mut draft, &offsets);
        let mut network = self.network.clone();
        network.centres = offsets;
        network
            .spreads
            .iter_mut()
            .for_each(|spread| *spread /= self.coarseness);
        Some(Learned {
            matrix,
            draft,
            network: network.to_stored(),
        })
    }
}
