//! Chooses and weighs the earlier magnitudes from which each latent's spread is predicted.

use lenc_shared::predictor::ACTIVITY_SHIFT;
use rayon::prelude::*;

use super::columns::{Columns, Covariances};

use super::trace::Trace;
use crate::sums::{add_scaled, dot};

const MOST_LATENTS: usize = 2048;
const MOST_NEIGHBOURS: usize = 14;
const ROUNDS: usize = 12;

/// A latent's expected companded magnitude.
#[derive(Clone, Default)]
pub(super) struct Spread {
    pub base: f32,
    pub activity: f32,
    /// Each one's latent, weight, and how much of the magnitudes it accounts for.
    pub neighbours: Vec<(usize, f32, f32)>,
}

/// The companded magnitudes of a trace, and their running mean as the predictor keeps it.
pub(super) struct Magnitudes {
    own: Columns,
    activity: Columns,
    width: usize,
    key: bool,
    /// 1 for each window that the rules in question apply to, else 0.
    mask: Vec<f32>,
}

impl Magnitudes {
    pub fn new(mut trace: Trace, key: bool) -> Self {
        (trace.exact, trace.restored) = Default::default();
        let forget = 0.5f32.powi(ACTIVITY_SHIFT as i32);
        let activity = trace.magnitudes.chunks_exact(trace.width).map(|window| {
            window.iter().scan(0.0, move |mean, &magnitude| {
                let before = *mean;
                *mean = (before + forget * f32::from(magnitude)) * (1.0 - forget);
                *mean = if *mean < 0.02 { 0.0 } else { *mean };
                Some(before)
            })
        });
        Self {
            own: Columns::of(&trace.magnitudes, trace.width),
            activity: Columns::new(activity, trace.width),
            width: trace.width,
            key,
            mask: trace
                .windows
                .iter()
                .map(|window| f32::from(window.key == key))
                .collect(),
        }
    }

    /// For each latent, those whose magnitudes go with its own the most.
    pub fn choose(&self) -> Vec<Vec<usize>> {
        let used: Vec<usize> = (0..self.mask.len())
            .filter(|&w| self.mask[w] > 0.0)
            .collect();
        // A latent needs a dozen symbols that are not zero to show what it goes with.
        let least = 12.0 * 256.0 / used.len() as f32;
        let covariances =
            Covariances::new(&self.own, self.width, &used, self.key, least, MOST_LATENTS);

        let mut sources = vec![Vec::new(); self.width];
        for (target, &latent) in covariances.latents.iter().enumerate() {
            let strength =
                |s: usize| covariances.with_target(s, target) / covariances.variance(s).sqrt();
            let mut ranked: Vec<_> = covariances
                .sources(target)
                .map(|s| (strength(s), s))
                .collect();
            if ranked.len() > MOST_NEIGHBOURS {
                ranked.select_nth_unstable_by(MOST_NEIGHBOURS, |a, b| b.0.total_cmp(&a.0));
            }
            sources[latent] = ranked
                .iter()
                .take(MOST_NEIGHBOURS)
                .map(|&(_, member)| covariances.latents[member])
                .collect();
        }
        sources
    }

    /// The weights of the most likely Poisson model, which are never negative.
    pub fn weigh(&self, sources: &[Vec<usize>]) -> Vec<Spread> {
        let ones = vec![1.0; self.mask.len()];
        let spreads = sources.par_iter().enumerate().map(|(latent, sources)| {
            let fixed = [&ones[..], self.activity.own(latent)];
            let inputs: Vec<&[f32]> = fixed
                .into_iter()
                .chain(sources.iter().map(|&s| self.own.latest(s, latent)))
                .collect();
            let target: Vec<f32> = self
                .own
                .own(latent)
                .iter()
                .zip(&self.mask)
                .map(|(m, used)| m * used)
                .collect();
            let totals: Vec<f32> = inputs
                .iter()
                .map(|input| dot(input, &self.mask) + 48.0)
                .collect();
            // Half a symbol each for the base and the activity, so that a latent that was always
            // zero can still be sent.
            let prior = |index: usize| [4.0, 8.0].get(index).copied().unwrap_or(0.0);
            let share = (dot(&target, &ones) + 1.0) / inputs.len() as f32;
            let mut weights: Vec<f32> = totals.iter().map(|total| share / total).collect();
            let mut ratios = ones.clone();
            for _ in 0..ROUNDS {
                ratios.fill(1e-6);
                inputs
                    .iter()
                    .zip(&weights)
                    .for_each(|(input, &weight)| add_scaled(&mut ratios, weight, input));
                ratios
                    .iter_mut()
                    .zip(&target)
                    .for_each(|(expected, target)| *expected = target / *expected);
                for (index, weight) in weights.iter_mut().enumerate() {
                    *weight = ((*weight * dot(inputs[index], &ratios) + prior(index))
                        / totals[index])
                        .max(1e-9);
                }
            }
            let neighbours = (2..weights.len()).map(|i| {
                (
                    sources[i - 2],
                    weights[i],
                    weights[i] * totals[i] / ones.len() as f32,
                )
            });
            Spread {
                base: weights[0],
                activity: weights[1],
                neighbours: neighbours.collect(),
            }
        });
        spreads.collect()
    }
}
