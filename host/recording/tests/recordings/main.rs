//! The readers and writers, through files.

mod binary_formats;
mod clocks;
mod outputs;
mod printed_rows;
mod tables;

use lenc_recording::{Error, ReadOptions, Reader, Recording};
use proptest::test_runner::{Config, RngSeed};

/// A recording, and all that the reader had to say about it.
fn try_read(
    content: impl AsRef<[u8]>,
    options: &ReadOptions,
) -> Result<(Recording, String), Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("data");
    std::fs::write(&path, content).unwrap();
    let mut reader = Reader::open(&path, options)?;
    let recording = Recording::from_reader(&mut reader)?;
    Ok((recording, reader.understood() + &reader.warnings().concat()))
}

#[track_caller]
fn read(content: impl AsRef<[u8]>) -> Recording {
    try_read(content, &ReadOptions::default()).unwrap().0
}

#[track_caller]
fn remarks(content: impl AsRef<[u8]>) -> String {
    try_read(content, &ReadOptions::default()).unwrap().1
}

#[track_caller]
fn assert_refused(content: impl AsRef<[u8]>, cause: &str) {
    let message = try_read(content, &ReadOptions::default())
        .unwrap_err()
        .to_string();
    assert!(message.contains(cause), "expected {cause:?} in {message:?}");
}

fn columns(wanted: &[&str]) -> ReadOptions {
    ReadOptions {
        columns: wanted.iter().map(ToString::to_string).collect(),
        ..ReadOptions::default()
    }
}

/// Values in a form in which NaN equals NaN.
fn shown(values: &[f64]) -> String {
    format!("{values:?}")
}

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
