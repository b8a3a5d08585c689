//! `lenc eval`.

mod excerpts;
mod matrix;
mod report;
mod spectrum;
mod summary;
mod tile;

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use lenc_codec::{Evaluation, Model, Recording};
use lenc_recording::AtomicFile;

pub use self::summary::Summary;
use crate::output::Output;
use crate::pacing_args::PacingArgs;
use crate::paths::refuse_overwriting_inputs;
use crate::read_args::{ReadArgs, read_rest};
use crate::row_shape::RowShape;

/// Multiples of the model's error at which the report also shows the classical transforms.
const FURTHER_ERRORS: [f64; 2] = [0.7, 1.6];

/// Measure bytes, error and device cost on a recording, beside classical transforms
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lenc eval ecg.lenc unseen.csv
  lenc eval ecg.lenc unseen.csv --report ecg.html --picture ecg.svg
  lenc eval ecg.lenc unseen.csv --packet-bytes 20 --json")]
pub struct Args {
    /// A model from `lenc train`
    model: PathBuf,
    /// A recording, best one that training never saw; - is standard input
    data: PathBuf,
    /// Write a page that shows what would be lost
    #[arg(long, value_name = "X.html")]
    report: Option<PathBuf>,
    /// Write a picture of the original against its reconstruction, where the error is typical
    #[arg(long, value_name = "X.svg")]
    picture: Option<PathBuf>,
    #[command(flatten)]
    pacing: PacingArgs,
    #[command(flatten)]
    read: ReadArgs,
}

/// All that the figures are drawn from.
struct Subject<'a> {
    model: &'a Model,
    recording: &'a Recording,
    summary: &'a Summary,
    shape: RowShape,
}

pub fn run(args: Args, output: &Output) -> anyhow::Result<()> {
    let mut output = *output;
    for (path, kind) in [(&args.report, "html"), (&args.picture, "svg")] {
        let Some(path) = path else { continue };
        refuse_overwriting_inputs(path, [&args.model, &args.data])?;
        let extension = path.extension().unwrap_or(kind.as_ref());
        ensure!(
            extension.eq_ignore_ascii_case(kind)
                || (kind, extension.to_str()) == ("html", Some("htm")),
            "{} would hold {}; end its name in .{kind}",
            path.display(),
            kind.to_uppercase()
        );
        // Fail now, and not after the measuring, if it cannot be written.
        drop(AtomicFile::create(path)?);
        if !output.has_data_on_stdout() {
            output = output.beside(path);
        }
    }
    ensure!(
        args.report.is_none() || args.report != args.picture,
        "--report and --picture name the same file"
    );
    let (model, reader) =
        args.pacing
            .load_with_recording(&args.model, &args.data, &args.read, &output)?;
    let recording = read_rest(reader, &output)?;
    let evaluation =
        Evaluation::new(&model, &recording).with_context(|| args.data.display().to_string())?;
    let further: &[f64] = if args.report.is_some() {
        &FURTHER_ERRORS
    } else {
        &[]
    };
    let summary = Summary::new(&model, &recording, evaluation, further);

    let subject = Subject {
        model: &model,
        recording: &recording,
        summary: &summary,
        shape: RowShape::of(&model),
    };
    if let Some(path) = &args.report {
        let title = format!("{} on {}", file_name(&args.model), file_name(&args.data));
        AtomicFile::save(path, report::page(&title, &subject)?.to_html().as_bytes())?;
    }
    if let Some(path) = &args.picture {
        AtomicFile::save(path, excerpts::sheet(&subject)?.to_svg().as_bytes())?;
    }
    summary
        .warnings()
        .iter()
        .for_each(|warning| output.warn(warning));
    output.result(&summary)
}

/// A page gets passed on, and the folders are nobody else's business.
fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

impl Subject<'_> {
    fn evaluation(&self) -> &Evaluation {
        &self.summary.evaluation
    }

    /// The label of an axis of time, and how far along it one row takes.
    fn time_axis(&self) -> (&'static str, f64) {
        let rate = self.model.layout().rate;
        rate.map_or(("row", 1.0), |rate| ("time (s)", 1.0 / rate))
    }
}
