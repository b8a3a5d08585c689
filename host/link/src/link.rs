//! The bytes of a port, through silence and unplugging.

use std::fmt;
use std::io::{ErrorKind, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use crate::discovery::Identity;
use crate::{Capture, Error, open_port};

const READ_BYTES: usize = 4096;
/// Reads that may wait for a busy consumer: at most 256 MiB.
const QUEUED_READS: usize = 1 << 16;
/// Longer than an Arduino takes to restart when its port is opened.
const SILENCE: Duration = Duration::from_secs(4);
const RECONNECT_INTERVAL: Duration = Duration::from_millis(250);

/// What happens on a link. `Display` gives a line for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// Bytes arrived, in pieces of any size.
    Bytes(Vec<u8>),
    /// Nothing has arrived for a while. Reported once for each silence.
    Silence {
        /// How long it has lasted.
        length: Duration,
        /// Whether anything has arrived on this link before.
        after_bytes: bool,
    },
    /// The device has gone, and the link waits for it. Bytes may be lost here.
    Unplugged,
    /// The device is back, on the port of this name.
    Reconnected(String),
    /// The other end has gone for good, as when an emulator ends.
    Closed,
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bytes(bytes) => write!(f, "{} bytes arrived", bytes.len()),
            Self::Silence {
                length,
                after_bytes,
            } => {
                let causes = if *after_bytes {
                    "the board may have stopped, or is slow to fill its next packet"
                } else {
                    "check the port, the baud rate, that the firmware runs, and that TX and RX are not swapped"
                };
                write!(
                    f,
                    "nothing received for {} s, still waiting: {causes}",
                    length.as_secs()
                )
            }
            Self::Unplugged => write!(f, "the port was unplugged; waiting for it to return"),
            Self::Reconnected(port) => write!(f, "reconnected on {port}"),
            Self::Closed => write!(f, "the other end closed the port"),
        }
    }
}

/// A port that is read on a thread of its own, so that a read that hangs holds nobody up.
#[derive(Debug)]
pub struct Link {
    events: Receiver<Result<Event, Error>>,
    stop: Arc<AtomicBool>,
    /// When the present silence began, unless it is reported or explained already.
    quiet_since: Option<Instant>,
    any_bytes: bool,
    silence: Duration,
}

impl Link {
    /// Opens a port. A `capture` gets every byte as it arrives, however far behind the caller is.
    pub fn open(port: &str, baud: u32, capture: Option<Capture>) -> Result<Self, Error> {
        let mut input: Box<dyn Read + Send> = open_port(port, baud)?;
        let mut identity = Identity::of(port);
        Ok(Self::spawn(capture, move |pump| {
            while pump.drain(input)
                && let Some(known) = &identity
                && pump.send(Event::Unplugged)
            {
                let Some((name, port)) = pump.wait_for(known, baud) else {
                    return;
                };
                (input, identity) = (port, Identity::of(&name));
                pump.send(Event::Reconnected(name));
            }
        }))
    }

    /// A link over any other source of bytes, closed when that ends.
    pub fn from_reader(input: impl Read + Send + 'static, capture: Option<Capture>) -> Self {
        Self::spawn(capture, |pump| {
            pump.drain(input);
        })
    }

    fn spawn(capture: Option<Capture>, work: impl FnOnce(&Pump) + Send + 'static) -> Self {
        let (sender, events) = mpsc::sync_channel(QUEUED_READS);
        let stop = Arc::new(AtomicBool::new(false));
        let pump = Pump {
            sender,
            capture,
            stop: Arc::clone(&stop),
        };
        thread::spawn(move || work(&pump));
        Self {
            events,
            stop,
            quiet_since: Some(Instant::now()),
            any_bytes: false,
            silence: SILENCE,
        }
    }

    /// Reports silence after `length` instead of 4 s, for a device that is known to send rarely.
    pub fn expect_silence_up_to(&mut self, length: Duration) {
        self.silence = length;
    }

    /// The next event, or `None` after `wait`. The only error is a capture that cannot be written,
    /// which ends the link.
    pub fn next(&mut self, wait: Duration) -> Result<Option<Event>, Error> {
        let event = match self.events.recv_timeout(wait) {
            Ok(event) => event?,
            Err(RecvTimeoutError::Disconnected) => Event::Closed,
            Err(RecvTimeoutError::Timeout) => match self.quiet_since.map(|since| since.elapsed()) {
                Some(length) if length >= self.silence => Event::Silence {
                    length,
                    after_bytes: self.any_bytes,
                },
                _ => return Ok(None),
            },
        };
        self.any_bytes |= matches!(event, Event::Bytes(_));
        self.quiet_since =
            matches!(event, Event::Bytes(_) | Event::Reconnected(_)).then(Instant::now);
        Ok(Some(event))
    }

    /// Stops reading, without waiting for a read that hangs, and returns the events still queued.
    pub fn close(self) -> Result<Vec<Event>, Error> {
        self.stop.store(true, Ordering::Relaxed);
        self.events.try_iter().collect()
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
    }
}

/// The reading thread's end of a link.
struct Pump {
    sender: SyncSender<Result<Event, Error>>,
    capture: Option<Capture>,
    stop: Arc<AtomicBool>,
}

impl Pump {
    fn is_wanted(&self) -> bool {
        !self.stop.load(Ordering::Relaxed)
    }

    fn send(&self, event: Event) -> bool {
        self.sender.send(Ok(event)).is_ok()
    }

    /// Passes on all of `input`, and tells whether to go on. `input` is closed on return, which
    /// frees its name for the device's return.
    fn drain(&self, mut input: impl Read) -> bool {
        let mut buffer = [0; READ_BYTES];
        while self.is_wanted() {
            let bytes = match input.read(&mut buffer) {
                Ok(count @ 1..) if self.is_wanted() => &buffer[..count],
                Err(error)
                    if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::Interrupted) =>
                {
                    continue;
                }
                // Systems report unplugging as the end of the file or as any of several errors.
                _ => return self.is_wanted(),
            };
            let kept = self
                .capture
                .as_ref()
                .map_or(Ok(()), |capture| capture.write(bytes));
            self.send(Event::Bytes(bytes.to_vec()));
            if let Err(error) = kept {
                let _ = self.sender.send(Err(error));
                break;
            }
        }
        false
    }

    fn wait_for(&self, identity: &Identity, baud: u32) -> Option<(String, Box<dyn Read + Send>)> {
        while self.is_wanted() {
            thread::sleep(RECONNECT_INTERVAL);
            // A port that has just appeared may refuse until the system has set its permissions.
            if let Some(name) = identity.find()
                && let Ok(port) = open_port(&name, baud)
            {
                return Some((name, port));
            }
        }
        None
    }
}
