//! The default model of each data set, at the set's first operating point.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use lenc_recording::{ReadOptions, Recording};
use lenc_shared::Params;
use lenc_shared::cost::Activity;
use safetensors::SafeTensors;

use super::{job, reference, root};
use crate::tools::output;

pub struct Model {
    pub set: String,
    pub words: Vec<u32>,
    /// What training measured, from which `lenc inspect` estimates.
    pub activity: Activity,
    /// The test split, as the sensor would deliver it.
    pub samples: Vec<i32>,
}

impl Model {
    pub fn params(&self) -> Result<Params<'_>> {
        job::parse(&self.words)
    }
}

/// The models of `sets`, or of all sets. Those that `folder` lacks are trained into it.
pub fn load(folder: &Path, sets: &[&str]) -> Result<Vec<Model>> {
    fs::create_dir_all(folder)?;
    let mut models = Vec::<Model>::new();
    for line in fs::read_to_string(reference("bench/points.csv")?)?
        .lines()
        .skip(1)
    {
        let [set, kind, rmse, _] = line.split(',').collect::<Vec<_>>()[..] else {
            bail!("points.csv has the line {line:?}");
        };
        if models.iter().any(|model| model.set == set) || !(sets.is_empty() || sets.contains(&set))
        {
            continue;
        }
        let path = folder.join(format!("{set}-{rmse}.lenc"));
        if !path.exists() {
            train(set, kind == "frames", rmse, &path)?;
        }
        models.push(read(set, &path).with_context(|| path.display().to_string())?);
    }
    ensure!(
        models.len() >= sets.len(),
        "not all of {sets:?} are data sets"
    );
    Ok(models)
}

/// A split's file, and the array to take from it if it has several.
fn split(set: &str, name: &str) -> Result<(PathBuf, Option<String>)> {
    let plain = reference(&format!("data/{set}/{name}.npy")).map(|path| (path, None));
    plain.or_else(|_| {
        Ok((
            reference(&format!("data/{set}/{name}.npz"))?,
            Some("images".into()),
        ))
    })
}

fn train(set: &str, frames: bool, rmse: &str, path: &Path) -> Result<()> {
    let (data, array) = split(set, "train")?;
    output(
        Command::new(env!("CARGO"))
            .args(["run", "--quiet", "--release", "--", "train"])
            .arg(data)
            .args(array.map(|array| format!("--columns={array}")))
            .args(frames.then_some("--frames"))
            .args(["--rmse", rmse, "-o"])
            .arg(path)
            .current_dir(root()),
    )?;
    Ok(())
}

fn read(set: &str, path: &Path) -> Result<Model> {
    let bytes = fs::read(path)?;
    let tensor = SafeTensors::deserialize(&bytes)?.tensor("encoder")?.data();
    let words = tensor.as_chunks().0.iter().copied().map(u32::from_le_bytes);
    let words: Vec<u32> = words.collect();
    let (_, header) = SafeTensors::read_metadata(&bytes)?;
    let description = header.metadata().as_ref().and_then(|all| all.get("lenc"));
    let description: serde_json::Value = serde_json::from_str(description.context("not a model")?)?;
    let trained = |name: &str| {
        let figure = description["training"][name].as_f64();
        figure.with_context(|| format!("the model has no {name}"))
    };

    let (data, array) = split(set, "test")?;
    let options = ReadOptions {
        columns: array.into_iter().collect(),
        ..ReadOptions::default()
    };
    let values = Recording::read(&data, &options)?.values;
    let params = job::parse(&words)?;
    let scales = (0..params.channels.len())
        .cycle()
        .map(|channel| params.floats.get(channel));
    let samples = values
        .iter()
        .zip(scales)
        .map(|(&value, scale)| match scale {
            Some(scale) => scale.count(value as f32 - scale.origin),
            None => value.round() as i32,
        });
    Ok(Model {
        set: set.into(),
        samples: samples.collect(),
        activity: Activity {
            nonzero_share: trained("nonzero_share")? as f32,
            sharp_share: trained("sharp_share")? as f32,
            sharp_per_window: trained("sharp_per_window")? as f32,
            bytes_per_window: trained("bytes_per_window")? as f32,
        },
        words,
    })
}
