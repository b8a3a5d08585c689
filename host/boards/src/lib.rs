//! Exports, builds, flashes and emulates lenc firmware.
//!
//! A [`Firmware`] says what a device should run. [`export_project`] and [`export_c`] write it out,
//! [`Image::build`] compiles it for a [`Board`], and a [`Feeder`] plays counts through it: natively,
//! in QEMU, or on a real board.

mod board;
mod buffers;
mod c_library;
mod cargo;
mod emulate;
mod error;
mod feeder;
mod files;
mod firmware;
mod flash;
mod image;
mod project;
mod tool;

pub use board::{BAUD_RATES, BOARDS, Board};
pub use buffers::BufferSizes;
pub use c_library::{C_TARGETS, CTarget, export_c};
pub use cargo::{CACHE_VARIABLE, cache_folder};
pub use emulate::{Emulator, emulate};
#[cfg(unix)]
pub use emulate::{Terminal, emulate_on_terminal};
pub use error::Error;
pub use feeder::Feeder;
pub use files::Exported;
pub use firmware::{DEFAULT_RATE, Firmware, Model};
pub use flash::Flasher;
pub use image::Image;
pub use project::{export_c_source, export_project};
