//! One stretch of a product's depth, in strips of columns and tiles of rows.

use pulp::Simd;

use super::{
    arithmetic::{Arithmetic, Job, Register},
    excess,
    factor::{Factor, Layout, PANEL},
    tile::{self, Operands, Tile, load, prefetch},
};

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
}

impl Job for Pass<'_> {
    #[inline(always)]
    fn run<A: Arithmetic>(self, arithmetic: A) {
        let (columns, lanes) = (self.right.lines(), A::Simd::F32_LANES);
        let mut strip = Strip {
            arithmetic,
            pass: self,
            row_starts: self.row_starts(arithmetic),
            terms: Vec::with_capacity(self.terms.len()),
            column: 0,
        };
        while strip.column < columns {
            match columns - strip.column {
                rest if rest >= 2 * lanes => strip.run::<2, true>(),
                rest if rest > lanes => strip.run::<2, false>(),
                rest if rest == lanes => strip.run::<1, true>(),
                _ => strip.run::<1, false>(),
            }
            strip.column += 2 * lanes;
        }
    }
}

/// One or two registers of columns.
struct Strip<'a, A: Arithmetic> {
    arithmetic: A,
    pass: Pass<'a>,
    row_starts: Vec<f32>,
    terms: Vec<StripTerm<A>>,
    column: usize,
}

/// What a strip's tiles share of one term.
struct StripTerm<A: Arithmetic> {
    /// Lines, and words of the left factor, past the first term's.
    lines: isize,
    words: isize,
    right: *const f32,
    /// What the integer sums start from: it cancels the columns' excess.
    starts: [Register<A>; 2],
}

