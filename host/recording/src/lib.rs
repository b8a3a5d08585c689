//! Reads and writes sensor recordings as instruments save them.
//!
//! A recording is a sequence of rows that share one [`Layout`]. Values are `f64`, row after row,
//! and a missing value is NaN. [`Reader`] and [`Writer`] work in constant memory.
//!
//! ```
//! use lenc_recording::{Layout, Precision, ReadOptions, Recording, Writer};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("tilt.csv");
//! let layout = Layout { shape: vec![2], rate: Some(62.5), ..Layout::default() };
//! let mut writer = Writer::create(&path, &layout, Precision::Double)?;
//! writer.write(&[0.5, -1.0, 0.25, -1.5])?;
//! writer.finish()?;
//!
//! let recording = Recording::read(&path, &ReadOptions::default())?;
//! assert_eq!((recording.rows(), recording.layout), (2, layout));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod atomic_file;
mod error;
mod heading;
mod layout;
mod live;
mod read;
mod recording;
mod write;

pub use atomic_file::AtomicFile;
pub use error::{Cause, Error};
pub use layout::{Layout, MAX_CHANNELS, Precision};
pub use live::{Printed, PrintedRows};
pub use read::{ReadOptions, Reader, files_read};
pub use recording::Recording;
pub use write::{CsvText, OutputFormat, Writer};

/// Whether `path` is `-`, which stands for standard input or output.
pub fn is_standard_stream(path: &std::path::Path) -> bool {
    path.as_os_str() == "-"
}
