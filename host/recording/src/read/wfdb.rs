//! PhysioNet's WFDB records: a text header beside signal files in format 16 or 212.
//!
//! Values are the stored counts. The unit says how they scale, as in `200/mV`.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::samples::{Kind, SampleType};
use super::{BLOCK_VALUES, Opened, Source, as_utf8, bytes_left, columns, read_up_to};
use crate::error::refuse;
use crate::{Cause, Layout, Precision};

const MAX_HEADER_BYTES: u64 = 1 << 20;
/// What the format prescribes for a header that gives none.
const DEFAULT_RATE: f64 = 250.0;

/// The header of the record that `path` is part of: the header itself, or a signal file that it lists.
pub(super) fn header_path(path: &Path) -> Option<PathBuf> {
    if path.extension()?.eq_ignore_ascii_case("hea") {
        return Some(path.to_owned());
    }
    let header = path.with_extension("hea");
    let name = path.file_name()?;
    let lines = read_header(&header).ok()?;
    lines
        .iter()
        .skip(1)
        .any(|fields| name == fields[0].as_str())
        .then_some(header)
}

/// The signal files that `header` lists.
pub(super) fn signal_paths(header: &Path) -> Vec<PathBuf> {
    let lines = read_header(header).unwrap_or_default();
    lines
        .iter()
        .skip(1)
        .map(|fields| header.with_file_name(&fields[0]))
        .collect()
}

/// The fields of each line that is neither blank nor a comment.
fn read_header(path: &Path) -> std::io::Result<Vec<Vec<String>>> {
    let bytes = read_up_to(&mut as_utf8(File::open(path)?), MAX_HEADER_BYTES)?;
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.split(['\r', '\n']).map(str::trim);
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    Ok(lines
        .map(|line| line.split_whitespace().map(String::from).collect())
        .collect())
}

pub(super) fn open(header: &Path, wanted: &[String]) -> Result<Opened, Cause> {
    let lines = read_header(header)?;
    let Some((record, signals)) = lines.split_first() else {
        refuse!("the WFDB header is empty");
    };
    if record[0].contains('/') {
        refuse!("the WFDB record has several segments; open the header of one of them");
    }
    let count = record.get(1).and_then(|field| field.parse().ok());
    let Some(signals) = count
        .filter(|&count| count > 0)
        .and_then(|count: usize| signals.get(..count))
    else {
        refuse!("the WFDB header does not describe as many signals as its first line says");
    };
    let rate = record.get(2).map_or(Ok(DEFAULT_RATE), |field| {
        field.split('/').next().unwrap_or(field).parse()
    });
    let (Ok(rate), Ok(stated_rows)) = (
        rate,
        record.get(3).map_or(Ok(0), |field| field.parse::<u64>()),
    ) else {
        refuse!("the rate or length in the WFDB header is not a number");
    };

    let files = signals
        .chunk_by(|a, b| a[0] == b[0])
        .map(|group| SignalFile::open(header, group));
    let files = files.collect::<Result<Vec<_>, _>>()?;
    let present = files.iter().map(|file| file.rows).min().unwrap_or(0);
    if present < stated_rows {
        refuse!(
            "the signal file is cut short: the header promises {stated_rows} rows, but it holds {present}"
        );
    }
    let layout = Layout {
        shape: vec![signals.len()],
        names: signals
            .iter()
            .map(|fields| fields.get(8..).unwrap_or_default().join(" "))
            .collect(),
        units: signals.iter().map(|fields| unit(fields)).collect(),
        rate: Some(rate),
    };
    let rows_left = if stated_rows == 0 {
        present
    } else {
        stated_rows
    };
    let opened = Opened {
        layout,
        notes: vec!["WFDB record, in the stored counts".to_owned()],
        precision: Precision::Single,
        source: Box::new(Record { files, rows_left }),
    };
    columns::select(opened, wanted)
}

