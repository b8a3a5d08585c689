//! Rounding a product's factors to integers, two or four in the bits of each f32.
//!
//! Each line along the product's depth has its own [step](bounds). In a line of `n` words, word `k`
//! holds the elements `k`, `k + n` and so on, or zeros past the line's end.

use std::{mem::MaybeUninit, ops::Range};

use super::{
    Matrix, Rows, arithmetic, bounds, excess,
    factor::PANEL,
    panels::{Line, Panel, Panels},
    threads::{self, Blank, ELEMENT_COST},
    tile,
    vector::vectorised,
    words::{Integers, Words},
};

/// The words in a line of `length` values.
fn word_count<I: Integers>(length: usize) -> usize {
    length.div_ceil(I::PER_WORD).next_multiple_of(tile::TURN)
}

/// A left factor of the matrix's rows.
pub fn of_rows<I: Integers>(matrix: Matrix) -> Rows<'static> {
    let (width, task_rows) = (word_count::<I>(matrix.columns), matrix.rows_per_task());
    let [lengths, parts] = [matrix.rows, task_rows].map(|rows| [rows * width, rows, rows]);
    let cost = matrix.values.len() * ELEMENT_COST;
    let [words, steps, excess] = threads::build(lengths, parts, cost, |task, parts| {
        let [words, steps, excess] = parts;
        let [steps, excess] = [steps, excess].map(threads::zeroed);
        let rows = matrix.slice_rows(task * task_rows..task * task_rows + steps.len());
        bounds::row_steps::<I>([rows], steps);
        let words = round_rows::<I>(rows, steps, words);
        if I::PER_WORD == 2 {
            arithmetic::run(Words::Pairs, excess::OfRows(words, excess));
        }
        [words, steps, excess]
    });
    Rows {
        words: words.into(),
        width,
        steps,
        excess,
    }
}

/// A left factor of the columns in these `rows`. It has a `margin` of the words that start before
/// and after its own, so that it can be read at any shift within the margin.
pub fn of_columns_around<I: Integers>(
    matrix: Matrix,
    rows: Range<usize>,
    margin: Range<isize>,
) -> Panels<'static> {
    let (height, read) = (word_count::<I>(rows.len()), matrix.around(&rows, &margin));
    let (own, matrix) = ((rows.start - read.start) as isize, matrix.part(read));
    let firsts = own + margin.start..own + height as isize + margin.end;
    let shape = [matrix.columns, firsts.len()];
    Panels::build(shape, true, |columns, panels, steps| {
        bounds::column_steps::<I>(matrix, columns, steps);
        for (panel, steps) in panels.iter_mut().zip(steps.as_chunks().0) {
            push::<I>(panel, matrix, steps, firsts.clone(), height);
        }
    })
}

/// A right factor of the matrix's columns, with words of its own for each block of `block_rows`.
pub fn of_columns<I: Integers>(matrix: Matrix, block_rows: usize) -> Panels<'static> {
    let height = word_count::<I>(block_rows);
    let shape = [matrix.columns, matrix.rows / block_rows * height];
    Panels::build(shape, true, |columns, panels, steps| {
        bounds::column_steps::<I>(matrix, columns, steps);
        for (panel, steps) in panels.iter_mut().zip(steps.as_chunks().0) {
            for block in matrix.blocks(block_rows) {
                push::<I>(panel, block, steps, 0..height as isize, height);
            }
        }
    })
}

/// [`Panels::transposed`] as a right factor, with words of its own for each block.
pub fn transposed<I: Integers>(matrix: Matrix, columns: usize) -> Panels<'static> {
    let width = word_count::<I>(matrix.columns);
    let shape = [columns, matrix.rows / columns * width];
    Panels::build(shape, true, |lines, panels, steps| {
        let (mut words, steps) = (
            Box::new_uninit_slice(PANEL * width),
            &mut steps[..lines.len()],
        );
        for (panel, steps) in panels.iter_mut().zip(steps.chunks_mut(PANEL)) {
            let lines = panel.first..panel.first + steps.len();
            let blocks = || (matrix.blocks(columns)).map(|block| block.slice_rows(lines.clone()));
            bounds::row_steps::<I>(blocks(), steps);
            for rows in blocks() {
                let words = &mut words[..steps.len() * width];
                panel.push_transposed(round_rows::<I>(rows, steps, words), width);
            }
        }
    })
}

/// Joins each of the rows `firsts` with those that follow it so far `apart`. Rows outside the
/// matrix are zeros.
fn push<I: Integers>(
    panel: &mut Panel,
    matrix: Matrix,
    steps: &Line,
    firsts: Range<isize>,
    apart: usize,
) {
    let (column, factors) = (panel.first, steps.map(f32::recip));
    panel.push(
        firsts.len(),
        #[inline(always)]
        move |index| {
            let (row, mut words) = (index.wrapping_add_signed(firsts.start), [0.0; PANEL]);
            for part in 0..I::PER_WORD {
                let values = matrix.line(row.wrapping_add(part * apart), column);
                put::<I, _>(&mut words, part, values, factors);
            }
            words
        },
    );
}

/// Writes the words of each row, which has the given step.
fn round_rows<'a, I: Integers>(rows: &[f32], steps: &[f32], words: Blank<'a>) -> &'a mut [f32] {
    const CHUNK: usize = 8;
    let columns = rows.len() / steps.len();
    let width = word_count::<I>(columns);
    assert_eq!(words.len(), steps.len() * width);
    // So many words of a row come in chunks without any padding.
    let whole = columns.saturating_sub((I::PER_WORD - 1) * width).min(width) / CHUNK * CHUNK;
    let lines = words
        .chunks_exact_mut(width)
        .zip(rows.chunks_exact(columns));
    vectorised(
        #[inline(always)]
        move || {
            for ((words, row), step) in lines.zip(steps) {
                let (factor, (chunks, rest)) = (step.recip(), words.split_at_mut(whole));
                for (index, chunk) in chunks.as_chunks_mut::<CHUNK>().0.iter_mut().enumerate() {
                    let mut words = [0.0; CHUNK];
                    for part in 0..I::PER_WORD {
                        // SAFETY: a chunk ends within `whole`, which the last part has.
                        let values =
                            unsafe { *row.as_ptr().add(part * width + index * CHUNK).cast() };
                        put::<I, _>(&mut words, part, values, [factor; CHUNK]);
                    }
                    *chunk = words.map(MaybeUninit::new);
                }
                for (k, place) in (whole..).zip(rest) {
                    let mut word = [0.0];
                    for part in 0..I::PER_WORD {
                        let value = *row.get(part * width + k).unwrap_or(&0.0);
                        put::<I, _>(&mut word, part, [value], [factor]);
                    }
                    place.write(word[0]);
                }
            }
        },
    );
    // SAFETY: each row's words were written in whole chunks and then one by one.
    unsafe { words.assume_init_mut() }
}

/// Rounds `values` into one part of the `words`.
#[inline(always)]
fn put<I: Integers, const LANES: usize>(
    words: &mut [f32; LANES],
    part: usize,
    values: [f32; LANES],
    factors: [f32; LANES],
) {
    // Adding this rounds to an integer, and leaves it in the low bits.
    let rounder = 12_582_912.0 + f32::from(I::OFFSET);
    let bits = 32 / I::PER_WORD;
    for lane in 0..LANES {
        let integer = values[lane].mul_add(factors[lane], rounder).to_bits() & ((1 << bits) - 1);
        words[lane] = f32::from_bits(words[lane].to_bits() | integer << (part * bits));
    }
}
