//! From a window's products to its symbols, and from those into the range coder.
//!
//! Each latent has one word, which holds its product and then its symbol above its table's index.

use crate::matrix;
use crate::packer::Writer;
use crate::params::Params;
use crate::predictor::Predictor;
use crate::quantiser::Level;

/// Replaces products with symbols. Returns whether the window is a key one, and the weighted sum
/// of the squared quantising errors.
#[inline(always)]
pub(crate) fn choose(
    params: &Params,
    predictor: &mut Predictor,
    words: &mut [i32],
    predictable: bool,
    level: Level,
) -> (bool, u32) {
    let limit = params.header.restart_change;
    // Only a model that restarts on change needs its latents before the predictor does.
    let scaled = limit < u32::MAX;
    if scaled {
        matrix::scale(params, words);
    }
    let key = !predictable || (scaled && predictor.change(params, words) > limit);

    let mut moved = 0u32;
    predictor.walk(params, key, level, |expected| {
        let word = words.get_mut(usize::from(expected.latent.source))?;
        let latent = match scaled {
            true => *word,
            false => expected.latent.scale(*word),
        };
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
    (key, moved)
}

/// Writes the symbols that [`choose`] left.
#[inline(never)]
pub(crate) fn write(coder: &mut Writer, params: &Params, words: &[i32]) {
    coder.in_registers(|coder| {
        for latent in params.latents {
            if let Some(&word) = words.get(usize::from(latent.source))
                && let Some(table) = params.tables.get(usize::from(word as u8))
            {
                // The compiler makes a short copy of the code for each of the common cases.
                match word >> 8 {
                    0 => _ = table.code(coder, 0),
                    symbol if symbol.unsigned_abs() < 4 => _ = table.code(coder, symbol),
                    symbol => coder.aside(|coder| _ = table.code(coder, symbol)),
                }
            }
        }
    });
}
