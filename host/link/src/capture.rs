//! A file that grows as bytes arrive.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::thread;
use std::time::Duration;

use crate::Error;

const SYNC_INTERVAL: Duration = Duration::from_millis(500);

/// A new file that keeps what it is given. Each write reaches the system at once, so it survives a
/// kill, and is synced to the disk within a second. Clones write to the same file.
///
/// A capture that stayed empty is removed when the last clone goes.
#[derive(Clone, Debug)]
pub struct Capture(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    path: PathBuf,
    file: File,
    unsynced: AtomicBool,
    /// A failure of the syncing thread, for the next write to report.
    sync_failure: Mutex<Option<io::Error>>,
    removed: AtomicBool,
}

impl Capture {
    /// Makes the file read-only for all but this capture, so that no later command replaces it.
    pub fn protected(self) -> Self {
        // A file system without permissions must not stop the capture.
        let _ = std::fs::metadata(self.path()).and_then(|file| {
            let mut permissions = file.permissions();
            permissions.set_readonly(true);
            std::fs::set_permissions(self.path(), permissions)
        });
        self
    }

    /// Creates the file at `path`, which must not exist.
    pub fn create(path: &Path) -> Result<Self, Error> {
        let path = path.to_owned();
        let file = match File::create_new(&path) {
            Ok(file) => file,
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
                return Err(Error::CaptureExists(path));
            }
            Err(cause) => return Err(Error::Capture { path, cause }),
        };
        // The name must survive a power cut too. Not every system can sync a folder.
        let _ = File::open(path.with_file_name(".")).and_then(|folder| folder.sync_all());
        let shared = Arc::new(Shared {
            path,
            file,
            unsynced: AtomicBool::new(false),
            sync_failure: Mutex::new(None),
            removed: AtomicBool::new(false),
        });
        let weak = Arc::downgrade(&shared);
        thread::spawn(move || keep_syncing(&weak));
        Ok(Self(shared))
    }

    /// Creates the first of `walk.stream`, `walk-2.stream`, `walk-3.stream` and so on that is free.
    pub fn create_numbered(path: &Path) -> Result<Self, Error> {
        let (mut attempt, mut number) = (Self::create(path), 1);
        while let Err(Error::CaptureExists(_)) = attempt {
            number += 1;
            let mut name = path.file_stem().unwrap_or_default().to_owned();
            name.push(format!("-{number}"));
            let numbered = path
                .with_file_name(name)
                .with_added_extension(path.extension().unwrap_or_default());
            attempt = Self::create(&numbered);
        }
        attempt
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// Appends `bytes`.
    pub fn write(&self, bytes: &[u8]) -> Result<(), Error> {
        let written = (&self.0.file).write_all(bytes);
        self.0.unsynced.store(true, Ordering::Release);
        self.0.report(written)
    }

    /// Syncs the file, or removes it if it is empty.
    pub fn finish(self) -> Result<(), Error> {
        self.0.remove_if_empty();
        self.0.report(self.0.file.sync_data())
    }
}

impl Shared {
    fn report(&self, outcome: io::Result<()>) -> Result<(), Error> {
        let earlier = self
            .sync_failure
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
        earlier
            .map_or(outcome, Err)
            .map_err(|cause| Error::Capture {
                path: self.path.clone(),
                cause,
            })
    }

    fn remove_if_empty(&self) {
        let is_empty = self.file.metadata().is_ok_and(|file| file.len() == 0);
        if is_empty && !self.removed.swap(true, Ordering::Relaxed) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.remove_if_empty();
    }
}

/// Runs on its own thread because a sync can take longer than a port's buffer lasts.
fn keep_syncing(capture: &Weak<Shared>) {
    loop {
        thread::sleep(SYNC_INTERVAL);
        let Some(shared) = capture.upgrade() else {
            return;
        };
        if shared.unsynced.swap(false, Ordering::Acquire)
            && let Err(failure) = shared.file.sync_data()
        {
            *shared
                .sync_failure
                .lock()
                .unwrap_or_else(PoisonError::into_inner) = Some(failure);
        }
    }
}
