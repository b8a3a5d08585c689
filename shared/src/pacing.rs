//! Divides time into slots, each of which ends a packet and may have a byte budget.

use crate::Settings;
use crate::kernel::native::quotient;
use crate::quantiser::Level;

/// What a slot costs before its first window: a packet's framing, a level and an end.
const OPENING_BYTES: u32 = 15;

/// Progress through the current slot.
#[derive(Default)]
pub(crate) struct Pacing {
    windows_done: u32,
    /// The packer's byte count when the slot began.
    bytes_before: u32,
    /// The level to try first on the next window.
    pub level: Level,
}

impl Pacing {
    /// Whether the slot can afford the current window, which brings the byte count to `bytes`.
    /// A window may take much of what is left, but leaves each later one a third of its share.
    pub fn affords(&self, settings: &Settings, bytes: u32, level: Level) -> bool {
        let reserve = match level {
            Level::COARSEST => 0,
            _ => self.due_later(settings) / 3,
        };
        bytes
            .wrapping_sub(self.bytes_before)
            .saturating_add(reserve)
            <= settings.slot_bytes
    }

    /// Moves the level towards the one that would spend the budget evenly.
    pub fn steer(&mut self, settings: &Settings, bytes: u32, level: Level) {
        let left = settings
            .slot_bytes
            .saturating_sub(bytes.wrapping_sub(self.bytes_before));
        let due = self.due_later(settings);
        let slack = settings.slot_bytes / 8;
        self.level = match level.index() {
            index if left + slack < due => Level::new(index + 1),
            index if left > due + slack || index > 0 && due == 0 && left > slack / 2 => {
                Level::new(index.saturating_sub(1))
            }
            _ => level,
        };
    }

    /// The even share of the windows after this one.
    fn due_later(&self, settings: &Settings) -> u32 {
        let windows = settings.slot_windows.max(1);
        let later = windows.saturating_sub(self.windows_done + 1);
        let bytes = settings.slot_bytes.saturating_sub(OPENING_BYTES);
        let sixteenths = quotient(bytes.saturating_mul(16), windows);
        sixteenths * later / 16
    }

    /// Counts a window, and tells whether it was the slot's last.
    pub fn tick(&mut self, settings: &Settings) -> bool {
        self.windows_done = self.windows_done.wrapping_add(1);
        settings.slot_windows > 0 && self.windows_done >= settings.slot_windows
    }

    pub fn begin_slot(&mut self, bytes: u32) {
        (self.windows_done, self.bytes_before) = (0, bytes);
    }
}
