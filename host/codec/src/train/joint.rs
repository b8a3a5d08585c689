//! Learns the matrix, its context and the decoder together, for the fewest bits at the error asked for.

use lenc_nets::{Adam, Device, Layer, tensor, values};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::classical::RUN;
use super::columns::Columns;
use super::context::{Coded, Context, select};
use super::corpus::{Sample, Signal};
use super::descent;
use super::front::Front;
use super::integer::IntegerMatrix;
use super::options::{Phase, debug, knob};
use super::projection::{Group, PcaStart, Projected, Projection};
use super::starts::MOST_SERIES_CHANNELS;
use super::tables::{self, STEPS_PER_BIT};
use super::taps;
use crate::draft::Draft;
use crate::network::{Network, StoredNetwork};

/// Past this many values in a window, the PCA start takes too long.
const MOST_VALUES: usize = 2048;
/// The share of the steps after which the matrix stays as it is.
const FREEZE: f32 = 0.92;

/// A learned encoder on its way.
pub(super) struct Joint {
    /// Has the channels and the window's rows.
    draft: Draft,
    series: bool,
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
    /// The recent share of each latent's symbols that were not zero.
    usage: Vec<f32>,
    /// What the least-squares error costs, as a share of what the decoder's does.
    caution: f32,
    lin: f32, // EXP
    batch: usize,
    step: usize,
    pub steps: usize,
    rng: StdRng,
}

/// The limits on a learned encoder.
pub(super) struct Room {
    pub longest_window: usize,
    pub flash_bytes: usize,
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
        let channels = signal.channels;
        let series = front.draft.header.frames == 0 && channels <= MOST_SERIES_CHANNELS;
        let (rows, groups) = if series {
            series_window(channels, room.longest_window)
        } else {
            (1, Group::overlapping(1, channels, 1))
        };
        let size = rows * channels;
        if !(4..=MOST_VALUES).contains(&size) {
            return None;
        }
        let mut draft = front.draft.clone();
        (draft.header.rows, draft.header.restart_change) = (rows as u32, u32::MAX);

        // The hidden state costs the device little beside a wide matrix.
        let hidden = knob("HIDDEN", if series { 16.0 } else { 32.0 }) as usize;
        let span = groups.iter().map(|group| group.span.len()).max()?;
        let flash =
            |latents: usize| latents * (span + 4 * hidden + 2 * latents + 48) + hidden * hidden;
        let most = (1..=size / 2)
            .take_while(|&latents| flash(latents) <= room.flash_bytes)
            .last()?;
        let windows = signal.sample(rows, 1, (16 * size).max(4096), rng).floats();
        let error = f64::from(front.unit_error).powi(2);
        let PcaStart {
            projection,
            step,
            deviations,
        } = Projection::from_pca(&windows, size, &groups, error, most, device)?;

