//! The geometry of a set of points: its principal components, and whether a projection folds it.
//!
//! A set of points is a flat slice of finite values, one row of `dimension` values after another.

mod affine;
mod injectivity;
mod pca;
mod rows;
mod unfold;

pub use affine::AffineMap;
pub use injectivity::{Fold, Injectivity, Verdict};
pub use pca::Pca;
pub use rows::{gather, spread_indices, squared_distance, variance};
pub use unfold::least_folded_projection;
