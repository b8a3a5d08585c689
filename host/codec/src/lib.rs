//! Trains lenc models, and encodes and decodes their streams.
//!
//! | To | Use |
//! |---|---|
//! | get a [`Model`] | [`Model::load`], or [`train()`] on [`Recording`]s |
//! | decode bytes as they arrive, from any transport | [`StreamDecoder`], whose [`Report`] lists the gaps |
//! | get the bytes that a device would send | [`StreamEncoder`] |
//! | do either for a whole recording | [`Model::encode`], [`Model::decode`] |
//! | measure bytes and error | [`Evaluation`], and [`baselines`] for the classical transforms |
//! | learn which encoder sent a stream | [`Census`] |
//!
//! Values are `f64` in the data's units, row after row, and NaN where they are missing or lost.
//! Nothing here prints. `examples/decode_packets.rs` is a whole receiver.
//!
//! ```
//! use lenc_codec::{Layout, Recording, StreamDecoder, Target, TrainOptions, train};
//!
//! let wave = |row: u32| (1000.0 * (f64::from(row) / 9.0).sin()).round();
//! let recording = Recording {
//!     layout: Layout { shape: vec![1], rate: Some(100.0), ..Layout::default() },
//!     values: (0..2000).map(wave).collect(),
//! };
//! let options = TrainOptions {
//!     target: Target::Rmse(vec![5.0]),
//!     effort: 0.001,
//!     ..TrainOptions::default()
//! };
//! let model = train(&[recording], &options, &|_share, _doing| {})?;
//!
//! // The device's side.
//! let sent: Vec<f64> = (2000..3000).map(wave).collect();
//! let packets = model.packets(&sent)?;
//!
//! // The workstation's side.
//! let mut received = Vec::new();
//! let mut keep = |rows: &[f64]| {
//!     received.extend_from_slice(rows);
//!     Ok::<_, lenc_codec::Error>(())
//! };
//! let mut decoder = StreamDecoder::new(&model);
//! for packet in &packets {
//!     decoder.push(packet, &mut keep)?;
//! }
//! let report = decoder.finish(&mut keep)?;
//! report.check(&model)?;
//!
//! let squares = sent.iter().zip(&received).map(|(a, b)| (a - b).powi(2));
//! assert_eq!((received.len(), report.gap_count), (1000, 0));
//! assert!((squares.sum::<f64>() / 1000.0).sqrt() < model.window_rmse_bound());
//! # Ok::<(), lenc_codec::Error>(())
//! ```

mod census;
mod decode;
mod draft;
mod encode;
mod error;
mod evaluate;
mod model;
mod network;
mod sums;
mod synthesis;
mod train;

pub use census::{Boot, Census, Sender, StreamContents};
pub use decode::{
    Deframer, Frame, Gap, MAX_GAP_VALUES, MAX_LISTED_GAPS, REORDER_DEPTH, Report, StreamDecoder,
};
pub use encode::StreamEncoder;
pub use error::{Error, ModelError};
pub use evaluate::{Errors, Evaluation, Folding};
pub use lenc_geometry::Verdict;
pub use lenc_nets::Backend;
pub use lenc_recording::{Layout, Recording};
pub use lenc_shared::MISSING;
pub use lenc_shared::packet::Link;
pub use model::{
    EncoderId, FORMAT_VERSION, MAX_MODEL_BYTES, Model, Pacing, TrainingRecord, check_same_rows,
};
pub use train::{
    Baseline, Family, MIN_TRAINING_ROWS, Progress, RatePoint, Target, TrainOptions, baselines,
    improve_decoder, train,
};
