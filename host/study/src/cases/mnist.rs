//! Finds the digits among the files that MNIST is commonly passed around in.

use std::path::{Path, PathBuf};

use lenc_recording::{ReadOptions, Recording};

use super::{from_recording, idx};
use crate::{Dataset, Error, Samples};

const TRAINING_FILES: [&str; 5] = [
    "train-images-idx3-ubyte",
    "train-images-idx3-ubyte.gz",
    "train-images.idx3-ubyte",
    "train.npz",
    "mnist.npz",
];

/// Reads the digits from an IDX or `.npz` file of training images, or from a folder with one.
///
/// The test images are the archive's `x_test`, or the file beside it that has `t10k` or `test` for
/// `train` in its name. If there are none, the last fifth is held out.
pub fn mnist(path: &Path) -> Result<Dataset, Error> {
    let file = if path.is_dir() {
        let found = TRAINING_FILES
            .iter()
            .map(|name| path.join(name))
            .find(|file| file.is_file());
        let problem = format!(
            "the folder has none of {}; name the file of training images",
            TRAINING_FILES.join(", ")
        );
        found.ok_or(Error::Digits {
            path: path.into(),
            problem,
        })?
    } else {
        path.to_owned()
    };
    let keras = |array: &str| {
        is_archive(&file)
            .then(|| read(&file, Some(array)).ok())
            .flatten()
    };
    let (train, test, labels) = if let Some(train) = keras("x_train") {
        (train, keras("x_test"), ["y_train", "y_test"].map(keras))
    } else {
        let test_file = ["t10k", "test"]
            .into_iter()
            .find_map(|word| sibling(&file, &[("train", word)]));
        let test = test_file
            .as_ref()
            .map(|file| read(file, None))
            .transpose()?;
        (
            read(&file, None)?,
            test,
            [labels(&file), test_file.and_then(|file| labels(&file))],
        )
    };
    let mut dataset = from_recording(&as_images(train, &file)?, test.as_ref(), 1)?;
    for (samples, labels) in [&mut dataset.train, &mut dataset.test]
        .into_iter()
        .zip(labels)
    {
        shade_by_digit(samples, labels);
    }
    Ok(dataset)
}

fn is_archive(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "npz")
}

fn read(path: &Path, array: Option<&str>) -> Result<Recording, Error> {
    if !is_archive(path) {
        return idx::read(path).map_err(|error| Error::Digits {
            path: path.into(),
            problem: error.to_string(),
        });
    }
    let options = ReadOptions {
        columns: array.into_iter().map(String::from).collect(),
        ..ReadOptions::default()
    };
    Ok(Recording::read(path, &options)?)
}

/// The other file in the same folder whose name has these replacements.
fn sibling(path: &Path, replacements: &[(&str, &str)]) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?.to_owned();
    let other = path.with_file_name(
        replacements
            .iter()
            .fold(name, |name, (old, new)| name.replace(old, new)),
    );
    (other != path && other.is_file()).then_some(other)
}

/// Labels only colour the plots, so the study goes on without them.
fn labels(images: &Path) -> Option<Recording> {
    if is_archive(images) {
        read(images, Some("labels")).ok()
    } else {
        read(
            &sibling(images, &[("images", "labels"), ("idx3", "idx1")])?,
            None,
        )
        .ok()
    }
}

fn as_images(mut digits: Recording, path: &Path) -> Result<Recording, Error> {
    match digits.layout.shape[..] {
        [784] | [1, 28, 28] => digits.layout.shape = vec![28, 28],
        [_, _] | [_, _, 1] => {}
        ref shape => {
            let problem = format!(
                "its rows have the shape {shape:?}, not that of grey images; name the file of training images"
            );
            return Err(Error::Digits {
                path: path.into(),
                problem,
            });
        }
    }
    Ok(digits)
}

fn shade_by_digit(samples: &mut Samples, labels: Option<Recording>) {
    if let Some(labels) = labels.filter(|labels| labels.values.len() == samples.count()) {
        samples.shades = labels
            .values
            .iter()
            .map(|digit| (digit / 9.0) as f32)
            .collect();
    }
}
