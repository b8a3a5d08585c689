//! The matrix-vector product, one factor after another.

use crate::kernel::{saturate, strip_product, strip_words};
use crate::params::{Params, Stage, Strip};

/// Multiplies `x` by the matrix.
///
/// `x` and `spare` hold a window, and `products` the latents; each needs
/// [`crate::kernel::STRIP_COLUMNS`] more halfwords after that. Only a matrix in factors uses
/// `spare`, and leaves it zeroed.
pub fn multiply(params: &Params, x: &[i16], spare: &mut [i16], products: &mut [i32]) {
    let Some((last, inner)) = params.stages.split_last() else {
        for (product, &x) in products.iter_mut().zip(x) {
            *product = x.into();
        }
        return;
    };
    let mut strips = params.strips;
    for (index, stage) in inner.iter().enumerate() {
        // Inner stages take turns between the two buffers, and end in `spare`.
        let borrowed: &mut [i16] = bytemuck::cast_slice_mut(products);
        let (input, output) = match (index, inner.len()) {
            (0, 1) => (x, &mut *spare),
            (0, _) => (x, borrowed),
            _ => (&*borrowed, &mut *spare),
        };
        let half = (1i32 << (stage.shift & 31)) >> 1;
        apply(params, stage, &mut strips, input, &mut |at, sum| {
            if let Some(slot) = output.get_mut(at) {
                *slot = saturate(sum.wrapping_add(half) >> (stage.shift & 31));
            }
        });
    }
    let input = if inner.is_empty() { x } else { &*spare };
    apply(params, last, &mut strips, input, &mut |at, sum| {
        if let Some(slot) = products.get_mut(at) {
            *slot = sum;
        }
    });
    if !inner.is_empty() {
        spare.fill(0);
    }
}

fn apply(
    params: &Params,
    stage: &Stage,
    strips: &mut &[Strip],
    input: &[i16],
    store: &mut impl FnMut(usize, i32),
) {
    let (columns, repeats) = (usize::from(stage.columns), usize::from(stage.repeats));
    let mut row = 0;
    for strip in strips.split_off(..stage.strips.into()).unwrap_or_default() {
        let width = usize::from(strip.columns);
        let weights = span(params.weights, strip.weights as usize, strip_words(width));
        for vector in 0..repeats {
            let x = span(input, vector * columns + usize::from(strip.start), width);
            let sums = strip_product(weights, x);
            for (offset, &sum) in sums.iter().take(strip.rows as usize).enumerate() {
                store((row + offset) * repeats + vector, sum);
            }
        }
        row += strip.rows as usize;
    }
}

fn span<T>(all: &[T], start: usize, length: usize) -> &[T] {
    let rest = all.get(start..).unwrap_or_default();
    rest.get(..length).unwrap_or_default()
}

/// Turns products into latents, in 64ths of a step.
pub fn scale(params: &Params, products: &mut [i32]) {
    for latent in params.latents {
        if let Some(product) = products.get_mut(usize::from(latent.source)) {
            *product = ((i64::from(*product) * i64::from(latent.gain) + (1 << 23)) >> 24) as i32;
        }
    }
}