/// The unit of a signal's counts, from a gain such as `200(1024)/mV` and the converter's zero.
fn unit(fields: &[String]) -> String {
    let field = fields.get(2).map_or("", String::as_str);
    let (scale, unit) = field.split_once('/').unwrap_or((field, "mV"));
    let converter_zero = fields.get(4).map_or("0", String::as_str);
    let (gain, zero) = scale
        .trim_end_matches(')')
        .split_once('(')
        .unwrap_or((scale, converter_zero));
    match (gain.parse::<f64>(), zero) {
        (Ok(0.0) | Err(_), _) => String::new(),
        (Ok(gain), "0") => format!("{gain}/{unit}"),
        (Ok(gain), zero) => format!("{gain}/{unit} from {zero}"),
    }
}

struct SignalFile {
    file: File,
    /// Format 212, which packs two 12-bit samples into three bytes.
    is_packed: bool,
    channels: usize,
    rows: u64,
}

impl SignalFile {
    fn open(header: &Path, signals: &[Vec<String>]) -> Result<Self, Cause> {
        let mut formats = signals
            .iter()
            .map(|fields| fields.get(1).map_or("", String::as_str));
        let field = formats.next().unwrap_or_default();
        let (format, offset) = field.split_once('+').unwrap_or((field, "0"));
        let ("16" | "212" | "16x1" | "212x1", Ok(offset), None) = (
            format,
            offset.parse(),
            formats.find(|other| *other != field),
        ) else {
            refuse!(
                "the WFDB signals are not all plain format 16 or 212 (the first is {field:?}); convert the record with xform"
            );
        };
        let path = header.with_file_name(&signals[0][0]);
        let mut file = File::open(&path).map_err(|error| {
            Cause::Content(format!("its signal file {}: {error}", path.display()))
        })?;
        file.seek(SeekFrom::Start(offset))?;
        let is_packed = format.starts_with("212");
        let samples = bytes_left(&file)? * 2 / if is_packed { 3 } else { 4 };
        Ok(Self {
            file,
            is_packed,
            channels: signals.len(),
            rows: samples / signals.len() as u64,
        })
    }

    /// The next `rows`. The lowest value of each format marks a missing sample.
    fn read(&mut self, rows: usize) -> Result<Vec<f64>, Cause> {
        let count = rows * self.channels;
        let mut bytes = vec![
            0;
            if self.is_packed {
                (3 * count).div_ceil(2)
            } else {
                2 * count
            }
        ];
        self.file.read_exact(&mut bytes)?;
        let mut values = Vec::with_capacity(count + 1);
        let missing = if self.is_packed {
            bytes.resize(bytes.len().next_multiple_of(3), 0);
            for &[first, high, second] in bytes.as_chunks().0 {
                let signed =
                    |low: u8, high: u8| f64::from(i16::from_le_bytes([low, high]) << 4 >> 4);
                values.extend([signed(first, high), signed(second, high >> 4)]);
            }
            -2048.0
        } else {
            SampleType::new(Kind::Signed, 2, false)?.decode(&bytes, &mut values);
            -32768.0
        };
        values
            .iter_mut()
            .filter(|value| **value == missing)
            .for_each(|value| *value = f64::NAN);
        Ok(values)
    }
}

struct Record {
    files: Vec<SignalFile>,
    rows_left: u64,
}

impl Source for Record {
    fn read(&mut self, values: &mut Vec<f64>) -> Result<(), Cause> {
        let channels = self.files.iter().map(|file| file.channels).sum();
        // An even count keeps the pairs of format 212 together.
        let rows = self
            .rows_left
            .min(BLOCK_VALUES.div_ceil(channels).next_multiple_of(2) as u64)
            as usize;
        let blocks = self
            .files
            .iter_mut()
            .map(|file| file.read(rows))
            .collect::<Result<Vec<_>, _>>()?;
        for row in 0..rows {
            for (file, block) in self.files.iter().zip(&blocks) {
                values.extend_from_slice(&block[row * file.channels..][..file.channels]);
            }
        }
        self.rows_left -= rows as u64;
        Ok(())
    }
}
