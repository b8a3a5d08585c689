//! One module for each subcommand, each with its `Args` and `run`.

pub mod completions;
pub mod convert;
pub mod decode;
pub mod demo;
pub mod emulate;
pub mod encode;
pub mod eval;
pub mod export;
pub mod flash;
pub mod inspect;
pub mod listen;
pub mod record;
pub mod study;
pub mod train;
pub mod verify;
