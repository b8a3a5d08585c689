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
    predictor.window(params, key, level, |expected| {
        let Some(word) = words.get_mut(usize::from(expected.latent.source)) else {
            return 0;
        };
        let latent = match scaled {
            true => *word,
            false => expected.latent.scale(*word),
        };
        let size = level.shrink(latent.abs_diff(expected.mean));
        let (mut symbol, mut error) = (0, size);
        if size >= expected.table.dead_zone.into() {
            let magnitude = expected.table.quantise(size);
            error = size
                .abs_diff(expected.table.restore(magnitude))
                .min(1 << 11);
            symbol = match latent < expected.mean {
                true => -(magnitude as i32),
                false => magnitude as i32,
            };
        }
        let weight = u32::from(expected.latent.error_weight) + 1;
        moved = moved.saturating_add((error * error * weight + 255) >> 8);
        *word = symbol << 8 | expected.table_index as i32;
        symbol
    });
    (key, moved)
}

/// Writes the symbols that [`choose`] left.
#[inline(always)]
pub(crate) fn write(coder: &mut Writer, params: &Params, words: &[i32]) {
    for latent in params.latents {
        if let Some(&word) = words.get(usize::from(latent.source))
            && let Some(table) = params.tables.get(usize::from(word as u8))
        {
            match word >> 8 {
                0 => coder.first_class(table.above[0]),
                symbol => _ = table.code(coder, symbol),
            }
        }
    }
}
