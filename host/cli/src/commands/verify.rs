//! `lenc verify`.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, bail};
use lenc_boards::Feeder;
use lenc_codec::StreamEncoder;
use serde::Serialize;

use crate::output::Output;
use crate::pacing_args::PacingArgs;
use crate::playback::{Playback, rows_per_step};
use crate::port_args::PortArgs;
use crate::read_args::ReadArgs;

/// Play a recording through a flashed board, and compare its bytes with the workstation's
#[derive(clap::Args)]
#[command(after_help = "\
The board stops sampling meanwhile, and then starts a new stream.

Examples:
  lenc verify ecg.lenc night.csv
  lenc verify ecg.lenc night.csv --port /dev/ttyACM0 --max-latency 1")]
pub struct Args {
    /// The model that the board was flashed with
    model: PathBuf,
    /// The recording; - is standard input
    data: PathBuf,
    #[command(flatten)]
    port: PortArgs,
    #[command(flatten)]
    pacing: PacingArgs,
    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Serialize)]
struct Verified {
    port: String,
    rows: u64,
    bytes: u64,
}

pub fn run(args: Args, output: &Output) -> anyhow::Result<()> {
    let (model, reader) =
        args.pacing
            .load_with_recording(&args.model, &args.data, &args.read, output)?;
    let playback = Playback::new(&model, reader, &args.data);
    let port = args.port.name()?;
    let flashed = lenc_boards::Model::new(model.words(), model.settings())?;
    let board = Feeder::connect(lenc_link::open_port(&port, args.port.baud)?, &flashed);
    let mut board = board.with_context(|| port.clone())?;

    let mut memory = Vec::new();
    let mut encoder = StreamEncoder::new(&model, &mut memory);
    let mut streams = Streams::default();
    let rows = playback.counts(rows_per_step(&model), output, |values, counts, rows| {
        encoder.push(values, &mut |packet| streams.expect(packet))?;
        board.play(counts, &mut streams.found)?;
        streams.compare(rows)
    })?;
    encoder.flush(&mut |packet| streams.expect(packet));
    board.flush(&mut streams.found)?;
    streams.compare(rows)?;
    let bytes = streams.equal;
    output.result(&Verified { port, rows, bytes })
}

/// What the two encoders have sent since they were last compared.
#[derive(Default)]
struct Streams {
    expected: Vec<u8>,
    found: Vec<u8>,
    /// The bytes before these.
    equal: u64,
}

impl Streams {
    fn expect(&mut self, packet: &[u8]) -> bool {
        self.expected.extend_from_slice(packet);
        true
    }

    fn compare(&mut self, rows: u64) -> anyhow::Result<()> {
        let pairs = self.expected.iter().zip(&self.found);
        self.equal += pairs.take_while(|(a, b)| a == b).count() as u64;
        if self.expected != self.found {
            bail!(
                "the board's stream differs from the workstation's after {} bytes, within the first {rows} rows; flash it again with this version of lenc",
                self.equal
            );
        }
        self.expected.clear();
        self.found.clear();
        Ok(())
    }
}

impl fmt::Display for Verified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { port, rows, bytes } = self;
        write!(
            f,
            "the board on {port} sent the same {bytes} bytes as the workstation for {rows} rows"
        )
    }
}
