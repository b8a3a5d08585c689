//! Rounds a matrix to the device's integers, and works out what follows from the rounded one.

use std::collections::HashMap;
use std::ops::Range;

use lenc_shared::kernel::{STRIP_COLUMNS, STRIP_ROWS, pack};
use lenc_shared::params::{Latent, Stage, Strip};
use lenc_shared::quantiser::STEP;
use nalgebra::{DMatrix, DVector};

use crate::draft::Draft;
use crate::synthesis::Inverse;

/// What starting a strip costs, in columns of its inner loop.
const STRIP_OVERHEAD_COLUMNS: usize = 12;

/// A matrix as the device applies it.
#[derive(Clone)]
pub(crate) struct IntegerMatrix {
    /// Has the stages, strips, weights and whitening.
    pub draft: Draft,
    pub inverses: Vec<Inverse>,
    /// For each output, the length of the window that one unit of it stands for.
    pub reach: Vec<f64>,
    /// For each row of the last stage, its integers over its floats.
    pub row_scales: Vec<f64>,
    /// How much more energy than its outputs' `reach` suggests an error can have.
    pub skew: f64,
    /// The most RMS error, in units, that rounding between the stages can add.
    pub rounding: f64,
}

impl IntegerMatrix {
    /// Adds `factors` to a draft that has its channels and rows. `None` if rounding makes rows
    /// depend on each other.
    pub fn new(mut draft: Draft, factors: &[&DMatrix<f64>]) -> Option<Self> {
        let ends = draft
            .channels
            .iter()
            .map(|c| c.low.unsigned_abs().max(c.high.unsigned_abs()));
        let mut largest = f64::from(ends.max()?);
        let mut reach = vec![1.0; draft.params().values()];
        let (mut inverses, mut row_scales, mut skew, mut rounding) =
            (Vec::new(), Vec::new(), 1.0, 0.0);
        for (index, factor) in factors.iter().enumerate() {
            let (rows, columns) = factor.shape();
            let repeats = reach.len() / columns;
            let weights;
            (weights, row_scales) = round(factor, largest);
            let strips = add_strips(&mut draft, &weights);
            largest *= weights
                .row_iter()
                .map(|row| row.abs().sum())
                .fold(0.0, f64::max);
            let inner = index + 1 < factors.len();
            let shift = if inner {
                (largest / f64::from(i16::MAX - 1)).log2().ceil().max(0.0)
            } else {
                0.0
            };
            largest = largest / shift.exp2() + 1.0;
            draft.stages.push(Stage {
                columns: columns as u16,
                repeats: repeats as u16,
                strips,
                shift: shift as u16,
            });

            let whitener = whitener(&weights)?;
            let inverse = whitener.transpose() * (&whitener * &weights);
            if rows < columns {
                draft.whitening = whitening(&whitener)?;
            }
            let lengths: Vec<f64> = inverse.row_iter().map(|row| row.norm()).collect();
            skew *= largest_eigenvalue(&inverse, &lengths);
            let outputs = lengths
                .iter()
                .flat_map(|length| reach.iter().step_by(columns).map(move |r| r * length));
            reach = outputs.map(|reach| reach * shift.exp2()).collect();
            if inner {
                rounding += 0.5
                    * (skew * reach.iter().map(|r| r * r).sum::<f64>() / reach.len() as f64).sqrt();
            }
            inverses.push(
                inverse
                    .transpose()
                    .iter()
                    .map(|&value| value as f32)
                    .collect(),
            );
        }
        Some(Self {
            draft,
            inverses,
            reach,
            row_scales,
            skew,
            rounding,
        })
    }

    /// Lists the latents in this order, each with a step of so many units of its product.
    pub fn set_steps(&self, draft: &mut Draft, order: &[usize], step: impl Fn(usize) -> f64) {
        let energy = |source: usize| (step(source) * self.reach[source]).powi(2);
        let most = order
            .iter()
            .map(|&source| energy(source))
            .fold(0.0, f64::max);
        let latents = order.iter().map(|&source| Latent {
            gain: (f64::from(STEP << 24) / step(source)).round().max(1.0) as i32,
            source: source as u16,
            mean_shift: 0,
            error_weight: ((256.0 * energy(source) / most).ceil() - 1.0) as u8,
        });
        draft.latents = latents.collect();
        draft.header.error_gain =
            (self.skew * most * 65536.0 / f64::from(STEP * STEP)).ceil() as u32;
    }
}

/// Scales each row to fill a byte, short of overflowing on inputs up to `largest`.
fn round(factor: &DMatrix<f64>, largest: f64) -> (DMatrix<f64>, Vec<f64>) {
    let mut weights = factor.clone();
    let scales = weights.row_iter_mut().map(|mut row| {
        let room = f64::from(i32::MAX) / largest.max(1.0) - row.len() as f64;
        let scale = (127.0 / row.amax()).min(room / row.abs().sum());
        row *= scale;
        let exact = row.clone_owned();
        row.apply(|weight| *weight = weight.round());
        // Keep the row's sum, or a large offset would leak into a row that should not see it.
        let excess = (row.sum() - exact.sum()).round();
        let mut live: Vec<_> = (0..row.len())
            .filter(|&c| (1.0..127.0).contains(&row[c].abs()))
            .collect();
        let raised = |c: usize| (row[c] - exact[c]) * excess;
        live.sort_by(|&a, &b| raised(b).total_cmp(&raised(a)));
        live.iter()
            .take(excess.abs() as usize)
            .for_each(|&c| row[c] -= excess.signum());
        scale
    });
    let scales = scales.collect();
    (weights, scales)
}

