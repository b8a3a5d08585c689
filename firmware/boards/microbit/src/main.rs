//! lenc on the BBC micro:bit v1. The link is the serial port of its USB socket.
#![no_std]
#![no_main]

mod baud;
mod clock;
mod memory;
mod model;
mod sensor;

use hal::gpio::{Level, p0};
use hal::pac::{self, interrupt};
use hal::uart::{Baudrate, Parity, Pins, Uart};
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
    let pins = p0::Parts::new(chip.GPIO);

    let sensor = Sensor::new(chip.ADC);

    let uart_pins = Pins {
        txd: pins.p0_24.into_push_pull_output(Level::High).degrade(),
        rxd: pins.p0_25.into_floating_input().degrade(),
        cts: None,
        rts: None,
    };
    let link = Uart::new(chip.UART0, uart_pins, Parity::EXCLUDED, baud::BAUDRATE);
    // The UART reports room only after a first byte, and QEMU ignores the HAL's.
    // SAFETY: nothing else uses the UART yet.
    unsafe { (*pac::UART0::ptr()).txd.write(|w| w.bits(b'\n'.into())) };

    let (intake, mut device) = memory::divide(link, hal::Rng::new(chip.RNG).random_u8());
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
