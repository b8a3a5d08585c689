//! The default model of each data set, at the set's first operating point.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use lenc_shared::Params;
use serde::Deserialize;

use super::{MOST_WINDOWS, job, reference, root};
use crate::tools::output;

/// What the codec's example `device_input` prints.
#[derive(Deserialize)]
pub struct Model {
    #[serde(skip)]
    pub set: String,
    pub words: Vec<u32>,
    /// The start of the test split, as the sensor would deliver it.
    pub samples: Vec<i32>,
    pub estimate: Estimate,
}

/// What `lenc inspect` says that the model costs.
#[derive(Deserialize)]
pub struct Estimate {
    /// On each core.
    pub cycles_per_sample: [f32; 2],
    pub flash_bytes: f32,
    pub ram_bytes: f32,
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
    let (data, array) = split(set, "test")?;
    let printed = output(
        Command::new(env!("CARGO"))
            .args(["run", "--quiet", "--release", "--example", "device_input"])
            .args([path, &data])
            .arg(MOST_WINDOWS.to_string())
            .args(array)
            .current_dir(root()),
    )?;
    Ok(Model {
        set: set.into(),
        ..serde_json::from_slice(&printed)?
    })
}
