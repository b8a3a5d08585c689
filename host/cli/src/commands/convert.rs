//! `lenc convert`.

use std::fmt;
use std::path::PathBuf;

use lenc_recording::{Layout, Writer};
use serde::Serialize;

use crate::output::Output;
use crate::paths::refuse_overwriting_inputs;
use crate::read_args::{ReadArgs, report_warnings};

/// Write the signal columns of a recording, as lenc reads them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lenc convert scope.txt -o scope.npy
  lenc convert station.csv --missing -200 --columns 3-6 -o clean.csv
  lenc convert 100.hea -o - | head")]
pub struct Args {
    /// Delimited text, .npy, .npz, WAV, WFDB or EDF; - is standard input
    data: PathBuf,
    /// The .csv, .npy or .wav file to write; - is CSV on standard output
    #[arg(short, long, value_name = "DATA")]
    output: PathBuf,
    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Serialize)]
struct Converted {
    output: String,
    rows: u64,
    missing_values: usize,
    #[serde(flatten)]
    layout: Layout,
}

pub fn run(args: Args, output: &Output) -> anyhow::Result<()> {
    refuse_overwriting_inputs(&args.output, [&args.data])?;
    let mut reader = args.read.open(&args.data, output)?;
    let mut writer = Writer::create(&args.output, reader.layout(), reader.precision())?;
    let progress = output.progress("rows", None);
    let (mut block, mut missing_values) = (Vec::new(), 0);
    while reader.read(&mut block)? > 0 {
        missing_values += block.iter().filter(|value| value.is_nan()).count();
        writer.write(&block)?;
        progress.set_position(writer.rows());
    }
    let rows = writer.rows();
    writer.finish()?;
    drop(progress);
    report_warnings(&reader, output);
    output.beside(&args.output).result(&Converted {
        output: args.output.display().to_string(),
        rows,
        missing_values,
        layout: reader.layout().clone(),
    })
}

impl fmt::Display for Converted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "wrote {} rows to {}", self.rows, self.output)?;
        if self.missing_values > 0 {
            write!(
                f,
                "; missing values, written as NaN: {}",
                self.missing_values
            )?;
        }
        Ok(())
    }
}
