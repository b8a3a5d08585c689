//! YOUR SENSOR GOES HERE. Keep its driver in `Sensor`, which `main` constructs, and fill the row in
//! `read`. As exported, the channels are the 12-bit ADC on GPIO0, GPIO1, GPIO3 and GPIO4.

use esp_hal::Blocking;
use esp_hal::analog::adc::{Adc, AdcConfig, AdcPin, Attenuation};
use esp_hal::peripherals::{ADC1, GPIO0, GPIO1, GPIO3, GPIO4};

use crate::model::Sample;

type Input<P> = AdcPin<P, ADC1<'static>>;
type Inputs = (
    Input<GPIO0<'static>>,
    Input<GPIO1<'static>>,
    Input<GPIO3<'static>>,
    Input<GPIO4<'static>>,
);

pub struct Sensor {
    adc: Adc<'static, ADC1<'static>, Blocking>,
    inputs: Inputs,
}

impl Sensor {
    pub fn new(
        adc: ADC1<'static>,
        pins: (
            GPIO0<'static>,
            GPIO1<'static>,
            GPIO3<'static>,
            GPIO4<'static>,
        ),
    ) -> Self {
        let mut config = AdcConfig::new();
        let inputs = (
            config.enable_pin(pins.0, Attenuation::_11dB),
            config.enable_pin(pins.1, Attenuation::_11dB),
            config.enable_pin(pins.2, Attenuation::_11dB),
            config.enable_pin(pins.3, Attenuation::_11dB),
        );
        let adc = Adc::new(adc, config);
        Self { adc, inputs }
    }
}

impl lenc_firmware::Sensor for Sensor {
    type Sample = Sample;

    /// Runs in the timer interrupt, once for each row. `None` leaves a gap in the stream.
    fn read(&mut self, row: &mut [Sample]) -> Option<()> {
        for (channel, sample) in row.iter_mut().enumerate() {
            let count = match channel {
                0 => nb::block!(self.adc.read_oneshot(&mut self.inputs.0)),
                1 => nb::block!(self.adc.read_oneshot(&mut self.inputs.1)),
                2 => nb::block!(self.adc.read_oneshot(&mut self.inputs.2)),
                3 => nb::block!(self.adc.read_oneshot(&mut self.inputs.3)),
                _ => return None,
            };
            *sample = count.ok()?.into();
        }
        Some(())
    }
}
