//! Runs firmware without a board: the same loop natively, or a board's ELF in QEMU.

mod native;
mod qemu;
#[cfg(unix)]
mod terminal;

use std::io::{self, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use crate::feeder::Terms;
use crate::{Board, Error, Feeder, Firmware};
#[cfg(unix)]
pub use terminal::{Terminal, emulate_on_terminal};

const EMULATED: Terms = Terms {
    // For ever, as the feed stands still while nobody takes the stream.
    lease_seconds: 0,
    // A busy workstation can leave an emulator waiting for long.
    patience: Duration::from_secs(60),
    lossy: false,
};

/// Plays whole rows of `counts` through `firmware`, and writes the stream: on `board` in QEMU, or
/// natively without one.
pub fn emulate(
    firmware: &Firmware,
    board: Option<&'static Board>,
    counts: &[i32],
    stream: &mut dyn Write,
) -> Result<(), Error> {
    let mut feeder = Emulator::start(firmware, board)?;
    feeder.play(counts, stream)?;
    feeder.flush(stream)
}

/// The serial port of an emulated device, which ends when this is dropped.
pub struct Emulator {
    input: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    unread: io::Cursor<Vec<u8>>,
    qemu: Option<qemu::Process>,
}

impl Emulator {
    /// Starts `firmware`, and a feed to it. For a `board` it builds the ELF first.
    pub fn start(
        firmware: &Firmware,
        board: Option<&'static Board>,
    ) -> Result<Feeder<Self>, Error> {
        let model = firmware.required_model()?;
        let emulator = match board {
            Some(board) => qemu::start(firmware, board)?,
            None => native::start(model.clone()).map_err(Error::Link)?,
        };
        Feeder::start(emulator, model, EMULATED)
    }

    /// A thread does the reading, because a pipe has no timeout.
    fn new(
        input: impl Write + Send + 'static,
        mut output: impl Read + Send + 'static,
        qemu: Option<qemu::Process>,
    ) -> Self {
        let (sender, receiver) = mpsc::sync_channel(256);
        thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut bytes)
                && sender.send(bytes[..length].to_vec()).is_ok()
            {}
        });
        Self {
            input: Box::new(input),
            output: receiver,
            unread: io::Cursor::default(),
            qemu,
        }
    }

    fn ended(&mut self) -> io::Error {
        let complaint = self
            .qemu
            .as_mut()
            .map(qemu::Process::complaint)
            .unwrap_or_default();
        io::Error::other(format!("the emulator has ended. {complaint}").trim())
    }
}

impl Read for Emulator {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if self.unread.position() == self.unread.get_ref().len() as u64 {
            self.unread = match self.output.recv_timeout(Duration::from_millis(100)) {
                Ok(arrived) => io::Cursor::new(arrived),
                Err(RecvTimeoutError::Timeout) => return Err(io::ErrorKind::TimedOut.into()),
                Err(RecvTimeoutError::Disconnected) => return Err(self.ended()),
            };
        }
        self.unread.read(bytes)
    }
}

impl Write for Emulator {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.input.write(bytes).map_err(|_| self.ended())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.input.flush()
    }
}
