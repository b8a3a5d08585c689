//! The sample clock.

use hal::pac::TIMER0;

/// TIMER0, counting microseconds.
pub struct Timer(TIMER0);

impl Timer {
    pub fn start(timer: TIMER0) -> Self {
        // The HAL sets 32 bits at 1 MHz, but also restarts the count at each alarm.
        let mut timer = hal::Timer::periodic(timer);
        timer.enable_interrupt();
        timer.start(u32::MAX);
        let timer = timer.free();
        timer.shorts.reset();
        Self(timer)
    }
}

impl lenc_firmware::Clock for Timer {
    fn now(&mut self) -> u32 {
        hal::timer::Instance::read_counter(&self.0)
    }

    fn wake_at(&mut self, micros: u32) {
        self.0.events_compare[0].reset();
        // SAFETY: every value is a valid time.
        self.0.cc[0].write(|w| unsafe { w.bits(micros) });
    }
}
