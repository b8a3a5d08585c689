//! Why a study cannot be run.

use std::path::PathBuf;

use crate::Architecture;

/// Why a study cannot be run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A recording could not be read.
    #[error(transparent)]
    Recording(#[from] lenc_recording::Error),
    /// A file or folder does not hold the digits.
    #[error("{}: {problem}", path.display())]
    Digits {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// The points are too few, too large, or all the same.
    #[error("{0}")]
    Unsuitable(String),
    /// A latent dimension is out of range.
    #[error(
        "--latent {latent} is out of range: with these inputs and pins it must be from {least} to {most}"
    )]
    Latent {
        /// The dimension asked for.
        latent: usize,
        /// The least that holds the pins.
        least: usize,
        /// The most that the points allow.
        most: usize,
    },
    /// A pin names no input.
    #[error("--pin {name:?} names no input; give a number from 1 to {inputs}{}", .examples.iter().map(|name| format!(", or {name:?}")).collect::<String>())]
    Pin {
        /// The name asked for.
        name: String,
        /// The number of inputs.
        inputs: usize,
        /// Some names that there are.
        examples: Vec<String>,
    },
    /// Training left values that are not numbers.
    #[error("training {architecture} at d={latent} diverged; try another --seed")]
    Diverged {
        /// The model's architecture.
        architecture: Architecture,
        /// Its latent dimension.
        latent: usize,
    },
}
