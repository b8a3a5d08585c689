//! Turns limits in bytes and seconds into the encoder's slots.

use lenc_shared::Settings;
use lenc_shared::packet::{Link, MIN_PACKET_BYTES};
use serde::{Deserialize, Serialize};

use crate::Error;

/// A byte cap holds over any stretch of this many seconds.
const CAP_SECONDS: f64 = 10.0;

/// Hard limits on the packets.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pacing {
    /// The most bytes in a packet, framing included.
    pub packet_bytes: u8,
    /// The most seconds from a sample until its packet leaves. `None` fills every packet.
    pub max_latency: Option<f64>,
    /// The most bytes a second, over any 10 s.
    pub bytes_per_second: Option<f64>,
}

impl Default for Pacing {
    fn default() -> Self {
        Self {
            packet_bytes: u8::MAX,
            max_latency: None,
            bytes_per_second: None,
        }
    }
}

impl Pacing {
    /// The most rows that may wait for a packet, if there is a limit.
    pub(crate) fn longest_wait(&self, rate: Option<f64>) -> Result<Option<usize>, Error> {
        let mut given = [self.max_latency, self.bytes_per_second, rate]
            .into_iter()
            .flatten();
        if let Some(value) = given.find(|value| !(value.is_finite() && *value > 0.0)) {
            return Err(Error::Options(format!(
                "a latency, a byte cap and a rate must be above 0, not {value}"
            )));
        }
        let limits = [self.max_latency, self.bytes_per_second.map(|_| CAP_SECONDS)];
        let Some(seconds) = limits.into_iter().flatten().reduce(f64::min) else {
            return Ok(None);
        };
        let rate = rate.ok_or_else(|| {
            Error::Options("a limit in seconds needs the sample rate; give it with --rate".into())
        })?;
        // A window of one row waits for nothing.
        Ok(Some(((seconds * rate + 1e-6) as usize).clamp(1, 1 << 24)))
    }

    pub(crate) fn settings(
        &self,
        window_rows: usize,
        rate: Option<f64>,
        link: Link,
    ) -> Result<Settings, Error> {
        if usize::from(self.packet_bytes) < MIN_PACKET_BYTES {
            return Err(Error::Options(format!(
                "packets need at least {MIN_PACKET_BYTES} bytes"
            )));
        }
        let mut settings = Settings {
            boot: 0,
            packet_bytes: self.packet_bytes,
            slot_windows: 0,
            slot_bytes: 0,
        };
        let (Some(rows), Some(rate)) = (self.longest_wait(rate)?, rate) else {
            return Ok(settings);
        };
        let window_seconds = window_rows as f64 / rate;
        settings.slot_windows = (rows / window_rows) as u32;
        if settings.slot_windows == 0 {
            return Err(Error::Options(format!(
                "this model's window alone takes {window_seconds:.3} s; train with the limit to get a shorter one"
            )));
        }
        if let Some(cap) = self.bytes_per_second {
            // The best slot is often the shortest that outlasts the cap's stretch.
            let in_time = |seconds: f64| (seconds * rate + 1e-6) as usize / window_rows;
            let longer = (self.max_latency).is_none_or(|s| in_time(s) > rows / window_rows);
            let most_windows = settings.slot_windows + u32::from(longer);
            let slot = self.slot_under(cap, most_windows, window_seconds, link);
            (settings.slot_windows, settings.slot_bytes) = slot.ok_or_else(|| {
                Error::Options(format!(
                    "{cap} bytes a second leave no room beside the packets' framing: the cap holds over any {CAP_SECONDS} s, in which a packet of at least {MIN_PACKET_BYTES} bytes must fit, and half a byte for each window; allow more bytes or more latency, or ask for an error alone"
                ))
            })?;
        }
        Ok(settings)
    }

    /// The windows and bytes of the slot that carries the most under `cap`, or of a longer one
    /// that carries nearly as much, since a long slot rides out bursts.
    fn slot_under(
        &self,
        cap: f64,
        most_windows: u32,
        window_seconds: f64,
        link: Link,
    ) -> Option<(u32, u32)> {
        let packet = f64::from(self.packet_bytes);
        let slots = (1..=most_windows.min(1 << 16)).filter_map(|windows| {
            let touched = (CAP_SECONDS / (f64::from(windows) * window_seconds) + 1e-9).ceil();
            // One packet leaves as its slot ends. Several leave earlier, so one more slot counts.
            let single = (cap * CAP_SECONDS / touched).min(packet);
            let bytes = single
                .max(cap * CAP_SECONDS / (touched + 1.0))
                .min(1e8)
                .floor();
            let payload = bytes - (bytes / packet).ceil() * link.overhead() as f64 - 3.0;
            let per_window = payload / f64::from(windows);
            (per_window >= 0.5).then_some((windows, bytes as u32, per_window))
        });
        let best = slots.clone().map(|slot| slot.2).fold(0.0, f64::max);
        let (windows, bytes, _) = slots.rev().find(|slot| slot.2 >= 0.95 * best)?;
        Some((windows, bytes))
    }
}
