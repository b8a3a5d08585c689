//! The header of a floating-point WAV file.

use crate::{Cause, Layout, Precision};

/// The bytes that `rows` take, if a WAV file can hold them beside its header.
pub(super) fn data_bytes(layout: &Layout, precision: Precision, rows: u64) -> Result<u32, Cause> {
    let bytes = rows * layout.channels() as u64 * u64::from(super::sample_bytes(precision));
    u32::try_from(bytes).map_err(|_| too_long())
}

fn too_long() -> Cause {
    Cause::Mismatch("a WAV file holds at most 4 GiB; write .npy instead".to_owned())
}

/// All that precedes the samples. A comment keeps the names, units, shape and exact rate.
pub(super) fn header(layout: &Layout, precision: Precision, rows: u64) -> Result<Vec<u8>, Cause> {
    const IEEE_FLOAT: u16 = 3;
    let mismatch = |problem: &str| Cause::Mismatch(format!("{problem}, or write .csv or .npy"));
    let rate = layout
        .rate
        .ok_or_else(|| mismatch("a WAV file needs a rate: give --rate"))?;
    let rate = rate.round().max(1.0) as u32;
    let width = super::sample_bytes(precision);
    let row_bytes = u16::try_from(layout.channels() * usize::from(width))
        .map_err(|_| mismatch("too many channels for a WAV file: choose some with --columns"))?;
    let bytes_per_second = rate
        .checked_mul(row_bytes.into())
        .ok_or_else(|| mismatch("the rate is too high for a WAV file: give a lower --rate"))?;
    let data = data_bytes(layout, precision, rows)?;

    let format: [&[u8]; 7] = [
        &IEEE_FLOAT.to_le_bytes(),
        &(row_bytes / width).to_le_bytes(),
        &rate.to_le_bytes(),
        &bytes_per_second.to_le_bytes(),
        &row_bytes.to_le_bytes(),
        &(8 * width).to_le_bytes(),
        &[0, 0],
    ];
    let mut comment = layout.to_annotation();
    comment.resize((comment.len() + 1).next_multiple_of(2), 0);
    let body = [
        &b"WAVE"[..],
        &chunk(b"fmt ", &format.concat()),
        &chunk(b"fact", &(rows as u32).to_le_bytes()),
        &chunk(b"LIST", &[&b"INFO"[..], &chunk(b"ICMT", &comment)].concat()),
        b"data",
        &data.to_le_bytes(),
    ]
    .concat();
    let total = data.checked_add(body.len() as u32).ok_or_else(too_long)?;
    Ok([&b"RIFF"[..], &total.to_le_bytes(), &body].concat())
}

fn chunk(id: &[u8; 4], content: &[u8]) -> Vec<u8> {
    [id, &(content.len() as u32).to_le_bytes(), content].concat()
}
