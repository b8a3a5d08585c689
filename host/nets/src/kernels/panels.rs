//! Matrices cut into narrow columns, which the matrix product reads as one stream each.

use std::borrow::Cow;

use super::{
    Matrix,
    threads::{self, ELEMENT_COST},
};

/// The columns in a panel: one cache line.
pub const PANEL: usize = 16;
/// Up to this width, a plain matrix's columns spread well enough over the cache to be read in place.
const WIDEST_IN_PLACE: usize = 64;

/// A matrix whose rows can be read in whole panels, with zeros past the last column.
#[derive(Debug)]
pub struct Panels<'a> {
    values: Cow<'a, [f32]>,
    /// Where the first panel starts.
    start: usize,
    panel_stride: usize,
    pub(super) row_stride: usize,
    pub(super) rows: usize,
    pub(super) columns: usize,
}

impl<'a> Panels<'a> {
    /// The matrix itself if it is narrow and of whole panels, or else a packed copy.
    pub(super) fn of(matrix: Matrix<'a>) -> Self {
        if matrix.columns > WIDEST_IN_PLACE || !matrix.columns.is_multiple_of(PANEL) {
            return Self::packed(matrix);
        }
        assert_eq!(matrix.values.len(), matrix.rows * matrix.columns);
        Self {
            values: matrix.values.into(),
            start: 0,
            panel_stride: PANEL,
            row_stride: matrix.columns,
            rows: matrix.rows,
            columns: matrix.columns,
        }
    }

    /// A copy of the matrix.
    pub fn packed(matrix: Matrix) -> Self {
        Self::build(matrix.rows, matrix.columns, |first, panel| {
            for (line, row) in panel
                .iter_mut()
                .zip(matrix.values.chunks_exact(matrix.columns))
            {
                match row[first..].first_chunk() {
                    Some(whole) => *line = *whole,
                    None => line[..row.len() - first].copy_from_slice(&row[first..]),
                }
            }
        })
    }

    /// A copy of a stack of `blocks` matrices, each of them transposed.
    pub(super) fn transposed(stack: Matrix, blocks: usize) -> Self {
        let (height, width) = (stack.rows / blocks, stack.columns);
        Self::build(blocks * width, height, |first, panel| {
            for (block, lines) in panel.chunks_exact_mut(width).enumerate() {
                let rows = block * height + first..block * height + height.min(first + PANEL);
                for (lane, row) in (0..PANEL).zip(stack.slice_rows(rows).chunks_exact(width)) {
                    for (line, &value) in lines.iter_mut().zip(row) {
                        line[lane] = value;
                    }
                }
            }
        })
    }

    /// `fill` gets each panel's first column and its zeroed rows.
    fn build(
        rows: usize,
        columns: usize,
        fill: impl Fn(usize, &mut [[f32; PANEL]]) + Sync,
    ) -> Self {
        // One spare row in each panel lets it start on a cache line.
        let panel_stride = (rows + 1) * PANEL;
        let length = columns.div_ceil(PANEL) * panel_stride;
        let aligned_start =
            |values: &[f32]| (values.as_ptr().addr() / size_of::<f32>()).wrapping_neg() % PANEL;
        let [values] = threads::build(
            [length],
            [panel_stride],
            length * ELEMENT_COST,
            |panel, [part]| {
                let start = aligned_start(part);
                fill(
                    panel * PANEL,
                    part[start..][..rows * PANEL].as_chunks_mut().0,
                );
            },
        );
        Self {
            start: aligned_start(&values),
            values: values.into(),
            panel_stride,
            row_stride: PANEL,
            rows,
            columns,
        }
    }

    /// The values from this element on: first the rest of its panel's row, and the next row
    /// `row_stride` later.
    #[inline(always)]
    pub(super) fn from(&self, row: usize, column: usize) -> &[f32] {
        let panel = self.start + column / PANEL * self.panel_stride;
        &self.values[panel + row * self.row_stride + column % PANEL..]
    }
}
