//! The part of a matrix product that stays in registers: a few rows by one or two registers.

use pulp::Simd;

use super::{
    arithmetic::{Arithmetic, Register},
    winograd,
};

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

/// Adds the product to `sums`, each sum taking its terms in order. Winograd's arithmetic adds the
/// excess too, and needs a depth that is a multiple of [`winograd::WORDS`].
///
/// # Safety
/// `HIGH` rows of words and `WIDE` columns of registers must be readable to the full depth. Pairs
/// must lie in rows or in packed panels.
#[inline(always)]
pub unsafe fn add_products<A: Arithmetic, const HIGH: usize, const WIDE: usize>(
    arithmetic: A,
    mut sums: Tile<A, HIGH, WIDE>,
    mut at: Operands<WIDE>,
) -> Tile<A, HIGH, WIDE> {
    let (simd, [row_stride, depth_stride]) = (arithmetic.simd(), at.left_strides);
    #[cfg(target_arch = "x86_64")]
    if A::WINOGRAD && (HIGH, WIDE) == (4, 2) && at.depth > 0 {
        use super::{avx2, factor::PANEL};

        let start = bytemuck::pod_read_unaligned(bytemuck::cast_slice(sums.as_flattened()));
        // SAFETY: the caller's promise. Only AVX2 takes Winograd's product.
        let end = unsafe {
            match depth_stride {
                1 => avx2::add_products::<1, WIDE>(start, at),
                _ => avx2::add_products::<PANEL, WIDE>(start, at),
            }
        };
        sums.as_flattened_mut()
            .copy_from_slice(bytemuck::cast_slice(&end));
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
                *sum = match A::WINOGRAD {
                    true => winograd::mul_add(arithmetic, lefts, rights, *sum),
                    false => arithmetic.mul_add(lefts[0], rights[0], *sum),
                };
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
