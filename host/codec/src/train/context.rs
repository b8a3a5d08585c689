//! The predictor's hidden state in floats, with its gradients worked out by hand.
//!
//! Each latent's symbol depends on the mean predicted from the symbols before it, so the windows
//! of a run go through one latent at a time, which would be slow as tensor operations.

use std::f32::consts::{LN_2, LOG2_E};

use lenc_nets::{Adam, Moments};
use lenc_shared::params::Table;
use lenc_shared::predictor::{HIDDEN_SYMBOL_LIMIT, compand};
use lenc_shared::quantiser::{STEP, TABLES_PER_OCTAVE};
use rand::RngExt;
use rand::rngs::StdRng;
use rayon::prelude::*;

use super::options::knob;
use super::tables::{TABLES, UNIT_TABLE, tail};
use super::taps::Mean;
use crate::draft::Draft;
use crate::sums::{add_scaled, dot};

/// The largest weight that a byte in Q6 holds.
const WEIGHT_LIMIT: f32 = 127.0 / 64.0;
const MOST_TAPS: usize = 4;
/// A rule's values: its centre, its spread in octaves, its taps' weights.
const RULE: usize = 2 + MOST_TAPS;
/// Runs are shared out in this many parts, whatever the number of threads.
const PARTS: usize = 4;

/// The trained values, or their gradients.
#[derive(Clone)]
struct Values {
    /// For key windows, then for predicted ones, each latent's.
    rules: Vec<f32>,
    /// The state's start in a key window, then its bias in a predicted one.
    start: Vec<f32>,
    carry: Vec<f32>,
    /// Each latent's four vectors, as in [`lenc_shared::Params::hidden_weights`].
    weights: Vec<f32>,
}

impl Values {
    fn arrays(&mut self) -> [&mut Vec<f32>; 4] {
        [
            &mut self.rules,
            &mut self.start,
            &mut self.carry,
            &mut self.weights,
        ]
    }

    fn zeroed(&self) -> Self {
        let mut zeroed = self.clone();
        zeroed
            .arrays()
            .into_iter()
            .for_each(|array| array.fill(0.0));
        zeroed
    }
}

#[derive(Clone)]
pub(super) struct Context {
    hidden: usize,
    width: usize,
    values: Values,
    moments: [Moments; 4],
    /// Each rule's taps' latents.
    sources: Vec<Vec<usize>>,
    /// Steps of each latent's mean for a say of 1 of the hidden state, as a power of two.
    mean_octaves: Vec<i32>,
    tables: Vec<Table>,
}

/// What the context makes of a batch.
pub(super) struct Coded {
    /// The latents that a reader would get.
    pub restored: Vec<f32>,
    /// How many of each latent's symbols were not zero.
    pub nonzero: Vec<f32>,
    pub bits: f32,
    /// The gradient of the bits with respect to the latents.
    pub slopes: Vec<f32>,
    gradient: Values,
}

/// One latent of one window, kept for the way back.
#[derive(Clone, Copy, Default)]
struct Visit {
    symbol: f32,
    magnitude: f32,
    by_difference: f32,
    by_octaves: f32,
}

impl Context {
    /// A context with no taps yet, for latents with these standard deviations.
    pub fn new(deviations: &[f32], hidden: usize, tables: Vec<Table>, rng: &mut StdRng) -> Self {
        let width = deviations.len();
        let mut noise = |size: f32| rng.random_range(-size..size);
        let rule = |deviation: &f32| {
            std::array::from_fn::<_, RULE, _>(|at| {
                if at == 1 {
                    (0.6 * deviation).max(0.05).log2()
                } else {
                    0.0
                }
            })
        };
        let mut values = Values {
            rules: deviations
                .iter()
                .flat_map(rule)
                .collect::<Vec<_>>()
                .repeat(2),
            start: (0..2 * hidden).map(|_| 0.2 + noise(0.2)).collect(),
            carry: (0..hidden * hidden).map(|_| noise(0.1)).collect(),
            weights: (0..4 * hidden * width)
                .map(|at| noise([0.02, 0.02, 0.3, 0.1][at / hidden % 4]))
                .collect(),
        };
        Self {
            hidden,
            width,
            moments: values.arrays().map(|array| Moments::new(array.len())),
            values,
            sources: vec![Vec::new(); 2 * width],
            mean_octaves: deviations
                .iter()
                .map(|d| (d.log2().round() as i32).clamp(-1, 2))
                .collect(),
            tables,
        }
    }

