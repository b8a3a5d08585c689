//! Decides whether the latents tell the truth about a window.
//!
//! The error of the least-squares reconstruction has two orthogonal parts: what lies outside the
//! matrix's rows, and what quantising moved. The device bounds both without reconstructing.

use crate::kernel::STRIP_COLUMNS;
use crate::kernel::native::{energy, triangle_energy};
use crate::params::Params;
use crate::quantiser::Level;

/// The energy of `x` that its `products` miss. Rounding only ever adds to it.
pub(crate) fn missed_energy(params: &Params, x: &[i16], products: &[i32]) -> u64 {
    if params.whitening.is_empty() {
        return 0;
    }
    let products = products.get(..params.latents.len()).unwrap_or_default();
    let captured = triangle_energy(params.whitening, products);
    // The room after a window's values holds zeros.
    let x = x.get(..params.values().next_multiple_of(STRIP_COLUMNS));
    energy(x.unwrap_or_default().as_chunks().0).saturating_sub(captured >> 16)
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
    pub fn admit(
        self,
        params: &Params,
        x: &[i16],
        missed: u64,
        moved: u32,
        level: Level,
    ) -> Option<Self> {
        let header = params.header;
        let moved = (u64::from(moved) * u64::from(header.error_gain)) >> 16;
        let error = u32::try_from(level.shrink_energy(missed) + moved).ok()?;
        let debt = self.debt.saturating_add(error);
        let debt = debt.saturating_sub(header.mean_error);
        let height = level.widen(header.spike_height);
        let refused = error > header.window_error
            || debt > header.error_credit
            || (error > header.spike_error && has_spike(params, x, height));
        (!refused).then_some(Self { debt })
    }
}

/// Looks along time or, in a window too short for that, along the frame.
fn has_spike(params: &Params, x: &[i16], height: u32) -> bool {
    let (rows, channels) = (params.rows(), params.channels.len());
    let (row_stride, channel_stride) = params.strides();
    let (lines, line_stride, length, stride) = match rows {
        ..3 => (rows, row_stride, channels, channel_stride),
        _ => (channels, channel_stride, rows, row_stride),
    };
    let value = |at: usize| x.get(at).copied().map_or(0, i32::from);
    length > 1
        && (0..lines).any(|line| {
            let mut at = line * line_stride;
            let mut here = value(at);
            // Mirrored at both ends, where a sample has one neighbour.
            let mut rise = here - value(at + stride);
            for _ in 1..length {
                at += stride;
                let next = value(at);
                if (next - here).abs_diff(rise) > height {
                    return true;
                }
                (here, rise) = (next, next - here);
            }
            2 * rise.unsigned_abs() > height
        })
}
