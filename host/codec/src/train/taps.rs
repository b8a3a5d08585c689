//! Chooses and weighs the earlier latents from which each latent's mean is predicted.

use lenc_shared::params::{Rule, Tap};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::columns::{Columns, Covariances};

/// The variance that quantising adds to a latent, in squared steps.
const QUANTISING_NOISE: f32 = 0.08;
/// The fewest bits for each latent that taps must save.
const LEAST_SAVING: f64 = 0.02;
const MOST_LATENTS: usize = 1024;
/// Windows enough for a handful of weights.
const MOST_WINDOWS: usize = 3000;

/// A latent's mean, in steps.
#[derive(Clone, Default)]
pub(super) struct Mean {
    pub centre: f32,
    pub taps: Vec<(usize, f32)>,
}

impl Mean {
    /// Appends its taps to `taps`, and gives a rule that has nothing else yet.
    pub fn write(&self, taps: &mut Vec<Tap>) -> Rule {
        taps.extend(self.taps.iter().map(|&(latent, weight)| Tap {
            latent: latent as u16,
            weight: (weight * 4096.0).round() as i16,
        }));
        Rule {
            centre: (self.centre * 8.0).round() as i16,
            taps: self.taps.len() as u8,
            ..Rule::default()
        }
    }
}

/// For each latent, up to `most` sources, each of which removes `least_share` of the variance left.
pub(super) fn choose(
    exact: &Columns,
    width: usize,
    used: &[usize],
    key: bool,
    most: usize,
    least_share: f32,
) -> Vec<Vec<usize>> {
    let covariances = Covariances::new(exact, width, used, key, QUANTISING_NOISE, MOST_LATENTS);
    let least_share = least_share.max(16.0 / used.len() as f32);
    let mut sources = vec![Vec::new(); width];
    for (target, &latent) in covariances.latents.iter().enumerate() {
        let chosen = forward_selection(&covariances, target, most, least_share);
        sources[latent] = chosen
            .into_iter()
            .map(|member| covariances.latents[member])
            .collect();
    }
    sources
}

fn forward_selection(
    covariances: &Covariances,
    target: usize,
    most: usize,
    least_share: f32,
) -> Vec<usize> {
    let sources = covariances.sources(target);
    // What is left of each source, and of its link to the target, beside the chosen ones.
    let mut variances: Vec<f32> = sources
        .clone()
        .map(|s| covariances.variance(s) * 1.001 + QUANTISING_NOISE)
        .collect();
    let mut links: Vec<f32> = sources
        .clone()
        .map(|s| covariances.with_target(s, target))
        .collect();
    let mut left = covariances.variance(target) + QUANTISING_NOISE;
    let (mut chosen, mut directions) = (Vec::new(), Vec::<Vec<f32>>::new());
    while chosen.len() < most {
        let gain = |s: usize| links[s] * links[s] / variances[s].max(QUANTISING_NOISE);
        let best = sources
            .clone()
            .filter(|s| !chosen.contains(s))
            .max_by(|&a, &b| gain(a).total_cmp(&gain(b)));
        let Some(best) = best.filter(|&best| gain(best) > least_share * left) else {
            break;
        };
        left = (left - gain(best)).max(QUANTISING_NOISE);
        let length = variances[best].max(QUANTISING_NOISE).sqrt();
        let along = |s: usize| {
            covariances.between(s, best, target)
                - directions.iter().map(|d| d[s] * d[best]).sum::<f32>()
        };
        let direction: Vec<f32> = sources.clone().map(|s| along(s) / length).collect();
        let link = links[best] / length;
        for s in sources.clone() {
            variances[s] -= direction[s] * direction[s];
            links[s] -= direction[s] * link;
        }
        directions.push(direction);
        chosen.push(best);
    }
    chosen
}

/// Weighs each latent's `sources` as the reader will have them, where taps save bits.
pub(super) fn weigh(
    exact: &Columns,
    restored: &Columns,
    used: &[usize],
    key: bool,
    sources: &[Vec<usize>],
) -> Vec<Mean> {
    let used: Vec<usize> = used
        .iter()
        .copied()
        .step_by(used.len().div_ceil(MOST_WINDOWS))
        .collect();
    let means = sources.par_iter().enumerate().map(|(latent, sources)| {
        let gather = |column: &[f32]| {
            DVector::from_iterator(used.len(), used.iter().map(|&w| f64::from(column[w])))
        };
        let target = gather(exact.own(latent));
        let median = *target
            .clone()
            .as_mut_slice()
            .select_nth_unstable_by(used.len() / 2, f64::total_cmp)
            .1;
        // A median within its own noise of zero is zero.
        let spread = target.add_scalar(-median).abs().mean();
        let centre = if median.abs() > 0.15 * spread {
            median
        } else {
            0.0
        };
        let mut best = (
            Mean {
                centre: centre as f32,
                taps: Vec::new(),
            },
            bits(&target.add_scalar(-centre)) - LEAST_SAVING,
        );

        let inputs = |from: &Columns| {
            let columns = sources
                .iter()
                .map(|&source| gather(from.latest(source, latent)));
            DMatrix::from_columns(
                &columns
                    .chain([DVector::repeat(used.len(), 1.0)])
                    .collect::<Vec<_>>(),
            )
        };
        let mut open_loop = best.1;
        if !sources.is_empty()
            && let Some(weights) = robust_fit(&inputs(restored), &target)
        {
            let cost = bits(&(&target - inputs(restored) * &weights));
            if cost < best.1 {
                let taps = sources
                    .iter()
                    .zip(&weights)
                    .map(|(&source, &weight)| (source, weight as f32));
                best = (
                    Mean {
                        centre: weights[sources.len()] as f32,
                        taps: taps.collect(),
                    },
                    cost,
                );
                open_loop = bits(&(&target - inputs(exact) * &weights)) + 2.0 * LEAST_SAVING;
            }
        }
        // A latent that stays put is best held exactly. Any other weight lets it drift while its
        // symbols are zero, which no fit to single steps can see.
        if !key && bits(&(&target - gather(exact.latest(latent, latent)))) < open_loop {
            best.0 = Mean {
                centre: 0.0,
                taps: vec![(latent, 1.0)],
            };
        }
        best.0
    });
    means.collect()
}

/// Roughly the bits for each of these differences.
fn bits(differences: &DVector<f64>) -> f64 {
    differences
        .iter()
        .map(|d| 0.5 * (1.0 + 4.0 * d * d).log2())
        .sum::<f64>()
        / differences.len() as f64
}

/// Least squares, reweighted so that a few sudden changes do not decide it.
fn robust_fit(inputs: &DMatrix<f64>, target: &DVector<f64>) -> Option<DVector<f64>> {
    let mut trust = DVector::repeat(target.len(), 1.0);
    let mut weights = None;
    for _ in 0..4 {
        let mut weighted = inputs.clone();
        weighted
            .column_iter_mut()
            .for_each(|mut column| column.component_mul_assign(&trust));
        let normal = weighted.tr_mul(inputs) + DMatrix::identity(inputs.ncols(), inputs.ncols());
        let solution = normal.cholesky()?.solve(&weighted.tr_mul(target));
        trust = (target - inputs * &solution).map(|miss| (0.25 + miss * miss).sqrt().recip());
        weights = Some(solution);
    }
    weights.filter(|weights| weights.rows(0, weights.len() - 1).amax() < 7.9)
}
