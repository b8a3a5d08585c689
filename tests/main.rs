//! End-to-end tests of the `lenc` program, one module for each topic.

mod command_line;
mod inspect_recording;
mod record;
mod study;
mod support;
