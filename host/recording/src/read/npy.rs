//! NumPy arrays.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::samples::{Interleaved, Kind, SampleType, require_rows};
use super::{BLOCK_VALUES, Opened, Source, columns, read_up_to};
use crate::error::refuse;
use crate::{Cause, Layout};

/// NumPy's own limit. Parsing a longer header could take very long.
const MAX_HEADER_BYTES: u64 = 10_000;
const MAX_ANNOTATION_BYTES: u64 = 1 << 26;
/// A table of no more rows than this, and far more columns, was likely saved on its side.
const FEW_ROWS: u64 = 32;

pub(super) fn read_header(input: &mut impl Read) -> Result<NpyHeader, Cause> {
    NpyHeader::from_reader(input.take(MAX_HEADER_BYTES))
        .map_err(|_| Cause::Content("the NumPy header is damaged or cut short".to_owned()))
}

pub(super) fn open(mut file: File, wanted: &[String]) -> Result<Opened, Cause> {
    let header = read_header(&mut file)?;
    let sample = sample_type(&header.dtype())?;
    let Some((&rows, sides)) = header.shape().split_first() else {
        refuse!("the array is a single number, not a recording");
    };
    let shape: Vec<_> = sides.iter().map(|&side| side as usize).collect();
    let layout = Layout {
        shape,
        ..Layout::default()
    };
    if layout.channels() > crate::MAX_CHANNELS {
        refuse!(
            "the array has shape {:?}; time must run along the first axis",
            header.shape()
        );
    }
    layout.check()?;
    let channels = layout.channels();
    let row_bytes = (channels * sample.bytes) as u64;
    require_rows(&file, rows, row_bytes)?;

    let start = file.stream_position()?;
    file.seek(SeekFrom::Start(start + rows * row_bytes))?;
    let trailer = read_up_to(&mut file, MAX_ANNOTATION_BYTES)?;
    file.seek(SeekFrom::Start(start))?;

    let source: Box<dyn Source> = if header.order() == Order::Fortran && channels > 1 {
        let shape = layout.shape.clone();
        Box::new(ColumnMajor {
            file,
            sample,
            shape,
            start,
            rows,
            next_row: 0,
        })
    } else {
        Box::new(Interleaved::new(file, sample, channels, rows))
    };
    let mut notes = vec![format!("NumPy array {:?} of {sample}", header.shape())];
    if sides.len() == 1 && rows <= FEW_ROWS && channels as u64 > FEW_ROWS * rows {
        notes.push(
            "time runs along the first axis, so transpose it if its rows are channels".to_owned(),
        );
    }
    let opened = Opened {
        layout: Layout::from_annotation(&trailer, channels).unwrap_or(layout),
        notes,
        precision: sample.precision(),
        source,
    };
    columns::select(opened, wanted)
}

fn sample_type(dtype: &DType) -> Result<SampleType, Cause> {
    let DType::Plain(plain) = dtype else {
        refuse!("the array has named fields; save a plain array of numbers");
    };
    let kind = match plain.type_char() {
        TypeChar::Int => Kind::Signed,
        TypeChar::Uint | TypeChar::Bool => Kind::Unsigned,
        TypeChar::Float => Kind::Float,
        TypeChar::Complex => refuse!("the array is complex; save its two parts as columns"),
        _ => refuse!("the array holds values of type {plain}, not numbers"),
    };
    SampleType::new(
        kind,
        plain.size_field() as usize,
        plain.endianness() == Endianness::Big,
    )
}

/// An array in Fortran order: the first axis runs fastest, so each channel is stored whole.
struct ColumnMajor {
    file: File,
    sample: SampleType,
    shape: Vec<usize>,
    start: u64,
    rows: u64,
    next_row: u64,
}

impl Source for ColumnMajor {
    fn read(&mut self, values: &mut Vec<f64>) -> Result<(), Cause> {
        let channels: usize = self.shape.iter().product();
        // Each channel costs a seek, so these blocks are larger than others.
        let rows = (self.rows - self.next_row).min((16 * BLOCK_VALUES).div_ceil(channels) as u64);
        let first = values.len();
        values.resize(first + rows as usize * channels, 0.0);
        let (mut bytes, mut column) = (vec![0; rows as usize * self.sample.bytes], Vec::new());
        for stored in 0..channels {
            let offset = (stored as u64 * self.rows + self.next_row) * self.sample.bytes as u64;
            self.file.seek(SeekFrom::Start(self.start + offset))?;
            self.file.read_exact(&mut bytes)?;
            column.clear();
            self.sample.decode(&bytes, &mut column);
            let (channel, _) = self
                .shape
                .iter()
                .fold((0, stored), |(channel, rest), side| {
                    (channel * side + rest % side, rest / side)
                });
            for (row, &value) in column.iter().enumerate() {
                values[first + row * channels + channel] = value;
            }
        }
        self.next_row += rows;
        Ok(())
    }
}
