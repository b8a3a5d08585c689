//! The injectivity test: how much error is left whatever decodes a set of quantised latents.
//!
//! The best decoder answers each cell of the quantiser with the mean of the points in it, so its
//! error is half the mean squared distance between two points that share a cell. Pairs are weighted
//! by their chance of sharing one under a random shift of the grid, which makes the result
//! independent of where the cell borders happen to fall.

use crate::AffineMap;
use crate::rows::{gather, row, spread_indices, squared_distance, variance};

/// Multiplications allowed to each stage, which bounds the time for any size of input.
const WORK: usize = 300_000_000;
const MOST_POINTS: usize = 32_768;
const MOST_QUERIES: usize = 4096;
const FEWEST_QUERIES: usize = 256;
/// The cell mates of one query that are compared with it in the data.
const MOST_MATES: usize = 12;
/// The share of the data's variance from which a pair's error counts as a fold.
const FOLD_SHARE: f32 = 0.02;

/// What the test found. All errors are mean squared errors per value, in the data's units.
#[derive(Clone, Debug, PartialEq)]
pub struct Injectivity {
    /// The quantiser step, in the latents' units.
    pub step: f32,
    /// The error that no decoder can remove, or `None` if too few points share cells to tell.
    pub irreducible_mse: Option<f32>,
    /// The part of that error that was seen in shared cells.
    pub at_least: f32,
    /// An error that is within reach: lone points are judged by their nearest latent neighbour, or
    /// all by a linear decoder if that does better. Infinite with fewer than two points.
    pub at_most: f32,
    /// The share of points, from 0 to 1, that have company in their cell.
    pub resolved: f32,
    /// Pairs that are within a step in the latent space and far apart in the data, worst first.
    pub folds: Vec<Fold>,
}

/// Two rows that a decoder can hardly tell apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fold {
    /// The rows' indices, ascending.
    pub rows: [usize; 2],
    /// Half their mean squared difference.
    pub mse: f32,
}

/// Whether some decoder can reach an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The irreducible error is below it.
    Passes,
    /// Points that share a cell already differ by more.
    Folded,
    /// The points lie too thinly in the latent space to show either.
    CannotTell,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(match self {
            Self::Passes => "passes",
            Self::Folded => "folded",
            Self::CannotTell => "cannot tell",
        })
    }
}

impl Injectivity {
    /// Tests `latents`, one row for each row of `data`, under a uniform quantiser of `step`.
    ///
    /// Large inputs are sampled, so this takes well under a second. It is quickest when the first
    /// latent is the widest.
    pub fn measure(
        data: &[f32],
        dimension: usize,
        latents: &[f32],
        latent_dimension: usize,
        step: f32,
    ) -> Self {
        let count = data.len() / dimension;
        assert_eq!(
            latents.len(),
            count * latent_dimension,
            "one latent row for each data row"
        );
        let sample = spread_indices(count, (WORK / 16 / dimension).clamp(2, MOST_POINTS));
        let sampled_data = gather(data, dimension, &sample);
        let data_variance = variance(&sampled_data, dimension);
        if count < 2 || latent_dimension == 0 {
            return Self::without_pairs(step, (count >= 2).then_some(data_variance));
        }

        let comparison = latent_dimension + 8;
        let sweep = Sweep::new(
            latents,
            latent_dimension,
            (WORK / FEWEST_QUERIES / comparison).clamp(2, MOST_POINTS),
        );
        let affordable = WORK / (sweep.rows.len() * comparison).max(MOST_MATES * dimension);
        let queries = spread_indices(
            sweep.rows.len(),
            affordable.clamp(FEWEST_QUERIES, MOST_QUERIES),
        );
        let pair = |a: usize, b: usize| {
            let (a, b) = (sweep.rows[a], sweep.rows[b]);
            let distance = squared_distance(row(data, dimension, a), row(data, dimension, b));
            Fold {
                rows: [a.min(b), a.max(b)],
                mse: distance / (2 * dimension) as f32,
            }
        };

        let (mut resolved, mut shared_error, mut lone_error) = (0.0, 0.0, 0.0);
        let (mut mates, mut folds) = (Vec::new(), Vec::new());
        for &query in &queries {
            let nearest = sweep.neighbours(query, step, &mut mates);
            let company = mates.iter().map(|mate| mate.chance).sum::<f64>().min(1.0);
            resolved += company;
            if company < 1.0 {
                lone_error += (1.0 - company) * f64::from(pair(query, nearest).mse);
            }
            if mates.is_empty() {
                continue;
            }
            let (mut chances, mut errors, mut worst) = (0.0, 0.0, None::<Fold>);
            let stride = mates.len().div_ceil(MOST_MATES);
            for mate in mates.iter().skip(query % stride).step_by(stride) {
                let pair = pair(query, mate.place);
                chances += mate.chance;
                errors += mate.chance * f64::from(pair.mse);
                if pair.mse > worst.map_or(FOLD_SHARE * data_variance, |worst| worst.mse) {
                    worst = Some(pair);
                }
            }
            shared_error += company * errors / chances;
            folds.extend(worst);
        }
        folds.sort_unstable_by(|a, b| b.mse.total_cmp(&a.mse).then(a.rows.cmp(&b.rows)));
        folds.dedup();

        let mean = |sum: f64| (sum / queries.len() as f64) as f32;
        let sampled_latents = gather(latents, latent_dimension, &sample);
        let linear = linear_decoder_mse(
            &sampled_data,
            dimension,
            &sampled_latents,
            latent_dimension,
            step,
        );
        let at_most = mean(shared_error + lone_error).min(linear);
        let (at_least, resolved) = (mean(shared_error).min(at_most), mean(resolved));
        let irreducible_mse = (resolved >= 0.5 && at_least >= at_most / 2.0).then_some(at_most);
        Self {
            step,
            irreducible_mse,
            at_least,
            at_most,
            resolved,
            folds,
        }
    }

