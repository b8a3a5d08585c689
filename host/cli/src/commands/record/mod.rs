//! `lenc record`.

mod destination;
mod session;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use lenc_link::{Event, Link};

use self::destination::Destination;
use self::session::Session;
use crate::interrupt;
use crate::output::Output;
use crate::port_args::PortArgs;
use crate::read_args::positive_number;

/// Capture raw samples from lenc firmware without a model, or from any sketch that prints numbers
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lenc record -o walk.csv                        until Ctrl-C
  lenc record -o walk.npy --seconds 300
  lenc record --port /dev/ttyUSB0 --baud 9600 --rate 50 -o tilt.csv")]
pub struct Args {
    #[command(flatten)]
    port: PortArgs,
    /// The new .csv, .npy or .wav file; - is CSV on standard output
    #[arg(short, long, value_name = "DATA")]
    output: PathBuf,
    /// Stop this long after the first row
    #[arg(long, value_parser = positive_number)]
    seconds: Option<f64>,
    /// Stop after this many rows
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..))]
    rows: Option<u64>,
    /// Rows per second; wins over the rate that the firmware announces
    #[arg(long, value_name = "HZ", value_parser = positive_number)]
    rate: Option<f64>,
}

const POLL: Duration = Duration::from_millis(50);
/// What `--seconds` allows a board for starting up.
const START_UP_SECONDS: f64 = 5.0;

pub fn run(args: Args, output: &Output) -> anyhow::Result<()> {
    interrupt::catch()?;
    let destination = Destination::claim(&args.output)?;
    let port = args.port.name()?;
    let mut link = Link::open(&port, args.port.baud, None)?;
    output.note(format_args!(
        "recording from {port} at {} baud; Ctrl-C stops",
        args.port.baud
    ));
    let opened = Instant::now();
    let mut session = Session::new(destination, args.rate, args.rows, *output);
    loop {
        let elapsed = match session.first_numbers() {
            Some(first) => first.elapsed().as_secs_f64(),
            None => opened.elapsed().as_secs_f64() - START_UP_SECONDS,
        };
        if interrupt::requested()
            || session.is_complete()
            || args.seconds.is_some_and(|limit| elapsed >= limit)
        {
            break;
        }
        let event = link.next(POLL)?;
        let is_closed = event == Some(Event::Closed);
        session.advance(event)?;
        if is_closed {
            break;
        }
    }
    for event in link.close()? {
        session.advance(Some(event))?;
    }
    output.beside(&args.output).result(&session.finish()?)
}
