//! `lenc decode`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use lenc_codec::Model;
use lenc_recording::{Writer, is_standard_stream};

use crate::decode_args::DecodeArgs;
use crate::output::Output;
use crate::paths::{is_named_as_recording, refuse_overwriting_inputs};
use crate::stream_summary::StreamSummary;

/// Reconstruct the recording from a stream; lost samples are NaN, in place
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lenc decode ecg.lenc night.stream -o night.csv
  cat night.stream | lenc decode ecg.lenc - -o - | head")]
pub struct Args {
    /// The model whose encoder sent the stream
    model: PathBuf,
    /// The bytes from the wire; - is standard input
    stream: PathBuf,
    /// The .csv, .npy or .wav file to write; - is CSV on standard output
    #[arg(short, long, value_name = "DATA")]
    output: PathBuf,
    #[command(flatten)]
    decoding: DecodeArgs,
}

pub fn run(args: Args, output: &Output) -> anyhow::Result<()> {
    refuse_overwriting_inputs(&args.output, [&args.model, &args.stream])?;
    let model = Model::load(&args.model)?;
    let name = || args.stream.display().to_string();
    let unreadable = || format!("cannot read {}", name());
    let source: Box<dyn Read> = match is_standard_stream(&args.stream) {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(&args.stream).with_context(unreadable)?),
    };
    let mut source = BufReader::with_capacity(1 << 20, source);
    let start = source.fill_buf().with_context(unreadable)?;
    ensure!(
        !Model::is_model(start),
        "{} is a model, not a stream",
        name()
    );

    let layout = args.decoding.layout(&model);
    let mut writer = Writer::create(&args.output, &layout, model.precision())?;
    let mut decoder = args.decoding.decoder(&model)?;
    let progress = output.progress("rows", None);
    let mut write = |rows: &[f64]| {
        progress.set_position(writer.rows());
        writer.write(rows)
    };
    while let bytes @ [_, ..] = source.fill_buf().with_context(unreadable)? {
        decoder.push(bytes, &mut write)?;
        let length = bytes.len();
        source.consume(length);
    }
    let report = decoder.finish(&mut write)?;
    drop(progress);
    ensure!(
        report.packets > 0 || !is_named_as_recording(&args.stream),
        "{} is a recording, not a stream; `lenc encode` makes one",
        name()
    );
    report.check(&model).with_context(name)?;
    writer.finish()?;

    let summary = StreamSummary {
        report,
        rate: layout.rate,
    };
    summary.warn(output);
    output.beside(&args.output).result(&summary)
}
