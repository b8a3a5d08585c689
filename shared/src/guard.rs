//! Decides whether the latents tell the truth about a window.
//!
//! The error of the least-squares reconstruction has two orthogonal parts: what lies outside the
//! matrix's rows, and what quantising moved. The device bounds both without reconstructing.

use crate::kernel::native::{has_bend, unsigned_product, whitened_energy};
use crate::kernel::portable;
use crate::params::Params;
use crate::quantiser::Level;
use crate::spike;
use crate::window::Window;

/// The part of a window's energy that its `products` miss. Rounding only ever adds to it.
pub(crate) fn missed_energy(params: &Params, energy: u64, products: &[i32]) -> u64 {
    if params.whitening.is_empty() {
        return 0;
    }
    let captured = whitened_energy(params.whitening, params.latents.len(), products);
    energy.saturating_sub(captured >> 16)
}

/// Keeps the error under the model's limits, for each window and on average.
#[derive(Clone, Copy, Default)]
pub(crate) struct Guard {
    /// By how much the recent learned windows exceeded the mean error allowed.
    debt: u32,
}

impl Guard {
    /// The guard after a window sent as latents, or `None` if it must take the plain path.
    /// `moved` is the sum of the squared quantising errors, in 64ths of the level's step.
    pub fn admit(self, params: &Params, missed: u64, moved: u32, level: Level) -> Option<Self> {
        let header = params.header;
        let moved = unsigned_product(moved, header.error_gain) >> 16;
        let error = u32::try_from(level.shrink_energy(missed) + moved).ok()?;
        let debt = self.debt.saturating_add(error);
        let debt = debt.saturating_sub(header.mean_error);
        let refused = error > header.window_error || debt > header.error_credit;
        (!refused).then_some(Self { debt })
    }
}

/// Whether the window has a lone spike that the latents might lose.
#[inline(always)]
pub(crate) fn loses_spike(
    params: &Params,
    window: &mut Window,
    products: &[i32],
    missed: u64,
    level: Level,
) -> bool {
    let (length, stride) = spike_line(params);
    let x = window.low.get(..params.values()).unwrap_or_default();
    let height = level.widen(params.header.spike_height);
    // A square matrix misses nothing, but may spread a spike so thin that quantising loses it.
    level.shrink_energy(missed) >= params.header.spike_error.into()
        && has_spike(x, length, stride, height)
        && (params.whitening.is_empty()
            || spike::is_lost(params, x, window.high, products, stride, height))
}

/// The length and stride of the lines that spikes are looked for in: along time or, in a window
/// too short for that, along the frame.
#[inline(always)]
pub(crate) fn spike_line(params: &Params) -> (usize, usize) {
    let (row_stride, channel_stride) = params.strides();
    match params.rows() {
        ..3 => (params.channels.len(), channel_stride),
        rows => (rows, row_stride),
    }
}

#[inline(always)]
fn has_spike(mut rest: &[i16], length: usize, stride: usize, height: u32) -> bool {
    // A block is one line, or all lines if they are interleaved.
    while length > 2
        && let Some(block @ [_, ..]) = rest.split_off(..length * stride)
    {
        // A spike at either end of a line bends it only half as much.
        let (first, last) = (block.get(..3 * stride), block.get((length - 3) * stride..));
        let bent =
            |end: Option<&[i16]>| portable::has_bend(end.unwrap_or_default(), stride, height / 2);
        if bent(first) || bent(last) || has_bend(block, stride, height) {
            return true;
        }
    }
    false
}
