//! A pseudo-terminal that stands in for a board's serial port.

use std::io::{self, Write};
use std::thread::{self, JoinHandle};

use crate::{Board, Emulator, Error, Firmware};

/// As [`emulate`](crate::emulate), behind a pseudo-terminal. Returns its path at once, and the
/// thread that plays. That ends, and the port closes, when a listener has read the last byte.
pub fn emulate_on_terminal(
    firmware: &Firmware,
    board: Option<&'static Board>,
    counts: Vec<i32>,
) -> Result<(String, JoinHandle<Result<(), Error>>), Error> {
    let mut feeder = Emulator::start(firmware, board)?;
    let mut terminal = Terminal::open()?;
    let path = terminal.path().to_owned();
    let player = thread::spawn(move || {
        feeder.play(&counts, &mut terminal)?;
        feeder.flush(&mut terminal)?;
        drop(feeder);
        terminal.close()
    });
    Ok((path, player))
}

/// Writes wait for a listener, however late it opens the port.
pub struct Terminal(lenc_link::PseudoTerminal);

impl Terminal {
    /// Makes a new one.
    pub fn open() -> Result<Self, Error> {
        Ok(Self(lenc_link::PseudoTerminal::open()?))
    }

    /// The port for a listener to open.
    pub fn path(&self) -> &str {
        self.0.name()
    }

    /// Waits until a listener has read everything, since closing discards what is unread.
    pub fn close(self) -> Result<(), Error> {
        self.0.drain(|| true).map(drop).map_err(Error::Output)
    }
}

impl Write for Terminal {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(bytes, || true).map(|_| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
