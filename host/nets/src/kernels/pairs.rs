//! Rounding a product's factors to 16-bit integers, two in the bits of each f32.
//!
//! Each vector along the product's depth is scaled to a Euclidean norm just under 2¹⁵. Its elements
//! then fit 16 bits and, by Cauchy-Schwarz, every sum of products fits 32. A vector of length `n`
//! pairs element `k` with element `k + ⌈n/2⌉`.

use std::{ops::Range, slice::ChunksExact};

use pulp::{Arch, Simd, WithSimd};

use super::{
    Matrix, Rows,
    panels::{PANEL, Panels},
    threads::{self, ELEMENT_COST},
    vector::vectorised,
};

/// Rounds each row. The result is half as wide.
pub fn of_rows(matrix: Matrix) -> Rows<'static> {
    let (width, task_rows) = (matrix.columns.div_ceil(2), matrix.rows_per_task());
    let (lengths, parts) = (
        [matrix.rows * width, matrix.rows],
        [task_rows * width, task_rows],
    );
    let cost = matrix.values.len() * ELEMENT_COST;
    let [words, scales] = threads::build(lengths, parts, cost, |task, [words, scales]| {
        let rows = matrix.values[task * task_rows * matrix.columns..].chunks_exact(matrix.columns);
        Arch::new().dispatch(RoundRows(rows, words, scales));
    });
    Rows {
        words: words.into(),
        width,
        scales: Some(scales),
    }
}

/// Rows, and where their words and scales go.
struct RoundRows<'a>(ChunksExact<'a, f32>, &'a mut [f32], &'a mut [f32]);

impl WithSimd for RoundRows<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(rows, words, scales) = self;
        // Separate loops let one row's sum, root and quotient overlap with the next row's.
        for (scale, row) in scales.iter_mut().zip(rows.clone()) {
            let (registers, rest) = S::as_simd_f32s(row);
            let mut squares = simd.splat_f32s(0.0);
            for &register in registers {
                squares = simd.add_f32s(squares, simd.mul_f32s(register, register));
            }
            *scale = rest
                .iter()
                .fold(simd.reduce_sum_f32s(squares), |sum, value| {
                    sum + value * value
                });
        }
        for scale in scales.iter_mut() {
            *scale = step(*scale);
        }
        let width = words.len() / scales.len();
        for ((words, row), scale) in words.chunks_exact_mut(width).zip(rows).zip(scales) {
            let (factor, (low, high)) = (scale.recip(), row.split_at(width));
            let halves = low.as_chunks().0.iter().zip(high.as_chunks().0);
            for (words, (low, high)) in words.as_chunks_mut().0.iter_mut().zip(halves) {
                *words = pairs(*low, *high, [factor; 8]);
            }
            // In a row of odd length, the middle value has no partner.
            for k in high.len() / 8 * 8..width {
                [words[k]] = pairs([low[k]], [*high.get(k).unwrap_or(&0.0)], [factor]);
            }
        }
    }
}

/// Rounds each column. The result is half as high, plus a `margin` of the pairs that start before
/// and after those, so that it can be read at any shift within the margin.
pub fn of_columns(matrix: Matrix, margin: Range<isize>) -> Panels<'static> {
    let (source, half) = (Panels::of(matrix), matrix.rows.div_ceil(2) as isize);
    let rows = half as usize + margin.len();
    Panels::build(rows, matrix.columns, true, |first, panel, scales| {
        let values = source.from(0, first);
        vectorised(
            #[inline(always)]
            || {
                let mut squares = [0.0; PANEL];
                for row in 0..matrix.rows {
                    let line = &values[row * source.row_stride..][..PANEL];
                    for lane in 0..PANEL {
                        squares[lane] += line[lane] * line[lane];
                    }
                }
                let mut factors = [0.0; PANEL];
                for lane in 0..PANEL {
                    scales[lane] = step(squares[lane]);
                    factors[lane] = scales[lane].recip();
                }
                let line = |row: isize| match (row as usize) < matrix.rows {
                    true => *values[row as usize * source.row_stride..]
                        .first_chunk()
                        .expect("panels are whole"),
                    false => [0.0; PANEL],
                };
                for (row, words) in (margin.start..).zip(panel) {
                    *words = pairs(line(row), line(row + half), factors);
                }
            },
        );
    })
}

/// The value of one integer step in a vector with this sum of squares.
#[inline(always)]
fn step(squares: f32) -> f32 {
    // The floor covers squares that underflowed, and the room under 2¹⁵ the sum's own rounding.
    (squares + 1e-30).sqrt() / 32_000.0
}

#[inline(always)]
fn pairs<const N: usize>(low: [f32; N], high: [f32; N], factors: [f32; N]) -> [f32; N] {
    // Adding this rounds to an integer, and leaves it in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let mut words = [0.0; N];
    for lane in 0..N {
        let low = (low[lane] * factors[lane] + ROUNDER).to_bits();
        let high = (high[lane] * factors[lane] + ROUNDER).to_bits();
        words[lane] = f32::from_bits(low & 0xffff | high << 16);
    }
    words
}
