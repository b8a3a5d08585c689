//! lenc on an ESP32-C3. The link is UART0: TX on GPIO21, RX on GPIO20.
#![no_std]
#![no_main]

mod clock;
mod memory;
mod model;
mod sensor;

use esp_hal::clock::CpuClock;
use esp_hal::peripherals::Interrupt;
use esp_hal::timer::{OneShotTimer, timg::TimerGroup};
use esp_hal::uart::{self, Uart};
use lenc_firmware::{Sampler, Slot};

use clock::Timer;
use model::{CONFIG, Sample};
use sensor::Sensor;

esp_bootloader_esp_idf::esp_app_desc!();

static SAMPLER: Slot<Sampler<Timer, Sensor>> = Slot::empty();

#[esp_hal::main]
fn main() -> ! {
    let mut chip = esp_hal::init(esp_hal::Config::default().with_cpu_clock(CpuClock::max()));
    let boot = {
        // Without the radio, the generator needs the ADC's noise.
        let _noise = esp_hal::rng::TrngSource::new(chip.RNG, chip.ADC1.reborrow());
        esp_hal::rng::Rng::new().random() as u8
    };

    let sensor = Sensor::new(chip.ADC1, (chip.GPIO0, chip.GPIO1, chip.GPIO3, chip.GPIO4));

    let format = uart::Config::default().with_baudrate(model::BAUD);
    let uart = Uart::new(chip.UART0, format).unwrap();
    let link = uart.with_tx(chip.GPIO21).with_rx(chip.GPIO20);
    let (intake, mut device) = memory::divide(link, boot);

    let mut alarm = OneShotTimer::new(TimerGroup::new(chip.TIMG0).timer0);
    alarm.listen();
    SAMPLER.put(Sampler::start(intake, CONFIG.rate, Timer(alarm), sensor));
    esp_hal::interrupt::bind_handler(Interrupt::TG0_T0_LEVEL, tick);
    loop {
        device.run::<Sample>(|_counts| {});
    }
}

#[esp_hal::handler]
fn tick() {
    SAMPLER.with(Sampler::tick);
}

#[panic_handler]
fn restart(_: &core::panic::PanicInfo) -> ! {
    esp_hal::system::software_reset()
}
