//! The window that samples are gathered in.

use crate::params::Params;

/// How far from its channel's offset a sample can lie, in units. Further ones saturate.
pub const SAMPLE_LIMIT: i32 = 1 << 28;

/// Values in units, split into halves so that the matrix can read the low ones as they lie.
pub(crate) struct Window<'a> {
    pub low: &'a mut [i16],
    /// All zero unless the window is `unusual`.
    pub high: &'a mut [i16],
    /// Whether the window cannot go through the matrix.
    pub unusual: bool,
}

impl<'a> Window<'a> {
    pub fn new(memory: &'a mut [u32]) -> Self {
        let middle = memory.len();
        let (low, high) = bytemuck::cast_slice_mut(memory).split_at_mut(middle);
        Self {
            low,
            high,
            unusual: false,
        }
    }

    /// Stores samples that belong from `row` and `channel` on, and do not pass the window's end.
    pub fn fill(&mut self, params: &Params, mut row: usize, mut channel: usize, samples: &[i32]) {
        let channels = params.channels.len();
        let (row_stride, channel_stride) = params.strides();
        // Channel by channel, so that its constants stay in registers.
        for first in 0..channels.min(samples.len()) {
            if channel == channels {
                (row, channel) = (row + 1, 0);
            }
            let Some(range) = params.channels.get(channel) else {
                return;
            };
            let gain = params.gains.get(channel);
            let (low, high) = (i32::from(range.low), i32::from(range.high));
            let mut at = row * row_stride + channel * channel_stride;
            let mut next = first;
            while let Some(&sample) = samples.get(next) {
                let value = units(sample, range.offset, gain);
                match self.low.get_mut(at) {
                    Some(slot) if (low..=high).contains(&value) => *slot = value as i16,
                    _ => self.set(at, value),
                }
                (at, next) = (at + row_stride, next + channels);
            }
            channel += 1;
        }
    }

    pub fn get(&self, at: usize) -> i32 {
        let half = |halves: &[i16]| halves.get(at).copied().map_or(0, i32::from);
        (half(self.high) << 16).wrapping_add(half(self.low))
    }

    /// Stores a value of any size, after which only the plain path can send the window.
    #[inline(never)]
    pub fn set(&mut self, at: usize, value: i32) {
        let value = value.clamp(-SAMPLE_LIMIT, SAMPLE_LIMIT);
        self.unusual = true;
        if let (Some(low), Some(high)) = (self.low.get_mut(at), self.high.get_mut(at)) {
            *low = value as i16;
            *high = ((value - i32::from(*low)) >> 16) as i16;
        }
    }

    /// Readies the window for new samples.
    pub fn reset(&mut self) {
        if core::mem::take(&mut self.unusual) {
            self.high.fill(0);
        }
    }
}

impl Params<'_> {
    /// A count of `channel` in units, as the encoder sees it before it saturates.
    pub fn units(&self, channel: usize, count: i32) -> i32 {
        let offset = self.channels.get(channel).map_or(0, |c| c.offset);
        units(count, offset, self.gains.get(channel))
    }
}

fn units(count: i32, offset: i32, gain: Option<&u32>) -> i32 {
    let centred = count.saturating_sub(offset);
    gain.map_or(centred, |&gain| {
        let scaled = (i64::from(centred) * i64::from(gain) + (1 << 23)) >> 24;
        scaled.clamp(i32::MIN.into(), i32::MAX.into()) as i32
    })
}
