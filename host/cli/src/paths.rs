//! Keeps a command from overwriting its own input.

use std::fs;
use std::path::Path;

use anyhow::bail;
use lenc_recording::{files_read, is_standard_stream};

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

#[cfg(unix)]
fn identity(path: &Path) -> std::io::Result<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    fs::metadata(path).map(|file| (file.dev(), file.ino()))
}

#[cfg(not(unix))]
fn identity(path: &Path) -> std::io::Result<std::path::PathBuf> {
    fs::canonicalize(path)
}
