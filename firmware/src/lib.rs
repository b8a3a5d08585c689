//! The streaming loop that every lenc board runs.
//!
//! A timer interrupt calls [`Sampler::tick`], which reads the [`Sensor`] into a queue. The main
//! program calls [`Device::run`], which encodes from that queue and sends on a [`Link`]. Neither
//! waits for the other: what does not fit becomes a gap in the stream, in its true place.
#![no_std]

mod buffers;
mod config;
mod device;
mod fed;
pub mod feed;
mod link;
mod raw;
mod sample;
mod sampler;
mod slot;
mod transmit;

pub use buffers::{Buffers, Intake, Queues};
pub use config::{Config, Rate};
pub use device::{Device, Ended};
pub use lenc_shared::{Counts, MISSING, Params, Settings, Sink, Source, built_in};
pub use link::{Closed, Link};
pub use raw::line_bytes;
pub use sample::{Sample, SampleEncoder};
pub use sampler::{Clock, Sampler, Sensor};
pub use slot::Slot;
