//! Tells a spike that the matrix loses from a sharp feature that it holds.
//!
//! The guard's quick search only finds samples that stand out from their neighbours. Here those
//! few are rebuilt from the products, and compared.

use crate::kernel::native::{wide_dot, wide_product};
use crate::kernel::weight;
use crate::params::Params;

/// The rows' shares are in Q12.
const SHARE_BITS: u32 = 12;

/// Whether a sample of `x` that bends by more than `height` lies a third of that from its
/// projection onto the rows. `spare` holds a window, and is left zeroed.
#[inline(always)]
pub(crate) fn is_lost(
    params: &Params,
    x: &[i16],
    spare: &mut [i16],
    products: &[i32],
    stride: usize,
    height: u32,
) -> bool {
    let shares = bytemuck::try_cast_slice_mut(spare).unwrap_or_default();
    let mut lost = find_shares(params, products, shares).is_none();
    for (at, &here) in x.iter().enumerate() {
        if !lost && bends(x, at, here, stride, height) {
            let error = projection(params, shares, at).abs_diff(here.into());
            lost = 3 * error > height;
        }
    }
    shares.fill(0);
    lost
}

/// Whether sample `at` of `x`, which is `here`, bends by more than `height`. The ends are mirrored.
#[inline(always)]
pub(crate) fn bends(x: &[i16], at: usize, here: i16, stride: usize, height: u32) -> bool {
    let beside = |one: usize, other: usize| {
        let near = if one < x.len() { one } else { other };
        x.get(near)
            .map_or(0, |&value| i32::from(value) - i32::from(here))
    };
    let (before, after) = (at.wrapping_sub(stride), at + stride);
    (beside(before, after) + beside(after, before)).unsigned_abs() > height
}

/// Adds up how much of each row the window's projection has.
#[inline(always)]
fn find_shares(params: &Params, mut products: &[i32], mut shares: &mut [i32]) -> Option<()> {
    for (order, mut triangle) in params.triangles() {
        let (products, shares) = (products.split_off(..order)?, shares.split_off_mut(..order)?);
        for length in 1..=order {
            let row = triangle.split_off(..length)?;
            // In Q8, from the triangle's Q32.
            let coordinate = (wide_dot(row, products) >> 24) as i32;
            for (share, &entry) in shares.iter_mut().zip(row) {
                let term = wide_product(coordinate, entry) >> (8 + 32 - SHARE_BITS);
                *share = share.wrapping_add(term as i32);
            }
        }
    }
    Some(())
}

/// The projection's value in one column.
fn projection(params: &Params, shares: &[i32], at: usize) -> i32 {
    let (mut sum, mut shares) = (0i32, shares.iter());
    for strip in params.strips {
        let column = at.wrapping_sub(strip.start.into());
        let words = params
            .weights
            .get(strip.weights as usize..)
            .unwrap_or_default();
        for (row, share) in (0..strip.rows as usize).zip(&mut shares) {
            if column < strip.columns.into() {
                sum = sum.wrapping_add(share.wrapping_mul(weight(words, row, column).into()));
            }
        }
    }
    sum >> SHARE_BITS
}
