//! A pseudo-terminal that stands in for a board's serial port.

use std::io::{self, Write};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serialport::SerialPort;

use crate::{Board, Emulator, Error, Firmware};

/// Bytes take a moment to reach the listener's queue, so one look at that proves nothing.
const SETTLING_TIME: Duration = Duration::from_millis(300);

/// As [`emulate`](crate::emulate), behind a pseudo-terminal. Returns its path at once, and the
/// thread that plays. That ends, and the port closes, when a listener has read the last byte.
pub fn emulate_on_terminal(firmware: &Firmware, board: Option<&'static Board>, counts: Vec<i32>) -> Result<(String, JoinHandle<Result<(), Error>>), Error> {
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
pub struct Terminal {
    device: Box<dyn SerialPort>,
    /// Holding the listener's end open keeps what is written until a listener comes.
    listener: Box<dyn SerialPort>,
    path: String,
}

impl Terminal {
    /// Makes a new one.
    #[cfg(unix)]
    pub fn open() -> Result<Self, Error> {
        let open = || {
            let (device, listener) = serialport::TTYPort::pair()?;
            // Unlike the originals, clones are not inherited by children, which would hold them open.
            Ok(Self {
                device: device.try_clone()?,
                listener: listener.try_clone()?,
                path: listener.name().unwrap_or_default(),
            })
        };
        open().map_err(port_error)
    }

    /// Makes a new one.
    #[cfg(not(unix))]
    pub fn open() -> Result<Self, Error> {
        Err(Error::Unsupported("this system has no pseudo-terminals; write the stream to a file".to_owned()))
    }

    /// The port for a listener to open.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Waits until a listener has read everything, since closing discards what is unread.
    pub fn close(self) -> Result<(), Error> {
        let mut emptied = Instant::now();
        while emptied.elapsed() < SETTLING_TIME {
            thread::sleep(Duration::from_millis(10));
            if self.listener.bytes_to_read().map_err(port_error)? > 0 {
                emptied = Instant::now();
            }
        }
        Ok(())
    }
}

impl Write for Terminal {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match self.device.write(bytes) {
                Err(error) if error.kind() == io::ErrorKind::TimedOut => {}
                written => return written,
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn port_error(error: serialport::Error) -> Error {
    Error::Output(error.into())
}