/// Divides the rows into the strips that are cheapest in all, and tells how many these are.
fn add_strips(draft: &mut Draft, weights: &DMatrix<f64>) -> u16 {
    let spans: Vec<Range<usize>> = (weights.row_iter())
        .map(|row| {
            let mut live = (0..row.len()).filter(|&column| row[column] != 0.0);
            let first = live.next().unwrap_or(0);
            first..live.next_back().unwrap_or(first) + 1
        })
        .collect();
    let span = |rows: Range<usize>| {
        // An even start keeps a Cortex-M4's loads aligned.
        let start = spans[rows.clone()]
            .iter()
            .map(|span| span.start)
            .min()
            .unwrap_or(0)
            / 2
            * 2;
        let end = spans[rows].iter().map(|span| span.end).max().unwrap_or(0);
        start..start + (end - start).next_multiple_of(STRIP_COLUMNS)
    };
    // For each row: the cost of the rows from it on, and where its own strip then ends.
    let mut best = vec![(0, 0); spans.len() + 1];
    for row in (0..spans.len()).rev() {
        let ends = (row + 1..=spans.len().min(row + STRIP_ROWS)).rev();
        let costs = ends.map(|end| {
            (
                span(row..end).len() + STRIP_OVERHEAD_COLUMNS + best[end].0,
                end,
            )
        });
        best[row] = costs.min_by_key(|&(cost, _)| cost).unwrap_or_default();
    }

    let (mut row, before) = (0, draft.strips.len());
    let mut known = HashMap::new();
    while row < spans.len() {
        let rows = row..best[row].1;
        let columns = span(rows.clone());
        let weight = |r: usize, c: usize| {
            weights
                .get((r, c))
                .filter(|_| rows.contains(&r))
                .map_or(0, |&w| w as i8)
        };
        let block: Vec<[i8; STRIP_ROWS]> = columns
            .clone()
            .map(|c| std::array::from_fn(|r| weight(row + r, c)))
            .collect();
        let first = *known.entry(block).or_insert_with_key(|block| {
            let first = draft.weights.len() as u32;
            pack(block, |word| draft.weights.push(word));
            first
        });
        draft.strips.push(Strip {
            weights: first,
            start: columns.start as u16,
            columns: columns.len() as u16,
            rows: rows.len() as u32,
        });
        row = rows.end;
    }
    (draft.strips.len() - before) as u16
}

/// The lower triangle that makes the rows of `weights` orthonormal.
fn whitener(weights: &DMatrix<f64>) -> Option<DMatrix<f64>> {
    let root = (weights * weights.transpose()).cholesky()?.unpack();
    root.solve_lower_triangular(&DMatrix::identity(root.nrows(), root.nrows()))
}

/// The whitener in Q32, shrunk by enough that its rounding can never add captured energy.
fn whitening(whitener: &DMatrix<f64>) -> Option<Vec<i32>> {
    let count = whitener.nrows();
    let root = whitener.solve_lower_triangular(&DMatrix::identity(count, count))?;
    // Rounding changes no entry by more than half, so its spectral norm is under half the order.
    let margin = 0.5 * count as f64 * root.norm() / 32f64.exp2();
    let fixed = whitener * ((1.0 - margin) * 32f64.exp2());
    let fixed = fixed.map(f64::round);
    // Rows that share no columns with earlier ones start a block, which spares the device zeros.
    let is_apart = |&at: &usize| {
        fixed
            .view((at, 0), (count - at, at))
            .iter()
            .all(|&v| v == 0.0)
    };
    let borders: Vec<usize> = (0..=count).filter(is_apart).collect();
    let mut words = Vec::new();
    for block in borders.windows(2) {
        words.push((block[1] - block[0]) as i32);
        for row in block[0]..block[1] {
            words.extend((block[0]..=row).map(|column| fixed[(row, column)] as i32));
        }
    }
    (fixed.amax() < i32::MAX.into()).then_some(words)
}

/// The largest eigenvalue of the Gram matrix of `rows`, each divided by its length, or a little more.
fn largest_eigenvalue(rows: &DMatrix<f64>, lengths: &[f64]) -> f64 {
    let lengths = DVector::from_column_slice(lengths);
    let mut vector = DVector::from_fn(lengths.len(), |index, _| (index as f64 * 1.7).sin() + 0.3);
    let mut value = 1.0;
    for _ in 0..100 {
        vector = (rows * rows.tr_mul(&vector.normalize().component_div(&lengths)))
            .component_div(&lengths);
        value = vector.norm();
    }
    value * 1.03
}
