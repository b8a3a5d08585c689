//! The arithmetic of the fused operations, on plain slices.
//!
//! Work is cut into tasks by shape alone and each sum runs in one fixed order, so neither the
//! number of threads nor their timing changes a result.

pub mod activation;
pub mod adam;
mod arithmetic;
pub mod layer;
pub mod loss;
mod pairs;
mod panels;
pub mod patches;
mod product;
mod threads;
mod vector;

use std::{borrow::Cow, ops::Range};

/// A row-major matrix.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub values: &'a [f32],
    pub rows: usize,
    pub columns: usize,
}

impl<'a> Matrix<'a> {
    fn slice_rows(self, rows: Range<usize>) -> &'a [f32] {
        &self.values[rows.start * self.columns..rows.end * self.columns]
    }

    /// The rows in one task of an element-wise pass.
    fn rows_per_task(self) -> usize {
        threads::ELEMENTS_PER_TASK.div_ceil(self.columns.max(1))
    }
}

/// Row-major words of a product's factor: floats, or [pairs].
struct Rows<'a> {
    words: Cow<'a, [f32]>,
    width: usize,
    /// Each row's step, if the words are pairs.
    scales: Option<Vec<f32>>,
}

/// Adds each row of `rows`, which is as wide as `total`, to `total`.
#[inline(always)]
fn add_rows(total: &mut [f32], rows: &[f32]) {
    for row in rows.chunks_exact(total.len()) {
        for (total, value) in total.iter_mut().zip(row) {
            *total += value;
        }
    }
}

/// Copies `row` into each row of `rows`.
fn fill_rows(rows: &mut [f32], row: &[f32]) {
    // Whole vectors, where a call to `memcpy` for each short row would cost several times as much.
    let (chunks, rest) = row.as_chunks::<8>();
    vector::vectorised(
        #[inline(always)]
        || {
            for (index, chunk) in chunks.iter().enumerate() {
                for target in rows.chunks_exact_mut(row.len()) {
                    target.as_chunks_mut().0[index] = *chunk;
                }
            }
        },
    );
    for (index, &value) in (row.len() - rest.len()..).zip(rest) {
        for target in rows.chunks_exact_mut(row.len()) {
            target[index] = value;
        }
    }
}
