//! One batch through the context and back, with the gradients worked out by hand.
//!
//! Each latent's symbol depends on the mean predicted from the symbols before it, so a run goes
//! through one latent at a time, which would be slow as tensor operations.

use std::f32::consts::LOG2_E;

use lenc_shared::predictor::{HIDDEN_SYMBOL_LIMIT, compand};
use lenc_shared::quantiser::{STEP, TABLES_PER_OCTAVE};
use rayon::prelude::*;

use super::{Coded, Context, RULE, Values};
use crate::sums::{add_scaled, dot};
use crate::train::tables::{TABLES, UNIT_TABLE, tail};

/// Runs are shared out in this many parts, whatever the number of threads.
const PARTS: usize = 4;

/// One latent of one window, kept for the way back.
#[derive(Clone, Copy, Default)]
struct Visit {
    symbol: f32,
    magnitude: f32,
    by_difference: f32,
    by_octaves: f32,
}

impl Context {
    /// Quantises runs of `run` windows of `latents`, and prices them.
    pub fn code(&self, latents: &[f32], run: usize) -> Coded {
        let length = run * self.width;
        let part = (latents.len() / length).div_ceil(PARTS) * length;
        let parts = latents.par_chunks(part).map(|latents| {
            let mut coded = Coded {
                restored: Vec::with_capacity(part),
                nonzero: vec![0.0; self.width],

                slopes: Vec::with_capacity(part),
                gradient: self.values.zeroed(),
            };
            let mut active = vec![0.0; (length + run) * self.hidden];
            for latents in latents.chunks(length) {
                let visits = self.forward(latents, &mut active, &mut coded);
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
    fn forward(&self, latents: &[f32], active: &mut [f32], coded: &mut Coded) -> Vec<Visit> {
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
                let (by_difference, by_octaves) = price_slopes(value - mean, octaves);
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
                    by_difference +=
                        (dot(&vectors[2 * hidden..3 * hidden], &by_state) / 4.0).clamp(-4.0, 4.0);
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
}

/// The slopes of the bits for a step around `difference`: by it, and by the spread's octaves.
fn price_slopes(difference: f32, octaves: f32) -> (f32, f32) {
    let limited = octaves.clamp(-6.5, 8.0);
    let narrowness = (-limited).exp2();
    let (near, far) = (
        (difference.abs() - 0.5) * narrowness,
        (difference.abs() + 0.5) * narrowness,
    );
    let ((above_near, at_near), (above_far, at_far)) = (tail(near), tail(far));
    let share = (above_near - above_far).max(1e-12);
    let by_size = LOG2_E * (at_near - at_far) * narrowness / share;
    let by_octaves = (at_far * far - at_near * near) / share;
    let outward = (octaves - limited) * by_octaves < 0.0;
    (
        by_size.clamp(0.0, 16.0).copysign(difference),
        if outward {
            0.0
        } else {
            by_octaves.clamp(-6.0, 6.0)
        },
    )
}
