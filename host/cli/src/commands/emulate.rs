//! `lenc emulate`.

use std::fmt;
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Context;
use lenc_boards::{Board, Emulator, Feeder};
use lenc_recording::AtomicFile;
use serde::Serialize;

use crate::firmware_args::{board_parser, firmware_for};
use crate::output::Output;
use crate::pacing_args::PacingArgs;
use crate::paths::{check_stream_output, refuse_overwriting_inputs};
use crate::playback::{Playback, rows_per_step};
use crate::read_args::{ReadArgs, positive_number};

/// How often rows are fed under --speed.
const STEPS_PER_SECOND: f64 = 50.0;

/// Play a recording through the firmware, to a pseudo-terminal or a file
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lenc emulate ecg.lenc night.csv --speed 1 --max-latency 1    prints a port for `lenc listen`
  lenc emulate ecg.lenc night.csv --board microbit -o night.stream")]
pub struct Args {
    /// A model from `lenc train`
    model: PathBuf,
    /// The recording; - is standard input
    data: PathBuf,
    /// Run this board's ELF in QEMU [default: the same loop, natively]
    #[arg(long, value_parser = board_parser(Board::is_emulated))]
    board: Option<&'static Board>,
    /// The stream file to write; - is standard output [default: a pseudo-terminal, whose path is printed]
    #[arg(short, long, value_name = "STREAM")]
    output: Option<PathBuf>,
    /// Play at this multiple of real time [default: as fast as possible]
    #[arg(long, value_name = "FACTOR", value_parser = positive_number)]
    speed: Option<f64>,
    #[command(flatten)]
    pacing: PacingArgs,
    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Serialize)]
struct Played {
    rows: u64,
    bytes: u64,
}

pub fn run(args: Args, output: &Output) -> anyhow::Result<()> {
    let (model, reader) =
        args.pacing
            .load_with_recording(&args.model, &args.data, &args.read, output)?;
    let playback = Playback::new(&model, reader, &args.data);
    let rate = model
        .layout()
        .rate
        .context("--speed needs the sample rate; give --rate");
    let pace = args
        .speed
        .map(|speed| rate.map(|rate| rate * speed))
        .transpose()?;
    let start = || {
        if let Some(board) = args.board.filter(|board| board.is_emulated()) {
            output.note(format_args!(
                "building for {}; the first time takes a minute or two",
                board.description
            ));
        }
        anyhow::Ok(Player {
            feeder: Emulator::start(&firmware_for(&model)?, args.board)?,
            step_rows: pace.map_or(rows_per_step(&model), |pace| {
                (pace / STEPS_PER_SECOND).ceil().max(1.0) as usize
            }),
            playback,
            pace,
        })
    };
    let Some(path) = &args.output else {
        return play_on_terminal(start()?, output);
    };
    refuse_overwriting_inputs(path, [&args.model, &args.data])?;
    check_stream_output(path)?;
    let played = if lenc_recording::is_standard_stream(path) && pace.is_some() {
        start()?.play(&mut std::io::stdout(), output)?
    } else {
        let mut file = AtomicFile::create(path)?;
        let played = start()?.play(&mut file, output)?;
        file.commit()?;
        played
    };
    output.beside(path).result(&played)
}

#[cfg(unix)]
fn play_on_terminal(player: Player, output: &Output) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Opened<'a> {
        port: &'a str,
    }

    impl fmt::Display for Opened<'_> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(self.port)
        }
    }

    let mut terminal = lenc_boards::Terminal::open()?;
    let port = terminal.path();
    output.result(&Opened { port })?;
    output.note(format_args!(
        "waiting for a listener: lenc listen MODEL --port {port} -o DATA"
    ));
    let played = player.play(&mut terminal, output)?;
    terminal.close()?;
    output.note(played);
    Ok(())
}

#[cfg(not(unix))]
fn play_on_terminal(_: Player, _: &Output) -> anyhow::Result<()> {
    anyhow::bail!("this system has no pseudo-terminals; give -o STREAM")
}

struct Player<'a> {
    feeder: Feeder<Emulator>,
    playback: Playback<'a>,
    step_rows: usize,
    /// Rows per second.
    pace: Option<f64>,
}

impl Player<'_> {
    fn play(mut self, stream: &mut dyn Write, output: &Output) -> anyhow::Result<Played> {
        let started = Instant::now();
        let rows = self
            .playback
            .counts(self.step_rows, output, |_, counts, rows| {
                if let Some(pace) = self.pace {
                    let due =
                        Duration::try_from_secs_f64(rows as f64 / pace).unwrap_or(Duration::MAX);
                    std::thread::sleep(due.saturating_sub(started.elapsed()));
                }
                self.feeder.play(counts, stream)?;
                Ok(stream.flush()?)
            })?;
        self.feeder.flush(stream)?;
        let bytes = self.feeder.stream_bytes();
        Ok(Played { rows, bytes })
    }
}

impl fmt::Display for Played {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "played {} rows into {} bytes", self.rows, self.bytes)
    }
}
