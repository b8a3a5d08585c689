//! Trains lenc models, and encodes and decodes their streams.

mod decode;
mod draft;
mod encode;
mod error;
mod model;
mod network;
mod sums;
mod synthesis;
mod train;

pub use decode::{
    Deframer, Frame, Gap, MAX_GAP_VALUES, MAX_LISTED_GAPS, REORDER_DEPTH, Report, StreamDecoder,
};
pub use encode::StreamEncoder;
pub use error::{Error, ModelError};
pub use lenc_nets::Backend;
pub use lenc_shared::packet::Link;
pub use model::{
    EncoderId, FORMAT_VERSION, MAX_MODEL_BYTES, MISSING, Model, Pacing, TrainingRecord,
};
pub use train::{
    Baseline, Family, MIN_TRAINING_ROWS, Progress, Target, TrainOptions, baselines,
    improve_decoder, train,
};
