//! YOUR SENSOR GOES HERE. Keep its driver in `Sensor`, which `main` constructs, and fill the row in
//! `read`. As exported, the channels are the 10-bit ADC on the rings 0, 1 and 2.

use hal::pac::ADC;
use hal::pac::adc::config::PSEL_A as Input;

use crate::model::Sample;

const INPUTS: [Input; 3] = [
    Input::ANALOG_INPUT4,
    Input::ANALOG_INPUT3,
    Input::ANALOG_INPUT2,
];
/// Several times the 68 microseconds of a conversion.
const PATIENCE_POLLS: u32 = 500;

/// Drives the registers itself, because the HAL waits for ever where there is no ADC, as in QEMU.
pub struct Sensor(ADC);

impl Sensor {
    pub fn new(adc: ADC) -> Self {
        adc.config.write(|w| {
            w.res()._10bit();
            w.inpsel().analog_input_one_third_prescaling();
            w.refsel().supply_one_third_prescaling()
        });
        adc.enable.write(|w| w.enable().enabled());
        Self(adc)
    }

    fn convert(&self, input: Input) -> Option<u16> {
        self.0.config.modify(|_, w| w.psel().variant(input));
        self.0.events_end.reset();
        // SAFETY: 1 is the value that starts a task.
        self.0.tasks_start.write(|w| unsafe { w.bits(1) });
        (0..PATIENCE_POLLS).find(|_| self.0.events_end.read().bits() != 0)?;
        Some(self.0.result.read().result().bits())
    }
}

impl lenc_firmware::Sensor for Sensor {
    type Sample = Sample;

    /// Runs in the timer interrupt, once for each row. `None` leaves a gap in the stream.
    fn read(&mut self, row: &mut [Sample]) -> Option<()> {
        for (channel, sample) in row.iter_mut().enumerate() {
            *sample = self.convert(*INPUTS.get(channel)?)?.into();
        }
        Some(())
    }
}
