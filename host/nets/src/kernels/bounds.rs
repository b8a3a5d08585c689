//! The step to which each row or column of a factor can be rounded without overflow.
//!
//! A line is scaled to a Euclidean norm under √(2³¹/1.5). By Cauchy-Schwarz every sum of products
//! then fits 32 bits, with a row's [excess](super::winograd) in it. Elements stay under 2¹⁴, so that
//! the sum of any two fits 16 bits.

use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use super::{Matrix, vector::vectorised};

/// The limits on a line's norm and elements, less room for rounding.
const NORM: f32 = 37_000.0;
const ELEMENT: f32 = 16_300.0;
/// Rows are read so many at a time, which hides the latency of their sums.
const TOGETHER: usize = 4;

/// Writes the step of each line that consists of one row from every part.
pub fn row_steps<'a>(parts: impl IntoIterator<Item = &'a [f32]>, steps: &mut [f32]) {
    steps.fill(0.0);
    for rows in parts {
        Arch::new().dispatch(AddBounds(rows, steps));
    }
    to_steps(steps);
}

/// Writes the step of each of these columns. It reads along the rows, as the cache's prefetcher does.
pub fn column_steps(matrix: Matrix, columns: Range<usize>, steps: &mut [f32]) {
    let mut peaks = vec![0.0; columns.len()];
    steps.fill(0.0);
    vectorised(
        #[inline(always)]
        || {
            let row = |row: usize| &matrix.values[row * matrix.columns..][columns.clone()];
            let whole = matrix.rows / TOGETHER * TOGETHER;
            for first in (0..whole).step_by(TOGETHER) {
                add_squares::<TOGETHER>(std::array::from_fn(|i| row(first + i)), steps, &mut peaks);
            }
            for index in whole..matrix.rows {
                add_squares([row(index)], steps, &mut peaks);
            }
            for (squares, &peak) in steps.iter_mut().zip(&peaks) {
                *squares = bound(*squares, peak);
            }
        },
    );
    to_steps(steps);
}

#[inline(always)]
fn add_squares<const N: usize>(rows: [&[f32]; N], squares: &mut [f32], peaks: &mut [f32]) {
    let (squares, rows) = (
        &mut squares[..peaks.len()],
        rows.map(|row| &row[..peaks.len()]),
    );
    for column in 0..peaks.len() {
        let (mut sum, mut peak) = (squares[column], peaks[column]);
        for row in rows {
            let square = row[column] * row[column];
            (sum, peak) = (sum + square, if peak > square { peak } else { square });
        }
        (squares[column], peaks[column]) = (sum, peak);
    }
}

/// The least squared step for values with this sum of squares and largest square. The bounds of a
/// line's parts add up to one for the line.
#[inline(always)]
fn bound(squares: f32, peak: f32) -> f32 {
    squares + peak * (NORM / ELEMENT).powi(2)
}

/// Turns bounds into the value of one integer step.
fn to_steps(bounds: &mut [f32]) {
    vectorised(
        #[inline(always)]
        || {
            for bound in bounds {
                // The floor covers squares that underflowed.
                *bound = (*bound + 1e-30).sqrt() * NORM.recip();
            }
        },
    );
}

/// Rows, and the bound that each adds to.
struct AddBounds<'a>(&'a [f32], &'a mut [f32]);

impl WithSimd for AddBounds<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(rows, bounds) = self;
        let width = rows.len() / bounds.len();
        let (groups, rest) = bounds.as_chunks_mut::<TOGETHER>();
        let (grouped, others) = rows.split_at(groups.len() * TOGETHER * width);
        for (bounds, rows) in groups
            .iter_mut()
            .zip(grouped.chunks_exact(TOGETHER * width))
        {
            add_bounds(simd, rows, width, bounds);
        }
        for (bound, row) in rest.iter_mut().zip(others.chunks_exact(width)) {
            add_bounds(simd, row, width, std::array::from_mut(bound));
        }
    }
}

#[inline(always)]
fn add_bounds<S: Simd, const N: usize>(simd: S, rows: &[f32], width: usize, bounds: &mut [f32; N]) {
    let (zero, weight) = (simd.splat_f32s(0.0), simd.splat_f32s(bound(0.0, 1.0)));
    let rows: [_; N] = std::array::from_fn(|i| S::as_simd_f32s(&rows[i * width..][..width]));
    let (mut squares, mut peaks) = ([zero; N], [zero; N]);
    for k in 0..width / S::F32_LANES {
        for i in 0..N {
            let square = simd.mul_f32s(rows[i].0[k], rows[i].0[k]);
            (squares[i], peaks[i]) = (
                simd.add_f32s(squares[i], square),
                simd.max_f32s(peaks[i], square),
            );
        }
    }
    for i in 0..N {
        bounds[i] += simd.reduce_sum_f32s(simd.mul_add_e_f32s(peaks[i], weight, squares[i]));
        for value in rows[i].1 {
            bounds[i] += bound(value * value, value * value);
        }
    }
}
