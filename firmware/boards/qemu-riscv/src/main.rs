//! lenc on QEMU's RISC-V `virt` machine, which has the ESP32-C3's instruction set and no sensor.
#![no_std]
#![no_main]

mod memory;
mod model;

use lenc_firmware::{Closed, Link};

/// The machine's 16550.
struct Uart;

impl Uart {
    const DATA: *mut u8 = 0x1000_0000 as _;
    const FIFO_CONTROL: *mut u8 = 0x1000_0002 as _;
    const STATUS: *const u8 = 0x1000_0005 as _;
    const RECEIVED: u8 = 0x01;
    const WRITABLE: u8 = 0x20;

    /// Turns on the FIFOs, with which QEMU hands over 14 bytes at a time.
    fn start() -> Self {
        // SAFETY: the machine has this register.
        unsafe { Self::FIFO_CONTROL.write_volatile(0xc1) };
        Self
    }

    fn is(&self, status: u8) -> bool {
        // SAFETY: the machine has this register.
        unsafe { Self::STATUS.read_volatile() & status != 0 }
    }
}

impl Link for Uart {
    fn receive(&mut self) -> Result<Option<u8>, Closed> {
        // SAFETY: the machine has this register.
        Ok((self.is(Self::RECEIVED)).then(|| unsafe { Self::DATA.read_volatile() }))
    }

    fn send(&mut self, bytes: &[u8]) -> usize {
        let Some(&byte) = bytes.first().filter(|_| self.is(Self::WRITABLE)) else {
            return 0;
        };
        // SAFETY: the machine has this register.
        unsafe { Self::DATA.write_volatile(byte) };
        1
    }
}

#[riscv_rt::entry]
fn main() -> ! {
    let (_, mut device) = memory::divide(Uart::start(), 0);
    loop {
        device.run::<model::Sample>(|_| {});
    }
}

#[panic_handler]
fn halt(_: &core::panic::PanicInfo) -> ! {
    loop {
        riscv::asm::wfi();
    }
}
