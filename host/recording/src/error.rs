//! Why a file could not be read or written.

use std::io;
use std::path::{Path, PathBuf};

/// A fault, with the file that it concerns.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Error {
    /// The file, or `-` for a standard stream.
    pub path: PathBuf,
    /// What went wrong.
    #[source]
    pub cause: Cause,
}

/// What went wrong with a file.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    /// The operating system refused.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// The content is damaged, or of a kind that holds no recording.
    #[error("{0}")]
    Content(String),
    /// A line of text is ragged or ambiguous.
    #[error("line {line}: {problem}")]
    Line {
        /// The line's number, from 1.
        line: u64,
        /// What is wrong with it.
        problem: String,
    },
    /// An option or a layout does not fit the file.
    #[error("{0}")]
    Mismatch(String),
}

impl Error {
    /// A function for `map_err` that adds `path` to a cause.
    pub(crate) fn at<C: Into<Cause>>(path: &Path) -> impl FnOnce(C) -> Self {
        move |cause| Self {
            path: path.to_owned(),
            cause: cause.into(),
        }
    }
}

/// Returns early with [`Cause::Content`].
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Cause::Content(format!($($message)*)))
    };
}
pub(crate) use refuse;
