//! End-to-end tests of the `lenc` program, one module for each topic.

mod command_line;
mod demo;
mod device;
mod eval;
mod inspect_recording;
mod inspect_stream;
mod listen;
mod port;
mod record;
mod recording_fit;
mod study;
mod support;
mod trained;
mod tutorial;
