//! lenc on an STM32F405 at the 16 MHz of its own oscillator. The link is USART1: TX on PA9, RX on PA10.
#![no_std]
#![no_main]

mod boot;
mod clock;
mod link;
mod memory;
mod model;
mod sensor;

use lenc_firmware::{Sampler, Slot};
use panic_reset as _;
use stm32f4xx_hal::pac::{self, interrupt};
use stm32f4xx_hal::{prelude::*, rcc};

use clock::Timer;
use model::{CONFIG, Sample};
use sensor::Sensor;

static SAMPLER: Slot<Sampler<Timer, Sensor>> = Slot::empty();

#[cortex_m_rt::entry]
fn main() -> ! {
    let chip = pac::Peripherals::take().unwrap();
    let mut rcc = chip.RCC.freeze(rcc::Config::hsi());
    let pins = chip.GPIOA.split(&mut rcc);

    pins.pa0.into_analog();
    pins.pa1.into_analog();
    pins.pa2.into_analog();
    pins.pa3.into_analog();
    pins.pa4.into_analog();
    pins.pa5.into_analog();
    pins.pa6.into_analog();
    pins.pa7.into_analog();
    let sensor = Sensor::new(chip.ADC1, &mut rcc);

    let uart_pins = (pins.pa9, pins.pa10.into_alternate().internal_pull_up(true));
    let uart = chip.USART1.serial(uart_pins, model::BAUD.bps(), &mut rcc);
    let boot = boot::random_id(chip.RNG, &mut rcc);
    let (intake, mut device) = memory::divide(link::Port(uart.unwrap()), boot);
    let timer = Timer::start(chip.TIM2, &mut rcc);
    SAMPLER.put(Sampler::start(intake, CONFIG.rate, timer, sensor));
    // SAFETY: no critical section relies on this interrupt being masked.
    unsafe { pac::NVIC::unmask(pac::Interrupt::TIM2) };
    loop {
        device.run::<Sample>(|_counts| {});
    }
}

#[interrupt]
fn TIM2() {
    SAMPLER.with(Sampler::tick);
}