        let variance = deviations.iter().map(|d| (d * step).powi(2)).sum::<f32>() / size as f32;
        let signal_scale = (variance + error as f32).sqrt();
        let (latents, unit_error) = (deviations.len(), front.unit_error);
        let shape = match series {
            true => descent::series_shape(
                &draft.params(),
                latents,
                knob("WIDTH", 64.0) as usize,
                signal_scale,
                unit_error,
            ),
            false => {
                let width = knob(
                    "WIDTH",
                    if signal.values() > 1 << 23 {
                        512.0
                    } else {
                        128.0
                    },
                ) as usize;
                descent::frame_shape(
                    size,
                    latents,
                    width,
                    are_related(signal, &projection.mean, rng),
                    signal_scale,
                    unit_error,
                )
            }
        };
        let batch = knob("BATCH", if series { 128.0 } else { 256.0 }) as usize;
        let mut joint = Self {
            steps: descent::steps(&shape, batch, signal.values(), effort),
            network: Network::untrained(shape, rng, device),
            context: Context::new(
                &deviations,
                hidden,
                tables::smooth_tables(knob("JSPB", 0.08).into()),
                rng,
            ),
            price: STEPS_PER_BIT as f32 * step * step,
            usage: vec![1.0; latents],
            rng: StdRng::from_rng(rng),
            coarseness: 1.0,
            goal: 1.0,
            caution: 0.05,
            lin: 1.0, // EXP
            step: 0,
            draft,
            series,
            unit_error,
            projection,
            batch,
        };
        joint.start_synthesis(&deviations, step);
        joint.choose_taps(signal);
        debug!(
            "joint: {latents} latents, step {:.2}, {} steps, scale {:.1}",
            step / unit_error,
            joint.steps,
            signal_scale / unit_error
        );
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
        let latents = values(
            self.projection
                .forward(self.centred(&sample), &self.network.device)
                .latents,
        );
        let width = self.projection.latents();
        let columns = Columns::new(latents.iter().map(|latent| latent / self.coarseness), width);
        for (kind, key) in [true, false].into_iter().enumerate() {
            let used: Vec<usize> = (0..latents.len() / width)
                .filter(|w| key || w % sample.run > 0)
                .collect();
            if !used.is_empty() {
                let sources = taps::choose(
                    &columns,
                    width,
                    &used,
                    key,
                    knob("TAPS", 3.0) as usize,
                    knob("TAPSHARE", 0.08),
                );
                self.context
                    .set_means(kind, &taps::weigh(&columns, &columns, &used, key, &sources));
            }
        }
    }

    /// Trains until `until` steps are done.
    pub fn train(&mut self, signal: &Signal, validation: &Signal, until: usize, phase: Phase) {
        let first = self.step;
        let (mut bits, mut error) = (0.0, 0.0);
        while self.step < until {
            let at = |share: f32| self.step == (share * self.steps as f32) as usize;
            let (prune, retap, check) = (
                at(0.12) || at(0.3) || at(0.55),
                at(0.12),
                [0.3, 0.5, 0.7, 0.85, 0.95].into_iter().any(at),
            );
            if prune {
                self.prune();
            }
            if retap {
                self.choose_taps(signal);
            }
            if check {
                // What the decoder does not generalise to has to be made up for.
                let (own, unseen) = (self.measure(signal), self.measure(validation));
                self.goal = (own.1 / unseen.1).clamp(0.5, 1.25);
                debug!(
                    "  {} train {:.4} {:.3}  val {:.4} {:.3}  run {bits:.4} {error:.3} c {:.2} L {} caution {:.3} lin {:.2}",
                    self.step,
                    own.0,
                    own.1.sqrt(),
                    unseen.0,
                    unseen.1.sqrt(),
                    self.coarseness,
                    self.projection.latents(),
                    self.caution,
                    self.lin
                );
            }
            let (b, e) = self.train_step(signal);
            (bits, error) = (0.99 * bits + 0.01 * b, 0.99 * error + 0.01 * e);
            self.step += 1;
            phase.report(
                self.step - first,
                until - first,
                "learning the matrix and its decoder",
            );
        }
    }

    /// Quantises a sample. Gives its latents, what the context made of them, and the network's input.
    fn code(&mut self, sample: &Sample, noise: f32) -> (Projected, Coded, lenc_nets::Tensor<2>) {
        let exact = self
            .projection
            .forward(self.centred(sample), &self.network.device);
        let latents: Vec<f32> = values(exact.latents.clone())
            .iter()
            .map(|latent| latent / self.coarseness)
            .collect();
        let noise: Vec<f32> = latents
            .iter()
            .map(|_| noise * (self.rng.random::<f32>() - 0.5))
            .collect();
        let coded = self.context.code(&latents, &noise, sample.run);
        let input = self.network.input(
            coded
                .restored
                .iter()
                .map(|latent| latent * self.coarseness)
                .collect(),
        );
        (exact, coded, input)
    }

    /// Bits for each value, and the squared error as a share of the one asked for.
    fn shares(&self, coded: &Coded, loss: &lenc_nets::Tensor<1>, sample: &Sample) -> (f32, f32) {
        let count = sample.values.len() as f32;
        let error = loss.clone().into_scalar::<f32>()
            * (self.network.shape.signal_scale / self.unit_error).powi(2);
        (coded.bits / count, error / count)
    }

    fn measure(&mut self, signal: &Signal) -> (f32, f32) {
        let batches = (self.steps / 100).clamp(2, 24);
        let sums = (0..batches).fold((0.0, 0.0), |sums, _| {
            let sample = self.sample(signal, self.batch);
            let (_, coded, input) = self.code(&sample, 0.0);
            let loss = descent::loss(
                &self.network,
                self.network.forward(input),
                &sample.values,
                &self.draft.params(),
            );
            let (bits, error) = self.shares(&coded, &loss, &sample);
            (sums.0 + bits, sums.1 + error)
        });
        (sums.0 / batches as f32, (sums.1 / batches as f32).max(1e-6))
    }

    fn train_step(&mut self, signal: &Signal) -> (f32, f32) {
        let frozen = self.step as f32 >= FREEZE * self.steps as f32;
        let share = descent::rate_share(self.step, self.steps);
        let mut sample = self.sample(signal, self.batch);
        if self.series {
            let offset = knob("OFFSET", 0.3) * self.network.shape.signal_scale;
            descent::vary(
                &mut sample,
                &self.draft.params(),
                offset,
                knob("GAIN", 0.05),
                &mut self.rng,
            );
        }
        let (batch, mut coded, input) =
            self.code(&sample, if frozen { 0.0 } else { knob("NOISE", 0.5) });
        let input = input.require_grad();
        let loss = descent::loss(
            &self.network,
            self.network.forward(input.clone()),
            &sample.values,
            &self.draft.params(),
        );
        let (bits, error) = self.shares(&coded, &loss, &sample);
        let mut gradients = loss.backward();
        descent::learn(&mut self.network, &mut gradients, share);

        if !frozen {
            // Rounding passes the decoder's gradient straight through to the matrix.
            let mut slopes = values(
                input
                    .grad_remove(&mut gradients)
                    .expect("the input asked for one"),
            );
            let per_bit = self.price * self.coarseness / self.network.shape.signal_scale.powi(2);
            let errors: Vec<f32> = values(batch.latents.clone())
                .iter()
                .zip(&coded.restored)
                .map(|(exact, restored)| exact / self.coarseness - restored)
                .collect();
            let soft = knob("SOFT", 0.0);
            for (((slope, by_bits), spread), error) in slopes
                .iter_mut()
                .zip(&coded.slopes)
                .zip(self.network.spreads.iter().cycle())
                .zip(&errors)
            {
                let nearness = 1.0 + soft * (4.0 * error.abs().min(0.5) - 1.0);
                *slope = nearness * *slope / spread + per_bit * by_bits;
            }
            let device = &self.network.device.clone();
            let mut cost =
                (batch.latents.clone() * tensor(slopes, batch.latents.dims(), device)).sum();
            if let Some(slopes) = self.guard_slopes(&batch, &coded, per_bit * self.coarseness) {
                let [mixing, _] = self.projection.mixing.tensors();
                cost = cost + (mixing.clone() * tensor(slopes, mixing.dims(), device)).sum();
            }
            let mut gradients = cost.backward();
            let weights = self
                .projection
                .mixing
                .parameters_mut()
                .next()
                .expect("a layer has weights");
            let share = descent::rate_share(self.step, (FREEZE * self.steps as f32) as usize + 1);
            Adam::default().step(weights, &mut gradients, knob("ELR", 3e-3) * share);
            self.projection.confine();
        }
        self.context.learn(&mut coded, knob("CLR", 1.2e-2) * share);

        let windows = (coded.restored.len() / self.usage.len()) as f32;
        self.usage
            .iter_mut()
            .zip(&coded.nonzero)
            .for_each(|(usage, count)| *usage += 0.02 * (count / windows - *usage));
        let steer = self.steering() * (1.0 - error / self.goal).max(-1.0);
        self.coarseness = (self.coarseness * steer.exp()).clamp(0.25, 4.0);
        (bits, error)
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
            (knob("LIN", 1.7) * self.unit_error).powi(2) * self.projection.mean.len() as f32;
        let caution = self.caution / self.network.shape.signal_scale.powi(2);
        // Windows near the limit count the most.
        let weigh = |energy: f32| caution * (0.3 + energy / allowed).min(6.0);
        let exposure =
            self.projection
                .exposure(batch, &errors, knob("ORTHO", 2.0) * per_bit, weigh)?;
        let mean = exposure.energies.iter().sum::<f32>() / exposure.energies.len() as f32 / allowed;
        self.lin += 0.01 * (mean - self.lin); // EXP
        self.caution = (self.caution * (3.0 * self.steering() * (mean - 1.0).min(1.0)).exp())
            .clamp(0.002, knob("MAXC", 1.0));
        Some(exposure.slopes)
    }

    /// How strongly one batch moves the quantities that are steered.
    fn steering(&self) -> f32 {
        (12.0 / self.steps as f32).clamp(0.002, 0.05)
    }

    /// Drops the latents that the price of bits has all but silenced.
    fn prune(&mut self) {
        let kept: Vec<usize> = (0..self.usage.len())
            .filter(|&latent| self.usage[latent] > knob("PRUNE", 0.004))
            .collect();
        debug!(
            "  usage {:?}",
            self.usage
                .iter()
                .map(|u| (u * 100.0).round() as u32)
                .collect::<Vec<_>>()
        );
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

/// The rows of a learned series window, such that whole windows fill `longest`, and its groups.
fn series_window(channels: usize, longest: usize) -> (usize, Vec<Group>) {
    let usual = (knob("WINDOW", 256.0) as usize / channels).max(32) / 8 * 8;
    let rows = match longest {
        _ if longest >= 8 * usual => usual,
        32.. => longest / longest.div_ceil(usual) / 8 * 8,
        _ => longest,
    };
    let blocks = (rows as f32 / usual as f32 * knob("BLOCKS", 4.0))
        .round()
        .max(1.0);
    (rows, Group::overlapping(rows, channels, blocks as usize))
}

/// Whether a frame is more like the one before it than like the mean frame.
fn are_related(signal: &Signal, mean: &[f32], rng: &mut StdRng) -> bool {
    let sample = signal.sample(1, 2, 1024, rng);
    let frames = sample.floats();
    let pairs = frames
        .chunks_exact(2 * mean.len())
        .map(|pair| pair.split_at(mean.len()));
    let distance = crate::sums::squared_distance;
    sample.run == 2
        && pairs
            .map(|(a, b)| distance(a, b) - 1.5 * distance(b, mean))
            .sum::<f32>()
            < 0.0
}
