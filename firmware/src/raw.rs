//! Prints samples as text, for `lenc record`.

use core::fmt::Write;

use crate::buffers::{Signals, Taken};
use crate::transmit::Transmit;
use crate::{Config, Sample};

/// The longest value with its comma, such as `-1.17549435e-38,`.
const VALUE_BYTES: usize = 16;
/// The longest heading and count of dropped rows.
const NOTE_BYTES: usize = 80;

/// The room that the transmit queue must have before a row of raw samples is printed.
pub const fn line_bytes(channels: usize) -> usize {
    NOTE_BYTES + channels * VALUE_BYTES
}

/// Writes whole lines or none. Each starts only with room for its longest form, so no write fails.
pub(crate) struct Printer<'a, M> {
    config: &'a Config<M>,
    channel: usize,
    /// Whether the current row is being printed.
    printing: bool,
    dropped: u32,
    /// When the heading was last printed.
    headed: Option<u32>,
}

impl<'a, M> Printer<'a, M> {
    pub fn new(config: &'a Config<M>) -> Self {
        Self {
            config,
            channel: 0,
            printing: false,
            dropped: 0,
            headed: None,
        }
    }

    pub fn print<S: Sample>(&mut self, taken: Taken<S>, time: u32, text: &mut Transmit) {
        let samples = match taken {
            Taken::Samples(samples) => samples,
            Taken::Gap(rows) => {
                self.dropped = self.dropped.saturating_add(rows);
                if self.heading_is_due(time) && text.room() >= NOTE_BYTES {
                    self.print_notes(time, text);
                }
                return;
            }
        };
        for sample in samples {
            if self.channel == 0 {
                self.begin_row(time, text);
            }
            self.channel += 1;
            if self.channel == self.config.channels {
                self.channel = 0;
            }
            if self.printing {
                let _ = sample.print(text);
                text.offer(if self.channel == 0 { b"\n" } else { b"," });
            }
        }
    }

    fn begin_row(&mut self, time: u32, text: &mut Transmit) {
        self.printing = text.room() >= line_bytes(self.config.channels);
        match self.printing {
            true => self.print_notes(time, text),
            false => self.dropped = self.dropped.saturating_add(1),
        }
    }

    fn heading_is_due(&self, time: u32) -> bool {
        (self.headed).is_none_or(|then| time.wrapping_sub(then) >= Signals::SECOND)
    }

    fn print_notes(&mut self, time: u32, text: &mut Transmit) {
        if self.heading_is_due(time) {
            let Config { rate, channels, .. } = self.config;
            let _ = writeln!(text, "# lenc raw rate={rate} channels={channels}");
            self.headed = Some(time);
        }
        if self.dropped > 0 {
            let _ = writeln!(text, "# dropped {}", core::mem::take(&mut self.dropped));
        }
    }
}
