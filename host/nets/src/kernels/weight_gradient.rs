//! The gradient of a layer's weights: for each tap, a sum over the batch's rows.
//!
//! The rows are cut into blocks by the shapes alone, and a block is packed on the core that has its
//! rows. In a tall batch that core also sums it, and only the small totals travel. Otherwise each
//! core sums all blocks for its share of the weights.

use std::ops::Range;

use super::{
    Matrix, add_rows, margin,
    panels::Panels,
    product::Product,
    threads::{self, ELEMENT_COST},
    words::Words,
};

/// A block that is summed apart has at least this many rows for each row of the weights.
const TALL: usize = 4;
/// The fewest rows in a block, and in one that is summed apart.
const FEWEST_ROWS: usize = 96;
const FEWEST_ROWS_APART: usize = 512;
/// The most rows of the weights in a task.
const TASK_ROWS: usize = 128;

/// `Σ input[row + tap]ᵀ·of_sums[row]` for each tap, one below the other.
pub fn sum(words: Words, input: Matrix, of_sums: Matrix, taps: &[isize], cost: usize) -> Vec<f32> {
    if input.rows == 0 {
        return vec![0.0; taps.len() * input.columns * of_sums.columns];
    }
    let (rows, margin) = (input.rows, margin(taps, input.rows));
    let tall_rows = FEWEST_ROWS_APART.max(TALL * taps.len() * input.columns);
    // A power of two shares evenly between the usual numbers of cores.
    let totals = 1 << (rows / tall_rows).max(1).ilog2();
    let count = totals.max((rows / FEWEST_ROWS).min(2));
    let packing = 2 * ELEMENT_COST * (input.values.len() + of_sums.values.len());
    let blocks = threads::map(count, packing, |index| {
        let rows = index * rows / count..(index + 1) * rows / count;
        Block::new(words, input, of_sums, rows, margin.clone())
    });

    let task_rows = threads::even_share(input.columns, TASK_ROWS, 4);
    let (size, part) = (input.columns * of_sums.columns, task_rows * of_sums.columns);
    let parts = (0..totals * taps.len()).flat_map(|_| threads::cut(size, part));
    let parts: Vec<_> = parts.map(|length| [length]).collect();
    let (tasks_per_tap, zeros) = (size.div_ceil(part), vec![0.0; of_sums.columns]);
    let [mut all] = threads::build_parts(&parts, cost, |task, [sums]| {
        let (matrix, first) = (task / tasks_per_tap, task % tasks_per_tap * task_rows);
        let (tap, share) = (taps[matrix % taps.len()], count / totals);
        let blocks = &blocks[matrix / taps.len() * share..][..share];
        let sums = blocks[0].product(tap, first).write(sums, &zeros);
        for block in &blocks[1..] {
            block.product(tap, first).add_to(sums);
        }
        [sums]
    });
    let (total, others) = all.split_at_mut(taps.len() * size);
    add_rows(total, others);
    all.truncate(taps.len() * size);
    all
}

/// Both factors for some rows.
struct Block<'a> {
    words: Words,
    input: Panels<'a>,
    of_sums: Panels<'a>,
    /// The depth in `input` of the block's first row.
    own: usize,
    /// The taps that reach any row of the batch.
    margin: Range<isize>,
}

impl<'a> Block<'a> {
    fn new(
        words: Words,
        input: Matrix<'a>,
        of_sums: Matrix<'a>,
        rows: Range<usize>,
        margin: Range<isize>,
    ) -> Self {
        let of_sums = match (words, of_sums.part(rows.clone())) {
            (Words::Floats, own) => Panels::of(own),
            (_, own) => words.columns(own, own.rows),
        };
        let (input, own) = words.columns_around(input, rows, margin.clone());
        Self {
            words,
            input,
            of_sums,
            own,
            margin,
        }
    }

    /// The block's share of a tap's gradient, from row `first` of that on.
    fn product(&self, tap: isize, first: usize) -> Product<'_> {
        let (input, of_sums) = (self.input.factor(), self.of_sums.factor());
        let (mut read, mut reached) = (0..0, 0..0);
        if (self.margin.start..=self.margin.end).contains(&tap) {
            let from = tap + self.own as isize;
            let (start, end) = (
                from.max(0),
                (from + of_sums.depth() as isize).min(input.depth() as isize),
            );
            if start < end {
                read = start as usize..end as usize;
                reached = (start - from) as usize..(end - from) as usize;
            }
        }
        Product {
            words: self.words,
            left: input.at_depth(read),
            shifts: vec![first as isize],
            right: of_sums.at_depth(reached),
        }
    }
}
