//! One or two registers of a pass's columns, from top to bottom in tiles.

use pulp::Simd;

use super::{
    super::{
        arithmetic::{Arithmetic, Register},
        excess,
        factor::{Layout, PANEL},
        tile::{self, Operands, Tile, load, prefetch},
    },
    Pass,
};

/// A strip of fewer tiles than this fetches only part of the next.
const FEWEST_SHARES: usize = 16;

/// The rows of one tile in each strip. Each pointer is that of the first row, in the first term.
pub struct Band {
    pub height: usize,
    pub words: *const f32,
    pub steps: *const f32,
    pub row_starts: *const f32,
    pub start: *const f32,
    pub target: *mut f32,
}

/// Writes all of a pass's columns.
#[inline(always)]
pub fn write_all<A: Arithmetic>(arithmetic: A, pass: Pass, bands: &[Band]) {
    let (columns, lanes) = (pass.right.lines(), A::Simd::F32_LANES);
    let mut strip = Strip {
        arithmetic,
        pass,
        terms: Vec::with_capacity(pass.terms.len()),
        column: 0,
    };
    while strip.column < columns {
        match columns - strip.column {
            rest if rest >= 2 * lanes => strip.run::<2, true>(bands),
            rest if rest > lanes => strip.run::<2, false>(bands),
            rest if rest == lanes => strip.run::<1, true>(bands),
            _ => strip.run::<1, false>(bands),
        }
        strip.column += 2 * lanes;
    }
}

struct Strip<'a, A: Arithmetic> {
    arithmetic: A,
    pass: Pass<'a>,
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
    fn run<const WIDE: usize, const WHOLE: bool>(&mut self, bands: &[Band]) {
        let (arithmetic, Pass { left, terms, .. }) = (self.arithmetic, self.pass);
        self.terms.clear();
        for term in terms {
            let mut starts = [arithmetic.simd().splat_f32s(0.0); 2];
            for (j, start) in starts[..WIDE].iter_mut().enumerate() {
                let column = self.column + j * A::Simd::F32_LANES;
                *start = excess::start(arithmetic, &term.right, column);
            }
            let lines = term.line as isize - terms[0].line as isize;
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
                self.tiles::<WIDE, WHOLE>(bands, [stride, 1])
            }
            _ if A::INTEGER => self.tiles::<WIDE, WHOLE>(bands, [1, PANEL]),
            _ => self.tiles::<WIDE, WHOLE>(bands, left.strides()),
        }
    }

    /// The strip from top to bottom.
    #[inline(always)]
    fn tiles<const WIDE: usize, const WHOLE: bool>(&self, bands: &[Band], strides: [usize; 2]) {
        // The next strip's words may lie in another core's cache, so each tile fetches a share.
        let Pass { left, right, .. } = self.pass;
        let (mut ahead, share) = match &self.terms[..] {
            [term] => (
                term.right,
                left.depth().div_ceil(bands.len().max(FEWEST_SHARES)),
            ),
            _ => (std::ptr::null(), 0),
        };
        ahead = ahead.wrapping_add(right.panel_stride());
        for band in bands {
            for _ in 0..share {
                prefetch(ahead);
                ahead = ahead.wrapping_add(PANEL);
            }
            match band.height {
                4 => self.tile::<4, WIDE, WHOLE>(band, strides),
                6 if A::SIX_ROWS => self.tile::<6, WIDE, WHOLE>(band, strides),
                _ => self.tile::<1, WIDE, WHOLE>(band, strides),
            }
        }
    }

    #[inline(always)]
    fn tile<const HIGH: usize, const WIDE: usize, const WHOLE: bool>(
        &self,
        band: &Band,
        strides: [usize; 2],
    ) {
        let mut totals = [[self.arithmetic.simd().splat_f32s(0.0); WIDE]; HIGH];
        // The first term is apart, so that a lone one never has to put its totals aside.
        if let [first, others @ ..] = &self.terms[..] {
            totals = self.add_term(None, first, band, strides);
            for term in others {
                totals = self.add_term(Some(totals), term, band, strides);
            }
        }
        self.write::<HIGH, WIDE, WHOLE>(band, totals);
    }

    #[inline(always)]
    fn add_term<const HIGH: usize, const WIDE: usize>(
        &self,
        before: Option<Tile<A, HIGH, WIDE>>,
        term: &StripTerm<A>,
        band: &Band,
        left_strides: [usize; 2],
    ) -> Tile<A, HIGH, WIDE> {
        let (arithmetic, Pass { left, right, .. }) = (self.arithmetic, &self.pass);
        let (simd, lanes) = (arithmetic.simd(), A::Simd::F32_LANES);
        let apart = if lanes < PANEL {
            lanes
        } else {
            right.panel_stride()
        };
        let at = Operands {
            left: band.words.wrapping_offset(term.words),
            left_strides,
            right: std::array::from_fn(|j| term.right.wrapping_add(j * apart)),
            right_stride: if A::INTEGER {
                PANEL
            } else {
                right.strides()[1]
            },
            depth: left.depth(),
        };
        let mut totals = before.unwrap_or([[simd.splat_f32s(0.0); WIDE]; HIGH]);
        if !A::INTEGER {
            // SAFETY: the promise to `Pass::new`.
            return unsafe { tile::add_products(arithmetic, totals, at) };
        }
        let starts = [std::array::from_fn(|j| term.starts[j]); HIGH];
        // SAFETY: the promise to `Pass::new`.
        let sums = unsafe { tile::add_products::<A, HIGH, WIDE>(arithmetic, starts, at) };
        for i in 0..HIGH {
            if A::WINOGRAD && before.is_none() {
                // SAFETY: under Winograd each of the band's rows has a start.
                totals[i] = [simd.splat_f32s(unsafe { *band.row_starts.add(i) }); WIDE];
            }
            // SAFETY: each line has a step.
            let step = simd.splat_f32s(unsafe { *band.steps.offset(term.lines).add(i) });
            for j in 0..WIDE {
                let sum = arithmetic.to_floats(sums[i][j]);
                totals[i][j] = simd.mul_add_e_f32s(sum, step, totals[i][j]);
            }
        }
        totals
    }

    /// Writes the start plus `totals`, which for integers are still in the right factor's steps.
    #[inline(always)]
    fn write<const HIGH: usize, const WIDE: usize, const WHOLE: bool>(
        &self,
        band: &Band,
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
            for (row, totals) in totals.into_iter().enumerate() {
                // SAFETY: the tile lies within the sums, but for a partial register, which the mask
                // keeps within its row.
                unsafe {
                    let start = band.start.add(row * sums.start_stride + column);
                    let target = band.target.add(row * columns + column);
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
