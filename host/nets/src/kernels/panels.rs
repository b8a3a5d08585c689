//! Matrices cut into narrow columns, which the matrix product reads as one stream each.

use std::{borrow::Cow, mem::MaybeUninit, ops::Range};

use super::{
    Matrix,
    factor::{Factor, Layout, PANEL},
    threads::{self, ELEMENT_COST},
    vector::vectorised,
};

/// Up to this width, a plain matrix's columns spread well enough over the cache to be read in place.
const WIDEST_IN_PLACE: usize = 64;

/// The most panels in a task, whose columns then stay in the second cache between two passes.
const TASK_PANELS: usize = 10;

/// One row of a panel.
pub type Line = [f32; PANEL];

/// A matrix whose rows can be read in whole panels. What lies past the last column means nothing.
#[derive(Debug)]
pub struct Panels<'a> {
    words: Cow<'a, [f32]>,
    /// Where the first panel starts.
    start: usize,
    /// Columns and rows.
    shape: [usize; 2],
    layout: Layout<'static>,
    /// Each column's step, padded to whole panels. Empty if the words are floats.
    steps: Vec<f32>,
}

impl<'a> Panels<'a> {
    /// The matrix itself if it is narrow and of whole panels, or else a packed copy.
    pub(super) fn of(matrix: Matrix<'a>) -> Self {
        if matrix.columns > WIDEST_IN_PLACE || !matrix.columns.is_multiple_of(PANEL) {
            return Self::packed(matrix);
        }
        Self {
            words: matrix.values.into(),
            start: 0,
            shape: [matrix.columns, matrix.rows],
            layout: Layout::Panels {
                stride: PANEL,
                depth_stride: matrix.columns,
            },
            steps: Vec::new(),
        }
    }

    /// A copy of the matrix.
    pub(super) fn packed(matrix: Matrix) -> Self {
        Self::build([matrix.columns, matrix.rows], false, |_, panels, _| {
            for panel in panels {
                let first = panel.first;
                panel.push(
                    matrix.rows,
                    #[inline(always)]
                    move |row| matrix.line(row, first),
                );
            }
        })
    }

    /// The blocks of `columns` rows in `matrix`, each transposed, one below the other.
    pub(super) fn transposed(matrix: Matrix, columns: usize) -> Self {
        let rows = matrix.values.len() / columns;
        Self::build([columns, rows], false, |_, panels, _| {
            for panel in panels {
                for block in matrix.blocks(columns) {
                    let rows = block.slice_rows(panel.first..columns.min(panel.first + PANEL));
                    panel.push_transposed(rows, matrix.columns);
                }
            }
        })
    }

    /// `fill` gets some columns, and writes all rows of their panels and, if `rounded`, their steps.
    pub(super) fn build(
        [columns, rows]: [usize; 2],
        rounded: bool,
        fill: impl Fn(Range<usize>, &mut [Panel], &mut [f32]) + Sync,
    ) -> Self {
        // One spare row in each panel lets it start on a cache line.
        let (count, stride) = (columns.div_ceil(PANEL), (rows + 1) * PANEL);
        let aligned_start = |address: usize| (address / size_of::<f32>()).wrapping_neg() % PANEL;
        let share = threads::even_share(count, TASK_PANELS, 1);
        let [lengths, parts] = [count, share].map(|panels| [panels * stride, panels * PANEL]);
        let cost = 2 * lengths[0] * ELEMENT_COST;
        let [words, scales] = threads::build(lengths, parts, cost, |task, [words, steps]| {
            let (first, steps) = (task * share * PANEL, threads::zeroed(steps));
            let starts = words.chunks_exact_mut(stride).zip((first..).step_by(PANEL));
            let panels = starts.map(|(words, first)| {
                let (before, rest) = words.split_at_mut(aligned_start(words.as_ptr().addr()));
                let (lines, after) = rest.split_at_mut(rows * PANEL);
                threads::zeroed(before);
                threads::zeroed(after);
                let rows = lines.as_chunks_mut().0;
                Panel { first, rows }
            });
            let mut panels: Vec<_> = panels.collect();
            fill(first..columns.min(first + steps.len()), &mut panels, steps);
            assert!(panels.iter().all(|panel| panel.rows.is_empty()));
            // SAFETY: a panel gives up only rows that it has written, and none has any left.
            [unsafe { words.assume_init_mut() }, steps]
        });
        Self {
            start: aligned_start(words.as_ptr().addr()),
            words: words.into(),
            shape: [columns, rows],
            layout: Layout::Panels {
                stride,
                depth_stride: PANEL,
            },
            steps: if rounded { scales } else { Vec::new() },
        }
    }

    pub(super) fn factor(&self) -> Factor<'_> {
        Factor::new(
            &self.words[self.start..],
            self.shape,
            self.layout,
            &self.steps,
        )
    }
}

/// A panel in the making.
pub struct Panel<'a> {
    /// Its first column.
    pub first: usize,
    /// Those that are still to be written.
    rows: &'a mut [[MaybeUninit<f32>; PANEL]],
}

impl Panel<'_> {
    /// Writes the next `count` rows. The closure must be `#[inline(always)]`.
    #[inline(always)]
    pub fn push(&mut self, count: usize, line: impl Fn(usize) -> Line + Copy) {
        let rows = self
            .rows
            .split_off_mut(..count)
            .expect("the panel has room");
        vectorised(
            #[inline(always)]
            move || {
                // A copy of its own lets the closure's values stay in registers.
                let line = line;
                for (index, row) in rows.iter_mut().enumerate() {
                    *row = line(index).map(MaybeUninit::new);
                }
            },
        );
    }

    /// Writes `width` rows, whose columns are the rows of `words`.
    pub fn push_transposed(&mut self, words: &[f32], width: usize) {
        let last = words.len() / width - 1;
        let rows: [_; PANEL] = std::array::from_fn(|row| &words[row.min(last) * width..][..width]);
        self.push(
            width,
            #[inline(always)]
            move |k| {
                let mut line = [0.0; PANEL];
                for (word, row) in line.iter_mut().zip(rows) {
                    *word = row[k];
                }
                line
            },
        );
    }
}
