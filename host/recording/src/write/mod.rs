//! Writes recordings as CSV, NumPy arrays or WAV.

mod csv;
mod npy;
mod wav;

use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

pub use self::csv::CsvText;
use crate::{AtomicFile, Cause, Error, Layout, Precision, is_standard_stream};

/// Values are turned into bytes about this many at a time, however many a caller hands over.
const BLOCK_VALUES: usize = 1 << 14;

/// A file format that recordings are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputFormat {
    /// A header line and comma-separated rows, with a time column when the rate is known.
    Csv,
    /// A NumPy array of floats.
    Npy,
    /// Floating-point WAV, in the data's units.
    Wav,
}

impl OutputFormat {
    /// The format that the extension of `path` names. With none, as for `-` or a device, it is CSV.
    pub fn of(path: &Path) -> Result<Self, Error> {
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        match extension.to_ascii_lowercase().as_str() {
            "" | "csv" | "txt" => Ok(Self::Csv),
            "npy" => Ok(Self::Npy),
            "wav" => Ok(Self::Wav),
            _ => Err(Error::at(path)(Cause::Mismatch(format!(
                "cannot write .{extension} files; end the name in .csv, .npy or .wav"
            )))),
        }
    }
}

/// Writes a recording block by block. A file appears on [`finish`](Self::finish), or not at all.
#[derive(Debug)]
pub struct Writer {
    path: PathBuf,
    layout: Layout,
    precision: Precision,
    format: OutputFormat,
    /// `None` for standard output, which gets each block at once.
    file: Option<AtomicFile>,
    text: CsvText,
    bytes: Vec<u8>,
    rows: u64,
}

impl Writer {
    /// Starts a file in the [format](OutputFormat::of) that `path` names. `-` is standard output.
    pub fn create(path: &Path, layout: &Layout, precision: Precision) -> Result<Self, Error> {
        layout.check().map_err(Error::at(path))?;
        let mut writer = Self {
            path: path.to_owned(),
            layout: layout.clone(),
            precision,
            format: OutputFormat::of(path)?,
            file: (!is_standard_stream(path))
                .then(|| AtomicFile::create(path))
                .transpose()?,
            text: CsvText::new(layout, precision),
            bytes: Vec::new(),
            rows: 0,
        };
        writer.write_header().map_err(Error::at(path))?;
        Ok(writer)
    }

    /// Adds whole rows, with NaN for missing values.
    pub fn write(&mut self, values: &[f64]) -> Result<(), Error> {
        self.write_rows(values).map_err(Error::at(&self.path))
    }

    /// Adds `rows` rows of NaN.
    pub fn write_gap(&mut self, mut rows: u64) -> Result<(), Error> {
        let channels = self.layout.channels();
        let most = rows.min(BLOCK_VALUES.div_ceil(channels) as u64);
        let block = vec![f64::NAN; most as usize * channels];
        while rows > 0 {
            let now = rows.min(most);
            self.write(&block[..now as usize * channels])?;
            rows -= now;
        }
        Ok(())
    }

    /// The rows written so far.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// Completes the file and puts it in place.
    pub fn finish(mut self) -> Result<(), Error> {
        self.complete().map_err(Error::at(&self.path))?;
        self.file.map_or(Ok(()), AtomicFile::commit)
    }

    fn write_header(&mut self) -> Result<(), Cause> {
        self.bytes = match self.format {
            OutputFormat::Csv => self.text.header(),
            OutputFormat::Npy => npy::header(&self.layout, self.precision, self.rows)?,
            OutputFormat::Wav => wav::header(&self.layout, self.precision, self.rows)?,
        };
        Ok(self.send()?)
    }

    fn write_rows(&mut self, values: &[f64]) -> Result<(), Cause> {
        let channels = self.layout.channels();
        if !values.len().is_multiple_of(channels) {
            let count = values.len();
            return Err(Cause::Mismatch(format!(
                "{count} values are not whole rows of {channels}"
            )));
        }
        for block in values.chunks(BLOCK_VALUES.next_multiple_of(channels)) {
            let floats = block.iter();
            match (self.format, self.precision) {
                (OutputFormat::Csv, _) => self.text.append_rows(block, &mut self.bytes),
                (_, Precision::Single) => self
                    .bytes
                    .extend(floats.flat_map(|&v| (v as f32).to_le_bytes())),
                (_, Precision::Double) => self.bytes.extend(floats.flat_map(|v| v.to_le_bytes())),
            }
            self.rows += (block.len() / channels) as u64;
            if self.format == OutputFormat::Wav {
                wav::data_bytes(&self.layout, self.precision, self.rows)?;
            }
            self.send()?;
        }
        Ok(())
    }

    /// The binary formats state their length in a header of fixed size, which is written again.
    fn complete(&mut self) -> Result<(), Cause> {
        let (Some(file), false) = (&mut self.file, self.format == OutputFormat::Csv) else {
            return Ok(());
        };
        if self.format == OutputFormat::Npy {
            file.write_all(&npy::trailer(&self.layout))?;
        }
        file.rewind()?;
        self.write_header()
    }

    fn send(&mut self) -> io::Result<()> {
        let sent = match &mut self.file {
            Some(file) => file.write_all(&self.bytes),
            None => io::stdout().write_all(&self.bytes),
        };
        self.bytes.clear();
        sent
    }
}

fn sample_bytes(precision: Precision) -> u16 {
    match precision {
        Precision::Single => 4,
        Precision::Double => 8,
    }
}
