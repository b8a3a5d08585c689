//! Outputs that appear whole or not at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Error, is_standard_stream};

/// A buffered output that reaches its path on [`commit`](Self::commit). Dropped before that, it
/// leaves the path as it was.
///
/// A link is followed, and a replaced file keeps its permissions. A device, a FIFO or `-` (standard
/// output) gets all the bytes on `commit`.
#[derive(Debug)]
pub struct AtomicFile {
    path: PathBuf,
    draft: BufWriter<File>,
    delivery: Delivery,
}

#[derive(Debug)]
enum Delivery {
    Rename { draft: TempPath, target: PathBuf },
    Copy,
}

impl AtomicFile {
    /// Starts an output. It fails now if the folder is missing or cannot be written.
    pub fn create(path: &Path) -> Result<Self, Error> {
        let (file, delivery) = start(path).map_err(Error::at(path))?;
        Ok(Self {
            path: path.to_owned(),
            draft: BufWriter::with_capacity(1 << 16, file),
            delivery,
        })
    }

    /// Writes a whole file at once.
    pub fn save(path: &Path, bytes: &[u8]) -> Result<(), Error> {
        let mut file = Self::create(path)?;
        file.write_all(bytes).map_err(Error::at(path))?;
        file.commit()
    }

    /// Puts what was written in place.
    pub fn commit(self) -> Result<(), Error> {
        let path = self.path.clone();
        self.deliver().map_err(Error::at(&path))
    }

    fn deliver(self) -> io::Result<()> {
        let mut file = self.draft.into_inner()?;
        if let Delivery::Rename { draft, target } = self.delivery {
            file.sync_all()?;
            return Ok(draft.persist(target)?);
        }
        let mut output: Box<dyn Write> = if is_standard_stream(&self.path) {
            Box::new(io::stdout())
        } else {
            Box::new(OpenOptions::new().write(true).open(&self.path)?)
        };
        file.rewind()?;
        io::copy(&mut file, &mut output)?;
        output.flush()
    }
}

fn start(path: &Path) -> io::Result<(File, Delivery)> {
    if is_standard_stream(path) {
        return Ok((tempfile::tempfile()?, Delivery::Copy));
    }
    let existing = match fs::metadata(path) {
        Ok(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Ok(found) if !found.is_file() => return Ok((tempfile::tempfile()?, Delivery::Copy)),
        Ok(found) if found.permissions().readonly() => {
            return Err(io::Error::new(
                io::ErrorKind::PermissionDenied,
                "the file is read-only",
            ));
        }
        Ok(found) => Some(found),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    // Unlike `canonicalize`, this follows a link whose file is yet to be made. `metadata` has
    // already refused a loop.
    let mut target = std::path::absolute(path)?;
    while let Ok(next) = fs::read_link(&target) {
        target.pop();
        target.push(next);
    }
    let (file, draft) = tempfile::Builder::new()
        .prefix(".lenc-")
        .suffix(".part")
        .make_in(target.parent().unwrap_or(&target), |draft| {
            File::create_new(draft)
        })?
        .into_parts();
    if let Some(existing) = existing {
        file.set_permissions(existing.permissions())?;
    }
    Ok((file, Delivery::Rename { draft, target }))
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.draft.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.draft.flush()
    }
}

impl Seek for AtomicFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.draft.seek(position)
    }
}
