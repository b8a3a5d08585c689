//! One module for each subcommand, each with its `Args` and `run`.

pub mod completions;
pub mod convert;
pub mod decode;
pub mod encode;
pub mod inspect;
pub mod record;
pub mod study;
pub mod train;
