//! Divides time into slots, each of which ends a packet and may have a byte budget.
//!
//! The error is least when the level is steady, so the level follows what windows have cost lately
//! and not each one's luck.

use crate::Settings;
use crate::kernel::native::quotient;
use crate::packet::Link;
use crate::quantiser::Level;

/// What a segment costs besides its windows: a level and an end.
const SEGMENT_BYTES: u32 = 3;
/// Windows of the next slot that steering counts in, so that a slot's last few do not swing it.
const HORIZON: u32 = 4;
/// What a window that the matrix misses adds to the strangeness, which loses a 16th each window.
const STRANGE_WINDOW: u32 = 64;
/// Beyond this level hardly anything but zeros is sent, and latents are the cheaper zeros.
const LAST_SHUNNING_LEVEL: u32 = 14;

/// Progress through the current slot.
#[derive(Default)]
pub(crate) struct Pacing {
    /// What a packet costs before its first window.
    opening: u32,
    windows_done: u32,
    /// The packer's byte count when the slot began.
    bytes_before: u32,
    /// The bytes that the slot's windows have taken so far.
    spent: u32,
    /// The running mean of a window's cost at `level`, in 16ths of a byte.
    cost: u32,
    strangeness: u32,
    /// The level to try first on the next window.
    pub level: Level,
}

impl Pacing {
    pub fn new(link: Link) -> Self {
        Self {
            opening: link.overhead() as u32 + SEGMENT_BYTES,
            ..Self::default()
        }
    }

    /// Whether the slot can afford the current window, which brings the byte count to `bytes`.
    /// Short of the coarsest level, it must leave each later window three quarters of its share.
    pub fn affords(&self, settings: &Settings, bytes: u32, level: Level) -> bool {
        let due = self.share(settings).saturating_mul(self.later(settings)) / 16;
        let reserve = match settings.slot_bytes > settings.packet_bytes.into() {
            _ if level == Level::COARSEST || due == 0 => 0,
            true => due - due / 4 + self.opening,
            false => due - due / 4,
        };
        let spent = bytes.wrapping_sub(self.bytes_before);
        spent.saturating_add(reserve) <= settings.slot_bytes
    }

    /// Counts a window that was sent at `level`, and moves towards the level that would just
    /// spend the rest of the budget. One level changes the cost by about a quarter.
    pub fn steer(&mut self, settings: &Settings, bytes: u32, level: Level) {
        let spent = bytes.wrapping_sub(self.bytes_before);
        let latest = spent.saturating_sub(self.spent.max(self.opening));
        let forced = level.index().saturating_sub(self.level.index());
        let cost = self.cost - self.cost / 8 + latest.min(1 << 20) * (4 + forced) / 2;

        let left = settings.slot_bytes.saturating_sub(spent).saturating_mul(16);
        let share = self.share(settings);
        let windows = self.later(settings).saturating_add(HORIZON);
        let allowed = quotient(left.saturating_add(share.saturating_mul(HORIZON)), windows);
        let index = self.level.index();
        (self.level, self.cost) = if cost > allowed && allowed < share {
            (Level::new(index + 1), cost - cost / 4)
        } else if cost < allowed / 8 * 5 && index > 0 {
            (Level::new(index - 1), cost + cost / 16 * 5)
        } else {
            (self.level, cost)
        };
        self.spent = spent;
    }

    /// Notes whether the matrix misses a window, and tells whether to take the plain path in any
    /// case. Of an unfamiliar signal, coarse latents keep less than the plain path in as many bytes.
    pub fn shuns_latents(&mut self, missed: bool, level: Level) -> bool {
        self.strangeness -= self.strangeness / 16;
        self.strangeness += STRANGE_WINDOW * u32::from(missed);
        (1..=LAST_SHUNNING_LEVEL).contains(&level.index()) && self.strangeness > 2 * STRANGE_WINDOW
    }

    /// A window's even share of the budget, in 16ths of a byte.
    fn share(&self, settings: &Settings) -> u32 {
        let bytes = settings.slot_bytes.saturating_sub(self.opening);
        quotient(bytes.saturating_mul(16), settings.slot_windows.max(1))
    }

    /// The slot's windows after this one.
    fn later(&self, settings: &Settings) -> u32 {
        let windows = settings.slot_windows.saturating_sub(self.windows_done);
        windows.saturating_sub(1)
    }

    /// Counts a window, and tells whether it was the slot's last.
    pub fn tick(&mut self, settings: &Settings) -> bool {
        self.windows_done = self.windows_done.wrapping_add(1);
        settings.slot_windows > 0 && self.windows_done >= settings.slot_windows
    }

    pub fn begin_slot(&mut self, bytes: u32) {
        (self.windows_done, self.bytes_before, self.spent) = (0, bytes, 0);
    }
}
