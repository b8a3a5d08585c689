//! The plain path: a code that needs no learning and bounds the error of every sample.
//!
//! A line of samples is sent coarse to fine. Each is interpolated from neighbours that the reader
//! already has, and its difference is quantised, so errors never add up.

use crate::kernel::native::quotient;
use crate::params::Params;
use crate::quantiser::Level;
use crate::range::Coder;
use crate::window::{SAMPLE_LIMIT, Window};
use core::ops::Range;

/// Expected magnitudes are in Q6.
const ONE: u32 = 64;
/// Longer runs of the unary code give way to a length and raw bits.
const UNARY_LIMIT: u32 = 8;

/// Writes or reads these rows, and leaves in the window what the reader gets. Writing that again
/// gives the same symbols.
pub(crate) fn code(
    coder: &mut impl Coder,
    params: &Params,
    window: &mut Window,
    rows: Range<usize>,
    level: Level,
) {
    let (row_stride, channel_stride) = params.strides();
    let channels = params.channels.len();
    let frames = params.header.frames != 0;
    let (lines, line_stride, length, stride) = match frames {
        true => (rows.len(), row_stride, channels, channel_stride),
        false => (channels, channel_stride, rows.len(), row_stride),
    };
    let step = level
        .widen(params.header.plain_step)
        .min(SAMPLE_LIMIT as u32);
    for index in 0..lines {
        let line = Line {
            start: rows.start * row_stride + index * line_stride,
            stride,
            length,
            earlier: (frames && index > 0).then_some(line_stride),
        };
        // At a coarse level most lines are nearly all zeros, and must cost next to nothing.
        line.code(coder, window, step, (2 * ONE) >> (level.index() / 4));
    }
}

/// One channel of a series, or one frame.
struct Line {
    start: usize,
    stride: usize,
    length: usize,
    /// How far back the previous frame lies, if the line is sent as a change from it.
    earlier: Option<usize>,
}

impl Line {
    fn code(&self, coder: &mut impl Coder, window: &mut Window, finest_step: u32, mut recent: u32) {
        let mut gap = self.length.next_power_of_two();
        let mut index = 0;
        while index < self.length {
            let (guess, slope) = self.interpolate(window, index, gap);
            // Coarse samples serve many others, and are worth a finer step.
            let step = (finest_step - finest_step / 4 * (gap as u32 / 2).min(2)).max(1);
            let difference = self.value(window, index) - guess;
            let magnitude = quotient(difference.unsigned_abs() + step * 5 / 16, step);
            let expected = 1 + recent * 5 / 8 + quotient(slope, step).min(1 << 20) * 6;
            let magnitude = code_magnitude(coder, magnitude, expected);
            let negative = magnitude > 0 && coder.few_bits((difference < 0).into(), 1) == 1;
            let size = magnitude.wrapping_mul(step) as i32;
            let value = guess.wrapping_add(if negative { size.wrapping_neg() } else { size });
            let at = self.start + index * self.stride;
            window.set(at, value.wrapping_add(self.reference(window, at)));
            recent = (recent * 3 + magnitude.min(1 << 20) * ONE) / 4;

            index += 2 * gap;
            while index >= self.length && gap > 1 {
                gap /= 2;
                index = gap;
            }
        }
    }

    /// A guess at a sample from those `gap` away, and how much these differ.
    fn interpolate(&self, window: &Window, index: usize, gap: usize) -> (i32, u32) {
        if index == 0 {
            return (0, 0);
        }
        let before = self.value(window, index - gap);
        if index + gap >= self.length {
            return (before, 0);
        }
        let after = self.value(window, index + gap);
        let mut guess = (before + after) >> 1;
        if gap <= 2 && index >= 3 * gap && index + 3 * gap < self.length {
            let outer = self.value(window, index - 3 * gap) + self.value(window, index + 3 * gap);
            guess += (guess - (outer >> 1) + 4) >> 3;
        }
        (guess, before.abs_diff(after))
    }

    #[inline(never)]
    fn value(&self, window: &Window, index: usize) -> i32 {
        let at = self.start + index * self.stride;
        window.get(at) - self.reference(window, at)
    }

    fn reference(&self, window: &Window, at: usize) -> i32 {
        self.earlier.map_or(0, |back| window.get(at - back))
    }
}

/// A geometric code: the high part in unary, the low part as it is.
fn code_magnitude(coder: &mut impl Coder, magnitude: u32, expected: u32) -> u32 {
    let raw = expected.max(ONE).ilog2() - ONE.ilog2();
    let mut mean = expected >> raw;
    let mut high = 0;
    while high < UNARY_LIMIT {
        let odds = quotient(mean << 16, mean + ONE) as u16;
        if coder.class(&[odds, 0], (magnitude >> raw > high).into()) == 0 {
            return high << raw | coder.bits(magnitude, raw);
        }
        // One surprise makes another likelier.
        mean = mean.max(ONE / 2) + ONE / 4;
        high += 1;
    }
    let length = coder.few_bits(magnitude.max(1).ilog2(), 5);
    1 << length | coder.bits(magnitude, length)
}
