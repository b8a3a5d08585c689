//! The European Data Format: EDF, continuous EDF+, and BioSemi's 24-bit BDF.
//!
//! Values are in the physical units that the header gives.

use std::fs::File;
use std::io::Read;
use std::str::FromStr;

use super::samples::{Kind, SampleType};
use super::{Opened, Source, bytes_left, columns, read_up_to};
use crate::error::refuse;
use crate::{Cause, Layout, Precision};

/// The size of the file's own header, and of each signal's.
pub(super) const HEADER_BYTES: usize = 256;
const MAX_RECORD_SAMPLES: usize = 1 << 25;

/// Whether a file that starts with `start` is EDF. Text may start with `0` and spaces too, but has
/// no start date at this place.
pub(super) fn is_edf(start: &[u8]) -> bool {
    let has_date = matches!(start.get(168..176), Some([_, _, b'.', _, _, b'.', _, _]));
    (start.starts_with(b"0       ") && has_date && !start.contains(&b'\n'))
        || start.starts_with(b"\xffBIOSEMI")
}

struct Signal {
    name: String,
    unit: String,
    /// Where the signal's samples start in a record, and how many there are.
    start: usize,
    samples: usize,
    gain: f64,
    offset: f64,
}

pub(super) fn open(mut file: File, wanted: &[String]) -> Result<Opened, Cause> {
    let header = read_header(&mut file, 1)?;
    if header[192..].starts_with(b"EDF+D") || header[192..].starts_with(b"BDF+D") {
        refuse!("the EDF+ recording is discontinuous; export its continuous parts");
    }
    let sample = SampleType::new(Kind::Signed, if header[0] == 0xff { 3 } else { 2 }, false)?;
    let stated_records: i64 = number(&header[236..244], "number of records")?;
    let record_seconds: f64 = number(&header[244..252], "duration of a record")?;
    let mut signals = read_signals(&mut file, number(&header[252..], "number of signals")?)?;
    let record_samples = signals.last().map_or(0, |last| last.start + last.samples);
    if record_samples > MAX_RECORD_SAMPLES {
        refuse!("an EDF record holds {record_samples} samples; the limit is {MAX_RECORD_SAMPLES}");
    }
    signals.retain(|signal| signal.samples > 0 && !signal.name.ends_with("DF Annotations"));
    let Some(fastest) = signals.iter().map(|signal| signal.samples).max() else {
        refuse!("the EDF file holds no signals");
    };
    let present = bytes_left(&file)? / (record_samples * sample.bytes) as u64;
    // A recorder that was not stopped properly leaves -1.
    let records = u64::try_from(stated_records).unwrap_or(present);
    if present < records {
        refuse!(
            "the file is cut short: its header promises {records} records, but it holds {present}"
        );
    }

    let all = Layout {
        shape: vec![signals.len()],
        names: signals.iter().map(|signal| signal.name.clone()).collect(),
        units: signals.iter().map(|signal| signal.unit.clone()).collect(),
        rate: None,
    };
    let mut notes = vec!["EDF, in physical units".to_owned()];
    let (mut chosen, slower): (Vec<_>, Vec<_>) =
        (0..signals.len()).partition(|&c| signals[c].samples == fastest);
    if !wanted.is_empty() {
        chosen = columns::resolve(wanted, &all)?;
    } else if !slower.is_empty() {
        let names = columns::narrowed(&all, &slower).names;
        notes.push(format!(
            "left out the slower signals {names:?}, unless named by --columns"
        ));
    }
    let rows = signals[chosen[0]].samples;
    if chosen.iter().any(|&c| signals[c].samples != rows) {
        return Err(Cause::Mismatch(
            "--columns names signals of different rates".to_owned(),
        ));
    }
    if let Some(&bad) = chosen.iter().find(|&&c| !signals[c].gain.is_finite()) {
        refuse!(
            "the EDF signal {:?} has an empty digital range",
            signals[bad].name
        );
    }
    let layout = Layout {
        rate: Some(rows as f64 / record_seconds),
        ..columns::narrowed(&all, &chosen)
    };
    let bytes = vec![0; record_samples * sample.bytes];
    let source = Records {
        file,
        sample,
        signals,
        chosen,
        records_left: records,
        bytes,
    };
    Ok(Opened {
        layout,
        notes,
        precision: Precision::Double,
        source: Box::new(source),
    })
}

fn read_header(file: &mut File, count: usize) -> Result<Vec<u8>, Cause> {
    let header = read_up_to(file, (count * HEADER_BYTES) as u64)?;
    if header.len() < count * HEADER_BYTES {
        refuse!("the EDF header is cut short");
    }
    Ok(header)
}

fn read_signals(file: &mut File, count: usize) -> Result<Vec<Signal>, Cause> {
    let header = read_header(file, count)?;
    let mut start = 0;
    let signal = |index: usize| {
        // Each field is given for all signals before the next field starts.
        let field =
            |offset: usize, width: usize| &header[offset * count + index * width..][..width];
        let limit = |offset| number::<f64>(field(offset, 8), "range of a signal");
        let (physical_min, digital_min) = (limit(104)?, limit(120)?);
        let gain = (limit(112)? - physical_min) / (limit(128)? - digital_min);
        let samples = number(field(216, 8), "number of samples")?;
        start += samples;
        Ok(Signal {
            name: text(field(0, 16)),
            unit: text(field(96, 8)),
            start: start - samples,
            samples,
            gain,
            offset: physical_min - gain * digital_min,
        })
    };
    (0..count).map(signal).collect()
}

fn text(field: &[u8]) -> String {
    String::from_utf8_lossy(field)
        .trim_matches([' ', '\0'])
        .to_owned()
}

fn number<T: FromStr>(field: &[u8], what: &str) -> Result<T, Cause> {
    let text = text(field);
    text.parse()
        .map_err(|_| Cause::Content(format!("the EDF header gives {text:?} as the {what}")))
}

struct Records {
    file: File,
    sample: SampleType,
    signals: Vec<Signal>,
    chosen: Vec<usize>,
    records_left: u64,
    bytes: Vec<u8>,
}

impl Source for Records {
    fn read(&mut self, values: &mut Vec<f64>) -> Result<(), Cause> {
        if self.records_left == 0 {
            return Ok(());
        }
        self.records_left -= 1;
        self.file.read_exact(&mut self.bytes)?;
        let mut counts = Vec::new();
        self.sample.decode(&self.bytes, &mut counts);
        for row in 0..self.signals[self.chosen[0]].samples {
            let signals = self.chosen.iter().map(|&index| &self.signals[index]);
            values.extend(
                signals.map(|signal| counts[signal.start + row] * signal.gain + signal.offset),
            );
        }
        Ok(())
    }
}
