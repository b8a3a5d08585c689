//! The sample clock.

use rp2040_hal::fugit::MicrosDurationU64;
use rp2040_hal::timer::{Alarm, Alarm0};

/// The chip's microsecond counter and its first alarm.
pub struct Timer(rp2040_hal::Timer, Alarm0);

impl Timer {
    pub fn start(mut timer: rp2040_hal::Timer) -> Self {
        let mut alarm = timer.alarm_0().unwrap();
        alarm.enable_interrupt();
        Self(timer, alarm)
    }
}

impl lenc_firmware::Clock for Timer {
    fn now(&mut self) -> u32 {
        self.0.get_counter_low()
    }

    fn wake_at(&mut self, micros: u32) {
        self.1.clear_interrupt();
        let now = self.0.get_counter();
        let wait = MicrosDurationU64::micros(micros.wrapping_sub(now.ticks() as u32).into());
        // It fails only for a wait of more than 32 bits.
        let _ = self.1.schedule_at(now + wait);
    }
}
