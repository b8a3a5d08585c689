//! What a decoder has met in its stream.

use serde::Serialize;

use crate::EncoderId;

/// The most values that a gap is filled with. A longer one is only marked.
pub const MAX_GAP_VALUES: u64 = 1 << 26;
/// The most gaps that a [`Report`] lists.
pub const MAX_LISTED_GAPS: usize = 10_000;
/// Above this share of windows on the plain path, the model no longer suits the signal.
const FREQUENT_PLAIN_SHARE: f64 = 0.05;

/// Rows of the output that are NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Gap {
    /// The first of them, from 0.
    pub row: u64,
    /// How many there are.
    pub rows: u64,
    /// How many rows were lost, unless a reboot makes that unknown. It differs from `rows` only
    /// for a gap past [`MAX_GAP_VALUES`], and for one before the first packet that was left out.
    pub lost_rows: Option<u64>,
}

/// Counts of a stream so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    /// Bytes taken in.
    pub bytes: u64,
    /// Intact packets of the model's encoder.
    pub packets: u64,
    /// Those of them that had come before.
    pub duplicate_packets: u64,
    /// Those that came too late, or depend on a lost one.
    pub unusable_packets: u64,
    /// Stretches of bytes that were no packet: damage, boot text or noise.
    pub damaged_frames: u64,
    /// Packets of other encoders.
    pub foreign_packets: u64,
    /// The last of those encoders.
    pub foreign_encoder: Option<EncoderId>,
    /// Rows given out, those of gaps included.
    pub rows: u64,
    /// Rows of gaps.
    pub gap_rows: u64,
    /// Windows decoded, and pieces of windows.
    pub windows: u64,
    /// Whole windows that the guard sent by the plain path.
    pub plain_windows: u64,
    /// Windows that a byte cap coarsened.
    pub coarsened_windows: u64,
    /// The largest factor by which a byte cap coarsened the step, and the error bound with it.
    pub coarsest_factor: f64,
    /// Starts of the device after the first.
    pub reboots: u64,
    /// How many gaps there were.
    pub gap_count: u64,
    /// The first [`MAX_LISTED_GAPS`] of them.
    pub gaps: Vec<Gap>,
    /// Whether the stream ended inside a packet or a window.
    pub cut_short: bool,
}

impl Report {
    /// The share of the windows that the guard sent by the plain path.
    pub fn plain_share(&self) -> f64 {
        self.plain_windows as f64 / self.windows.max(1) as f64
    }

    /// Whether the guard acts so often that a model trained on this signal would save many bytes.
    pub fn suggests_retraining(&self) -> bool {
        self.plain_windows > 1 && self.plain_share() > FREQUENT_PLAIN_SHARE
    }
}
