//! The encoder and the reader on their own. `cargo test -p lenc-shared` runs these with overflow
//! checks.

mod entropy;
mod examples;
mod extremes;
mod kernels;
mod support;
