//! `lenc encode`.

use std::fmt;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use lenc_codec::StreamEncoder;
use lenc_recording::AtomicFile;
use serde::Serialize;

use crate::model_summary::figure;
use crate::output::Output;
use crate::pacing_args::PacingArgs;
use crate::paths::{check_stream_output, refuse_overwriting_inputs};
use crate::playback::Playback;
use crate::read_args::ReadArgs;

/// Write the bytes that the device would send for a recording
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lenc encode ecg.lenc night.csv -o night.stream
  lenc encode ecg.lenc night.csv --packet-bytes 20 -o - | lenc decode ecg.lenc - -o back.csv")]
pub struct Args {
    /// A model from `lenc train`
    model: PathBuf,
    /// The recording; - is standard input
    data: PathBuf,
    /// The stream file to write; - is standard output
    #[arg(short, long, value_name = "STREAM")]
    output: PathBuf,
    #[command(flatten)]
    pacing: PacingArgs,
    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Serialize)]
struct Encoded {
    rows: u64,
    missing_rows: u64,
    bytes: u64,
    bits_per_sample: f64,
    packets: u32,
    plain_windows: u32,
    dropped_windows: u32,
}

pub fn run(args: Args, output: &Output) -> anyhow::Result<()> {
    refuse_overwriting_inputs(&args.output, [&args.model, &args.data])?;
    check_stream_output(&args.output)?;
    let (model, reader) =
        args.pacing
            .load_with_recording(&args.model, &args.data, &args.read, output)?;
    let mut file = AtomicFile::create(&args.output)?;

    let (mut memory, mut wire, mut bytes) = (Vec::new(), Vec::new(), 0);
    let mut encoder = StreamEncoder::new(&model, &mut memory);
    let mut write = |wire: &mut Vec<u8>| {
        let written = file.write_all(wire);
        bytes += wire.drain(..).len() as u64;
        written.with_context(|| format!("cannot write {}", args.output.display()))
    };
    Playback::new(&model, reader, &args.data).values(usize::MAX, output, |values, _| {
        let pushed = encoder.push(values, &mut keep_in(&mut wire));
        pushed.with_context(|| args.data.display().to_string())?;
        write(&mut wire)
    })?;
    encoder.flush(&mut keep_in(&mut wire));
    write(&mut wire)?;
    file.commit()?;

    let counts = encoder.counts();
    if counts.dropped_windows > 0 {
        output.warn(format_args!(
            "the byte cap had no room for {} windows, which are left as gaps",
            counts.dropped_windows
        ));
    }
    output.beside(&args.output).result(&Encoded {
        rows: encoder.rows(),
        missing_rows: encoder.missing_rows(),
        bytes,
        bits_per_sample: 8.0 * bytes as f64
            / ((encoder.rows() - encoder.missing_rows()).max(1) as f64
                * model.layout().channels() as f64),
        packets: counts.packets,
        plain_windows: counts.plain_windows,
        dropped_windows: counts.dropped_windows,
    })
}

/// A sink that has room for every packet.
fn keep_in(wire: &mut Vec<u8>) -> impl FnMut(&[u8]) -> bool {
    |packet| {
        wire.extend_from_slice(packet);
        true
    }
}

impl fmt::Display for Encoded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            rows,
            bytes,
            packets,
            plain_windows,
            ..
        } = self;
        let bits = figure(self.bits_per_sample);
        write!(
            f,
            "{rows} rows in {bytes} bytes and {packets} packets, {bits} bits a sample; {plain_windows} windows took the plain path"
        )
    }
}
