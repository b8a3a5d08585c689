//! `lenc inspect`.

mod recording;

use std::path::PathBuf;

use crate::output::Output;
use crate::read_args::ReadArgs;

/// Show what a file holds
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lenc inspect walk.csv
  lenc inspect station.csv --missing -200 --json")]
pub struct Args {
    /// A recording; - is standard input
    file: PathBuf,
    #[command(flatten)]
    read: ReadArgs,
}

pub fn run(args: Args, output: &Output) -> anyhow::Result<()> {
    output.result(&recording::inspect(&args.file, &args.read, output)?)
}
