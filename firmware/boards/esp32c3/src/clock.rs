//! The sample clock.

use esp_hal::Blocking;
use esp_hal::time::{Duration, Instant};
use esp_hal::timer::OneShotTimer;

/// The system timer tells the time, and a general-purpose timer is the alarm.
pub struct Timer(pub OneShotTimer<'static, Blocking>);

impl lenc_firmware::Clock for Timer {
    fn now(&mut self) -> u32 {
        Instant::now().duration_since_epoch().as_micros() as u32
    }

    fn wake_at(&mut self, micros: u32) {
        // One more, as the two timers tick at different moments and the alarm must not be early.
        let wait = u64::from(micros.wrapping_sub(self.now())) + 1;
        // This clears the interrupt. It fails only for a wait of more than 54 bits.
        let _ = self.0.schedule(Duration::from_micros(wait));
    }
}
