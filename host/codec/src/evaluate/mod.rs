//! Measures a model on a recording, with the device's encoder and real packets.

mod errors;
mod projection;

use lenc_recording::Recording;
use serde::Serialize;

pub use errors::Errors;
pub use projection::Folding;

use crate::{Error, Model, Report};
use errors::Tally;

/// What a recording costs on the wire, and how well it comes back.
#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    /// Rows in the recording.
    pub rows: usize,
    /// Those that have a missing value, and so are not sent.
    pub missing_rows: usize,
    /// Complete rows that did not come back, as under a byte cap with no room for them.
    pub lost_rows: usize,
    /// Bytes on the wire, framing included.
    pub bytes: u64,
    /// Wire bits for each value that came back.
    pub bits_per_sample: f64,
    /// The error over all channels.
    #[serde(flatten)]
    pub overall: Errors,
    /// The error of each channel.
    #[serde(skip)]
    pub per_channel: Vec<Errors>,
    /// The RMS error as a share of the one asked for, each channel against its own.
    pub error_share: f64,
    /// The same for each window, NaN where nothing came back.
    #[serde(skip)]
    pub window_shares: Vec<f64>,
    /// What the decoder met, the guard's use included.
    pub stream: Report,
    /// The reconstruction, value for value.
    #[serde(skip)]
    pub decoded: Vec<f64>,
}

impl Evaluation {
    /// Encodes and decodes `recording`, in time and memory that grow with its length.
    pub fn new(model: &Model, recording: &Recording) -> Result<Self, Error> {
        model.check_layout(&recording.layout)?;
        if complete_rows(recording) == 0 {
            return Err(Error::Options(
                "there is no complete row to evaluate".into(),
            ));
        }
        let (decoded, report) = model.decode(&model.encode(&recording.values)?)?;
        Ok(Self::of_decoded(model, recording, decoded, report))
    }

    /// Measures a reconstruction of `recording` that was made elsewhere, as from a live link.
    pub fn of_decoded(
        model: &Model,
        recording: &Recording,
        mut decoded: Vec<f64>,
        stream: Report,
    ) -> Self {
        let channels = model.layout().channels();
        // The decoder only marks a very long gap, and the rows after it must stay in their place.
        for gap in stream.gaps.iter().rev() {
            let unwritten = gap.lost_rows.unwrap_or(0).saturating_sub(gap.rows) as usize;
            let at = (gap.row as usize * channels).min(decoded.len());
            decoded.splice(at..at, std::iter::repeat_n(f64::NAN, unwritten * channels));
        }
        decoded.resize(recording.values.len(), f64::NAN);

        let tally = Tally::new(model, &recording.values, &decoded);
        let complete = complete_rows(recording);
        Self {
            rows: recording.rows(),
            missing_rows: recording.rows() - complete,
            lost_rows: complete.saturating_sub(tally.rows),
            bytes: stream.bytes,
            bits_per_sample: 8.0 * stream.bytes as f64 / (tally.rows * channels) as f64,
            overall: tally.overall(),
            per_channel: tally.per_channel(),
            error_share: tally.error_share(model),
            window_shares: tally.window_shares,
            stream,
            decoded,
        }
    }

    /// The numbers of the window with the median error and of the one with the largest.
    pub fn typical_and_worst_windows(&self) -> Option<[usize; 2]> {
        let shares = &self.window_shares;
        let by_error = |a: &usize, b: &usize| shares[*a].total_cmp(&shares[*b]);
        let mut windows: Vec<_> = (0..shares.len()).filter(|&w| !shares[w].is_nan()).collect();
        let (worst, middle) = (windows.iter().copied().max_by(by_error)?, windows.len() / 2);
        Some([*windows.select_nth_unstable_by(middle, by_error).1, worst])
    }
}

fn complete_rows(recording: &Recording) -> usize {
    let rows = recording.values.chunks_exact(recording.layout.channels());
    rows.filter(|row| is_complete(row)).count()
}

fn is_complete(values: &[f64]) -> bool {
    !values.iter().any(|value| value.is_nan())
}
