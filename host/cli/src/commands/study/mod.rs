//! `lenc study`.

mod plots;
mod report;
mod summary;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use lenc_nets::Backend;
use lenc_recording::{AtomicFile, Recording, is_standard_stream};
use lenc_study::cases::{CASES, Case, Source, from_recording, recording_plan};
use lenc_study::{Architecture, Dataset, Plan, Study};

use crate::output::Output;
use crate::paths::refuse_overwriting_inputs;
use crate::read_args::{ReadArgs, positive_number, report_warnings};
use summary::Summary;

const DEFAULT_WINDOW: usize = 32;

/// Compare linear and nonlinear encoders and decoders, and test whether a linear encoder suits the data
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lenc study swiss-roll --report roll.html
  lenc study beam --pin tip
  lenc study mnist --data digits/ --latent 8
  lenc study walk.csv --architecture pca      only the injectivity test, without training")]
pub struct Args {
    /// helix, knot, s-curve, swiss-roll, circle or mnist; the simulated stand-ins beam, paperclip or
    /// office; or a recording
    case: PathBuf,
    /// A latent dimension, pins included; may be repeated [default: the case's own]
    #[arg(long, value_name = "D", value_delimiter = ',')]
    latent: Vec<usize>,
    /// The file or folder of mnist (IDX or .npz), or the file of the case `recording`
    #[arg(long, value_name = "PATH")]
    data: Option<PathBuf>,
    /// Write a page with the table, the reconstructions, the latent spaces and the folds
    #[arg(long, value_name = "X.html")]
    report: Option<PathBuf>,
    /// Some of ae, lenc-ae, ldec-ae, lae and pca [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    architecture: Vec<Architecture>,
    /// Inputs that enter the latent vector as they are and come back exactly, by name or number (from 1)
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pin: Vec<String>,
    /// Add the UMAP loss, which keeps neighbours together in the latent space
    #[arg(long)]
    umap: bool,
    /// The error that the injectivity test allows, in percent of the variance
    #[arg(long, value_name = "PERCENT", default_value = "1", value_parser = positive_number)]
    tolerance: f64,
    /// A factor on the length of training
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = positive_number)]
    effort: f64,
    /// The seed of simulated points and of training
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Where the networks run
    #[arg(long, default_value_t)]
    backend: Backend,
    /// Rows of a time series that make one point [default: 32]
    #[arg(long, value_name = "ROWS")]
    window: Option<usize>,
    /// Take each row of a table as one point
    #[arg(long, conflicts_with = "window")]
    frames: bool,
    /// A recording to hold out [default: the last fifth]
    #[arg(long, value_name = "DATA")]
    test: Option<PathBuf>,
    #[command(flatten)]
    read: ReadArgs,
}

/// What is studied.
struct Subject {
    name: String,
    description: String,
    source: Option<Source>,
    dataset: Dataset,
    plan: Plan,
}

pub fn run(args: Args, output: &Output) -> Result<()> {
    ensure!(
        args.tolerance < 100.0,
        "--tolerance is a percentage of the variance, and must be below 100"
    );
    let device = args.backend.device()?;
    // A report that cannot be written should fail before the training, not after it.
    let report_file = args.report.as_deref().map(|path| {
        refuse_overwriting_inputs(
            path,
            [&args.case].into_iter().chain(&args.data).chain(&args.test),
        )?;
        anyhow::Ok(AtomicFile::create(path)?)
    });
    drop(report_file.transpose()?);

    let mut subject = choose_subject(&args, output)?;
    let plan = &mut subject.plan;
    plan.pin(&subject.dataset, &args.pin)?;
    if !args.latent.is_empty() {
        plan.latents.clone_from(&args.latent);
    }
    if !args.architecture.is_empty() {
        plan.architectures.clone_from(&args.architecture);
    }
    (plan.umap, plan.seed) = (args.umap, args.seed);
    (plan.effort, plan.tolerance) = (args.effort as f32, args.tolerance as f32 / 100.0);

    let progress = output.progress("training", Some(plan.total_steps()));
    progress.tick();
    let study = Study::run(&subject.dataset, plan, &device, &|| progress.inc(1))?;
    drop(progress);

    let summary = Summary::new(&subject, &study);
    let Some(path) = &args.report else {
        return output.result(&summary);
    };
    let page = report::page(&subject, &study, &summary)?;
    AtomicFile::save(path, page.to_html().as_bytes())?;
    output.note(format_args!("wrote {}", path.display()));
    output.beside(path).result(&summary)
}

fn choose_subject(args: &Args, output: &Output) -> Result<Subject> {
    let name = args.case.to_string_lossy();
    if let Some(case) = Case::named(&name) {
        let as_recording = args.window.is_some() || args.frames || args.test.is_some();
        ensure!(
            !as_recording && args.read.options() == Default::default(),
            "{name} is a built-in case, and takes no flags for reading recordings; for a file of that name write ./{name}"
        );
        let dataset = case.dataset(args.data.as_deref(), args.seed)?;
        let description = case.description.to_owned();
        return Ok(Subject {
            name: name.into(),
            description,
            source: Some(case.source),
            dataset,
            plan: case.plan(),
        });
    }
    let path = match &args.data {
        Some(path) if name == "recording" => path,
        None if args.case.exists() || is_standard_stream(&args.case) => &args.case,
        _ => {
            let names = CASES.map(|case| case.name).join(", ");
            bail!(
                "{name:?} is no case; give one of {names}, or the path of a recording without --data"
            )
        }
    };
    let read = |path: &Path| {
        let mut reader = args.read.open(path, output)?;
        let recording = Recording::from_reader(&mut reader)?;
        report_warnings(&reader, output);
        anyhow::Ok(recording)
    };
    let (train, test) = (read(path)?, args.test.as_deref().map(read).transpose()?);
    let frames = args.frames || train.layout.shape.len() > 1;
    let window = args
        .window
        .unwrap_or(if frames { 1 } else { DEFAULT_WINDOW });
    let dataset = from_recording(&train, test.as_ref(), window)?;
    let whole: usize = test
        .iter()
        .chain([&train])
        .map(|recording| recording.rows() / window)
        .sum();
    let left_out = whole - dataset.train.count() - dataset.test.count();
    if left_out > 0 {
        output.warn(format_args!(
            "left out {left_out} of {whole} points, which have missing values"
        ));
    }
    let description = match window {
        1 => "A recording, frame by frame.".to_owned(),
        rows => format!("A recording, in windows of {rows} rows."),
    };
    Ok(Subject {
        name: path.display().to_string(),
        description,
        source: None,
        plan: recording_plan(&dataset),
        dataset,
    })
}
