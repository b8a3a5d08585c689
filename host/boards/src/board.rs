//! The boards, and what tells them apart.

use crate::Error;

/// The speeds that every board's UART has.
pub const BAUD_RATES: [u32; 9] = [
    9_600, 19_200, 38_400, 57_600, 115_200, 230_400, 460_800, 921_600, 1_000_000,
];

const KIB: usize = 1024;

/// A board that lenc has a program for.
#[derive(Clone, Debug)]
pub struct Board {
    /// Its name on the command line, and its folder under `firmware/boards`.
    pub name: &'static str,
    /// What it is.
    pub description: &'static str,
    /// Its Rust target.
    pub target: &'static str,
    /// Bytes of flash.
    pub flash_bytes: usize,
    /// Bytes of RAM.
    pub ram_bytes: usize,
    /// The most flash that the program takes beside the model.
    pub code_bytes: usize,
    /// The RAM that is kept for the stack and the HAL.
    pub reserved_ram_bytes: usize,
    /// The core's clock.
    pub megahertz: u32,
    /// The channels that its ADC program can sample.
    pub adc_inputs: usize,
    /// Whether it also has a USB port of its own, which no baud rate limits.
    pub has_usb: bool,
    /// A folder of sources that it shares with related boards.
    pub(crate) family: Option<&'static str>,
    pub(crate) loader: Loader,
    /// The QEMU program and machine that emulate it.
    pub(crate) qemu: Option<Qemu>,
    /// The id of the UF2 files that its boot ROM takes.
    pub(crate) uf2_family: Option<u32>,
}

/// What puts firmware on a board.
#[derive(Clone, Debug)]
pub(crate) enum Loader {
    ProbeRs {
        chip: &'static str,
    },
    Espflash,
    /// The board exists only in an emulator.
    None,
}

#[derive(Clone, Debug)]
pub(crate) struct Qemu {
    pub program: &'static str,
    pub arguments: &'static [&'static str],
}

/// All of them.
pub static BOARDS: [Board; 6] = [
    Board {
        name: "stm32f405",
        description: "an STM32F405",
        target: "thumbv7em-none-eabihf",
        flash_bytes: 1024 * KIB,
        ram_bytes: 128 * KIB,
        code_bytes: 40 * KIB,
        reserved_ram_bytes: 8 * KIB,
        megahertz: 16,
        adc_inputs: 8,
        has_usb: false,
        family: None,
        loader: Loader::ProbeRs {
            chip: "STM32F405RGTx",
        },
        qemu: Some(Qemu {
            program: "qemu-system-arm",
            arguments: &["-machine", "netduinoplus2"],
        }),
        uf2_family: None,
    },
    Board {
        name: "microbit",
        description: "the BBC micro:bit v1",
        target: "thumbv6m-none-eabi",
        flash_bytes: 256 * KIB,
        ram_bytes: 16 * KIB,
        code_bytes: 40 * KIB,
        reserved_ram_bytes: 2 * KIB + 768,
        megahertz: 16,
        adc_inputs: 3,
        has_usb: false,
        family: Some("nrf"),
        loader: Loader::ProbeRs {
            chip: "nRF51822_xxAA",
        },
        qemu: Some(Qemu {
            program: "qemu-system-arm",
            arguments: &["-machine", "microbit"],
        }),
        uf2_family: None,
    },
    Board {
        name: "pico",
        description: "the Raspberry Pi Pico (RP2040)",
        target: "thumbv6m-none-eabi",
        flash_bytes: 2048 * KIB,
        ram_bytes: 256 * KIB,
        code_bytes: 64 * KIB,
        reserved_ram_bytes: 12 * KIB,
        megahertz: 125,
        adc_inputs: 3,
        has_usb: true,
        family: None,
        loader: Loader::ProbeRs { chip: "RP2040" },
        qemu: None,
        uf2_family: Some(0xe48b_ff56),
    },
    Board {
        name: "nrf52840",
        description: "the nRF52840 DK",
        target: "thumbv7em-none-eabihf",
        flash_bytes: 1024 * KIB,
        ram_bytes: 256 * KIB,
        code_bytes: 40 * KIB,
        reserved_ram_bytes: 8 * KIB,
        megahertz: 64,
        adc_inputs: 6,
        has_usb: false,
        family: Some("nrf"),
        loader: Loader::ProbeRs {
            chip: "nRF52840_xxAA",
        },
        qemu: None,
        uf2_family: None,
    },
    Board {
        name: "esp32c3",
        description: "an ESP32-C3",
        target: "riscv32imc-unknown-none-elf",
        // The smallest modules have 2 MiB, of which the boot loader and its tables take 64 KiB.
        flash_bytes: 1984 * KIB,
        ram_bytes: 313 * KIB,
        code_bytes: 192 * KIB,
        reserved_ram_bytes: 48 * KIB,
        megahertz: 160,
        adc_inputs: 4,
        has_usb: false,
        family: None,
        loader: Loader::Espflash,
        qemu: None,
        uf2_family: None,
    },
    Board {
        name: "qemu-riscv",
        description: "QEMU's RISC-V machine",
        target: "riscv32imc-unknown-none-elf",
        flash_bytes: 16 * KIB * KIB,
        ram_bytes: 16 * KIB * KIB,
        code_bytes: 40 * KIB,
        reserved_ram_bytes: 8 * KIB,
        megahertz: 160,
        adc_inputs: 0,
        has_usb: false,
        family: None,
        loader: Loader::None,
        qemu: Some(Qemu {
            program: "qemu-system-riscv32",
            arguments: &["-machine", "virt", "-bios", "none"],
        }),
        uf2_family: None,
    },
];

impl Board {
    /// The board of this name.
    pub fn named(name: &str) -> Result<&'static Self, Error> {
        let board = BOARDS.iter().find(|board| board.name == name);
        board.ok_or_else(|| {
            let names = Self::names(|_| true);
            Error::Unsupported(format!(
                "there is no board {name:?}; the boards are {names}"
            ))
        })
    }

    /// Whether `lenc emulate` can run it.
    pub fn is_emulated(&self) -> bool {
        self.qemu.is_some()
    }

    /// Of a figure for a Cortex-M4 and one for an M0+, the one that suits its core. A core without
    /// figures of its own gets the slower one's.
    pub fn for_core<T>(&self, m4: T, m0: T) -> T {
        if self.target.starts_with("thumbv7em") {
            m4
        } else {
            m0
        }
    }

    /// The id in its UF2 files.
    pub fn uf2_family(&self) -> Result<u32, Error> {
        self.uf2_family.ok_or_else(|| {
            let names = Self::names(|board| board.uf2_family.is_some());
            Error::Unsupported(format!(
                "{} takes no UF2 file; only {names} does",
                self.name
            ))
        })
    }

    pub(crate) fn qemu(&self) -> Result<&Qemu, Error> {
        self.qemu.as_ref().ok_or_else(|| {
            let names = Self::names(Self::is_emulated);
            Error::Unsupported(format!("QEMU has no {}; it emulates {names}", self.name))
        })
    }

    fn names(chosen: impl Fn(&Self) -> bool) -> String {
        let names: Vec<_> = BOARDS
            .iter()
            .filter(|b| chosen(b))
            .map(|b| b.name)
            .collect();
        names.join(", ")
    }
}
