//! `lenc train`.

use std::path::PathBuf;

use anyhow::Context;
use clap::ValueEnum;
use lenc_codec::{Backend, Link, Model, Pacing, Target, TrainOptions};
use lenc_recording::{AtomicFile, Recording};

use crate::model_summary::{ModelSummary, figure};
use crate::output::Output;
use crate::pacing_args::PacingArgs;
use crate::paths::{check_model_output, refuse_overwriting_inputs};
use crate::read_args::{ReadArgs, positive_number};
use crate::recording_fit::{IncompleteRows, warn_of_other_channels};

/// Latencies above this many seconds are pointed out.
const NOTABLE_LATENCY: f64 = 2.0;

/// Learn an encoder and its decoder from recordings
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lenc train ecg.csv --rmse 5 --max-latency 1 -o ecg.lenc
  lenc train monday.csv tuesday.csv --snr 25 -o imu.lenc
  lenc train spectra.npy --frames --rate 2 --bytes-per-second 20 -o spectra.lenc
  lenc train more.csv --decoder-only ecg.lenc -o better.lenc")]
pub struct Args {
    /// Recordings of one sensor; windows never span two
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// The RMS error, in the data's units: one value over all channels, or one for each
    #[arg(long, value_name = "E", value_delimiter = ',', value_parser = positive_number, conflicts_with = "snr")]
    rmse: Vec<f64>,
    /// The signal-to-noise ratio of each channel [default: 20, unless --bytes-per-second is given]
    #[arg(long, value_name = "DB")]
    snr: Option<f64>,
    /// Each row of a table is one frame, such as a spectrum
    #[arg(long)]
    frames: bool,
    /// The most flash for the encoder and its model, such as 65536 or 64KiB
    #[arg(long, value_name = "BYTES", default_value = "128KiB", value_parser = size)]
    flash_budget: usize,
    /// The most RAM for the encoder
    #[arg(long, value_name = "BYTES", default_value = "48KiB", value_parser = size)]
    ram_budget: usize,
    /// Let a series' matrix cost the device about twice the cycles, for about a tenth fewer bytes
    #[arg(long)]
    spare_cycles: bool,
    /// What carries the packets
    #[arg(long, value_enum, default_value = "bytes")]
    link: LinkKind,
    /// Scales the time spent: 0.1 is quick, 3 gives fewer bytes
    #[arg(long, default_value = "1", value_parser = positive_number)]
    effort: f64,
    /// The same seed gives the same model file
    #[arg(long, default_value = "0")]
    seed: u64,
    /// Where the networks run: flex, ndarray or wgpu
    #[arg(long, default_value = "flex")]
    backend: Backend,
    /// Improve this model's decoder; its encoder and id stay, so nothing needs flashing
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["rmse", "snr", "frames", "flash_budget", "ram_budget", "spare_cycles",  "link"])]
    decoder_only: Option<PathBuf>,
    #[command(flatten)]
    pacing: PacingArgs,
    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum LinkKind {
    /// A stream of bytes, such as a UART; packets get a CRC-32 and COBS
    #[value(alias = "byte", alias = "serial")]
    Bytes,
    /// A radio that frames and checks packets by itself, such as BLE or LoRaWAN
    Packet,
}

