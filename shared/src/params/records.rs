//! The fixed-size records that the parameters consist of.
//!
//! Qn marks a fixed-point number with n fractional bits. A unit is one count after the channel's
//! gain, and a step is the quantiser's.

use crate::MODES;
use bytemuck::{Pod, Zeroable};

/// Magnitude classes in a [`Table`]. The last one is an escape.
pub const CLASSES: usize = 24;

/// Sizes and thresholds.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    /// A hash of the parameters, taken with this field at zero.
    pub id: u32,
    /// Rows in a window.
    pub rows: u32,
    /// The plain path's step, in units.
    pub plain_step: u32,
    /// The most error energy that a window may have, in squared units.
    pub window_error: u32,
    /// The most error energy that windows may have on average.
    pub mean_error: u32,
    /// How far a run of windows may exceed `mean_error` in all.
    pub error_credit: u32,
    /// Squared units of error for each squared 64th of a step, at worst, in Q16.
    pub error_gain: u32,
    /// A window is searched for spikes if the matrix misses at least this much energy.
    pub spike_error: u32,
    /// The second difference, in units, above which a sample is a spike.
    pub spike_height: u32,
    /// A window whose latents moved by more steps than this, in all, is sent as a key window.
    pub restart_change: u32,
    /// How many of the taps belong to the key rules.
    pub key_taps: u32,
    /// How many of the neighbours do.
    pub key_neighbours: u32,
    /// The odds of each mode after a learned window, as in [`Table::above`].
    pub modes: [u16; MODES],
    /// 1 if the matrix sees channel after channel, 0 if row after row.
    pub planar: u8,
    /// 1 if a row is a frame, whose values neighbour each other.
    pub frames: u8,
    /// The most windows that may depend on one another across packets.
    pub key_interval: u8,
    /// 1 on a link that frames and checks packets by itself.
    pub packet_link: u8,
}

/// One value of a row.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Channel {
    /// The count that becomes zero.
    pub offset: i32,
    /// The least value, in units, that may pass through the matrix.
    pub low: i16,
    /// The greatest.
    pub high: i16,
}

/// Turns one channel's floats into counts.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct FloatScale {
    /// The value of count zero.
    pub origin: f32,
    /// Counts for a change of 1 in the value.
    pub counts_per_value: f32,
}

impl FloatScale {
    /// The count nearest to a value from which `origin` has been subtracted.
    pub fn count(&self, centred: f32) -> i32 {
        let exact = centred * self.counts_per_value;
        (exact + 0.5f32.copysign(exact)) as i32
    }
}

/// One factor of the matrix. Row `r` on input vector `v` gives output `r * repeats + v`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Stage {
    /// Length of an input vector.
    pub columns: u16,
    /// Input vectors, which lie end to end.
    pub repeats: u16,
    /// Strips in this stage.
    pub strips: u16,
    /// Bits rounded off each output to fit the next stage's 16.
    pub shift: u16,
}

/// A few rows of a stage that are zero outside one span of columns.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Strip {
    /// Index of its first word of weights. Equal strips share theirs.
    pub weights: u32,
    /// Its first column.
    pub start: u16,
    /// Its columns, a multiple of [`crate::kernel::STRIP_COLUMNS`].
    pub columns: u16,
    /// Its live rows, at most [`crate::kernel::STRIP_ROWS`].
    pub rows: u32,
}

/// One output of the matrix.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Latent {
    /// 64ths of a step for each unit of the product, in Q24.
    pub gain: i32,
    /// Which output.
    pub source: u16,
    /// Bits dropped from the hidden state's say in the mean.
    pub mean_shift: u8,
    /// Its quantising error counts for one more than this many 256ths of [`Header::error_gain`].
    pub error_weight: u8,
}

/// How one latent's mean and table follow from what was sent before it.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Rule {
    /// The constant part of the mean, in Q3 steps.
    pub centre: i16,
    /// With a hidden state, the table's index in Q2. Without, the constant part of the expected
    /// magnitude, as [`crate::predictor::base_magnitude`] expands it.
    pub base: u8,
    /// The weight of the recent magnitudes' running mean, in Q7.
    pub activity: u8,
    /// How many taps it has.
    pub taps: u8,
    /// How many neighbours it has.
    pub neighbours: u8,
}

/// Adds a share of another latent's latest value to a mean.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Tap {
    /// Which latent. From the rule's own on, the latest value is the previous window's.
    pub latent: u16,
    /// The share, in Q12.
    pub weight: i16,
}

/// Adds a share of another latent's latest magnitude to an expected magnitude.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Neighbour {
    latent: [u8; 2],
    /// The share, in Q7.
    pub weight: u8,
}

impl Neighbour {
    /// Three bytes in all, as a large model has thousands.
    pub fn new(latent: u16, weight: u8) -> Self {
        let latent = latent.to_le_bytes();
        Self { latent, weight }
    }

    /// Which latent.
    pub fn latent(&self) -> usize {
        u16::from_le_bytes(self.latent).into()
    }
}

/// The quantiser and the odds for latents of one expected spread.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Table {
    /// The odds, out of 65536, that the class is above each index. They fall to zero.
    pub above: [u16; CLASSES],
    /// Differences under this many 64ths of a step become zero.
    pub dead_zone: u8,
    /// What a symbol of magnitude 1 stands for, in 64ths of a step.
    pub first: u8,
}
