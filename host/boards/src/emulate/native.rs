//! The firmware's loop on a thread, with pipes for its UART.

use std::io::{self, BufReader, BufWriter, PipeReader, PipeWriter, Read, Write};
use std::thread;

use lenc_firmware::{Buffers, Closed, Config, Device, Link, Rate};

use super::Emulator;
use crate::{DEFAULT_RATE, Model};

pub fn start(model: Model) -> io::Result<Emulator> {
    let (commands, input) = io::pipe()?;
    let (output, replies) = io::pipe()?;
    thread::spawn(move || {
        let config = Config {
            model: Some(model.params()),
            settings: model.settings(),
            channels: model.params().channels.len(),
            rate: Rate::hertz(DEFAULT_RATE),
        };
        // There is no sensor, and a feed passes the queues by.
        let mut buffers = Buffers::<1, 4, 1>::empty();
        let mut device = Device {
            config: &config,
            memory: &mut vec![0; model.params().memory_words()],
            queues: buffers.split().1,
            link: Pipes(BufReader::new(commands), BufWriter::new(replies)),
            boot: 0,
        };
        // Floats suit every model.
        device.run::<f32>(|_| {});
    });
    Ok(Emulator::new(input, output, None))
}

struct Pipes(BufReader<PipeReader>, BufWriter<PipeWriter>);

impl Link for Pipes {
    /// Waits, as a device without a sensor has nothing else to do.
    fn receive(&mut self) -> Result<Option<u8>, Closed> {
        let mut byte = [0];
        let received = self.1.flush().and_then(|()| self.0.read_exact(&mut byte));
        received.map(|()| Some(byte[0])).map_err(|_| Closed)
    }

    fn send(&mut self, bytes: &[u8]) -> usize {
        // If the host has gone, `receive` tells.
        self.1.write(bytes).unwrap_or(bytes.len())
    }
}
