//! The host's side of a feed: sends counts to a device, and collects the stream that it makes.

use std::hash::{BuildHasher, RandomState};
use std::io::{ErrorKind, Read, Write};
use std::time::{Duration, Instant};

use lenc_firmware::MISSING;
use lenc_firmware::feed::{self, BLOCK_BYTES, Command, Identity, Inbox, Message, Reply, Start};

use crate::{Error, Model};

/// A command is sent again after this long a silence. A block takes 0.3 s at 9600 baud.
const RESEND_AFTER: Duration = Duration::from_millis(400);

/// What to expect of a device and its link.
pub(crate) struct Terms {
    /// The device goes back to its sensor when the host has been silent for this long.
    pub lease_seconds: u8,
    /// How long it may take to answer.
    pub patience: Duration,
    /// Whether bytes can be lost once it has started. If not, repeats would only slow it down.
    pub lossy: bool,
}

const REAL_BOARD: Terms = Terms {
    lease_seconds: 10,
    patience: Duration::from_secs(8),
    lossy: true,
};

/// Feeds a device on `port`, whose reads must time out. Dropping it lets the device sample again.
pub struct Feeder<P: Read + Write> {
    port: P,
    inbox: Inbox,
    channels: usize,
    terms: Terms,
    /// The number of the latest command.
    number: u16,
    /// Stream bytes so far.
    received: u64,
}

impl<P: Read + Write> Feeder<P> {
    /// Starts a new stream on a board, which must have been flashed with `model`.
    pub fn connect(port: P, model: &Model) -> Result<Self, Error> {
        Self::start(port, model, REAL_BOARD)
    }

    pub(crate) fn start(port: P, model: &Model, terms: Terms) -> Result<Self, Error> {
        let mut feeder = Self {
            port,
            inbox: Inbox::default(),
            channels: model.params().channels.len(),
            terms,
            // Answers to an earlier feed may still wait in the port.
            number: RandomState::new().hash_one(()) as u16,
            received: 0,
        };
        let (boot, lease_seconds) = (model.settings().boot, feeder.terms.lease_seconds);
        let start = Command::Start(Start {
            boot,
            lease_seconds,
        });
        let found = feeder
            .exchange(start, &mut std::io::sink())?
            .ok_or(Error::NoModel)?;
        let expected = model.identity();
        if found.encoder != expected.encoder {
            let (found, expected) = (found.encoder, expected.encoder);
            return Err(Error::OtherEncoder { found, expected });
        }
        if found != expected {
            let (found, expected) = (describe(&found), describe(&expected));
            return Err(Error::OtherSettings { found, expected });
        }
        Ok(feeder)
    }

    /// Plays whole rows of counts. A row that starts with [`MISSING`] becomes a gap.
    pub fn play(&mut self, mut counts: &[i32], stream: &mut dyn Write) -> Result<(), Error> {
        while let Some(&first) = counts.first() {
            let rows = counts.chunks(self.channels).take(u32::MAX as usize);
            let rows = rows
                .take_while(|row| (row[0] == MISSING) == (first == MISSING))
                .count();
            let (mut run, rest) = counts.split_at(counts.len().min(rows * self.channels));
            if first == MISSING {
                self.exchange(Command::Skip(rows as u32), stream)?;
            }
            while first != MISSING && !run.is_empty() {
                let mut block = [0; BLOCK_BYTES];
                let (packed, command) = feed::pack(run, self.channels, &mut block);
                self.exchange(command, stream)?;
                run = &run[packed..];
            }
            counts = rest;
        }
        Ok(())
    }

    /// Has the device send all rows so far.
    pub fn flush(&mut self, stream: &mut dyn Write) -> Result<(), Error> {
        self.exchange(Command::Flush, stream)?;
        stream.flush().map_err(Error::Output)
    }

    /// The length of the stream so far.
    pub fn stream_bytes(&self) -> u64 {
        self.received
    }

    /// Repeats `command` until it is answered. Only the answer to a start has an identity.
    fn exchange(
        &mut self,
        command: Command,
        stream: &mut dyn Write,
    ) -> Result<Option<Identity>, Error> {
        self.number = self.number.wrapping_add(1);
        let mut frame = Vec::new();
        command.frame(self.number, |bytes| frame.extend(bytes));
        self.port.write_all(&frame).map_err(Error::Link)?;
        let repeats = self.terms.lossy || matches!(command, Command::Start(_));
        let (mut heard, mut resend) = (Instant::now(), Instant::now() + RESEND_AFTER);
        let mut arrived = [0; 1024];
        while heard.elapsed() < self.terms.patience {
            if repeats && Instant::now() >= resend {
                self.port.write_all(&frame).map_err(Error::Link)?;
                resend = Instant::now() + RESEND_AFTER;
            }
            let length = match self.port.read(&mut arrived) {
                Ok(0) => return Err(Error::Link(ErrorKind::UnexpectedEof.into())),
                Err(e) if matches!(e.kind(), ErrorKind::TimedOut | ErrorKind::Interrupted) => 0,
                length => length.map_err(Error::Link)?,
            };
            for &byte in &arrived[..length] {
                let reply = self
                    .inbox
                    .push(byte)
                    .filter(|&(number, _)| number == self.number);
                match reply.map(|(_, reply)| reply) {
                    Some(Reply::Ready(identity)) => return Ok(identity),
                    Some(Reply::Done(sent)) if sent == self.received as u32 => return Ok(None),
                    Some(Reply::Done(_)) => return Err(Error::LostBytes(self.received)),
                    Some(Reply::Bytes(bytes)) => {
                        stream.write_all(bytes).map_err(Error::Output)?;
                        self.received += bytes.len() as u64;
                        (heard, resend) = (Instant::now(), Instant::now() + RESEND_AFTER);
                    }
                    None => {}
                }
            }
        }
        Err(match command {
            Command::Start(_) => Error::NoAnswer,
            _ => Error::Stopped(self.received),
        })
    }
}

impl<P: Read + Write> Drop for Feeder<P> {
    fn drop(&mut self) {
        // If this is lost, the lease runs out.
        self.terms.patience = RESEND_AFTER;
        let _ = self.exchange(Command::Stop, &mut std::io::sink());
    }
}

fn describe(identity: &Identity) -> String {
    let packets = format!("packets of {} bytes", identity.packet_bytes);
    match (identity.slot_windows, identity.slot_bytes) {
        (0, _) => format!("{packets} and no latency limit"),
        (windows, 0) => format!("{packets} and a latency of {windows} windows"),
        (windows, bytes) => format!("{packets} and at most {bytes} bytes in {windows} windows"),
    }
}
