//! Winograd's inner product (1968): `a₀b₀ + a₁b₁ = (a₀ + b₁)(a₁ + b₀) − a₀a₁ − b₀b₁`.
//!
//! It trades half the multiplications for additions, which more of a CPU's units can do. Each of
//! the last two terms, summed along the depth, belongs to one line: its excess. A column's is taken
//! off the integer sums, and a row's, which is the same for all columns, off the floats.

use std::{borrow::Cow, ops::Range};

use bytemuck::{cast, cast_slice};
use pulp::Simd;

use super::{
    arithmetic::{Arithmetic, Job, Register},
    factor::{Factor, Layout, PANEL},
    tile::load,
};

/// The words of each line that one turn of the product's loop takes.
pub const WORDS: usize = 4;

/// `sums + (a₀ + b₁)(a₁ + b₀)`.
#[inline(always)]
pub fn mul_add<A: Arithmetic>(
    arithmetic: A,
    [a0, a1]: [Register<A>; 2],
    [b0, b1]: [Register<A>; 2],
    sums: Register<A>,
) -> Register<A> {
    let simd = arithmetic.simd();
    let first = simd.add_u16s(cast(a0), cast(b1));
    let second = simd.add_u16s(cast(a1), cast(b0));
    arithmetic.mul_add(cast(first), cast(second), sums)
}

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
    for k in 0..factor.depth() / 2 {
        // SAFETY: the register lies within a panel, and both words within its depth.
        let [a, b] = unsafe {
            let place = start.add(2 * k * stride);
            [load::<A>(place), load::<A>(place.add(stride))]
        };
        sums = arithmetic.mul_add(a, b, sums);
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
