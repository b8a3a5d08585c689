//! What can go wrong.

use std::io;
use std::path::PathBuf;

use crate::EncoderId;

/// Why a model, a recording or a stream cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A model file could not be read.
    #[error("cannot read {}: {source}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
    /// A file is not a usable model.
    #[error("{}: {source}", path.display())]
    Model {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        source: ModelError,
    },
    /// A recording could not be read or written.
    #[error(transparent)]
    Recording(#[from] lenc_recording::Error),
    /// The backend is not available.
    #[error(transparent)]
    Backend(#[from] lenc_nets::Error),
    /// A recording's rows are not those that a model or another recording has.
    #[error("the recording has {found}, but {expected} are needed")]
    Shape {
        /// What is needed.
        expected: String,
        /// What is there.
        found: String,
    },
    /// A recording's rate is not that of a model or of another recording.
    #[error("the recording has {} Hz, but {} Hz are needed; --rate overrules both", *found as f32, *expected as f32)]
    Rate {
        /// What is needed.
        expected: f64,
        /// What is there.
        found: f64,
    },
    /// A value that the encoder cannot take as it is.
    #[error("row {row}, {channel}: {value:?} {problem}")]
    Value {
        /// The row, from 1.
        row: u64,
        /// The channel's name.
        channel: String,
        /// The value.
        value: f64,
        /// Why not.
        problem: &'static str,
    },
    /// There are not enough rows to train on.
    #[error("too little data: {rows} complete rows, and training needs at least {needed}")]
    TooLittleData {
        /// Rows without a missing value.
        rows: usize,
        /// The fewest that would do.
        needed: usize,
    },
    /// Options that contradict each other or the data.
    #[error("{0}")]
    Options(String),
    /// A stream that holds only another encoder's packets.
    #[error("the stream comes from encoder {stream}, but the model is for encoder {model}")]
    OtherEncoder {
        /// The id in the packets.
        stream: EncoderId,
        /// The model's id.
        model: EncoderId,
    },
    /// Bytes in which nothing can be decoded.
    #[error(
        "no window could be decoded from the stream's {bytes} bytes ({packets} intact lenc packets)"
    )]
    NothingDecoded {
        /// The stream's length.
        bytes: u64,
        /// Intact packets in it.
        packets: u64,
    },
}

/// Why bytes are not a model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    /// Some other kind of file.
    #[error("not a lenc model; `lenc train` makes one")]
    Foreign,
    /// A model that was cut or changed.
    #[error("the model is damaged: its checksum does not match")]
    Damaged,
    /// A model from a later lenc.
    #[error("the model has format version {0}, but this lenc reads version {v}; upgrade lenc", v = crate::FORMAT_VERSION)]
    Version(u64),
    /// A file past the size limit.
    #[error("not a lenc model: models are at most {} MiB", crate::MAX_MODEL_BYTES >> 20)]
    TooLarge,
    /// Parts that do not fit together.
    #[error("the model is inconsistent in its {0}")]
    Inconsistent(&'static str),
}
