//! What can go wrong.

use std::io;
use std::path::{Path, PathBuf};

/// Why firmware could not be exported, built, flashed or fed.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("{path}: {source}")]
    File { path: PathBuf, source: io::Error },
    #[error("{0} is not empty, and holds no earlier export for {1}; choose a new folder")]
    FolderInUse(PathBuf, String),
    #[error("there is no cache folder to build in; set {}", crate::CACHE_VARIABLE)]
    NoCache,
    #[error("the encoder's parameters are damaged ({0})")]
    Damaged(&'static str),
    #[error("{0}")]
    Unsupported(String),
    #[error(
        "the firmware needs {needed} bytes of {memory} ({parts}), and {board} has {available}; {cure}"
    )]
    TooLarge {
        board: &'static str,
        memory: &'static str,
        needed: usize,
        parts: String,
        available: usize,
        cure: String,
    },
    #[error("{program} is not installed; install it with: {install}")]
    MissingTool {
        program: String,
        install: &'static str,
    },
    #[error("the Rust target {0} is not installed; install it with: rustup target add {0}")]
    MissingTarget(String),
    #[error("{program} failed: {cause}")]
    Tool { program: String, cause: String },
    #[error("the built firmware cannot be read: {0}")]
    Elf(#[from] object::Error),
    #[error("the link to the device failed: {0}")]
    Link(io::Error),
    #[error(transparent)]
    Port(#[from] lenc_link::Error),
    #[error("cannot write the stream: {0}")]
    Output(#[source] io::Error),
    #[error(
        "the device does not answer; check that it runs lenc firmware, and check the baud rate and the wire to its RX pin"
    )]
    NoAnswer,
    #[error(
        "the device stopped answering after {0} bytes of the stream; check whether it was reset"
    )]
    Stopped(u64),
    #[error(
        "the link lost some of the device's bytes after byte {0}; check the cable, or lower the baud rate"
    )]
    LostBytes(u64),
    #[error("the device runs firmware without a model; flash the model first")]
    NoModel,
    #[error(
        "the device has encoder {found:08x}, and the model has encoder {expected:08x}; flash this model first"
    )]
    OtherEncoder { found: u32, expected: u32 },
    #[error(
        "the device has this encoder with {found}, not with {expected}; give the flags that it was flashed with"
    )]
    OtherSettings { found: String, expected: String },
}

impl Error {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        |source| Self::File { path, source }
    }
}
