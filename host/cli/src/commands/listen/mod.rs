//! `lenc listen`.

mod decoders;
mod destination;
mod heat_map;
mod session;
mod view;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use lenc_codec::Model;
use lenc_link::{Capture, Link};
use lenc_recording::is_standard_stream;

pub use self::session::{Plan, listen};
use crate::decode_args::DecodeArgs;
use crate::interrupt;
use crate::output::Output;
use crate::port_args::PortArgs;
use crate::read_args::positive_number;

/// Decode a board's stream as it arrives, and keep the raw bytes beside the output
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lenc listen ecg.lenc -o live.csv --view               until q or Ctrl-C; keeps live.stream
  lenc listen models/*.lenc -o night.npy --seconds 3600 --skip-lead
  lenc listen ecg.lenc --port /dev/ttyUSB0 -o - | head")]
pub struct Args {
    /// The model that the board runs, or several; the id in the packets picks one
    #[arg(required = true)]
    model: Vec<PathBuf>,
    #[command(flatten)]
    port: PortArgs,
    /// The new .csv, .npy or .wav file, written at the end; - is CSV on standard output
    #[arg(short, long, value_name = "DATA")]
    output: PathBuf,
    /// The new file for the raw bytes [default: the output's name with .stream, numbered if taken]
    #[arg(long, value_name = "STREAM")]
    capture: Option<PathBuf>,
    /// Show the signal in the terminal
    #[arg(long)]
    view: bool,
    /// Stop this long after the port was opened
    #[arg(long, value_parser = positive_number)]
    seconds: Option<f64>,
    /// Stop after this many rows, counted from the first that arrives
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..))]
    rows: Option<u64>,
    #[command(flatten)]
    decoding: DecodeArgs,
}

pub fn run(args: Args, output: &Output) -> anyhow::Result<()> {
    interrupt::catch()?;
    let models = load_distinct(&args.model)?;
    let output = output.beside(&args.output);
    let can_draw = io::stdout().is_terminal() && !output.has_data_on_stdout();
    if args.view && !can_draw {
        output.note("standard output is no free terminal, so --view shows nothing");
    }
    let plan = Plan {
        output: &args.output,
        view: args.view && can_draw,
        seconds: args.seconds,
        rows: args.rows,
        decoding: args.decoding,
    };
    destination::check(&models, &plan)?;
    let port = args.port.name()?;
    let capture = match &args.capture {
        Some(path) => {
            ensure!(!is_standard_stream(path), "--capture needs a file");
            Capture::create(path)?.protected()
        }
        None => Capture::create_numbered(&capture_beside(&args.output))?.protected(),
    };
    // The capture may have taken the output's name.
    destination::refuse_existing(&args.output)?;
    let link = Link::open(&port, args.port.baud, Some(capture.clone()))?;
    output.note(format_args!(
        "listening on {port} at {} baud, and keeping the stream in {}; Ctrl-C stops",
        args.port.baud,
        capture.path().display()
    ));
    let heard = listen(&models, link, capture, &plan, &output)?;
    heard.summary.warn(&output);
    output.result(&heard)
}

fn load_distinct(paths: &[PathBuf]) -> anyhow::Result<Vec<Model>> {
    let mut models: Vec<Model> = Vec::new();
    for path in paths {
        let model = Model::load(path)?;
        if let Some(twin) = models.iter().position(|other| other.id() == model.id()) {
            bail!(
                "{} and {} are both for encoder {}; give only one of them",
                paths[twin].display(),
                path.display(),
                model.id()
            );
        }
        models.push(model);
    }
    Ok(models)
}

/// Standard output, a device and a pipe have no folder to speak of.
fn capture_beside(output: &Path) -> PathBuf {
    match is_standard_stream(output) || output.exists() {
        true => PathBuf::from("listen.stream"),
        false => output.with_extension("stream"),
    }
}
