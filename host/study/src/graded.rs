//! A line whose weights span many orders of magnitude, for points that are mostly empty.
//!
//! An input at the floor adds exactly nothing to the latent, whatever its weight. The size of the
//! latent therefore tells which is the heaviest group of inputs in use, and the lighter groups show
//! only where that one is empty. One linear latent thus sorts points as a decision list does, for a
//! decoder that reads it through `asinh`. A uniform quantiser would lose all but the top of the list.

use lenc_geometry::AffineMap;
use lenc_nets::{Adam, Moments};
use nalgebra::{DMatrix, DVector, DVectorView};
use rand::{RngExt, rngs::StdRng};

/// The principal components that the search reconstructs.
pub(crate) const TARGETS: usize = 32;
/// The first few of them each give a start.
const STARTS: usize = 6;
/// Weights are the `sinh` of grades up to this.
const TOP_GRADE: f32 = 16.0;
/// The search's decoder is a table over the latent's `asinh`, from `-REACH` to `REACH`.
const BINS: usize = 128;
const REACH: f32 = TOP_GRADE + 3.0;
/// With fewer points the table would learn them by heart.
const FEWEST_POINTS: usize = 32 * BINS;
const STEPS: usize = 2000;
const BATCH: usize = 512;
const RATE: f32 = 0.25;
/// The width over which the table is blurred at the first step, and at the last.
const BLUR: [f32; 2] = [1.5, 0.3];
/// The steps between two looks at the table.
const ROUND: usize = 4;
/// The share of the table that outlasts a round.
const MEMORY: f32 = 0.7;
/// Where heavy terms cancel, the slope of `asinh` is steep but leads nowhere. The latent therefore
/// counts as at least this share of their sizes.
const LEAST_SIZE: f32 = 0.1;

/// The graded line from which a table best reconstructs the coordinates of `rows` along `principal`.
/// `None` unless the rows are many, and most of their values equal the lowest.
pub(crate) fn graded_line(
    rows: &[f32],
    principal: &AffineMap,
    rng: &mut StdRng,
) -> Option<AffineMap> {
    let dimension = principal.inputs();
    let floor = rows.iter().copied().reduce(f32::min)?;
    let used = rows.iter().filter(|&&value| value > floor).count();
    if rows.len() < FEWEST_POINTS * dimension || 2 * used > rows.len() {
        return None;
    }
    let range = rows.iter().copied().reduce(f32::max)? - floor;
    let points = Points {
        inputs: rows
            .chunks_exact(dimension)
            .map(|row| {
                let above = row.iter().map(|value| (value - floor) / range).enumerate();
                above.filter(|&(_, value)| value > 0.0).collect()
            })
            .collect(),
        targets: DMatrix::from_vec(
            principal.outputs(),
            rows.len() / dimension,
            principal.apply(rows),
        ) / range,
    };

    // Rare inputs start heaviest, as they hide the others least often.
    let mut shares = DVector::from_element(dimension, 1e-3);
    for &(input, _) in points.inputs.iter().flatten() {
        shares[input] += 1.0 / points.inputs.len() as f32;
    }
    let rarity = shares.map(|share| share.log(1e-3));
    let lines = principal.weights.row_iter().take(STARTS).map(|axis| {
        let grades = axis.transpose().map(f32::signum).component_mul(&rarity) * TOP_GRADE;
        let weights = points.descend(grades, rng).map(f32::sinh);
        (points.explained(&weights), weights)
    });
    let (_, weights) = lines.max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(AffineMap::projection(
        &vec![floor; dimension],
        (weights / range).as_slice(),
    ))
}

struct Points {
    /// Each point's inputs that are above the floor, with their values from 0 to 1.
    inputs: Vec<Vec<(usize, f32)>>,
    /// A column for each point.
    targets: DMatrix<f32>,
}

impl Points {
    /// A point's latent, and the sum of its terms' sizes.
    fn latent(&self, point: usize, weights: &DVector<f32>) -> (f32, f32) {
        let terms = self.inputs[point]
            .iter()
            .map(|&(input, value)| weights[input] * value);
        terms.fold((0.0, 0.0), |(sum, size), term| {
            (sum + term, size + term.abs())
        })
    }

