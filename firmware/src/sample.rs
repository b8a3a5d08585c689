//! A sensor's values, and their way into the encoder.

use core::fmt;
use core::marker::PhantomData;

use bytemuck::Pod;
use lenc_shared::{Counts, Encoder, Params, SAMPLE_LIMIT, Sink, Source};

use crate::MISSING;

/// One value of one channel: `i32` or `f32`.
pub trait Sample: Pod {
    /// Whether the value is a count as it stands.
    const IS_COUNT: bool;

    /// Its bits, which are never [`MISSING`].
    fn to_word(self) -> i32;

    /// The count that the host makes of the same value. `None` if it is beyond the encoder's range.
    fn count(self, params: &Params, channel: usize) -> Option<i32>;

    /// Writes it as text that reads back the same.
    fn print(self, text: &mut dyn fmt::Write) -> fmt::Result;
}

impl Sample for i32 {
    const IS_COUNT: bool = true;

    fn to_word(self) -> i32 {
        self.max(MISSING + 1)
    }

    fn count(self, _: &Params, _: usize) -> Option<i32> {
        Some(self)
    }

    fn print(self, text: &mut dyn fmt::Write) -> fmt::Result {
        write!(text, "{self}")
    }
}

impl Sample for f32 {
    const IS_COUNT: bool = false;

    fn to_word(self) -> i32 {
        match self.to_bits() as i32 {
            // The bits of minus zero.
            MISSING => 0,
            bits => bits,
        }
    }

    fn count(self, params: &Params, channel: usize) -> Option<i32> {
        let count = match params.floats.get(channel) {
            Some(scale) => scale.count(self - scale.origin),
            // micromath's `round` is off by one for odd numbers above 2^23.
            None => {
                let whole = micromath::F32(self).trunc().0;
                (whole as i32).saturating_add((2.0 * (self - whole)) as i32)
            }
        };
        let in_range = params.units(channel, count).unsigned_abs() <= SAMPLE_LIMIT as u32;
        (self.is_finite() && in_range && count != i32::MIN && count != i32::MAX).then_some(count)
    }

    fn print(self, text: &mut dyn fmt::Write) -> fmt::Result {
        write!(text, "{self:e}")
    }
}

/// An [`Encoder`] for a sensor's own values. A row with a value that has no count becomes a gap.
pub struct SampleEncoder<'a, S, M = Params<'a>> {
    encoder: Encoder<'a, M>,
    /// The channel of the next value, and whether its row has already become a gap.
    channel: usize,
    discarding: bool,
    sample: PhantomData<S>,
}

impl<'a, S: Sample, M: Source> SampleEncoder<'a, S, M> {
    /// `None` for integer samples and a model that was trained on floats.
    pub fn new(encoder: Encoder<'a, M>) -> Option<Self> {
        (!S::IS_COUNT || encoder.params().floats.is_empty()).then_some(Self {
            encoder,
            channel: 0,
            discarding: false,
            sample: PhantomData,
        })
    }

    /// As [`Encoder::push`].
    pub fn push(&mut self, samples: &[S], sink: &mut Sink) {
        if S::IS_COUNT {
            return self.encoder.push(bytemuck::cast_slice(samples), sink);
        }
        let channels = self.encoder.params().channels.len();
        for sample in samples {
            if !self.discarding {
                match sample.count(self.encoder.params(), self.channel) {
                    Some(count) => self.encoder.push(&[count], sink),
                    None => {
                        self.encoder.skip(1, sink);
                        self.discarding = true;
                    }
                }
            }
            self.channel += 1;
            if self.channel == channels {
                (self.channel, self.discarding) = (0, false);
            }
        }
    }

    /// As [`Encoder::skip`].
    pub fn skip(&mut self, rows: usize, sink: &mut Sink) {
        if rows > 0 {
            self.encoder.skip(rows - usize::from(self.discarding), sink);
            (self.channel, self.discarding) = (0, false);
        }
    }

    /// As [`Encoder::flush`].
    pub fn flush(&mut self, sink: &mut Sink) {
        self.encoder.flush(sink);
    }

    /// As [`Encoder::counts`].
    pub fn counts(&self) -> Counts {
        self.encoder.counts()
    }
}
