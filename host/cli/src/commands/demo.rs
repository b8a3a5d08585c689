//! `lenc demo`.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use lenc_boards::{Board, Firmware};
use lenc_codec::{Evaluation, Model, Pacing, Target, TrainOptions};
use lenc_link::{Capture, Link};
use lenc_recording::{Precision, ReadOptions, Recording};
use serde::Serialize;

use super::eval::Summary;
use super::listen::{Plan, listen};
use super::train::with_progress;
use crate::firmware_args::{board_parser, firmware_for};
use crate::output::Output;
use crate::read_args::positive_number;
use crate::simulate::Sensor;

const LATENCY_SECONDS: f64 = 1.0;
/// The length of the unseen recording, as a share of the one trained on.
const UNSEEN_SHARE: f64 = 0.2;
const FILES: [&str; 5] = [
    "train.csv",
    "unseen.csv",
    "model.lenc",
    "received.stream",
    "received.csv",
];

/// Run the whole chain on a simulated sensor: train, encode on the device, listen, compare
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lenc demo
  lenc demo --board microbit                     the board's own ELF, in QEMU
  lenc demo --sensor thermal --keep thermal/     keeps the recordings, the model and the stream")]
pub struct Args {
    /// What to simulate
    #[arg(long, value_enum, default_value = "heartbeat")]
    sensor: Sensor,
    /// Run this board's ELF in QEMU [default: the same loop, natively]
    #[arg(long, value_parser = board_parser(Board::is_emulated))]
    board: Option<&'static Board>,
    /// Minutes of the signal to train on; the unseen recording is a fifth as long
    #[arg(long, default_value = "10", value_parser = clap::value_parser!(u32).range(1..=600))]
    minutes: u32,
    /// Scales the time spent on training; 1 is what `lenc train` spends
    #[arg(long, default_value = "0.6", value_parser = positive_number)]
    effort: f64,
    /// The folder to leave the recordings, the model and the stream in
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

#[derive(Serialize)]
struct Shown {
    sensor: Sensor,
    board: Option<&'static str>,
    #[serde(flatten)]
    summary: Summary,
}

pub fn run(args: Args, output: &Output) -> anyhow::Result<()> {
    let scratch = tempfile::tempdir()?;
    let folder = args.keep.as_deref().unwrap_or(scratch.path());
    let paths = FILES.map(|name| folder.join(name));
    for path in &paths {
        ensure!(
            !path.exists(),
            "{} already exists; give --keep another folder",
            path.display()
        );
    }
    let [
        training_path,
        unseen_path,
        model_path,
        stream_path,
        received_path,
    ] = &paths;
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;

    let seconds = 60.0 * f64::from(args.minutes);
    let training = args.sensor.record(seconds, 0);
    let unseen = args.sensor.record(UNSEEN_SHARE * seconds, 1);
    output.note(format_args!(
        "1. simulated {seconds} s of {}",
        training.layout
    ));

    let rmse = args.sensor.tolerable_error();
    output.note(format_args!(
        "2. training for an RMS error of {rmse} counts and a latency of {LATENCY_SECONDS} s"
    ));
    let usual = TrainOptions::default();
    let options = TrainOptions {
        target: Target::Rmse(vec![rmse]),
        pacing: Pacing {
            max_latency: Some(LATENCY_SECONDS),
            ..Pacing::default()
        },
        effort: args.effort,
        // The board's program and queues need the other half.
        ram_budget: (args.board).map_or(usual.ram_budget, |board| {
            usual.ram_budget.min(board.ram_bytes / 2)
        }),
        ..usual
    };
    let recordings = [training];
    let model = with_progress(output, |progress| {
        lenc_codec::train(&recordings, &options, progress)
    })?;
    recordings[0].write(training_path, Precision::Single)?;
    unseen.write(unseen_path, Precision::Single)?;
    model.save(model_path)?;

    let device = args
        .board
        .map_or("the firmware's loop".to_owned(), |board| {
            format!(
                "{}, in QEMU (the first build takes a minute or two)",
                board.description
            )
        });
    output.note(format_args!(
        "3. playing {} s that training never saw through {device}, and listening",
        UNSEEN_SHARE * seconds
    ));
    let evaluation = transmit(
        &model,
        &unseen,
        args.board,
        stream_path,
        received_path,
        output,
    )?;

    output.note("4. comparing with classical transforms\n");
    let shown = Shown {
        sensor: args.sensor,
        board: args.board.map(|board| board.name),
        summary: Summary::new(&model, &unseen, evaluation, &[]),
    };
    output.result(&shown)?;
    if args.keep.is_some() {
        output.note(format_args!(
            "\nkept in {}: {}",
            folder.display(),
            FILES.join(", ")
        ));
    }
    Ok(())
}

/// Plays `recording` through the firmware, and measures what a listener makes of it.
fn transmit(
    model: &Model,
    recording: &Recording,
    board: Option<&'static Board>,
    stream_path: &Path,
    received_path: &Path,
    output: &Output,
) -> anyhow::Result<Evaluation> {
    let mut counts = Vec::new();
    model.counts(&recording.values, 0, &mut counts)?;
    let capture = Capture::create(stream_path)?;
    let (link, device) = connect(&firmware_for(model)?, board, counts, capture.clone())?;
    let heard = listen(
        std::slice::from_ref(model),
        link,
        capture,
        &Plan::whole(received_path),
        output,
    );
    // The port closes only when the device has ended, and its failure is the cause of any other.
    if heard.is_ok() || device.is_finished() {
        device.join().expect("the device's thread does not panic")?;
    }
    let report = heard?.summary.report;
    let received = Recording::read(received_path, &ReadOptions::default())?;
    Ok(Evaluation::of_decoded(
        model,
        recording,
        received.values,
        report,
    ))
}

type Device = std::thread::JoinHandle<Result<(), lenc_boards::Error>>;

/// Starts the device behind a pseudo-terminal or, where there are none, a pipe.
fn connect(
    firmware: &Firmware,
    board: Option<&'static Board>,
    counts: Vec<i32>,
    capture: Capture,
) -> anyhow::Result<(Link, Device)> {
    #[cfg(unix)]
    {
        let (port, device) = lenc_boards::emulate_on_terminal(firmware, board, counts)?;
        Ok((
            Link::open(&port, lenc_link::DEFAULT_BAUD, Some(capture))?,
            device,
        ))
    }

    #[cfg(not(unix))]
    {
        let ((reader, mut writer), firmware) = (std::io::pipe()?, firmware.clone());
        let play = move || lenc_boards::emulate(&firmware, board, &counts, &mut writer);
        Ok((
            Link::from_reader(reader, Some(capture)),
            std::thread::spawn(play),
        ))
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.summary.fmt(f)
    }
}
