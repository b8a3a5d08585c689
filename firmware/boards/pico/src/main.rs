//! lenc on the Raspberry Pi Pico. The link is USB while a program has that port open, and
//! otherwise UART0: TX on GP0, RX on GP1.
#![no_std]
#![no_main]

mod clock;
mod link;
mod memory;
mod model;
mod sensor;

use lenc_firmware::{Sampler, Slot};
use panic_reset as _;
use rp2040_hal::fugit::RateExtU32;
use rp2040_hal::pac::{self, interrupt};
use rp2040_hal::uart::{DataBits, StopBits, UartConfig, UartPeripheral};
use rp2040_hal::{self as hal, Clock};

use clock::Timer;
use model::{CONFIG, Sample};
use sensor::Sensor;

const CRYSTAL_HZ: u32 = 12_000_000;

/// The second-stage boot loader, which the ROM runs to set the flash up.
#[unsafe(link_section = ".boot2")]
#[used]
static BOOT2: [u8; 256] = rp2040_boot2::BOOT_LOADER_W25Q080;

static SAMPLER: Slot<Sampler<Timer, Sensor>> = Slot::empty();

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut chip = pac::Peripherals::take().unwrap();
    let resets = &mut chip.RESETS;
    let watchdog = &mut hal::Watchdog::new(chip.WATCHDOG);
    let clocks = hal::clocks::init_clocks_and_plls(
        CRYSTAL_HZ,
        chip.XOSC,
        chip.CLOCKS,
        chip.PLL_SYS,
        chip.PLL_USB,
        resets,
        watchdog,
    )
    .unwrap();
    let gpio = hal::Sio::new(chip.SIO).gpio_bank0;
    let pins = hal::gpio::Pins::new(chip.IO_BANK0, chip.PADS_BANK0, gpio, resets);

    let adc = hal::Adc::new(chip.ADC, resets);
    let sensor = Sensor::new(
        adc,
        pins.gpio26.reconfigure(),
        pins.gpio27.reconfigure(),
        pins.gpio28.reconfigure(),
    );

    let timer = Timer::start(hal::Timer::new(chip.TIMER, resets, &clocks));
    let format = UartConfig::new(model::BAUD.Hz(), DataBits::Eight, None, StopBits::One);
    let uart_pins = (
        pins.gpio0.into_function(),
        pins.gpio1
            .into_function()
            .into_pull_type::<hal::gpio::PullUp>(),
    );
    let uart = UartPeripheral::new(chip.UART0, uart_pins, resets)
        .enable(format, clocks.peripheral_clock.freq());
    let usb = hal::usb::UsbBus::new(
        chip.USBCTRL_REGS,
        chip.USBCTRL_DPRAM,
        clocks.usb_clock,
        true,
        resets,
    );
    let link = link::Port::new(usb, uart.unwrap());
    let (intake, mut device) = memory::divide(link, random_id(chip.ROSC));
    SAMPLER.put(Sampler::start(intake, CONFIG.rate, timer, sensor));
    // SAFETY: no critical section relies on this interrupt being masked.
    unsafe { pac::NVIC::unmask(pac::Interrupt::TIMER_IRQ_0) };
    loop {
        device.run::<Sample>(|_counts| {});
    }
}

#[interrupt]
fn TIMER_IRQ_0() {
    SAMPLER.with(Sampler::tick);
}

/// The ring oscillator's bits are biased and slow to change, so many go into each bit of the id.
fn random_id(oscillator: pac::ROSC) -> u8 {
    let oscillator = hal::rosc::RingOscillator::new(oscillator).initialize();
    (0..1024).fold(0u8, |id, _| {
        id.rotate_left(1) ^ u8::from(oscillator.get_random_bit())
    })
}
