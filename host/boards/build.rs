//! Embeds the sources that `lenc export` writes, so that an installed lenc needs no checkout.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let mut list = String::from("&[\n");
    let crates = [
        ("shared", "DEP_LENC_SHARED_FOLDER", &["build.rs", "src"][..]),
        (
            "firmware",
            "DEP_LENC_FIRMWARE_FOLDER",
            &["build.rs", "src", "boards", "c"],
        ),
    ];
    for (name, variable, parts) in crates {
        let folder =
            PathBuf::from(env::var_os(variable).expect("the crate's build script sets it"));
        // In a published package this is the manifest as written, with its path dependencies.
        let manifest = Some(folder.join("Cargo.toml.orig")).filter(|path| path.exists());
        let manifest = manifest.unwrap_or(folder.join("Cargo.toml"));
        embed(&manifest, &format!("{name}/Cargo.toml"), &mut list)?;
        for part in parts {
            embed(&folder.join(part), &format!("{name}/{part}"), &mut list)?;
        }
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    fs::write(out.join("sources.rs"), list + "]")
}

fn embed(path: &Path, name: &str, list: &mut String) -> io::Result<()> {
    println!("cargo::rerun-if-changed={}", path.display());
    if !path.is_dir() {
        return writeln!(list, "({name:?}, include_str!({path:?})),").map_err(io::Error::other);
    }
    let mut entries = fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let file = entry.file_name().to_string_lossy().into_owned();
        if !file.starts_with('.') {
            embed(&entry.path(), &format!("{name}/{file}"), list)?;
        }
    }
    Ok(())
}
