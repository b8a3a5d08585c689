//! One stretch of a product's depth, in strips of columns and tiles of rows.

mod strip;

use super::{
    arithmetic::{Arithmetic, Job},
    excess,
    factor::Factor,
};
use strip::Band;

/// Row-major results, and what they start from.
#[derive(Clone, Copy)]
pub struct Sums {
    pub target: *mut f32,
    pub start: *const f32,
    pub start_stride: usize,
    pub rows: usize,
}

/// The left factor from one line on, times a right factor as deep as it.
pub struct Term<'a> {
    pub line: usize,
    pub right: Factor<'a>,
}

/// Writes the start plus the sum of the terms.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    sums: Sums,
    left: Factor<'a>,
    terms: &'a [Term<'a>],
    /// What the terms' right factors are stretches of.
    right: Factor<'a>,
}

impl<'a> Pass<'a> {
    /// # Safety
    /// The sums must have their rows, as wide as `right`, and `left` as many from each term's line
    /// on. `right` must be in panels, and `left` in rows unless there is at most one term. For
    /// integers both factors must have steps and be whole turns deep, and panels must be packed.
    pub unsafe fn new(sums: Sums, left: Factor<'a>, terms: &'a [Term], right: Factor<'a>) -> Self {
        Self {
            sums,
            left,
            terms,
            right,
        }
    }

    /// What each row's total starts from: it cancels the excess of the lines that the row reads.
    #[inline(always)]
    fn row_starts<A: Arithmetic>(&self, arithmetic: A) -> Vec<f32> {
        let mut starts = vec![0.0; if A::WINOGRAD { self.sums.rows } else { 0 }];
        for term in self.terms.iter().filter(|_| A::WINOGRAD) {
            let lines = term.line..term.line + self.sums.rows;
            let excess = excess::of_lines(arithmetic, &self.left, lines.clone());
            let terms = excess.iter().zip(&self.left.steps()[lines]);
            for (start, (excess, step)) in starts.iter_mut().zip(terms) {
                *start -= excess * step;
            }
        }
        starts
    }

    #[inline(always)]
    fn bands<A: Arithmetic>(&self, row_starts: &[f32]) -> Vec<Band> {
        let (Self { sums, left, .. }, first) =
            (self, self.terms.first().map_or(0, |term| term.line));
        let (mut bands, mut row) = (Vec::with_capacity(sums.rows / 4 + 6), 0);
        while row < sums.rows {
            // Under four rows, too few sums are in flight to hide an addition's latency.
            let height = match (sums.rows - row).min(left.run(first + row)) {
                6 | 7 | 9.. if A::SIX_ROWS => 6,
                4.. => 4,
                _ => 1,
            };
            bands.push(Band {
                height,
                words: left.line(first + row),
                steps: left.steps().as_ptr().wrapping_add(first + row),
                row_starts: row_starts.as_ptr().wrapping_add(row),
                start: sums.start.wrapping_add(row * sums.start_stride),
                target: sums.target.wrapping_add(row * self.right.lines()),
            });
            row += height;
        }
        bands
    }
}

impl Job for Pass<'_> {
    #[inline(always)]
    fn run<A: Arithmetic>(self, arithmetic: A) {
        let row_starts = self.row_starts(arithmetic);
        strip::write_all(arithmetic, self, &self.bands::<A>(&row_starts));
    }
}