    /// Replaces the means of key windows (0) or predicted ones (1).
    pub fn set_means(&mut self, kind: usize, means: &[Mean]) {
        for (index, mean) in (kind * self.width..).zip(means) {
            let rule = &mut self.values.rules[index * RULE..][..RULE];
            rule[0] = mean.centre;
            rule[2..].fill(0.0);
            rule[2..]
                .iter_mut()
                .zip(&mean.taps)
                .for_each(|(weight, tap)| *weight = tap.1);
            self.sources[index] = mean.taps.iter().map(|tap| tap.0).collect();
        }
    }

    fn mean(&self, index: usize) -> Mean {
        let rule = &self.values.rules[index * RULE..][..RULE];
        Mean {
            centre: rule[0],
            taps: self.sources[index]
                .iter()
                .copied()
                .zip(rule[2..].iter().copied())
                .collect(),
        }
    }

    /// Drops all but the `kept` latents, and taps that have faded.
    pub fn keep(&mut self, kept: &[usize]) {
        let renumber = |(source, weight): (usize, f32)| {
            Some((kept.iter().position(|&k| k == source)?, weight))
        };
        let means = [0, self.width].map(|first| {
            let means = kept.iter().map(|latent| self.mean(first + latent));
            means
                .map(|m| Mean {
                    taps: m.taps.into_iter().filter_map(renumber).collect(),
                    ..m
                })
                .collect::<Vec<_>>()
        });
        let both: Vec<usize> = [0, self.width]
            .iter()
            .flat_map(|first| kept.iter().map(move |latent| first + latent))
            .collect();
        self.values.rules = select(&self.values.rules, RULE, &both);
        self.values.weights = select(&self.values.weights, 4 * self.hidden, kept);
        self.mean_octaves = select(&self.mean_octaves, 1, kept);
        self.moments = self.values.arrays().map(|array| Moments::new(array.len()));
        self.width = kept.len();
        self.sources.truncate(2 * self.width);
        means
            .iter()
            .enumerate()
            .for_each(|(kind, means)| self.set_means(kind, means));
    }

    /// Quantises runs of `run` windows of `latents`, and prices them with `noise` added.
    pub fn code(&self, latents: &[f32], noise: &[f32], run: usize) -> Coded {
        let length = run * self.width;
        let part = (latents.len() / length).div_ceil(PARTS) * length;
        let parts = latents
            .par_chunks(part)
            .zip(noise.par_chunks(part))
            .map(|(latents, noise)| {
                let mut coded = Coded {
                    restored: Vec::with_capacity(part),
                    nonzero: vec![0.0; self.width],
                    bits: 0.0,
                    slopes: Vec::with_capacity(part),
                    gradient: self.values.zeroed(),
                };
                let mut active = vec![0.0; (length + run) * self.hidden];
                for (latents, noise) in latents.chunks(length).zip(noise.chunks(length)) {
                    let visits = self.forward(latents, noise, &mut active, &mut coded);
                    self.backward(&visits, &active, &mut coded);
                }
                coded
            });
        let merged = parts
            .collect::<Vec<_>>()
            .into_iter()
            .reduce(|mut all, mut part| {
                all.restored.extend(part.restored);
                all.slopes.extend(part.slopes);
                all.bits += part.bits;
                add_scaled(&mut all.nonzero, 1.0, &part.nonzero);
                let pairs = all
                    .gradient
                    .arrays()
                    .into_iter()
                    .zip(part.gradient.arrays());
                pairs.for_each(|(all, part)| add_scaled(all, 1.0, part));
                all
            });
        merged.expect("a batch has a run")
    }

    /// Where in a run the latest value of `source` lies at `latent`'s turn in `window`.
    fn latest(&self, window: usize, source: usize, latent: usize) -> usize {
        (window - usize::from(source >= latent)) * self.width + source
    }

