//! The window that samples are gathered in.

use crate::kernel::native::{TAKEN_AT_ONCE, take_pairs, wide_product};
use crate::kernel::square;
use crate::params::{Channel, Params};

/// How far from its channel's offset a sample can lie, in units. Further ones saturate.
pub const SAMPLE_LIMIT: i32 = 1 << 28;

/// Where in the window a sample belongs.
#[derive(Clone, Copy, Default)]
pub(crate) struct Position {
    pub row: usize,
    pub channel: usize,
}

/// What is known of the samples in a window so far.
#[derive(Default)]
#[repr(C, packed(4))] // Aligned to 8 bytes, an encoder needs a second routine to zero it.
pub(crate) struct Notes {
    /// Whether the window cannot go through the matrix.
    pub unusual: bool,
    /// The sum of their squares, if the guard needs it and the window is not unusual.
    pub energy: u64,
}

/// Values in units, split into halves so that the matrix can read the low ones as they lie.
pub(crate) struct Window<'a> {
    pub low: &'a mut [i16],
    /// All zero unless the window is unusual.
    pub high: &'a mut [i16],
    pub notes: &'a mut Notes,
}

impl<'a> Window<'a> {
    #[inline(always)]
    pub fn new(memory: &'a mut [u32], notes: &'a mut Notes) -> Self {
        let middle = memory.len();
        let (low, high) = bytemuck::cast_slice_mut(memory).split_at_mut(middle);
        Self { low, high, notes }
    }

    /// Stores samples from the front of `samples` until they end or the window is full.
    #[inline(always)]
    pub fn fill(&mut self, params: &Params, next: &mut Position, samples: &mut &[i32]) {
        if samples.len() >= TAKEN_AT_ONCE && next.channel == 0 && params.gains.is_empty() {
            self.fill_pairs(params, next, samples);
        }
        let (row_stride, channel_stride) = params.strides();
        while next.row < params.rows()
            && let Some(range) = params.channels.get(next.channel)
            && let Some(&sample) = samples.split_off_first()
        {
            let at = next.row * row_stride + next.channel * channel_stride;
            let value = match params.gains.is_empty() {
                true => range.admit(sample),
                false => range.admit_units(params.units(next.channel, sample)),
            };
            match (value, self.low.get_mut(at)) {
                (Some(value), Some(slot)) => {
                    *slot = value;
                    if !params.whitening.is_empty() {
                        self.notes.energy = self.notes.energy.wrapping_add(square(value));
                    }
                }
                _ => self.set(at, params.units(next.channel, sample)),
            }
            next.channel += 1;
            if next.channel == params.channels.len() {
                (next.row, next.channel) = (next.row + 1, 0);
            }
        }
    }

    /// Stores what it can of one or two channels that lie in the window as they come.
    #[inline(always)]
    fn fill_pairs(&mut self, params: &Params, next: &mut Position, samples: &mut &[i32]) {
        let (channels, shift) = match params.channels {
            [only] => ([only, only], 0),
            [first, second] if params.header.planar == 0 => ([first, second], 1),
            _ => return,
        };
        if let Some(slots) = self.low.get_mut(next.row << shift..params.rows() << shift) {
            let mut energy = self.notes.energy;
            let taken = take_pairs(samples, channels, slots, &mut energy);
            self.notes.energy = energy;
            *samples = samples.get(taken..).unwrap_or_default();
            next.row += taken >> shift;
        }
    }

    pub fn get(&self, at: usize) -> i32 {
        let half = |halves: &[i16]| halves.get(at).copied().map_or(0, i32::from);
        (half(self.high) << 16).wrapping_add(half(self.low))
    }

    /// Stores a value of any size, after which only the plain path can send the window.
    #[inline(always)]
    pub fn set(&mut self, at: usize, value: i32) {
        let value = value.clamp(-SAMPLE_LIMIT, SAMPLE_LIMIT);
        self.notes.unusual = true;
        if let (Some(low), Some(high)) = (self.low.get_mut(at), self.high.get_mut(at)) {
            *low = value as i16;
            *high = ((value - i32::from(*low)) >> 16) as i16;
        }
    }

    /// Readies the window for new samples.
    pub fn reset(&mut self) {
        if core::mem::take(self.notes).unusual {
            self.high.fill(0);
        }
    }
}

impl Params<'_> {
    /// A count of `channel` in units, as the encoder sees it before it saturates.
    #[inline]
    pub fn units(&self, channel: usize, count: i32) -> i32 {
        let offset = self.channels.get(channel).map_or(0, |c| c.offset);
        let centred = count.saturating_sub(offset);
        self.gains.get(channel).map_or(centred, |&gain| {
            // Read as signed, a gain of 2^31 or more is 2^32 too small.
            let rest = i64::from(centred & (gain as i32 >> 31)) << 32;
            let scaled = (wide_product(centred, gain as i32) + rest + (1 << 23)) >> 24;
            scaled.clamp(i32::MIN.into(), i32::MAX.into()) as i32
        })
    }
}

impl Channel {
    /// The least count in range, without a gain.
    #[cfg(any(kernels = "m4", kernels = "m0"))]
    #[inline]
    pub(crate) fn least(&self) -> i32 {
        self.offset.wrapping_add(self.low.into())
    }

    /// By how much the greatest exceeds it.
    #[cfg(any(kernels = "m4", kernels = "m0"))]
    #[inline]
    pub(crate) fn width(&self) -> u32 {
        (i32::from(self.high) - i32::from(self.low)) as u32
    }

    #[inline]
    fn admit_units(&self, value: i32) -> Option<i16> {
        (self.low.into()..=self.high.into())
            .contains(&value)
            .then_some(value as i16)
    }

    /// A count in units, without a gain, if it is in range.
    #[inline]
    pub(crate) fn admit(&self, count: i32) -> Option<i16> {
        // An offset is small enough that no count can wrap into the range.
        self.admit_units(count.wrapping_sub(self.offset))
    }
}
