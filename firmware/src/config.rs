//! What a firmware image is built for.

use core::fmt;

use lenc_shared::{Encoder, Settings, Source};

/// The model and the sampling that `lenc export` writes into a project.
#[derive(Clone, Copy)]
pub struct Config<M> {
    /// Where the encoder's parameters are. Without any, the device prints raw samples.
    pub model: Option<M>,
    /// Packet size, latency and byte cap. The boot id is replaced at each start.
    pub settings: Settings,
    /// Values in a row.
    pub channels: usize,
    /// Rows per second.
    pub rate: Rate,
}

impl<M: Source + Copy> Config<M> {
    /// A new encoder. `None` if there is no model, or if it does not fit `memory`.
    pub fn encoder<'m>(&self, boot: u8, memory: &'m mut [u32]) -> Option<Encoder<'m, M>> {
        let settings = Settings {
            boot,
            ..self.settings
        };
        Encoder::new(self.model?, settings, memory).ok()
    }
}

/// A sample rate, whose period need not be a whole number of microseconds.
#[derive(Clone, Copy)]
pub struct Rate {
    nanohertz: u64,
    period: Time,
}

impl Rate {
    /// Use it in a constant, so that no floating-point code reaches the device.
    pub const fn hertz(hertz: f64) -> Self {
        let period = 1e6 / hertz;
        let micros = period as u64;
        Self {
            nanohertz: (hertz * 1e9 + 0.5) as u64,
            period: Time {
                micros,
                fraction: ((period - micros as f64) * (1u64 << 32) as f64) as u32,
            },
        }
    }

    /// The time of the row after the one at `time`.
    pub(crate) fn after(&self, time: Time) -> Time {
        let (fraction, carry) = time.fraction.overflowing_add(self.period.fraction);
        Time {
            micros: time.micros + self.period.micros + u64::from(carry),
            fraction,
        }
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const GIGA: u64 = 1_000_000_000;
        write!(f, "{}", self.nanohertz / GIGA)?;
        let (mut decimals, mut width) = (self.nanohertz % GIGA, 9);
        if decimals == 0 {
            return Ok(());
        }
        while decimals.is_multiple_of(10) {
            (decimals, width) = (decimals / 10, width - 1);
        }
        write!(f, ".{decimals:0width$}")
    }
}

/// Microseconds, with 32 fractional bits.
#[derive(Clone, Copy)]
pub(crate) struct Time {
    pub micros: u64,
    pub fraction: u32,
}

impl Time {
    pub fn whole(micros: u64) -> Self {
        Self {
            micros,
            fraction: 0,
        }
    }
}
