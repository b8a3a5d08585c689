//! The matrix-vector product, one factor after another.

use crate::kernel::native::{strip_products, wide_product};
use crate::kernel::{STRIP_ROWS, saturate, strip_words};
use crate::params::{Latent, Params, Stage, Strip};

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
        apply(params, stage, &mut strips, input, Output::Rounded(output));
    }
    let input = if inner.is_empty() { x } else { &*spare };
    apply(params, last, &mut strips, input, Output::Whole(products));
    if !inner.is_empty() {
        spare.fill(0);
    }
}

enum Output<'a> {
    Rounded(&'a mut [i16]),
    Whole(&'a mut [i32]),
}

/// Stops early at a strip that does not fit.
fn apply(
    params: &Params,
    stage: &Stage,
    strips: &mut &[Strip],
    input: &[i16],
    mut output: Output,
) -> Option<()> {
    let (columns, repeats) = (usize::from(stage.columns), usize::from(stage.repeats));
    let mut strips = strips.split_off(..stage.strips.into())?;
    let mut row = 0;
    while let Some(first) = strips.first() {
        let weights = params.weights.get(first.weights as usize..)?.as_chunks().0;
        let span = |vector: usize| {
            let start = vector * columns + usize::from(first.start);
            Some(
                input
                    .get(start..start + usize::from(first.columns))?
                    .as_chunks()
                    .0,
            )
        };
        if let (1, Output::Whole(products)) = (repeats, &mut output) {
            // A dead row's zero lands on the next strip's place, or in the room at the end.
            let (count, rows) = take_run(&mut strips)?;
            let sums = products
                .get_mut(row..)?
                .as_chunks_mut()
                .0
                .get_mut(..count)?;
            strip_products(weights, span(0)?, sums);
            row += rows;
            continue;
        }
        let mut sums = [[0; STRIP_ROWS]; 4];
        let (count, rows) = take_run(&mut strips.get(..sums.len()).unwrap_or(strips))?;
        let sums = sums.get_mut(..count)?;
        for vector in 0..repeats {
            strip_products(weights, span(vector)?, sums);
            let mut at = row * repeats + vector;
            for &sum in sums.as_flattened().get(..rows)? {
                output.store(at, sum, stage.shift & 31);
                at += repeats;
            }
        }
        (strips, row) = (strips.get(count..)?, row + rows);
    }
    Some(())
}

/// Takes the strips that the kernel can do in one call, and counts them and their rows.
#[inline(always)]
pub(crate) fn take_run(strips: &mut &[Strip]) -> Option<(usize, usize)> {
    let words = |strip: &Strip| bytemuck::cast::<_, [u32; 3]>(*strip);
    let first = strips.split_off_first()?;
    let [mut weights, span, mut rows] = words(first);
    let mut count = 1;
    while rows as usize == STRIP_ROWS
        && let Some((next, rest)) = strips.split_first()
    {
        weights = weights.wrapping_add(strip_words(first.columns.into()) as u32);
        if words(next)[1] != span || next.weights != weights {
            break;
        }
        (rows, *strips, count) = (next.rows, rest, count + 1);
    }
    Some((count, (count - 1) * STRIP_ROWS + rows as u8 as usize))
}

impl Output<'_> {
    #[inline(always)]
    fn store(&mut self, at: usize, sum: i32, shift: u16) {
        match self {
            Self::Rounded(halves) => {
                if let Some(slot) = halves.get_mut(at) {
                    *slot = saturate(sum.wrapping_add((1i32 << shift) >> 1) >> shift);
                }
            }
            Self::Whole(words) => {
                if let Some(slot) = words.get_mut(at) {
                    *slot = sum;
                }
            }
        }
    }
}

/// Turns products into latents, in 64ths of a step.
pub fn scale(params: &Params, products: &mut [i32]) {
    for latent in params.latents {
        if let Some(product) = products.get_mut(usize::from(latent.source)) {
            *product = latent.scale(*product);
        }
    }
}

impl Latent {
    #[inline(always)]
    pub(crate) fn scale(&self, product: i32) -> i32 {
        ((wide_product(product, self.gain) + (1 << 23)) >> 24) as i32
    }
}
