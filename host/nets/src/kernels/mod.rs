//! The arithmetic of the fused operations, on plain slices.
//!
//! Work is cut into tasks by shape alone and each sum runs in one fixed order, so neither the
//! number of threads nor their timing changes a result.

pub mod activation;
pub mod adam;
pub mod layer;
pub mod loss;
pub mod panels;
pub mod patches;
mod product;
mod threads;
mod vector;

use std::ops::Range;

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
    rows[..row.len()].copy_from_slice(row);
    // Doubling takes a few long copies, where narrow rows would take many short ones.
    let mut filled = row.len();
    while filled < rows.len() {
        let more = filled.min(rows.len() - filled);
        rows.copy_within(..more, filled);
        filled += more;
    }
}