pub fn run(args: Args, output: &Output) -> anyhow::Result<()> {
    refuse_overwriting_inputs(&args.output, args.data.iter().chain(&args.decoder_only))?;
    check_model_output(&args.output)?;
    // Fail now, and not after minutes of training, if the model cannot be written.
    drop(AtomicFile::create(&args.output)?);
    let earlier = args
        .decoder_only
        .as_ref()
        .map(|path| args.pacing.load(path, args.read.options().rate));
    let earlier = earlier.transpose()?;
    let recordings = args
        .data
        .iter()
        .map(|path| args.read.read_whole(path, output));
    let recordings = recordings.collect::<anyhow::Result<Vec<_>>>()?;
    let (expected, source) = match &earlier {
        Some(model) => (model.layout(), "the model".to_owned()),
        None => (&recordings[0].layout, args.data[0].display().to_string()),
    };
    for (path, Recording { layout, values }) in args.data.iter().zip(&recordings) {
        let name = path.display().to_string();
        lenc_codec::check_same_rows(expected, layout).with_context(|| name.clone())?;
        warn_of_other_channels(expected, &source, layout, &name, output);
        let mut incomplete = IncompleteRows::new(layout);
        incomplete.add(values);
        incomplete.warn(layout, &name, "left out", output);
    }
    let options = args.options();
    let model = match earlier {
        None => with_progress(output, |progress| {
            lenc_codec::train(&recordings, &options, progress)
        })?,
        Some(earlier) => improve(&earlier, &recordings, options, output)?,
    };
    model.save(&args.output)?;

    let summary = ModelSummary::new(&model);
    let row_seconds = model.layout().rate.map_or(0.0, f64::recip);
    if let Some(seconds) = summary
        .latency_seconds
        .filter(|&seconds| seconds > NOTABLE_LATENCY.max(row_seconds))
        && model.pacing().max_latency.is_none()
    {
        let sooner = figure((16.0 * row_seconds).min(seconds / 2.0).max(1.0));
        output.warn(format_args!("a packet takes about {seconds:.0} s to fill; train with --max-latency {sooner} to send sooner, for more bytes"));
    }
    if args
        .rmse
        .iter()
        .zip(model.rmse())
        .any(|(asked, got)| got > &(1.001 * asked))
    {
        output.warn("whole counts come back exactly at an error of 0.125, so nothing less is asked of the model");
    }
    output.beside(&args.output).result(&summary)
}

fn improve(
    model: &Model,
    recordings: &[Recording],
    options: TrainOptions,
    output: &Output,
) -> anyhow::Result<Model> {
    let options = TrainOptions {
        target: Target::Snr(0.0),
        pacing: Pacing::default(),
        ..options
    };
    let (improved, share) = with_progress(output, |progress| {
        lenc_codec::improve_decoder(model, recordings, &options, progress)
    })?;
    match share < 1.0 {
        true => output.note(format_args!("the error on held-out rows fell by {:.1}%", 100.0 * (1.0 - share))),
        false => output.note("further training did not lower the error on held-out rows; the decoder stays as it was"),
    }
    Ok(improved)
}

/// Runs a training task under a progress bar.
pub fn with_progress<T>(output: &Output, task: impl FnOnce(&lenc_codec::Progress) -> T) -> T {
    const TICKS: u64 = 1000;
    let bar = output.progress("training", Some(TICKS));
    task(&|done, doing| {
        bar.set_position(bar.position().max((done * TICKS as f64) as u64));
        if bar.message() != doing {
            bar.set_message(doing.to_owned());
        }
    })
}

impl Args {
    fn options(&self) -> TrainOptions {
        let defaults = TrainOptions::default();
        TrainOptions {
            target: match (&self.rmse[..], self.snr, self.pacing.bytes_per_second) {
                ([_, ..], ..) => Target::Rmse(self.rmse.clone()),
                (_, Some(decibels), _) => Target::Snr(decibels),
                (.., Some(_)) => Target::Bytes,
                _ => defaults.target,
            },
            frames: self.frames,
            flash_budget: self.flash_budget,
            ram_budget: self.ram_budget,
            spare_cycles: self.spare_cycles,
            link: match self.link {
                LinkKind::Bytes => Link::Bytes,
                LinkKind::Packet => Link::Packet,
            },
            pacing: self.pacing.over(defaults.pacing),
            effort: self.effort,
            seed: self.seed,
            backend: self.backend,
        }
    }
}

/// Bytes, or with K or M in any usual spelling, 1024 times as many for each.
fn size(text: &str) -> Result<usize, String> {
    let lower = text.to_ascii_lowercase();
    let number = lower.trim_end_matches('b').trim_end_matches('i');
    let (number, unit) = match (number.strip_suffix('k'), number.strip_suffix('m')) {
        (Some(number), _) => (number, 1 << 10),
        (_, Some(number)) => (number, 1 << 20),
        _ => (number, 1),
    };
    let number =
        positive_number(number.trim()).map_err(|_| "expected a size such as 65536 or 64KiB")?;
    Ok((number * f64::from(unit)) as usize)
}
