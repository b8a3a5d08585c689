//! YOUR SENSOR GOES HERE. Keep its driver in `Sensor`, which `main` constructs, and fill the row in
//! `read`. As exported, the channels are the 12-bit ADC on the DK's pins A0 to A5.

use hal::gpio::Disconnected as Off;
use hal::gpio::p0::{P0_03, P0_04, P0_28, P0_29, P0_30, P0_31};
use hal::pac::SAADC;
use hal::saadc::{Oversample, Resolution, Saadc, SaadcConfig};

use crate::model::Sample;

type Inputs = (
    P0_03<Off>,
    P0_04<Off>,
    P0_28<Off>,
    P0_29<Off>,
    P0_30<Off>,
    P0_31<Off>,
);

pub struct Sensor {
    adc: Saadc,
    inputs: Inputs,
}

impl Sensor {
    pub fn new(adc: SAADC, inputs: Inputs) -> Self {
        let config = SaadcConfig {
            resolution: Resolution::_12BIT,
            oversample: Oversample::BYPASS,
            ..SaadcConfig::default()
        };
        let adc = Saadc::new(adc, config);
        Self { adc, inputs }
    }
}

impl lenc_firmware::Sensor for Sensor {
    type Sample = Sample;

    /// Runs in the timer interrupt, once for each row. `None` leaves a gap in the stream.
    fn read(&mut self, row: &mut [Sample]) -> Option<()> {
        for (channel, sample) in row.iter_mut().enumerate() {
            let count = match channel {
                0 => self.adc.read_channel(&mut self.inputs.0),
                1 => self.adc.read_channel(&mut self.inputs.1),
                2 => self.adc.read_channel(&mut self.inputs.2),
                3 => self.adc.read_channel(&mut self.inputs.3),
                4 => self.adc.read_channel(&mut self.inputs.4),
                5 => self.adc.read_channel(&mut self.inputs.5),
                _ => return None,
            };
            *sample = count.ok()?.into();
        }
        Some(())
    }
}
