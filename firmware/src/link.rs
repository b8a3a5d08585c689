//! The port that packets leave by.

use embedded_io::{Read, ReadReady, Write, WriteReady};

/// The other end has gone for good. A board's UART never says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Closed;

/// A byte port that never waits. Every `embedded-io` port that can tell its readiness is one.
pub trait Link {
    /// The next byte from the host, if one has come.
    fn receive(&mut self) -> Result<Option<u8>, Closed>;

    /// Starts to send as many of `bytes` as it can, and returns how many.
    fn send(&mut self, bytes: &[u8]) -> usize;
}

// A line error costs a byte, which the checks at either end notice. It must not stop the loop.
impl<T: Read + ReadReady + Write + WriteReady> Link for T {
    fn receive(&mut self) -> Result<Option<u8>, Closed> {
        let mut byte = [0];
        if !self.read_ready().unwrap_or(false) {
            return Ok(None);
        }
        match self.read(&mut byte) {
            Ok(0) => Err(Closed),
            Ok(_) => Ok(Some(byte[0])),
            Err(_) => Ok(None),
        }
    }

    fn send(&mut self, bytes: &[u8]) -> usize {
        match self.write_ready() {
            Ok(true) => self.write(bytes).unwrap_or(0),
            _ => 0,
        }
    }
}
