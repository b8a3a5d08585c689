//! The lenc encoder, and all else that both ends of a link must agree on bit for bit.
//!
//! Samples fill a window, one integer matrix turns the window into latents, and a range coder
//! puts the quantised latents into packets. Nothing here allocates, and no sample can cause a
//! panic. [`Encoder`] is the device's half and [`WindowReader`] the workstation's.
#![no_std]

pub mod cost;
mod encoder;
mod guard;
pub mod kernel;
pub mod matrix;
mod mode;
mod pacing;
mod packer;
pub mod packet;
pub mod params;
mod plain;
pub mod predictor;
pub mod quantiser;
mod range;
mod reader;
mod spike;
pub mod symbols;
mod window;

pub use encoder::{Counts, Encoder, Settings, SetupError};
pub use mode::{MODES, Mode};
pub use packer::Sink;
pub use params::{Params, Source};
pub use quantiser::Level;
pub use reader::{Content, Cursor, Outcome, WindowReader, first_row};
pub use window::SAMPLE_LIMIT;

/// Stands for a row that the sensor did not deliver, and is never a count.
pub const MISSING: i32 = i32::MIN;
