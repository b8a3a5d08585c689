//! Keeps a command from overwriting its own input, or a file of another kind than it writes.

use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::bail;
use lenc_codec::Model;
use lenc_recording::{files_read, is_standard_stream};

const RECORDING_EXTENSIONS: [&str; 10] = [
    "csv", "tsv", "txt", "npy", "npz", "wav", "edf", "bdf", "hea", "dat",
];

/// Refuses an `output` that is one of `inputs`, under any spelling or through any link.
pub fn refuse_overwriting_inputs(
    output: &Path,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> anyhow::Result<()> {
    if is_standard_stream(output) || !output.is_file() {
        return Ok(());
    }
    let written = identity(output)?;
    for input in inputs
        .into_iter()
        .flat_map(|input| files_read(input.as_ref()))
    {
        let input = input.as_path();
        let path = if is_standard_stream(input) {
            Path::new("/dev/stdin")
        } else {
            input
        };
        if identity(path).is_ok_and(|read| read == written) {
            bail!(
                "the output {} would overwrite the input {}; choose another name",
                output.display(),
                input.display()
            );
        }
    }
    Ok(())
}

/// Whether `path` is a regular file that starts as a model does.
pub fn is_model(path: &Path) -> bool {
    let mut start = Vec::new();
    path.is_file()
        && fs::File::open(path).is_ok_and(|file| file.take(64).read_to_end(&mut start).is_ok())
        && Model::is_model(&start)
}

/// Whether `path` is named as a recording is.
pub fn is_named_as_recording(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    RECORDING_EXTENSIONS
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

/// Refuses to put a model in the place of anything but a model.
pub fn check_model_output(output: &Path) -> anyhow::Result<()> {
    refuse_replacing(output, "a model", !is_model(output))
}

/// Refuses to put a stream in the place of a model or a recording.
pub fn check_stream_output(output: &Path) -> anyhow::Result<()> {
    refuse_replacing(output, "a stream", is_model_or_recording(output))
}

/// Refuses to put firmware in the place of a model or a recording, as `--uf2 MODEL` would.
pub fn check_firmware_output(output: &Path) -> anyhow::Result<()> {
    refuse_replacing(output, "firmware", is_model_or_recording(output))
}

fn is_model_or_recording(path: &Path) -> bool {
    is_model(path) || is_named_as_recording(path)
}

fn refuse_replacing(output: &Path, kind: &str, is_other_kind: bool) -> anyhow::Result<()> {
    if is_other_kind && fs::metadata(output).is_ok_and(|file| file.is_file() && file.len() > 0) {
        bail!(
            "{} exists and is not {kind}; choose another name, or delete it first",
            output.display()
        );
    }
    Ok(())
}

#[cfg(unix)]
fn identity(path: &Path) -> std::io::Result<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    fs::metadata(path).map(|file| (file.dev(), file.ino()))
}

#[cfg(not(unix))]
fn identity(path: &Path) -> std::io::Result<std::path::PathBuf> {
    fs::canonicalize(path)
}
