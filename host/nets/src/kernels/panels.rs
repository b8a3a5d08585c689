//! Matrices cut into narrow columns, which the matrix product reads as one stream each.

use std::borrow::Cow;

use super::{
    Matrix, Rows,
    threads::{self, ELEMENT_COST},
};

/// The columns in a panel: one cache line.
pub const PANEL: usize = 16;
/// Up to this width, a plain matrix's columns spread well enough over the cache to be read in place.
const WIDEST_IN_PLACE: usize = 64;

/// A matrix whose rows can be read in whole panels, with zeros past the last column.
#[derive(Debug)]
pub struct Panels<'a> {
    words: Cow<'a, [f32]>,
    /// Where the first panel starts.
    start: usize,
    panel_stride: usize,
    pub(super) row_stride: usize,
    pub(super) rows: usize,
    pub(super) columns: usize,
    /// Each column's step, padded to whole panels, if the words are [pairs](super::pairs).
    pub(super) scales: Option<Vec<f32>>,
}

impl<'a> Panels<'a> {
    /// The matrix itself if it is narrow and of whole panels, or else a packed copy.
    pub(super) fn of(matrix: Matrix<'a>) -> Self {
        if matrix.columns > WIDEST_IN_PLACE || !matrix.columns.is_multiple_of(PANEL) {
            return Self::packed(matrix);
        }
        assert_eq!(matrix.values.len(), matrix.rows * matrix.columns);
        Self {
            words: matrix.values.into(),
            start: 0,
            panel_stride: PANEL,
            row_stride: matrix.columns,
            rows: matrix.rows,
            columns: matrix.columns,
            scales: None,
        }
    }

    /// A copy of the matrix.
    pub(super) fn packed(matrix: Matrix) -> Self {
        Self::build(matrix.rows, matrix.columns, false, |first, panel, _| {
            let rows = matrix
                .values
                .chunks_exact(matrix.columns)
                .map(|row| &row[first..]);
            let lines = panel.iter_mut().zip(rows);
            // A copy of fixed length is a few instructions, and the other a call.
            if first + PANEL <= matrix.columns {
                lines.for_each(|(line, row)| line.copy_from_slice(&row[..PANEL]));
            } else {
                lines.for_each(|(line, row)| line[..row.len()].copy_from_slice(row));
            }
        })
    }

    /// A copy with these rows as its columns.
    pub(super) fn transposed(rows: &Rows) -> Self {
        let count = rows.words.len() / rows.width;
        Self::build(
            rows.width,
            count,
            rows.scales.is_some(),
            |first, panel, scales| {
                let sources = rows.words[first * rows.width..].chunks_exact(rows.width);
                for (lane, row) in (0..PANEL).zip(sources) {
                    for (line, &word) in panel.iter_mut().zip(row) {
                        line[lane] = word;
                    }
                    if let Some(row_scales) = &rows.scales {
                        scales[lane] = row_scales[first + lane];
                    }
                }
            },
        )
    }

    /// `fill` gets each panel's first column, its zeroed rows and, if `scaled`, its scales.
    pub(super) fn build(
        rows: usize,
        columns: usize,
        scaled: bool,
        fill: impl Fn(usize, &mut [[f32; PANEL]], &mut [f32]) + Sync,
    ) -> Self {
        // One spare row in each panel lets it start on a cache line.
        let (panels, panel_stride) = (columns.div_ceil(PANEL), (rows + 1) * PANEL);
        let lengths = [
            panels * panel_stride,
            if scaled { panels * PANEL } else { 0 },
        ];
        let aligned_start =
            |words: &[f32]| (words.as_ptr().addr() / size_of::<f32>()).wrapping_neg() % PANEL;
        let cost = 2 * lengths[0] * ELEMENT_COST;
        let [words, scales] = threads::build(
            lengths,
            [panel_stride, PANEL],
            cost,
            |panel, [part, scales]| {
                let start = aligned_start(part);
                fill(
                    panel * PANEL,
                    part[start..][..rows * PANEL].as_chunks_mut().0,
                    scales,
                );
            },
        );
        Self {
            start: aligned_start(&words),
            words: words.into(),
            panel_stride,
            row_stride: PANEL,
            rows,
            columns,
            scales: scaled.then_some(scales),
        }
    }

    /// The words from this one on: first the rest of its panel's row, and the next row
    /// `row_stride` later.
    #[inline(always)]
    pub(super) fn from(&self, row: usize, column: usize) -> &[f32] {
        let panel = self.start + column / PANEL * self.panel_stride;
        &self.words[panel + row * self.row_stride + column % PANEL..]
    }
}
