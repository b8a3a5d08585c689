//! YOUR SENSOR GOES HERE. Keep its driver in `Sensor`, which `main` constructs, and fill the row in
//! `read`. As exported, the channels are the 12-bit ADC on GP26, GP27 and GP28.

use rp2040_hal::adc::{Adc, AdcPin};
use rp2040_hal::gpio::bank0::{Gpio26, Gpio27, Gpio28};
use rp2040_hal::gpio::{DynPinId, FunctionSioInput, Pin, PullNone};

use crate::model::Sample;

type Input<Id> = Pin<Id, FunctionSioInput, PullNone>;

pub struct Sensor {
    adc: Adc,
    inputs: [AdcPin<Input<DynPinId>>; 3],
}

impl Sensor {
    pub fn new(adc: Adc, a0: Input<Gpio26>, a1: Input<Gpio27>, a2: Input<Gpio28>) -> Self {
        let pins = [a0.into_dyn_pin(), a1.into_dyn_pin(), a2.into_dyn_pin()];
        let inputs = pins.map(|pin| AdcPin::new(pin).unwrap());
        Self { adc, inputs }
    }
}

impl lenc_firmware::Sensor for Sensor {
    type Sample = Sample;

    /// Runs in the timer interrupt, once for each row. `None` leaves a gap in the stream.
    fn read(&mut self, row: &mut [Sample]) -> Option<()> {
        for (channel, sample) in row.iter_mut().enumerate() {
            *sample = self.adc.read(self.inputs.get_mut(channel)?).ok()?.into();
        }
        Some(())
    }
}
