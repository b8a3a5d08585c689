//! The weighted sum of squared errors, and its gradient.

use std::ops::Range;

use super::{
    Matrix,
    threads::{self, ELEMENT_COST},
    vector::vectorised,
};

/// Independent running sums, enough for any vector width.
const LANES: usize = 16;

/// `Σ weight·(prediction - target)²`.
pub fn sum(prediction: Matrix, target: Matrix, row_weights: Option<&[f32]>) -> f32 {
    let tasks = target.rows.div_ceil(target.rows_per_task());
    let cost = target.values.len() * ELEMENT_COST;
    let [totals] = threads::build([tasks], [1], cost, |task, [total]| {
        let sum = vectorised(
            #[inline(always)]
            || {
                let mut total = 0.0;
                for (rows, weight) in runs(target, task, row_weights) {
                    total += weight
                        * squared_distance(
                            prediction.slice_rows(rows.clone()),
                            target.slice_rows(rows),
                        );
                }
                total
            },
        );
        [total.write_copy_of_slice(&[sum])]
    });
    totals.into_iter().map(f64::from).sum::<f64>() as f32
}

/// `scale·weight·(prediction - target)`.
pub fn difference(
    prediction: Matrix,
    target: Matrix,
    row_weights: Option<&[f32]>,
    scale: f32,
) -> Vec<f32> {
    let (length, part) = (target.values.len(), target.rows_per_task() * target.columns);
    let [all] = threads::build(
        [length],
        [part],
        length * ELEMENT_COST,
        |task, [results]| {
            let mut rest = &mut *results;
            for (rows, weight) in runs(target, task, row_weights) {
                let [prediction, target] =
                    [prediction, target].map(|all| all.slice_rows(rows.clone()));
                let run = rest
                    .split_off_mut(..target.len())
                    .expect("a task holds its runs");
                for (result, (prediction, target)) in
                    run.iter_mut().zip(prediction.iter().zip(target))
                {
                    result.write(scale * weight * (prediction - target));
                }
            }
            assert!(rest.is_empty());
            // SAFETY: each run was written in whole, and nothing is left.
            [unsafe { results.assume_init_mut() }]
        },
    );
    all
}

/// A task's rows, in runs of equal weight. Weights are mostly masks, so the runs are long even
/// where the rows are too narrow for a vector.
fn runs(
    matrix: Matrix,
    task: usize,
    row_weights: Option<&[f32]>,
) -> impl Iterator<Item = (Range<usize>, f32)> {
    let mut start = task * matrix.rows_per_task();
    let end = matrix.rows.min(start + matrix.rows_per_task());
    let unweighted = row_weights.is_none().then_some((start..end, 1.0));
    let weights = row_weights.map_or(&[][..], |weights| &weights[start..end]);
    let weighted = weights.chunk_by(|a, b| a == b).map(move |run| {
        start += run.len();
        (start - run.len()..start, run[0])
    });
    weighted.chain(unweighted)
}

#[inline(always)]
fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += (a[lane] - b[lane]).powi(2);
        }
    }
    let rest = a_rest.iter().zip(b_rest).map(|(a, b)| (a - b).powi(2));
    sums.into_iter().chain(rest).sum()
}