impl<A: Arithmetic> Strip<'_, A> {
    /// All rows of `WIDE` registers of columns, the last of them partial unless `WHOLE`.
    #[inline(always)]
    fn run<const WIDE: usize, const WHOLE: bool>(&mut self) {
        let (arithmetic, Pass { left, terms, .. }) = (self.arithmetic, self.pass);
        let first = terms.first().map_or(0, |term| term.line);
        self.terms.clear();
        for term in terms {
            let mut starts = [arithmetic.simd().splat_f32s(0.0); 2];
            for (j, start) in starts[..WIDE].iter_mut().enumerate() {
                let column = self.column + j * A::Simd::F32_LANES;
                *start = excess::start(arithmetic, &term.right, column);
            }
            let lines = term.line as isize - first as isize;
            self.terms.push(StripTerm {
                lines,
                words: lines * left.strides()[0] as isize,
                right: term.right.line(self.column),
                starts,
            });
        }
        // Constant strides make a tighter loop.
        match left.layout() {
            Layout::Rows { stride, .. } if A::INTEGER => {
                self.tiles::<WIDE, WHOLE>(first, [stride, 1])
            }
            _ if A::INTEGER => self.tiles::<WIDE, WHOLE>(first, [1, PANEL]),
            _ => self.tiles::<WIDE, WHOLE>(first, left.strides()),
        }
    }

    /// The strip from top to bottom, given the first term's first line.
    #[inline(always)]
    fn tiles<const WIDE: usize, const WHOLE: bool>(&self, first: usize, strides: [usize; 2]) {
        let Pass {
            sums, left, right, ..
        } = self.pass;
        // The next strip's words may lie in another core's cache, so each tile asks for a share.
        let mut ahead = (self.terms.first()).map_or(right.line(0), |term| term.right);
        ahead = ahead.wrapping_add(right.panel_stride());
        let share = (4 * left.depth() * self.terms.len()) / sums.rows.max(64);
        let mut row = 0;
        while row < sums.rows {
            for _ in 0..if self.terms.len() == 1 { share } else { 0 } {
                prefetch(ahead);
                ahead = ahead.wrapping_add(PANEL);
            }
            let place = [row, first + row];
            // Under four rows, too few sums are in flight to hide an addition's latency.
            row += match (sums.rows - row).min(left.run(first + row)) {
                6 | 7 | 9.. if A::SIX_ROWS => self.tile::<6, WIDE, WHOLE>(place, strides),
                4.. => self.tile::<4, WIDE, WHOLE>(place, strides),
                _ => self.tile::<1, WIDE, WHOLE>(place, strides),
            };
        }
    }

    /// Writes `HIGH` rows, for which the first term starts at `line`. Returns their number.
    #[inline(always)]
    fn tile<const HIGH: usize, const WIDE: usize, const WHOLE: bool>(
        &self,
        [row, line]: [usize; 2],
        left_strides: [usize; 2],
    ) -> usize {
        let (arithmetic, Pass { left, right, .. }) = (self.arithmetic, &self.pass);
        let (simd, lanes) = (arithmetic.simd(), A::Simd::F32_LANES);
        let apart = if lanes < PANEL {
            lanes
        } else {
            right.panel_stride()
        };
        let mut totals = [[simd.splat_f32s(0.0); WIDE]; HIGH];
        if A::WINOGRAD {
            for (totals, &start) in totals.iter_mut().zip(&self.row_starts[row..row + HIGH]) {
                *totals = [simd.splat_f32s(start); WIDE];
            }
        }
        let (words, steps) = (left.line(line), left.steps().as_ptr().wrapping_add(line));
        for term in &self.terms {
            let at = Operands {
                left: words.wrapping_offset(term.words),
                left_strides,
                right: std::array::from_fn(|j| term.right.wrapping_add(j * apart)),
                right_stride: if A::INTEGER {
                    PANEL
                } else {
                    right.strides()[1]
                },
                depth: left.depth(),
            };
            if !A::INTEGER {
                // SAFETY: the promise to `Pass::new`.
                totals = unsafe { tile::add_products(arithmetic, totals, at) };
                continue;
            }
            let starts = [std::array::from_fn(|j| term.starts[j]); HIGH];
            // SAFETY: the promise to `Pass::new`.
            let sums = unsafe { tile::add_products::<A, HIGH, WIDE>(arithmetic, starts, at) };
            for i in 0..HIGH {
                // SAFETY: the same; each line has a step.
                let step = simd.splat_f32s(unsafe { *steps.offset(term.lines).add(i) });
                for j in 0..WIDE {
                    let sum = arithmetic.to_floats(sums[i][j]);
                    totals[i][j] = simd.mul_add_e_f32s(sum, step, totals[i][j]);
                }
            }
        }
        self.write::<HIGH, WIDE, WHOLE>(row, totals);
        HIGH
    }

    /// Writes the start plus `totals`, which for integers are still in the right factor's steps.
    #[inline(always)]
    fn write<const HIGH: usize, const WIDE: usize, const WHOLE: bool>(
        &self,
        row: usize,
        totals: Tile<A, HIGH, WIDE>,
    ) {
        let (simd, lanes) = (self.arithmetic.simd(), A::Simd::F32_LANES);
        let (Pass { sums, right, .. }, columns) = (&self.pass, self.pass.right.lines());
        let mask = simd.mask_between_m32s(0, (columns % lanes) as u32);
        for j in 0..WIDE {
            let column = self.column + j * lanes;
            let steps = match A::INTEGER {
                // SAFETY: steps are padded to whole panels.
                true => unsafe { load::<A>(right.steps().as_ptr().add(column)) },
                false => simd.splat_f32s(1.0),
            };
            for (row, totals) in (row..).zip(totals) {
                // SAFETY: the tile lies within the sums, but for a partial register, which the mask
                // keeps within its row.
                unsafe {
                    let start = sums.start.add(row * sums.start_stride + column);
                    let target = sums.target.add(row * columns + column);
                    if WHOLE || j + 1 < WIDE {
                        let sum = simd.mul_add_e_f32s(totals[j], steps, load::<A>(start));
                        target.cast::<Register<A>>().write_unaligned(sum);
                    } else {
                        let start = simd.mask_load_ptr_f32s(mask, start);
                        let sum = simd.mul_add_e_f32s(totals[j], steps, start);
                        simd.mask_store_ptr_f32s(mask, target, sum);
                    }
                }
            }
        }
    }
}
