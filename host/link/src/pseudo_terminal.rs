//! A serial port whose device is this program.

use std::io::{self, Read, Write};
use std::thread;
use std::time::Duration;

use serialport::{SerialPort, TTYPort};

use crate::Error;

/// A write that the terminal has no room for blocks, so writes are kept short.
const WRITE_BYTES: usize = 256;

/// The device's end of a serial port that others open by its [`name`](Self::name).
///
/// Reads and writes report `TimedOut` after 100 ms. What is sent before anyone opens the port waits
/// for them. Dropping it unplugs the port and loses what is unread, so [`drain`](Self::drain) first.
#[derive(Debug)]
pub struct PseudoTerminal {
    device: TTYPort,
    /// Held so that the terminal stays raw and alive between readers.
    port: TTYPort,
    name: String,
}

impl PseudoTerminal {
    /// Makes a new terminal.
    pub fn open() -> Result<Self, Error> {
        let open = || {
            let (device, port) = TTYPort::pair()?;
            let name = port.name().unwrap_or_default();
            // Unlike the originals, the clones are not handed down to child processes, which would
            // keep the port plugged in.
            Ok(Self {
                device: device.try_clone_native()?,
                port: port.try_clone_native()?,
                name,
            })
        };
        open().map_err(|cause| Error::Port {
            port: "a new pseudo-terminal".to_owned(),
            cause,
        })
    }

    /// The port's name, such as `/dev/pts/3`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Sends all of `bytes`, waiting for a reader to make room for as long as `keep_waiting` says so.
    /// Returns whether all were sent.
    pub fn send(
        &mut self,
        mut bytes: &[u8],
        mut keep_waiting: impl FnMut() -> bool,
    ) -> io::Result<bool> {
        while !bytes.is_empty() {
            match self.write(bytes) {
                Ok(count) => bytes = &bytes[count..],
                Err(error)
                    if !matches!(
                        error.kind(),
                        io::ErrorKind::TimedOut | io::ErrorKind::Interrupted
                    ) =>
                {
                    return Err(error);
                }
                Err(_) if keep_waiting() => {}
                Err(_) => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Waits, for as long as `keep_waiting` says so, until a reader has taken all that was sent.
    /// Returns whether it has.
    pub fn drain(&self, mut keep_waiting: impl FnMut() -> bool) -> io::Result<bool> {
        // Bytes are briefly in neither end's queue, so the queue must be seen empty several times.
        let mut seen_empty = 0;
        while seen_empty < 5 {
            thread::sleep(Duration::from_millis(10));
            match self.port.bytes_to_read()? {
                0 => seen_empty += 1,
                _ if keep_waiting() => seen_empty = 0,
                _ => return Ok(false),
            }
        }
        Ok(true)
    }
}

impl Read for PseudoTerminal {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.device.read(buffer)
    }
}

impl Write for PseudoTerminal {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.device.write(&bytes[..bytes.len().min(WRITE_BYTES)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
