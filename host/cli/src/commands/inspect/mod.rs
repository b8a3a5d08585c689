//! `lenc inspect`.

mod recording;
mod stream;

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use lenc_codec::{Census, Link, Model};
use lenc_recording::is_standard_stream;

use crate::model_summary::ModelSummary;
use crate::output::Output;
use crate::pacing_args::PacingArgs;
use crate::read_args::ReadArgs;

/// Bytes of a file that its kind is told from.
const TELLING_BYTES: u64 = 1 << 16;

/// Show what a recording, model or stream holds
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lenc inspect walk.csv
  lenc inspect station.csv --missing -200 --json
  lenc inspect walk.lenc --rate 50 --max-latency 1
  lenc inspect live.stream")]
pub struct Args {
    /// A recording, model or stream; - is a recording or stream on standard input
    file: PathBuf,
    #[command(flatten)]
    pacing: PacingArgs,
    #[command(flatten)]
    read: ReadArgs,
}

pub fn run(args: Args, output: &Output) -> anyhow::Result<()> {
    let (path, name) = (&args.file, args.file.display());
    let start = peek(path).with_context(|| name.to_string())?;
    let is_named = |kind: &str| path.extension().is_some_and(|extension| extension == kind);
    if Model::is_model(&start) || is_named("lenc") {
        ensure!(
            !is_standard_stream(path),
            "standard input holds a model; give its path instead"
        );
        let model = args.pacing.load(path, args.read.options().rate)?;
        return output.result(&ModelSummary::new(&model));
    }
    ensure!(
        args.pacing == PacingArgs::default(),
        "the limits of the link apply to a model, and {name} is none"
    );
    let link = Census::recognise(&start).map(|(link, _)| link);
    match link.or(is_named("stream").then_some(Link::Bytes)) {
        Some(link) => output.result(&stream::inspect(path, link)?),
        None => output.result(&recording::inspect(path, &args.read, output)?),
    }
}

/// The first bytes, where they can be seen without being taken from the next reader.
fn peek(path: &Path) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    if is_standard_stream(path) {
        start.extend(io::stdin().lock().fill_buf()?);
    } else if path.is_file() {
        File::open(path)?
            .take(TELLING_BYTES)
            .read_to_end(&mut start)?;
    }
    Ok(start)
}