    /// One run. `active` gets the state's positive part before each latent and after each window.
    fn forward(
        &self,
        latents: &[f32],
        noise: &[f32],
        active: &mut [f32],
        coded: &mut Coded,
    ) -> Vec<Visit> {
        let (
            hidden,
            Values {
                rules,
                start,
                carry,
                weights,
            },
        ) = (self.hidden, &self.values);
        let first = coded.restored.len();
        let mut state = start[..hidden].to_vec();
        let mut actives = active.chunks_exact_mut(hidden);
        let mut rectify = |state: &[f32]| {
            let active = actives.next().expect("one for each latent and window");
            active
                .iter_mut()
                .zip(state)
                .for_each(|(active, state)| *active = state.clamp(0.0, 127.0));
            &*active
        };
        let mut visits = Vec::with_capacity(latents.len());
        for (window, values) in latents.chunks_exact(self.width).enumerate() {
            for (latent, (&value, vectors)) in values
                .iter()
                .zip(weights.chunks_exact(4 * hidden))
                .enumerate()
            {
                let index = window.min(1) * self.width + latent;
                let (rule, active) = (&rules[index * RULE..][..RULE], rectify(&state));
                let taps = self.sources[index].iter().zip(&rule[2..]);
                let linear: f32 = taps
                    .map(|(&s, weight)| {
                        weight * coded.restored[first + self.latest(window, s, latent)]
                    })
                    .sum();
                let mean =
                    rule[0] + linear + self.mean_scale(latent) * dot(&vectors[..hidden], active);
                let octaves = rule[1] + dot(&vectors[hidden..2 * hidden], active);

                let table = (octaves * TABLES_PER_OCTAVE as f32 + UNIT_TABLE + 0.5) as usize;
                let magnitude = self.tables[table.min(TABLES - 1)]
                    .quantise(((value - mean).abs() * STEP as f32) as u32);
                let symbol = (magnitude as f32).copysign(value - mean);
                let (bits, by_difference, by_octaves) =
                    price(value - mean + noise[visits.len()], octaves);
                let mut visit = Visit {
                    by_difference,
                    by_octaves,
                    ..Visit::default()
                };
                if magnitude > 0 {
                    let limit = HIDDEN_SYMBOL_LIMIT as f32;
                    (visit.symbol, visit.magnitude) = (
                        symbol.clamp(-limit, limit) / 4.0,
                        f32::from(compand(magnitude) >> 2) / 4.0,
                    );
                    add_scaled(&mut state, visit.symbol, &vectors[2 * hidden..3 * hidden]);
                    add_scaled(&mut state, visit.magnitude, &vectors[3 * hidden..]);
                    coded.nonzero[latent] += 1.0;
                }
                coded.bits += bits;
                coded.restored.push(mean + symbol);
                visits.push(visit);
            }
            let active = rectify(&state);
            for ((state, bias), row) in state
                .iter_mut()
                .zip(&start[hidden..])
                .zip(carry.chunks_exact(hidden))
            {
                *state = bias + dot(row, active);
            }
        }
        visits
    }

    /// Rounding passes gradients straight through.
    fn backward(&self, visits: &[Visit], active: &[f32], coded: &mut Coded) {
        let (hidden, width, values) = (self.hidden, self.width, &self.values);
        let Coded {
            restored,
            slopes,
            gradient,
            ..
        } = coded;
        let first = slopes.len();
        slopes.resize(first + visits.len(), 0.0);
        let (restored, slopes) = (&restored[first..], &mut slopes[first..]);
        let mut actives = active.chunks_exact(hidden).rev();
        let (mut by_state, mut by_active) = (vec![0.0; hidden], vec![0.0; hidden]);
        let through = knob("THROUGH", 1.0);
        let pass_back = |by_state: &mut [f32], by_active: &[f32], active: &[f32]| {
            for ((by_state, &by_active), &active) in by_state.iter_mut().zip(by_active).zip(active)
            {
                *by_state += if active > 0.0 { by_active } else { 0.0 };
            }
        };
        for (window, visits) in visits.chunks_exact(width).enumerate().rev() {
            let active = actives.next().expect("one for each window");
            add_scaled(&mut gradient.start[hidden..], 1.0, &by_state);
            by_active.fill(0.0);
            for ((&by, row), by_row) in by_state
                .iter()
                .zip(values.carry.chunks_exact(hidden))
                .zip(gradient.carry.chunks_exact_mut(hidden))
            {
                add_scaled(&mut by_active, by.clamp(-8.0, 8.0), row);
                add_scaled(by_row, by, active);
            }
            by_state.fill(0.0);
            pass_back(&mut by_state, &by_active, active);

            for (latent, visit) in visits.iter().enumerate().rev() {
                let active = actives.next().expect("one for each latent");
                let vectors = &values.weights[4 * hidden * latent..][..4 * hidden];
                let by_vectors = &mut gradient.weights[4 * hidden * latent..][..4 * hidden];
                let mut by_difference = visit.by_difference;
                if visit.magnitude > 0.0 {
                    add_scaled(
                        &mut by_vectors[2 * hidden..3 * hidden],
                        visit.symbol,
                        &by_state,
                    );
                    add_scaled(&mut by_vectors[3 * hidden..], visit.magnitude, &by_state);
                    by_difference += through
                        * (dot(&vectors[2 * hidden..3 * hidden], &by_state) / 4.0).clamp(-4.0, 4.0);
                }
                slopes[window * width + latent] += by_difference;

                let index = window.min(1) * width + latent;
                let by_rule = &mut gradient.rules[index * RULE..][..RULE];
                by_rule[0] -= by_difference;
                by_rule[1] += visit.by_octaves;
                for (tap, &source) in self.sources[index].iter().enumerate() {
                    let at = self.latest(window, source, latent);
                    by_rule[2 + tap] -= by_difference * restored[at];
                    slopes[at] -= by_difference * values.rules[index * RULE + 2 + tap];
                }
                let by_say = -by_difference * self.mean_scale(latent);
                add_scaled(&mut by_vectors[..hidden], by_say, active);
                add_scaled(
                    &mut by_vectors[hidden..2 * hidden],
                    visit.by_octaves,
                    active,
                );
                for ((by, mean), table) in by_active
                    .iter_mut()
                    .zip(&vectors[..hidden])
                    .zip(&vectors[hidden..])
                {
                    *by = by_say * mean + visit.by_octaves * table;
                }
                pass_back(&mut by_state, &by_active, active);
            }
        }
        add_scaled(&mut gradient.start[..hidden], 1.0, &by_state);
    }

