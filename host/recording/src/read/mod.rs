//! One reader for every format.

mod columns;
mod edf;
mod npy;
mod npz;
mod samples;
mod text;
mod wav;
mod wfdb;

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

pub(crate) use self::text::is_word;
use crate::error::refuse;
use crate::{Cause, Error, Layout, Precision, is_standard_stream};

/// The binary formats are read about this many values at a time.
const BLOCK_VALUES: usize = 1 << 16;

/// What the user knows better than the file. The default leaves everything to the reader.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReadOptions {
    /// The signal columns, each a name, a number from 1 or a range such as `2-4`. For an `.npz`
    /// file, the first may name the array.
    pub columns: Vec<String>,
    /// Rows per second.
    pub rate: Option<f64>,
    /// The shape of one row.
    pub shape: Option<Vec<usize>>,
    /// Numbers or words that mark a missing value.
    pub missing: Vec<String>,
}

/// The rows of one format.
trait Source: Send {
    /// Appends some whole rows to `values`, and none only at the end.
    fn read(&mut self, values: &mut Vec<f64>) -> Result<(), Cause>;

    /// What the user should know about the rows read so far.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}

/// A file whose header has been understood.
struct Opened {
    layout: Layout,
    /// The format, then each decision that was taken.
    notes: Vec<String>,
    precision: Precision,
    source: Box<dyn Source>,
}

/// Reads a recording block by block, in constant memory. The format is told from the content.
pub struct Reader {
    path: PathBuf,
    opened: Opened,
    markers: Vec<f64>,
    /// The start of a row that `--shape` spreads over two blocks.
    partial_row: Vec<f64>,
    rows: u64,
    infinite: u64,
}

impl Reader {
    /// Opens `path`, or standard input for `-`, and works out its layout.
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self, Error> {
        let opened = open(path, options)
            .and_then(|opened| overrule(opened, options))
            .map_err(Error::at(path))?;
        let mut markers: Vec<f64> = options
            .missing
            .iter()
            .filter_map(|m| m.parse().ok())
            .collect();
        if opened.precision == Precision::Single {
            markers
                .iter_mut()
                .for_each(|marker| *marker = f64::from(*marker as f32));
        }
        Ok(Self {
            path: path.to_owned(),
            opened,
            markers,
            partial_row: Vec::new(),
            rows: 0,
            infinite: 0,
        })
    }

    /// What the rows mean.
    pub fn layout(&self) -> &Layout {
        &self.opened.layout
    }

    /// The narrowest precision that holds any value of this file's type exactly.
    pub fn precision(&self) -> Precision {
        self.opened.precision
    }

    /// The format, then each decision that was taken about the file.
    pub fn notes(&self) -> &[String] {
        &self.opened.notes
    }

    /// What was understood, for a person to check: the layout, then the notes on a second line.
    pub fn understood(&self) -> String {
        let notes = self.notes().join("; ").replace(char::is_control, " ");
        format!("{}: {}\n  {notes}", self.path.display(), self.layout())
    }

    /// What the user should know about the rows read so far. Ask after the last block.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.opened.source.warnings();
        if self.infinite > 0 {
            warnings.push(format!(
                "infinite values read as missing: {}",
                self.infinite
            ));
        }
        let path = self.path.display();
        warnings
            .iter()
            .map(|warning| format!("{path}: {warning}"))
            .collect()
    }

    /// Replaces `values` with the next block of whole rows, and returns how many: 0 at the end.
    /// Every value is finite, or NaN where it is missing. A file without rows is an error.
    pub fn read(&mut self, values: &mut Vec<f64>) -> Result<usize, Error> {
        self.read_block(values).map_err(Error::at(&self.path))
    }

