//! What the integer loops add to a product beyond its terms, and which has to be taken off again.
//!
//! For pairs on AVX2 the loop is Winograd's inner product (1968), which trades half the
//! multiplications for additions: `a₀b₀ + a₁b₁ = (a₀ + b₁)(a₁ + b₀) − a₀a₁ − b₀b₁`. Summed along the
//! depth, the last two terms are the excess of a row and of a column. For quads only a column has
//! one, from the left factor's offset. A column's is taken off the integers, and a row's off the floats.

use std::{borrow::Cow, ops::Range};

use bytemuck::{cast, cast_slice};
use pulp::Simd;

use super::{
    arithmetic::{Arithmetic, Job, Register},
    factor::{Factor, Layout, PANEL},
    tile::load,
    words::{QUAD_OFFSET, Words},
};

/// The excess of some lines.
#[inline(always)]
pub fn of_lines<'a, A: Arithmetic>(
    arithmetic: A,
    factor: &Factor<'a>,
    lines: Range<usize>,
) -> Cow<'a, [f32]> {
    if let Layout::Rows { excess, .. } = factor.layout() {
        return excess[lines].into();
    }
    let (lanes, mut excess) = (
        A::Simd::F32_LANES,
        Vec::with_capacity(lines.len() + 2 * PANEL),
    );
    for first in (lines.start / lanes * lanes..lines.end).step_by(lanes) {
        let sums = arithmetic.to_floats(of_panel(arithmetic, factor, first));
        excess.extend_from_slice(cast_slice(&[sums]));
    }
    excess.drain(..lines.start % lanes);
    excess.into()
}

/// What the integer sums of a register of columns start from.
#[inline(always)]
pub fn start<A: Arithmetic>(arithmetic: A, factor: &Factor, first: usize) -> Register<A> {
    let simd = arithmetic.simd();
    if !A::WINOGRAD && A::WORDS != Words::Quads {
        return simd.splat_f32s(0.0);
    }
    cast(simd.sub_u32s(
        simd.splat_u32s(0),
        cast(of_panel(arithmetic, factor, first)),
    ))
}

/// The excess of a register of lines in a panel, as integers.
#[inline(always)]
fn of_panel<A: Arithmetic>(arithmetic: A, factor: &Factor, first: usize) -> Register<A> {
    let (simd, [_, stride]) = (arithmetic.simd(), factor.strides());
    assert!(matches!(factor.layout(), Layout::Panels { .. }));
    assert!(
        first.is_multiple_of(A::Simd::F32_LANES) && first < factor.lines().next_multiple_of(PANEL)
    );
    let (start, mut sums) = (factor.line(first), simd.splat_f32s(0.0));
    let offset = cast(simd.splat_u8s(QUAD_OFFSET));
    for k in 0..factor.depth() / 2 {
        // SAFETY: the register lies within a panel, and both words within its depth.
        let [a, b] = unsafe {
            let place = start.add(2 * k * stride);
            [load::<A>(place), load::<A>(place.add(stride))]
        };
        sums = match A::WORDS {
            Words::Quads => arithmetic.mul_add(offset, a, arithmetic.mul_add(offset, b, sums)),
            _ => arithmetic.mul_add(a, b, sums),
        };
    }
    sums
}

/// Rows of words, and where the excess of each goes.
pub struct OfRows<'a>(pub &'a [f32], pub &'a mut [f32]);

impl Job for OfRows<'_> {
    #[inline(always)]
    fn run<A: Arithmetic>(self, arithmetic: A) {
        let (Self(words, all), simd) = (self, arithmetic.simd());
        if !A::WINOGRAD {
            return;
        }
        for (row, excess) in words.chunks_exact(words.len() / all.len()).zip(all) {
            let (registers, rest) = A::Simd::as_simd_f32s(row);
            let mut sums = simd.splat_f32s(0.0);
            for &words in registers {
                sums = add_neighbours(arithmetic, words, sums);
            }
            if !rest.is_empty() {
                sums = add_neighbours(arithmetic, simd.partial_load_f32s(rest), sums);
            }
            // Each product is in two lanes. Twice the excess is at most the squared norm, so it fits.
            let twice = cast_slice(&[sums])
                .iter()
                .fold(0, |sum, &lane| i32::wrapping_add(sum, lane));
            *excess = (twice >> 1) as f32;
        }
    }
}

#[inline(always)]
fn add_neighbours<A: Arithmetic>(
    arithmetic: A,
    words: Register<A>,
    sums: Register<A>,
) -> Register<A> {
    let swapped = arithmetic.simd().swap_re_im_c32s(cast(words));
    arithmetic.mul_add(words, cast(swapped), sums)
}