    /// Whether some decoder can reach `target_mse`.
    pub fn verdict(&self, target_mse: f32) -> Verdict {
        if self.at_most <= target_mse {
            Verdict::Passes
        } else if self.at_least > target_mse {
            Verdict::Folded
        } else {
            Verdict::CannotTell
        }
    }

    /// A step for orthonormal axes that costs a linear decoder a hundredth of `target_mse`.
    ///
    /// That leaves room for a curved decoder to stretch the cells several times over.
    pub fn step_for(target_mse: f32, dimension: usize, latent_dimension: usize) -> f32 {
        (12.0 * 0.01 * target_mse * dimension as f32 / latent_dimension as f32).sqrt()
    }

    fn without_pairs(step: f32, error: Option<f32>) -> Self {
        Self {
            step,
            irreducible_mse: error,
            at_least: error.unwrap_or(0.0),
            at_most: error.unwrap_or(f32::INFINITY),
            resolved: error.map_or(0.0, |_| 1.0),
            folds: Vec::new(),
        }
    }
}

/// The error to expect of a least-squares decoder on new points; infinite if they are too few to fit one.
fn linear_decoder_mse(
    data: &[f32],
    dimension: usize,
    latents: &[f32],
    latent_dimension: usize,
    step: f32,
) -> f32 {
    // Matrix products run several times as fast as the other stages.
    let affordable = 4 * WORK / (latent_dimension * (latent_dimension + 2 * dimension));
    let sample = spread_indices(data.len() / dimension, affordable);
    let (count, unknowns) = (sample.len() as f32, latent_dimension as f32 + 1.0);
    if count < 2.0 * unknowns {
        return f32::INFINITY;
    }
    let (data, latents) = (
        gather(data, dimension, &sample),
        gather(latents, latent_dimension, &sample),
    );
    let decoder = AffineMap::least_squares(&latents, latent_dimension, &data, dimension);
    let quantiser = decoder.weights.norm_squared() * step * step / 12.0 / dimension as f32;
    decoder.mse(&latents, &data) * (count + unknowns) / (count - unknowns) + quantiser
}

/// A point that may share a query's cell.
struct Mate {
    place: usize,
    chance: f64,
}

/// Latents in the order of their first coordinate, so that a search can stop early.
struct Sweep {
    rows: Vec<usize>,
    latents: Vec<f32>,
    dimension: usize,
}

impl Sweep {
    fn new(latents: &[f32], dimension: usize, most_points: usize) -> Self {
        let mut rows = spread_indices(latents.len() / dimension, most_points);
        rows.sort_by(|&a, &b| latents[a * dimension].total_cmp(&latents[b * dimension]));
        Self {
            latents: gather(latents, dimension, &rows),
            rows,
            dimension,
        }
    }

    /// Fills `mates` with the places within `step` of `query` on every axis; returns the nearest place.
    fn neighbours(&self, query: usize, step: f32, mates: &mut Vec<Mate>) -> usize {
        mates.clear();
        let centre = row(&self.latents, self.dimension, query);
        let cell_diagonal = step * step * self.dimension as f32;
        let (mut nearest, mut nearest_distance) = (query, f32::INFINITY);
        let mut visit = |place: usize| {
            let other = row(&self.latents, self.dimension, place);
            let gap = (other[0] - centre[0]).abs();
            if gap >= step && gap * gap >= nearest_distance {
                return None;
            }
            let distance = squared_distance(centre, other);
            if distance < nearest_distance {
                (nearest, nearest_distance) = (place, distance);
            }
            if distance < cell_diagonal {
                let overlaps = centre
                    .iter()
                    .zip(other)
                    .map(|(a, b)| (1.0 - (a - b).abs() / step).max(0.0));
                let chance: f64 = overlaps.map(f64::from).product();
                if chance > 0.0 {
                    mates.push(Mate { place, chance });
                }
            }
            Some(())
        };
        // One place behind comes first, so that the walk ahead starts with a bound.
        let mut behind = (0..query).rev();
        behind.next().and_then(&mut visit);
        (query + 1..self.rows.len()).try_for_each(&mut visit);
        behind.try_for_each(&mut visit);
        nearest
    }
}
