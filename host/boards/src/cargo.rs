//! Builds a project in the cache folder, where the HALs are compiled once.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io, path};

use crate::files::{Files, sources_hash};
use crate::{Error, tool};

/// The environment variable that moves the cache folder.
pub const CACHE_VARIABLE: &str = "LENC_CACHE";
const INSTALL_RUST: &str = "the installer at https://rustup.rs";

/// Where firmware is built. It can be deleted at any time.
pub fn cache_folder() -> Result<PathBuf, Error> {
    let chosen = env::var_os(CACHE_VARIABLE).filter(|folder| !folder.is_empty());
    let folder = chosen
        .map(PathBuf::from)
        .or_else(|| Some(dirs::cache_dir()?.join("lenc")));
    let folder = folder.ok_or(Error::NoCache)?;
    path::absolute(&folder).map_err(Error::at(&folder))
}

/// Builds `files` as the project `name`, and returns the content of its `artifact`.
pub(crate) fn build(
    files: &Files,
    name: &str,
    target: &str,
    artifact: &str,
) -> Result<Vec<u8>, Error> {
    let cache = cache_folder()?;
    fs::create_dir_all(&cache).map_err(Error::at(&cache))?;
    require_target(target, &cache)?;
    // Another lenc may be building another model.
    let lock = cache.join("lock");
    let held = File::create(&lock).and_then(|file| file.lock().map(|()| file));
    let _held = held.map_err(Error::at(&lock))?;
    let projects = cache.join("projects");
    forget_other_versions(&projects).map_err(Error::at(&projects))?;
    let project = projects.join(name);
    files.write(&project)?;

    let builds = cache.join("target");
    let mut cargo = Command::new("cargo");
    cargo.args([
        "build",
        "--quiet",
        "--release",
        "--color",
        "never",
        "--target",
        target,
    ]);
    cargo.arg("--target-dir").arg(&builds).current_dir(&project);
    // Flags that are meant for the workstation must not reach the device.
    for (variable, _) in env::vars_os() {
        if variable.to_string_lossy().starts_with("CARGO_PROFILE_") {
            cargo.env_remove(&variable);
        }
    }
    tool::run(cargo.env("CARGO_ENCODED_RUSTFLAGS", ""), INSTALL_RUST)?;
    let built = builds.join(target).join("release").join(artifact);
    fs::read(&built).map_err(Error::at(&built))
}

/// The projects share what cargo compiles of lenc's crates, and cargo tells their versions apart
/// only by the files' times. So all projects must have the same sources.
fn forget_other_versions(projects: &Path) -> io::Result<()> {
    let (stamp, version) = (projects.join("version"), sources_hash().to_string());
    if fs::read_to_string(&stamp).is_ok_and(|found| found != version) {
        fs::remove_dir_all(projects)?;
    }
    fs::create_dir_all(projects)?;
    fs::write(stamp, version)
}

/// The target triple of this machine.
pub(crate) fn host_target() -> Result<String, Error> {
    Ok(rustc(&["--print", "host-tuple"], Path::new("."))?
        .trim()
        .to_owned())
}

/// Whether rustc knows a target of this name.
pub(crate) fn is_target(name: &str) -> Result<bool, Error> {
    let targets = rustc(&["--print", "target-list"], Path::new("."))?;
    Ok(targets.lines().any(|target| target == name))
}

fn require_target(target: &str, project: &Path) -> Result<(), Error> {
    let folder = rustc(&["--print", "target-libdir", "--target", target], project)?;
    match Path::new(folder.trim()).is_dir() {
        true => Ok(()),
        false => Err(Error::MissingTarget(target.to_owned())),
    }
}

/// rustup chooses the toolchain by `folder`.
fn rustc(arguments: &[&str], folder: &Path) -> Result<String, Error> {
    tool::run(
        Command::new("rustc").args(arguments).current_dir(folder),
        INSTALL_RUST,
    )
}
