//! From a window's products to its symbols, and from those into the range coder.
//!
//! Each latent has one word, which holds its product and then its symbol above its table's index.

use crate::packer::Writer;
use crate::params::{Latent, Params};
use crate::predictor::{Predictor, Rules};
use crate::quantiser::Level;
use crate::range::Coder;

/// Whether these products have moved too far to be predicted.
#[inline(always)]
pub(crate) fn restarts(params: &Params, predictor: &Predictor, products: &[i32]) -> bool {
    let limit = params.header.restart_change;
    limit < u32::MAX && predictor.change_of(params, products, Latent::scale) > limit
}

/// Replaces products with symbols, and returns the weighted sum of the squared quantising errors.
///
/// An encoder without a byte budget gives no `level`, which allows the processor's own kernel.
#[inline(always)]
pub fn choose(
    params: &Params,
    predictor: &mut Predictor,
    words: &mut [i32],
    key: bool,
    level: Option<Level>,
) -> u32 {
    let rules = predictor.begin(params, key);
    #[cfg(kernels = "m4")]
    if level.is_none()
        && let Some(moved) =
            crate::kernel::native::choose_symbols(params, &rules, predictor.state(), words)
    {
        return moved;
    }
    choose_portably(params, predictor, words, rules, level.unwrap_or_default())
}

#[inline(always)]
fn choose_portably(
    params: &Params,
    predictor: &mut Predictor,
    words: &mut [i32],
    rules: Rules,
    level: Level,
) -> u32 {
    let mut moved = 0u32;
    predictor.walk(params, rules, level, |expected| {
        let word = words.get_mut(usize::from(expected.latent.source))?;
        let latent = expected.latent.scale(*word);
        let mut note = |error: u32| {
            let weight = u32::from(expected.latent.error_weight) + 1;
            let energy = (error * error * weight + 255) >> 8;
            // Each adds at most 2^22.
            moved = match params.latents.len() < 1 << 10 {
                true => moved + energy,
                false => moved.saturating_add(energy),
            };
        };
        let size = level.shrink(latent.abs_diff(expected.mean));
        if size < expected.table.dead_zone.into() {
            note(size);
            *word = expected.table_index as i32;
            return None;
        }
        let (magnitude, negative) = (expected.table.quantise(size), latent < expected.mean);
        note(
            size.abs_diff(expected.table.restore(magnitude))
                .min(1 << 11),
        );
        let symbol = if negative {
            -(magnitude as i32)
        } else {
            magnitude as i32
        };
        *word = symbol << 8 | expected.table_index as i32;
        Some((magnitude, negative))
    });
    moved
}

/// Writes the symbols that [`choose`] left.
#[inline(never)]
pub(crate) fn write(coder: &mut Writer, params: &Params, words: &[i32]) {
    coder.in_registers(|coder| {
        for latent in params.latents {
            let Some(&word) = words.get(usize::from(latent.source)) else {
                return;
            };
            // The word of a zero is its table's index alone.
            if let Some(table) = params.tables.get(word as usize) {
                coder.class(&table.above, 0);
            } else if let Some(table) = params.tables.get(usize::from(word as u8)) {
                // A small symbol needs only a short copy of the code, unless registers are few.
                match word >> 8 {
                    symbol if !cfg!(kernels = "m0") && symbol.unsigned_abs() < 4 => {
                        _ = table.code(coder, symbol)
                    }
                    symbol => coder.aside(|coder| _ = table.code(coder, symbol)),
                }
            }
        }
    });
}
