//! Binary numbers, stored row after row.

use std::fmt;
use std::fs::File;
use std::io::Read;

use super::{BLOCK_VALUES, Source, bytes_left};
use crate::error::refuse;
use crate::{Cause, Precision};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Signed,
    Unsigned,
    /// Unsigned, with zero at half the range.
    Offset,
    Float,
}

/// How one number is stored.
#[derive(Clone, Copy)]
pub(super) struct SampleType {
    kind: Kind,
    pub bytes: usize,
    big_endian: bool,
}

impl SampleType {
    pub fn new(kind: Kind, bytes: usize, big_endian: bool) -> Result<Self, Cause> {
        let sample = Self {
            kind,
            bytes,
            big_endian,
        };
        match (kind, bytes) {
            (_, 2 | 4 | 8) | (Kind::Signed | Kind::Unsigned | Kind::Offset, 1 | 3) => Ok(sample),
            _ => refuse!("values of type {sample} are not supported; save them as float64"),
        }
    }

    pub fn precision(self) -> Precision {
        if self.bytes < 4 || (self.kind, self.bytes) == (Kind::Float, 4) {
            Precision::Single
        } else {
            Precision::Double
        }
    }

    /// Appends the numbers in `bytes` to `values`.
    pub fn decode(self, bytes: &[u8], values: &mut Vec<f64>) {
        match self.bytes {
            1 => self.decode_width::<1>(bytes, values),
            2 => self.decode_width::<2>(bytes, values),
            3 => self.decode_width::<3>(bytes, values),
            4 => self.decode_width::<4>(bytes, values),
            _ => self.decode_width::<8>(bytes, values),
        }
    }

    fn decode_width<const N: usize>(self, bytes: &[u8], values: &mut Vec<f64>) {
        let unused = 64 - 8 * N;
        values.extend(bytes.as_chunks::<N>().0.iter().map(|sample| {
            let mut word = [0; 8];
            word[..N].copy_from_slice(sample);
            let bits = if self.big_endian {
                u64::from_be_bytes(word) >> unused
            } else {
                u64::from_le_bytes(word)
            };
            match (self.kind, N) {
                (Kind::Signed, _) => ((bits << unused) as i64 >> unused) as f64,
                (Kind::Unsigned, _) => bits as f64,
                (Kind::Offset, _) => bits as f64 - (1u64 << (8 * N - 1)) as f64,
                (Kind::Float, 2) => half::f16::from_bits(bits as u16).to_f64(),
                (Kind::Float, 4) => f32::from_bits(bits as u32).into(),
                (Kind::Float, _) => f64::from_bits(bits),
            }
        }));
    }
}

impl fmt::Display for SampleType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            Kind::Signed | Kind::Offset => "int",
            Kind::Unsigned => "uint",
            Kind::Float => "float",
        };
        write!(f, "{kind}{}", self.bytes.saturating_mul(8))
    }
}

/// Refuses a file that holds fewer bytes from its position on than its header promises.
pub(super) fn require_rows(file: &File, rows: u64, row_bytes: u64) -> Result<(), Cause> {
    let present = bytes_left(file)? / row_bytes.max(1);
    if present < rows {
        refuse!("the file is cut short: its header promises {rows} rows, but it holds {present}");
    }
    Ok(())
}

/// Rows that follow each other from the position of a file.
pub(super) struct Interleaved {
    file: File,
    sample: SampleType,
    channels: usize,
    rows_left: u64,
    bytes: Vec<u8>,
}

impl Interleaved {
    pub fn new(file: File, sample: SampleType, channels: usize, rows: u64) -> Self {
        Self {
            file,
            sample,
            channels,
            rows_left: rows,
            bytes: Vec::new(),
        }
    }
}

impl Source for Interleaved {
    fn read(&mut self, values: &mut Vec<f64>) -> Result<(), Cause> {
        let rows = self
            .rows_left
            .min(BLOCK_VALUES.div_ceil(self.channels) as u64);
        self.bytes
            .resize(rows as usize * self.channels * self.sample.bytes, 0);
        self.file.read_exact(&mut self.bytes)?;
        self.sample.decode(&self.bytes, values);
        self.rows_left -= rows;
        Ok(())
    }
}
