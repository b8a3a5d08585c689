//! The sample clock.

use stm32f4xx_hal::pac::TIM2;
use stm32f4xx_hal::rcc::{BusTimerClock, Enable, Rcc};

/// TIM2, counting microseconds. The HAL's counters restart at each alarm, so this has the registers.
pub struct Timer(TIM2);

impl Timer {
    pub fn start(timer: TIM2, rcc: &mut Rcc) -> Self {
        TIM2::enable(rcc);
        let prescaler = TIM2::timer_clock(&rcc.clocks).to_MHz() - 1;
        timer.psc().write(|w| w.psc().set(prescaler as u16));
        timer.arr().write(|w| w.arr().set(u32::MAX));
        // An update loads the prescaler.
        timer.egr().write(|w| w.ug().set_bit());
        timer.dier().write(|w| w.cc1ie().set_bit());
        timer.cr1().write(|w| w.cen().set_bit());
        Self(timer)
    }
}

impl lenc_firmware::Clock for Timer {
    fn now(&mut self) -> u32 {
        self.0.cnt().read().bits()
    }

    fn wake_at(&mut self, micros: u32) {
        self.0.sr().write(|w| w.cc1if().clear());
        self.0.ccr1().write(|w| w.ccr().set(micros));
    }
}
