//! Learns the matrix, its context and the decoder together, for the fewest bits at the error asked for.

mod step;

use lenc_nets::{Device, Layer, values};
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::classical::RUN;
use super::columns::Columns;
use super::context::Context;
use super::corpus::{Sample, Signal};
use super::design::{Design, Room};
use super::front::Front;
use super::integer::IntegerMatrix;
use super::options::Phase;
use super::projection::Projection;
use super::tables::{self, STEPS_PER_BIT};
use super::{descent, shapes, taps};
use crate::draft::Draft;
use crate::network::{Network, StoredNetwork};
use crate::synthesis::select;

// The shares of the steps after which:
/// silent latents are dropped, and the first time, the taps chosen again;
const PRUNINGS: [f32; 3] = [0.12, 0.3, 0.55];
/// the matrix stays as it is.
const FREEZE: f32 = 0.92;

/// Sets the dead zones. Under the price of a bit, as the matrix also shrinks what is not worth it.
const DEAD_ZONE_STEPS_PER_BIT: f64 = 0.1;
/// A latent with fewer symbols that are not zero is dropped.
const LEAST_USAGE: f32 = 0.004;
/// The usual RMS error of the least-squares reconstruction, as a multiple of the one asked for,
/// that leaves the guard's limits a margin.
const LINEAR_ERROR: f32 = 1.7;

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
