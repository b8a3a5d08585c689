//! WAV files of integers or floats.
//!
//! Loggers write 12 bits in 16 and leave the length open when they lose power, both of which the
//! audio crates refuse.

use std::fs::File;
use std::io::{Seek, SeekFrom};

use super::samples::{Interleaved, Kind, SampleType, require_rows};
use super::{Opened, bytes_left, columns, read_up_to};
use crate::error::refuse;
use crate::{Cause, Layout};

const MAX_HEADER_CHUNK_BYTES: u64 = 1 << 24;

pub(super) fn open(mut file: File, wanted: &[String]) -> Result<Opened, Cause> {
    if !read_up_to(&mut file, 12)?.ends_with(b"WAVE") {
        refuse!("this RIFF file is not a WAV file");
    }
    let (mut format, mut info) = (Vec::new(), Vec::new());
    // RF64 gives lengths that need 64 bits in a chunk of their own.
    let mut long_lengths = Vec::new();
    let stated = loop {
        let head = read_up_to(&mut file, 8)?;
        if head.len() < 8 {
            refuse!("the WAV file ends before its samples");
        }
        let length = little_endian(&head[4..]);
        let next = file.stream_position()? + length.next_multiple_of(2);
        match &head[..4] {
            b"data" => break long_lengths.get(8..16).map_or(length, little_endian),
            b"ds64" => long_lengths = read_up_to(&mut file, length.min(16))?,
            b"fmt " => format = read_up_to(&mut file, length.min(MAX_HEADER_CHUNK_BYTES))?,
            b"LIST" => info = read_up_to(&mut file, length.min(MAX_HEADER_CHUNK_BYTES))?,
            _ => {}
        }
        file.seek(SeekFrom::Start(next))?;
    };
    let (sample, plain) = parse_format(&format)?;
    let channels = plain.channels();
    let row_bytes = (channels * sample.bytes) as u64;
    let mut notes = vec![format!("WAV of {sample}")];
    let rows = if stated == 0 || stated == u64::from(u32::MAX) {
        notes.push("the header gives no length, so the samples run to the end".to_owned());
        bytes_left(&file)? / row_bytes
    } else {
        stated / row_bytes
    };
    require_rows(&file, rows, row_bytes)?;
    let comment = info
        .strip_prefix(b"INFOICMT")
        .and_then(|rest| rest.get(4..));
    // An editor that resamples keeps the comment, which then no longer describes the file.
    let annotated = Layout::from_annotation(comment.unwrap_or_default(), channels)
        .filter(|layout| layout.rate.map(|rate| rate.round().max(1.0)) == plain.rate);
    let opened = Opened {
        layout: annotated.unwrap_or(plain),
        notes,
        precision: sample.precision(),
        source: Box::new(Interleaved::new(file, sample, channels, rows)),
    };
    columns::select(opened, wanted)
}

fn parse_format(format: &[u8]) -> Result<(SampleType, Layout), Cause> {
    const PCM: u64 = 1;
    const IEEE_FLOAT: u64 = 3;
    const EXTENSIBLE: u64 = 0xfffe;
    let field = |at: usize, bytes: usize| format.get(at..at + bytes).map_or(0, little_endian);
    let (channels, rate, row_bytes) = (field(2, 2), field(4, 4), field(12, 2));
    if row_bytes == 0 || !row_bytes.is_multiple_of(channels) {
        refuse!("the WAV header is damaged: {channels} channels in rows of {row_bytes} bytes");
    }
    let bytes = (row_bytes / channels) as usize;
    let encoding = if field(0, 2) == EXTENSIBLE {
        field(24, 2)
    } else {
        field(0, 2)
    };
    let kind = match encoding {
        PCM if bytes == 1 => Kind::Offset,
        PCM => Kind::Signed,
        IEEE_FLOAT => Kind::Float,
        _ => refuse!("the WAV file is compressed (encoding {encoding}); save it as PCM"),
    };
    let layout = Layout {
        shape: vec![channels as usize],
        rate: (rate > 0).then_some(rate as f64),
        ..Layout::default()
    };
    Ok((SampleType::new(kind, bytes, false)?, layout))
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rev()
        .fold(0, |number, &byte| number << 8 | u64::from(byte))
}