    fn mean_scale(&self, latent: usize) -> f32 {
        (2 << (self.mean_octaves[latent] + 1)) as f32 / 4.0
    }

    /// Steps against the gradient of `coded`, and stays within what the device's integers hold.
    pub fn learn(&mut self, coded: &mut Coded, rate: f32) {
        let arrays = self
            .values
            .arrays()
            .into_iter()
            .zip(coded.gradient.arrays());
        for (((values, gradient), moments), share) in
            arrays.zip(&mut self.moments).zip([0.7, 1.0, 0.5, 1.0])
        {
            Adam::default().step_slice(moments, values, gradient, rate * share);
        }
        let Values {
            rules,
            carry,
            weights,
            ..
        } = &mut self.values;
        carry
            .iter_mut()
            .chain(weights)
            .for_each(|weight| *weight = weight.clamp(-WEIGHT_LIMIT, WEIGHT_LIMIT));
        for rule in rules.chunks_exact_mut(RULE) {
            rule[1] = rule[1].clamp(-6.5, 8.5);
            rule[2..]
                .iter_mut()
                .for_each(|weight| *weight = weight.clamp(-7.9, 7.9));
        }
    }

    /// Writes the device's version, whose latents lie `offsets` above those trained on.
    pub fn write(&self, draft: &mut Draft, offsets: &[f32]) {
        let bytes = |weights: &[f32]| {
            weights
                .iter()
                .map(|weight| (weight * 64.0).round() as i8)
                .collect()
        };
        draft.hidden_start = self
            .values
            .start
            .iter()
            .map(|value| (value * 256.0).round() as i16)
            .collect();
        draft.hidden_carry = bytes(&self.values.carry);
        draft.hidden_weights = bytes(&self.values.weights);
        draft.tables = self.tables.clone();
        for (latent, octaves) in draft.latents.iter_mut().zip(&self.mean_octaves) {
            latent.mean_shift = (8 - octaves) as u8;
        }
        for index in 0..2 * self.width {
            if index == self.width {
                draft.header.key_taps = draft.taps.len() as u32;
            }
            let mut mean = self.mean(index);
            mean.centre += offsets[index % self.width]
                - mean
                    .taps
                    .iter()
                    .map(|&(s, weight)| weight * offsets[s])
                    .sum::<f32>();
            let table =
                self.values.rules[index * RULE + 1] * TABLES_PER_OCTAVE as f32 + UNIT_TABLE + 0.5;
            let rule = lenc_shared::params::Rule {
                base: (4.0 * table + 0.5).round() as u8,
                ..mean.write(&mut draft.taps)
            };
            draft.rules.push(rule);
        }
    }
}

/// The bits for a step around `difference`, and their slopes by it and by the spread's octaves.
fn price(difference: f32, octaves: f32) -> (f32, f32, f32) {
    let limited = octaves.clamp(-6.5, 8.0);
    let narrowness = (-limited).exp2();
    let (near, far) = (
        (difference.abs() - 0.5) * narrowness,
        (difference.abs() + 0.5) * narrowness,
    );
    let ((above_near, at_near), (above_far, at_far)) = (tail(near), tail(far));
    let share = (above_near - above_far).max(1e-12);
    let by_size = LOG2_E * (at_near - at_far) * narrowness / share;
    let by_octaves = LOG2_E * LN_2 * (at_far * far - at_near * near) / share;
    let outward = (octaves - limited) * by_octaves < 0.0;
    (
        -share.log2(),
        by_size.clamp(0.0, 16.0).copysign(difference),
        if outward {
            0.0
        } else {
            by_octaves.clamp(-6.0, 6.0)
        },
    )
}

/// These chunks of `size` of `values`.
pub(super) fn select<T: Copy>(values: &[T], size: usize, chunks: &[usize]) -> Vec<T> {
    chunks
        .iter()
        .flat_map(|chunk| &values[chunk * size..][..size])
        .copied()
        .collect()
}
