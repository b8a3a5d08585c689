//! The matrix product: `start + Σₜ left[row + shiftₜ]·rightₜ`.
//!
//! The order of each sum is fixed by the factors' depth, so how rows fall into tasks and tiles
//! changes no result.

use super::{
    arithmetic,
    factor::{Factor, Layout},
    pass::{Pass, Sums, Term},
    threads::Blank,
    tile,
    words::Words,
};

/// The depth of one pass: a panel of it fills half of a 32 KiB cache.
const PASS_DEPTH: usize = 256;
/// The most rows in a pass, whose left factor then stays in the second cache.
const PASS_ROWS: usize = 512;

/// `Σₜ left[row + shifts[t]]·rightₜ`. `right` has one stretch of depth for each shift, and rows
/// outside `left` count as zero.
pub struct Product<'a> {
    pub words: Words,
    pub left: Factor<'a>,
    pub shifts: Vec<isize>,
    pub right: Factor<'a>,
}

impl Product<'_> {
    /// Writes `start` plus the product to the row-major `target`. `start` is as long as the
    /// target, or one row for all.
    pub fn write<'a>(&self, target: Blank<'a>, start: &[f32]) -> &'a mut [f32] {
        let columns = self.right.lines();
        assert!([columns, target.len()].contains(&start.len()));
        let stride = if start.len() == columns { 0 } else { columns };
        // SAFETY: the start has a row for each of the target's, all of which are then written.
        unsafe {
            self.run(
                target.as_mut_ptr().cast(),
                target.len(),
                start.as_ptr(),
                stride,
            );
            target.assume_init_mut()
        }
    }

    /// Adds the product to the row-major `target`.
    pub fn add_to(&self, target: &mut [f32]) {
        let place = target.as_mut_ptr();
        // SAFETY: each sum is read before it is written.
        unsafe { self.run(place, target.len(), place, self.right.lines()) }
    }

    /// # Safety
    /// `length` values must be writable at `target`, and as many rows readable at `start`.
    unsafe fn run(&self, target: *mut f32, length: usize, start: *const f32, start_stride: usize) {
        let Self {
            words,
            left,
            shifts,
            right,
        } = self;
        let (columns, depth) = (right.lines(), left.depth());
        let (rows, in_rows) = (
            length / columns,
            matches!(left.layout(), Layout::Rows { .. }),
        );
        assert!(length == rows * columns && right.depth() == shifts.len() * depth);
        assert!(matches!(right.layout(), Layout::Panels { .. }) && (in_rows || shifts.len() == 1));
        let floats = *words == Words::Floats;
        assert!([left, right].map(|factor| factor.steps().is_empty()) == [floats; 2]);
        assert!(floats || depth.is_multiple_of(tile::TURN));
        // The excess of a row of pairs is that of its whole depth.
        let passes = if *words == Words::Pairs && in_rows {
            1
        } else {
            right.depth().div_ceil(PASS_DEPTH).max(1)
        };
        let pass_depth = depth.div_ceil(passes).max(1).next_multiple_of(tile::TURN);
        let pass_rows = rows
            .div_ceil(rows.div_ceil(PASS_ROWS).max(1))
            .next_multiple_of(4);

        let mut first = 0;
        while first < rows {
            let (terms, count) = terms_from(first, shifts, left.lines());
            let mut sums = Sums {
                target: target.wrapping_add(first * columns),
                start: start.wrapping_add(first * start_stride),
                start_stride,
                rows: count.min(rows - first).min(pass_rows),
            };
            for done in (0..depth.max(1)).step_by(pass_depth) {
                let stretch = done..depth.min(done + pass_depth);
                let terms = terms.iter().map(|&(index, line)| Term {
                    line,
                    right: right
                        .at_depth(index * depth..right.depth())
                        .at_depth(stretch.clone()),
                });
                let terms: Vec<_> = terms.collect();
                // SAFETY: the caller's promise and the checks above; `terms_from` keeps the rows
                // within `left`.
                let pass = unsafe { Pass::new(sums, left.at_depth(stretch), &terms, *right) };
                arithmetic::run(*words, pass);
                (sums.start, sums.start_stride) = (sums.target, columns);
            }
            first += sums.rows;
        }
    }
}

/// The shifts that keep `row` within `lines`, each with the line that it reaches, and for how many
/// rows they stay the same ones.
fn terms_from(row: usize, shifts: &[isize], lines: usize) -> (Vec<(usize, usize)>, usize) {
    let (mut terms, mut count) = (Vec::with_capacity(shifts.len()), usize::MAX);
    for (index, &shift) in shifts.iter().enumerate() {
        match shift.saturating_add_unsigned(row) {
            before @ ..0 => count = count.min(before.unsigned_abs()),
            line if (line as usize) < lines => {
                terms.push((index, line as usize));
                count = count.min(lines - line as usize);
            }
            _ => {}
        }
    }
    (terms, count)
}
