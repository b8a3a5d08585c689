//! Compares autoencoders whose halves are linear or not, and tests whether a linear encoder suits
//! a set of points.
//!
//! A [`Dataset`] comes from one of the [`cases`]; [`Study::run`] trains on it as a [`Plan`] says.

mod architecture;
mod autoencoder;
pub mod cases;
mod curve;
mod dataset;
mod error;
mod graded;
mod network;
mod plan;
mod start;
mod study;
mod suitability;
mod training;
mod umap;

pub use architecture::Architecture;
pub use autoencoder::Autoencoder;
pub use curve::LoopShape;
pub use dataset::{Dataset, ImageShape, Layout, Samples};
pub use error::Error;
pub use plan::{Plan, Schedule};
pub use study::{Row, Study};
pub use suitability::{ProjectionTest, Suitability, Trial};
pub use umap::{NeighbourGraph, umap_loss};