    /// The targets' energy that a table explains, if it is no sharper than at the last step.
    fn explained(&self, weights: &DVector<f32>) -> f32 {
        let mut table = Table::new(self.targets.nrows());
        for (point, target) in self.targets.column_iter().enumerate() {
            table.add(bin(self.latent(point, weights).0), target);
        }
        let means = table.means(&blur(BLUR[1]));
        2.0 * means.dot(&table.sums) - energies(&means).dot(&table.counts)
    }

    /// Moves each point towards the bins that suit it, while the table follows and sharpens.
    fn descend(&self, mut grades: DVector<f32>, rng: &mut StdRng) -> DVector<f32> {
        let (mut table, mut moments) =
            (Table::new(self.targets.nrows()), Moments::new(grades.len()));
        for round in 0..STEPS / ROUND {
            let done = (round * ROUND) as f32 / STEPS as f32;
            let blur = blur(BLUR[0] * (BLUR[1] / BLUR[0]).powf(done));
            let means = table.means(&blur);
            let (energies, means) = (&blur * energies(&means), means * &blur);
            table.sums *= MEMORY;
            table.counts *= MEMORY;
            for _ in 0..ROUND {
                let (weights, mut slopes) = (grades.map(f32::sinh), DVector::zeros(grades.len()));
                for _ in 0..BATCH {
                    let point = rng.random_range(0..self.inputs.len());
                    let ((latent, size), target) =
                        (self.latent(point, &weights), self.targets.column(point));
                    let error = |bin: usize| energies[bin] - 2.0 * means.column(bin).dot(&target);
                    let bin = bin(latent);
                    let slope = (error(bin + 1) - error(bin - 1))
                        / latent.hypot(LEAST_SIZE * size).hypot(1.0);
                    for &(input, value) in &self.inputs[point] {
                        slopes[input] += slope * value;
                    }
                    table.add(bin, target);
                }
                slopes.component_mul_assign(&grades.map(f32::cosh));
                Adam::default().step_slice(
                    &mut moments,
                    grades.as_mut_slice(),
                    slopes.as_slice(),
                    RATE * (1.0 - done),
                );
                grades.apply(|grade| *grade = grade.clamp(-TOP_GRADE, TOP_GRADE));
            }
        }
        grades
    }
}

/// The sum and the number of the targets in each bin.
struct Table {
    sums: DMatrix<f32>,
    counts: DVector<f32>,
}

impl Table {
    fn new(targets: usize) -> Self {
        Self {
            sums: DMatrix::zeros(targets, BINS),
            counts: DVector::zeros(BINS),
        }
    }

    fn add(&mut self, bin: usize, target: DVectorView<f32>) {
        self.sums.column_mut(bin).axpy(1.0, &target, 1.0);
        self.counts[bin] += 1.0;
    }

    fn means(&self, blur: &DMatrix<f32>) -> DMatrix<f32> {
        let mut means = &self.sums * blur;
        for (mut mean, count) in means.column_iter_mut().zip(&(blur * &self.counts)) {
            mean /= count + 1e-3;
        }
        means
    }
}

/// The first and the last bin stay empty, so that every latent's has two neighbours.
fn bin(latent: f32) -> usize {
    let place = (latent.asinh() + REACH) / (2.0 * REACH) * BINS as f32;
    (place as usize).clamp(1, BINS - 2)
}

/// The symmetric matrix of a Gaussian blur over the bins.
fn blur(width: f32) -> DMatrix<f32> {
    let bins = width / (2.0 * REACH) * BINS as f32;
    let bell = DVector::from_fn(BINS, |apart, _| {
        // Cut off, because products of tiny floats are slow.
        let deviations = apart as f32 / bins;
        if deviations < 5.0 {
            (-0.5 * deviations * deviations).exp()
        } else {
            0.0
        }
    });
    DMatrix::from_fn(BINS, BINS, |a, b| bell[a.abs_diff(b)]) / (2.0 * bell.sum() - 1.0)
}

fn energies(columns: &DMatrix<f32>) -> DVector<f32> {
    DVector::from_fn(BINS, |bin, _| columns.column(bin).norm_squared())
}
