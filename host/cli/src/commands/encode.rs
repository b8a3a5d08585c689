//! `lenc encode`.

use std::fmt;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use lenc_codec::StreamEncoder;
use lenc_recording::AtomicFile;
use serde::Serialize;

use crate::model_summary::figure;
use crate::output::Output;
use crate::pacing_args::PacingArgs;
use crate::paths::{check_stream_output, refuse_overwriting_inputs};
use crate::read_args::{ReadArgs, report_warnings};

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
    let model = args.pacing.load(&args.model, args.read.options().rate)?;
    let mut reader = args.read.open(&args.data, output)?;
    let data = || args.data.display().to_string();
    model.check_layout(reader.layout()).with_context(data)?;
    let mut file = AtomicFile::create(&args.output)?;
    let progress = output.progress("rows", None);

    let (mut memory, mut block, mut wire, mut bytes) = (Vec::new(), Vec::new(), Vec::new(), 0);
    let mut encoder = StreamEncoder::new(&model, &mut memory);
    let mut ended = false;
    while !ended {
        ended = reader.read(&mut block)? == 0;
        let sink = &mut |packet: &[u8]| {
            wire.extend_from_slice(packet);
            true
        };
        match ended {
            true => encoder.flush(sink),
            false => encoder.push(&block, sink).with_context(data)?,
        }
        file.write_all(&wire)
            .with_context(|| format!("cannot write {}", args.output.display()))?;
        bytes += wire.drain(..).len() as u64;
        progress.set_position(encoder.rows());
    }
    ensure!(encoder.rows() > 0, "{} has no rows", data());
    file.commit()?;
    drop(progress);
    report_warnings(&reader, output);

    let counts = encoder.counts();
    if encoder.missing_rows() > 0 {
        output.warn(format_args!(
            "{} rows have a missing value, and are left as gaps",
            encoder.missing_rows()
        ));
    }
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
