//! The embedded sources, and writing a set of files into a folder.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Write};
use std::path::Path;

use crate::Error;

/// Every file of lenc-shared and lenc-firmware, by its path in the repository.
static SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sources.rs"));

/// The embedded files below `folder`, by their paths within it.
pub(crate) fn sources(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    SOURCES.iter().filter_map(move |&(path, text)| {
        Some((path.strip_prefix(folder)?.strip_prefix('/')?, text))
    })
}

/// Tells this version of the embedded files from others.
pub(crate) fn sources_hash() -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(SOURCES)
}

/// The values for a template's `{{keys}}`.
pub(crate) type Values = BTreeMap<&'static str, String>;

/// Fills a template in one pass, so that a value is never taken for a key.
pub(crate) fn fill(template: &str, values: &Values) -> String {
    let mut parts = template.split("{{");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (key, rest) = part
            .split_once("}}")
            .expect("our templates close their keys");
        text.extend([&values[key], rest]);
    }
    text
}

/// What an export did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exported {
    /// It made the folder, or filled an empty one.
    New,
    /// It replaced the generated files of an earlier export.
    Updated,
}

/// Contents, by relative path.
#[derive(Default)]
pub(crate) struct Files(pub BTreeMap<String, Vec<u8>>);

impl Files {
    pub fn add(&mut self, path: impl Into<String>, content: impl Into<Vec<u8>>) {
        self.0.insert(path.into(), content.into());
    }

    /// Writes those that differ, so that cargo rebuilds no more than it must.
    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        for (name, content) in &self.0 {
            let path = folder.join(name);
            if fs::read(&path).ok().as_ref() != Some(content) {
                replace(&path, content).map_err(Error::at(&path))?;
            }
        }
        Ok(())
    }

    /// Makes `folder`, whole or not at all. In an earlier export it replaces what `is_generated`.
    pub fn export(
        mut self,
        folder: &Path,
        kind: Exported,
        is_generated: impl Fn(&str) -> bool,
    ) -> Result<(), Error> {
        if kind == Exported::Updated {
            self.0.retain(|path, _| is_generated(path));
        }
        if folder.is_dir() {
            return self.write(folder);
        }
        let absolute = std::path::absolute(folder).map_err(Error::at(folder))?;
        let parent = absolute.parent().unwrap_or(&absolute);
        fs::create_dir_all(parent).map_err(Error::at(parent))?;
        let draft = tempfile::tempdir_in(parent).map_err(Error::at(parent))?;
        let whole = draft.path().join("export");
        self.write(&whole)?;
        fs::rename(whole, folder).map_err(Error::at(folder))
    }
}

/// Tells what an export for `name` into `folder` would do. An earlier one is known by the first
/// line of its `marked` file. Any other folder with files in it is refused.
pub(crate) fn export_kind(folder: &Path, marked: &str, name: &str) -> Result<Exported, Error> {
    let is_empty = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => true,
        entries => entries.map_err(Error::at(folder))?.next().is_none(),
    };
    if is_empty {
        return Ok(Exported::New);
    }
    let text = fs::read_to_string(folder.join(marked)).unwrap_or_default();
    let mark = format!("Written by `lenc export` for {name},");
    match text.lines().next().is_some_and(|line| line.contains(&mark)) {
        true => Ok(Exported::Updated),
        false => Err(Error::FolderInUse(folder.to_owned(), name.to_owned())),
    }
}

fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    draft.write_all(content)?;
    draft.persist(path)?;
    Ok(())
}
