//! The part of a matrix product that stays in registers: a few rows by one or two registers.

use bytemuck::cast;
use pulp::Simd;

use super::arithmetic::{Arithmetic, Register};

/// The depth of an integer factor is a multiple of this, which one turn of a loop can take.
pub const TURN: usize = 4;

/// `HIGH` rows of `WIDE` registers.
pub type Tile<A, const HIGH: usize, const WIDE: usize> = [[Register<A>; WIDE]; HIGH];

/// Where a tile's words lie.
#[derive(Clone, Copy)]
pub struct Operands<const WIDE: usize> {
    pub left: *const f32,
    /// From row to row, and along the depth.
    pub left_strides: [usize; 2],
    pub right: [*const f32; WIDE],
    pub right_stride: usize,
    pub depth: usize,
}

/// Adds the product and its [excess](super::excess) to `sums`, each sum taking its terms in order.
///
/// # Safety
/// `HIGH` rows of words and `WIDE` columns of registers must be readable to the full depth. Integers
/// must lie in rows or in packed panels, and be whole turns deep.
#[inline(always)]
pub unsafe fn add_products<A: Arithmetic, const HIGH: usize, const WIDE: usize>(
    arithmetic: A,
    mut sums: Tile<A, HIGH, WIDE>,
    mut at: Operands<WIDE>,
) -> Tile<A, HIGH, WIDE> {
    let (simd, [row_stride, depth_stride]) = (arithmetic.simd(), at.left_strides);
    // SAFETY: the caller's promise.
    if let Some(sums) = unsafe { arithmetic.add_products(sums, at) } {
        return sums;
    }
    let together = 1 + usize::from(A::WINOGRAD);
    for _ in 0..at.depth / together {
        let mut rights = [[simd.splat_f32s(0.0); 2]; WIDE];
        for (rights, right) in rights.iter_mut().zip(&mut at.right) {
            for register in &mut rights[..together] {
                // SAFETY: the caller's promise.
                *register = unsafe { load::<A>(*right) };
                *right = right.wrapping_add(at.right_stride);
            }
        }
        for (i, sums) in sums.iter_mut().enumerate() {
            let mut lefts = [simd.splat_f32s(0.0); 2];
            for (k, left) in lefts[..together].iter_mut().enumerate() {
                // SAFETY: the caller's promise.
                *left = simd.splat_f32s(unsafe { *at.left.add(i * row_stride + k * depth_stride) });
            }
            for (sum, rights) in sums.iter_mut().zip(rights) {
                let [a, b] = match A::WINOGRAD {
                    true => [
                        cast(simd.add_u16s(cast(lefts[0]), cast(rights[1]))),
                        cast(simd.add_u16s(cast(lefts[1]), cast(rights[0]))),
                    ],
                    false => [lefts[0], rights[0]],
                };
                *sum = arithmetic.mul_add(a, b, *sum);
            }
        }
        at.left = at.left.wrapping_add(together * depth_stride);
    }
    sums
}

/// # Safety
/// A whole register must be readable at `place`.
#[inline(always)]
pub unsafe fn load<A: Arithmetic>(place: *const f32) -> Register<A> {
    // SAFETY: the caller's promise.
    unsafe { place.cast::<Register<A>>().read_unaligned() }
}

/// Asks for a cache line ahead of its use. Any address will do.
#[inline(always)]
pub fn prefetch(_place: *const f32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_place.cast());
    }
}
