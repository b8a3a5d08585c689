//! Rounding a product's factors to 16-bit integers, two in the bits of each f32.
//!
//! Each line along the product's depth has its own [step](bounds). A line of `n` words pairs element
//! `k` with element `k + n`, or with zero.

use std::{mem::MaybeUninit, ops::Range};

use super::{
    Matrix, Rows, arithmetic, bounds,
    factor::PANEL,
    panels::{Line, Panel, Panels},
    threads::{self, Blank, ELEMENT_COST},
    vector::vectorised,
    winograd,
};

/// The words in a line of `length` values.
fn word_count(length: usize) -> usize {
    length.div_ceil(2).next_multiple_of(winograd::WORDS)
}

/// Rounds each row. The result is half as wide.
pub fn of_rows(matrix: Matrix) -> Rows<'static> {
    let (width, task_rows) = (word_count(matrix.columns), matrix.rows_per_task());
    let [lengths, parts] = [matrix.rows, task_rows].map(|rows| [rows * width, rows, rows]);
    let cost = matrix.values.len() * ELEMENT_COST;
    let [words, steps, excess] = threads::build(lengths, parts, cost, |task, parts| {
        let [words, steps, excess] = parts;
        let [steps, excess] = [steps, excess].map(threads::zeroed);
        let rows = matrix.slice_rows(task * task_rows..task * task_rows + steps.len());
        bounds::row_steps([rows], steps);
        let words = round_rows(rows, steps, words);
        arithmetic::on_pairs(winograd::OfRows(words, excess));
        [words, steps, excess]
    });
    Rows {
        words: words.into(),
        width,
        steps,
        excess,
    }
}

/// [`Panels::transposed`], with each column rounded, and paired within each block.
pub fn transposed(matrix: Matrix, columns: usize) -> Panels<'static> {
    let width = word_count(matrix.columns);
    let shape = [columns, matrix.rows / columns * width];
    Panels::build(shape, true, |lines, panels, steps| {
        let mut words = Box::new_uninit_slice(PANEL * width);
        for (panel, steps) in panels
            .iter_mut()
            .zip(steps[..lines.len()].chunks_mut(PANEL))
        {
            let lines = panel.first..panel.first + steps.len();
            let blocks = || (matrix.blocks(columns)).map(|block| block.slice_rows(lines.clone()));
            bounds::row_steps(blocks(), steps);
            for rows in blocks() {
                let words = &mut words[..steps.len() * width];
                panel.push_transposed(round_rows(rows, steps, words), width);
            }
        }
    })
}

/// Rounds each column, and pairs it within each block of `block_rows`, which becomes half as high.
pub fn of_columns(matrix: Matrix, block_rows: usize) -> Panels<'static> {
    let half = word_count(block_rows);
    let shape = [matrix.columns, matrix.rows / block_rows * half];
    Panels::build(shape, true, |columns, panels, steps| {
        bounds::column_steps(matrix, columns, steps);
        for (panel, steps) in panels.iter_mut().zip(steps.as_chunks().0) {
            for block in matrix.blocks(block_rows) {
                push_pairs(panel, block, steps, 0..half as isize, half);
            }
        }
    })
}

/// [`of_columns`] for one block of `rows`, with a `margin` of the pairs that start before and
/// after its own, so that it can be read at any shift within the margin.
pub fn of_columns_around(
    matrix: Matrix,
    rows: Range<usize>,
    margin: Range<isize>,
) -> Panels<'static> {
    let (half, read) = (word_count(rows.len()), matrix.around(&rows, &margin));
    let (own, matrix) = ((rows.start - read.start) as isize, matrix.part(read));
    let lows = own + margin.start..own + half as isize + margin.end;
    Panels::build(
        [matrix.columns, lows.len()],
        true,
        |columns, panels, steps| {
            bounds::column_steps(matrix, columns, steps);
            for (panel, steps) in panels.iter_mut().zip(steps.as_chunks().0) {
                push_pairs(panel, matrix, steps, lows.clone(), half);
            }
        },
    )
}

/// Pairs each of the rows `lows` with the one `half` below it. Rows outside the matrix are zeros.
fn push_pairs(panel: &mut Panel, matrix: Matrix, steps: &Line, lows: Range<isize>, half: usize) {
    let (first, factors) = (panel.first, steps.map(f32::recip));
    panel.push(
        lows.len(),
        #[inline(always)]
        move |index| {
            let row = index.wrapping_add_signed(lows.start);
            let high = matrix.line(row.wrapping_add(half), first);
            pairs(matrix.line(row, first), high, factors)
        },
    );
}

/// Writes the pairs of each row, which has the given step.
fn round_rows<'a>(rows: &[f32], steps: &[f32], words: Blank<'a>) -> &'a mut [f32] {
    let columns = rows.len() / steps.len();
    let width = word_count(columns);
    assert_eq!(words.len(), steps.len() * width);
    let lines = words
        .chunks_exact_mut(width)
        .zip(rows.chunks_exact(columns));
    vectorised(
        #[inline(always)]
        || {
            for ((words, row), step) in lines.zip(steps) {
                let (factor, (low, high)) = (step.recip(), row.split_at(width.min(columns)));
                let halves = low.as_chunks().0.iter().zip(high.as_chunks().0);
                for (words, (low, high)) in words.as_chunks_mut().0.iter_mut().zip(halves) {
                    *words = pairs(*low, *high, [factor; 8]).map(MaybeUninit::new);
                }
                for (k, word) in words.iter_mut().enumerate().skip(high.len() / 8 * 8) {
                    let [low, high] = [low, high].map(|half| [*half.get(k).unwrap_or(&0.0)]);
                    word.write(pairs(low, high, [factor])[0]);
                }
            }
        },
    );
    // SAFETY: each row's words were written in whole chunks and then one by one.
    unsafe { words.assume_init_mut() }
}

#[inline(always)]
fn pairs<const N: usize>(low: [f32; N], high: [f32; N], factors: [f32; N]) -> [f32; N] {
    // Adding this rounds to an integer, and leaves it in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let mut words = [0.0; N];
    for lane in 0..N {
        let low = low[lane].mul_add(factors[lane], ROUNDER).to_bits();
        let high = high[lane].mul_add(factors[lane], ROUNDER).to_bits();
        words[lane] = f32::from_bits(low & 0xffff | high << 16);
    }
    words
}
