//! Prints, as JSON, what a device needs of a model, and a recording's first windows as its counts.
//!
//! `cargo xtask bench device` runs this, so that `cargo xtask` itself need not build the networks.

use std::error::Error;
use std::io;
use std::path::Path;

use lenc_codec::{Model, Recording};
use lenc_recording::ReadOptions;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [model, data, windows, columns @ ..] = &arguments[..] else {
        return Err("usage: device_input MODEL DATA WINDOWS [COLUMN]...".into());
    };
    let model = Model::load(Path::new(model))?;
    let options = ReadOptions {
        columns: columns.to_vec(),
        ..ReadOptions::default()
    };
    let mut recording = Recording::read(Path::new(data), &options)?;
    model.check_layout(&recording.layout)?;
    recording
        .values
        .truncate(windows.parse::<usize>()? * model.params().values());

    let mut samples = Vec::new();
    model.counts(&recording.values, 0, &mut samples)?;
    let cost = model.cost();
    let input = serde_json::json!({
        "words": model.words(),
        "samples": samples,
        "estimate": {
            "cycles_per_sample": [cost.m4_cycles_per_sample, cost.m0_cycles_per_sample],
            "flash_bytes": cost.flash_bytes,
            "ram_bytes": cost.ram_bytes,
        },
    });
    Ok(serde_json::to_writer(io::stdout().lock(), &input)?)
}
