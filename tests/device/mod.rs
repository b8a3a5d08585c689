//! Firmware: its loop, the boards, the C library, and the commands that make and feed them.

mod c_library;
mod emulation;
mod fixture;
mod flashing;
mod pico;
mod projects;
mod sampling;
#[cfg(unix)]
mod verifying;
