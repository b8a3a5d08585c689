//! What `decode` and `listen` tell of a stream.

use std::fmt;

use lenc_codec::{Gap, Report};
use serde::Serialize;

use crate::output::Output;

/// Gaps that the text lists. The JSON has more.
const LISTED_GAPS: usize = 20;

#[derive(Serialize)]
pub struct StreamSummary {
    #[serde(flatten)]
    pub report: Report,
    #[serde(skip)]
    pub rate: Option<f64>,
}

/// What may need action.
pub fn stream_warnings(report: &Report) -> Vec<String> {
    let mut warnings = Vec::new();
    if report.suggests_retraining() {
        warnings.push(format!(
                "{:.0}% of the windows were unfamiliar and took the plain path, which costs bytes; retrain with data like these",
                100.0 * report.plain_share()
            ));
    }
    if report.coarsened_windows > 0 {
        warnings.push(format!(
            "the byte cap coarsened {} windows, and their error bound, by up to {} times",
            report.coarsened_windows, report.coarsest_factor
        ));
    }
    if let Some(encoder) = report
        .foreign_encoder
        .filter(|_| report.foreign_packets > 1)
    {
        warnings.push(format!(
            "{} packets of another encoder, {encoder}, were left out",
            report.foreign_packets
        ));
    }
    if report.cut_short {
        warnings.push("the stream stops inside a packet or a window; the rows after the last whole window are missing".into());
    }
    warnings
}

impl StreamSummary {
    /// Points out what may need action.
    pub fn warn(&self, output: &Output) {
        stream_warnings(&self.report)
            .iter()
            .for_each(|warning| output.warn(warning));
    }

    fn write_gap(&self, f: &mut fmt::Formatter<'_>, gap: &Gap) -> fmt::Result {
        write!(f, "  at row {}", gap.row)?;
        if let Some(rate) = self.rate {
            write!(f, " ({:.2} s)", gap.row as f64 / rate)?;
        }
        match gap.lost_rows {
            Some(lost) if lost == gap.rows => writeln!(f, ": {lost} rows"),
            Some(lost) => writeln!(f, ": {lost} rows, of which only {} are written", gap.rows),
            None => writeln!(
                f,
                ": a reboot, of unknown length, marked with {} rows",
                gap.rows
            ),
        }
    }
}

impl fmt::Display for StreamSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let report = &self.report;
        writeln!(
            f,
            "{} rows from {} bytes in {} packets; {} of {} windows took the plain path",
            report.rows, report.bytes, report.packets, report.plain_windows, report.windows
        )?;
        let Report {
            damaged_frames,
            duplicate_packets,
            unusable_packets,
            ..
        } = report;
        if damaged_frames + duplicate_packets + unusable_packets > 0 {
            writeln!(
                f,
                "left out: {damaged_frames} damaged frames, {duplicate_packets} duplicates, {unusable_packets} packets that were late or followed a loss"
            )?;
        }
        if report.gap_count > 0 {
            writeln!(
                f,
                "gaps, written as NaN: {}, with {} rows in all",
                report.gap_count, report.gap_rows
            )?;
            report
                .gaps
                .iter()
                .take(LISTED_GAPS)
                .try_for_each(|gap| self.write_gap(f, gap))?;
        }
        if report.gap_count > LISTED_GAPS as u64 {
            writeln!(f, "  --json lists more")?;
        }
        Ok(())
    }
}
