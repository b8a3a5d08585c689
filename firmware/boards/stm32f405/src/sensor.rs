//! YOUR SENSOR GOES HERE. Keep its driver in `Sensor`, which `main` constructs, and fill the row in
//! `read`. As exported, the channels are the 12-bit ADC on PA0 to PA7.

use stm32f4xx_hal::pac::ADC1;
use stm32f4xx_hal::rcc::{Enable, Rcc};

use crate::model::Sample;

const INPUTS: u8 = 8;
/// Several times the 9 microseconds of a conversion.
const PATIENCE_POLLS: u32 = 200;

/// Drives the registers itself, because the HAL reads calibration memory that QEMU lacks.
pub struct Sensor(ADC1);

impl Sensor {
    pub fn new(adc: ADC1, rcc: &mut Rcc) -> Self {
        ADC1::enable(rcc);
        for input in 0..INPUTS {
            adc.smpr2().modify(|_, w| w.smp(input).cycles56());
        }
        adc.cr2().write(|w| w.adon().set_bit());
        // It settles within 3 microseconds.
        cortex_m::asm::delay(rcc.clocks.sysclk().to_MHz() * 3);
        Self(adc)
    }

    fn convert(&self, input: u8) -> Option<u16> {
        // SAFETY: `read` passes only inputs that the ADC has.
        self.0.sqr3().write(|w| unsafe { w.sq1().bits(input) });
        self.0.cr2().modify(|_, w| w.swstart().set_bit());
        (0..PATIENCE_POLLS).find(|_| self.0.sr().read().eoc().bit_is_set())?;
        Some(self.0.dr().read().data().bits())
    }
}

impl lenc_firmware::Sensor for Sensor {
    type Sample = Sample;

    /// Runs in the timer interrupt, once for each row. `None` leaves a gap in the stream.
    fn read(&mut self, row: &mut [Sample]) -> Option<()> {
        for (channel, sample) in row.iter_mut().enumerate() {
            *sample = self.convert((0..INPUTS).nth(channel)?)?.into();
        }
        Some(())
    }
}