    fn read_block(&mut self, values: &mut Vec<f64>) -> Result<usize, Cause> {
        let channels = self.layout().channels();
        values.clear();
        values.append(&mut self.partial_row);
        while values.len() < channels {
            let before = values.len();
            self.opened.source.read(values)?;
            match values.len() {
                0 if self.rows == 0 => refuse!("the file holds no rows"),
                0 => return Ok(0),
                left if left == before => {
                    return Err(Cause::Mismatch(format!(
                        "--shape makes rows of {channels} values, but {left} are left over at the end"
                    )));
                }
                _ => {}
            }
        }
        let rows = values.len() / channels;
        self.partial_row.extend(values.drain(rows * channels..));
        self.rows += rows as u64;
        for value in values.iter_mut() {
            if value.is_infinite() {
                self.infinite += 1;
                *value = f64::NAN;
            } else if self.markers.contains(value) {
                *value = f64::NAN;
            }
        }
        Ok(rows)
    }
}

impl std::fmt::Debug for Reader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.understood())
    }
}

/// Every file that reading `path` opens: more than one for a WFDB record.
pub fn files_read(path: &Path) -> Vec<PathBuf> {
    match wfdb::header_path(path) {
        Some(header) => [wfdb::signal_paths(&header), vec![header]].concat(),
        None => vec![path.to_owned()],
    }
}

fn open(path: &Path, options: &ReadOptions) -> Result<Opened, Cause> {
    if let Some(header) = wfdb::header_path(path) {
        return wfdb::open(&header, &options.columns);
    }
    let mut input: Box<dyn Read + Send> = if is_standard_stream(path) {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path)?)
    };
    let start = read_up_to(&mut input, edf::HEADER_BYTES as u64)?;
    let open_binary: fn(File, &[String]) -> Result<Opened, Cause> = match start.as_slice() {
        [] => refuse!("the file is empty"),
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => npy::open,
        [b'P', b'K', 3 | 5, 4 | 6, ..] => npz::open,
        [b'R', b'I', b'F', b'F', ..] | [b'R', b'F', b'6', b'4', ..] => wav::open,
        start if edf::is_edf(start) => edf::open,
        _ => return text::open(Box::new(Cursor::new(start).chain(input)), options),
    };
    let file = if !is_standard_stream(path) && path.is_file() {
        File::open(path)?
    } else {
        spool(Cursor::new(start).chain(input))?
    };
    open_binary(file, &options.columns)
}

fn overrule(mut opened: Opened, options: &ReadOptions) -> Result<Opened, Cause> {
    let layout = &mut opened.layout;
    layout.check()?;
    if let Some(shape) = &options.shape {
        let before = layout.channels();
        layout.shape.clone_from(shape);
        let after = layout.channels();
        if !after.is_multiple_of(before) && !before.is_multiple_of(after) {
            return Err(Cause::Mismatch(format!(
                "--shape makes rows of {after} values, but the file's rows have {before}"
            )));
        }
        if after != before {
            layout.names.clear();
            layout.units.clear();
            layout.rate = layout.rate.map(|rate| rate * before as f64 / after as f64);
        }
    }
    if let Some(given) = options.rate {
        if let Some(found) = layout.rate.filter(|found| *found != given) {
            opened
                .notes
                .push(format!("--rate overrules the file's {} Hz", found as f32));
        }
        layout.rate = Some(given);
    }
    layout.check()?;
    opened.layout = opened.layout.without_blanks();
    Ok(opened)
}

/// The text of `input`, without its byte-order mark.
fn as_utf8(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input)
}

/// Copies `input` to a nameless temporary file, for formats that are not read front to back.
fn spool(mut input: impl Read) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut input, &mut file)?;
    file.rewind()?;
    Ok(file)
}

/// Reads `limit` bytes, or fewer at the end. Memory follows what is there, not what a header claims.
fn read_up_to(input: &mut impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(limit.min(1 << 20) as usize);
    input.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The bytes between the position of `file` and its end.
fn bytes_left(mut file: &File) -> io::Result<u64> {
    Ok(file
        .metadata()?
        .len()
        .saturating_sub(file.stream_position()?))
}
