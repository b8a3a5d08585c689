//! lenc on the nRF52840 DK. The link is the serial port of its debugger: TX on P0.06, RX on P0.08.
#![no_std]
#![no_main]

mod baud;
mod clock;
mod link;
mod memory;
mod model;
mod sensor;

use hal::gpio::{Level, p0};
use hal::pac::{self, interrupt};
use hal::uarte::{Baudrate, Parity, Pins, Uarte};
use lenc_firmware::{Sampler, Slot};
use panic_reset as _;

use clock::Timer;
use model::{CONFIG, Sample};
use sensor::Sensor;

static SAMPLER: Slot<Sampler<Timer, Sensor>> = Slot::empty();

#[cortex_m_rt::entry]
fn main() -> ! {
    let chip = pac::Peripherals::take().unwrap();
    hal::Clocks::new(chip.CLOCK).enable_ext_hfosc();
    let pins = p0::Parts::new(chip.P0);

    let sensor = Sensor::new(
        chip.SAADC,
        (
            pins.p0_03, pins.p0_04, pins.p0_28, pins.p0_29, pins.p0_30, pins.p0_31,
        ),
    );

    let uart_pins = Pins {
        txd: pins.p0_06.into_push_pull_output(Level::High).degrade(),
        rxd: pins.p0_08.into_floating_input().degrade(),
        cts: None,
        rts: None,
    };
    let uart = Uarte::new(chip.UARTE0, uart_pins, Parity::EXCLUDED, baud::BAUDRATE);
    let boot = hal::Rng::new(chip.RNG).random_u8();
    let (intake, mut device) = memory::divide(link::Port::new(uart), boot);
    let timer = Timer::start(chip.TIMER0);
    SAMPLER.put(Sampler::start(intake, CONFIG.rate, timer, sensor));
    // SAFETY: no critical section relies on this interrupt being masked.
    unsafe { pac::NVIC::unmask(pac::Interrupt::TIMER0) };
    loop {
        device.run::<Sample>(|_counts| {});
    }
}

#[interrupt]
fn TIMER0() {
    SAMPLER.with(Sampler::tick);
}
