//! The device's memory, and the queue from the timer interrupt to the main loop.
//!
//! The queue holds whole rows, and for each gap [`MISSING`] followed by its number of rows.

use core::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use heapless::Deque;
use heapless::spsc::{Consumer, Producer, Queue};

use crate::transmit::Transmit;
use crate::{MISSING, Sample};

/// Room for one row, for `SAMPLES` words on their way to the encoder, and for `BYTES` on their
/// way to the link. The sample queue needs three words more than a row.
pub struct Buffers<const CHANNELS: usize, const SAMPLES: usize, const BYTES: usize> {
    row: [i32; CHANNELS],
    samples: Queue<i32, SAMPLES>,
    transmit: Deque<u8, BYTES>,
    signals: Signals,
}

/// What the two sides tell each other beside the samples.
pub(crate) struct Signals {
    /// Set by the main loop while a host feeds it.
    paused: AtomicBool,
    /// The sampler's clock, in units of 1024 microseconds.
    time: AtomicU32,
}

impl<const CHANNELS: usize, const SAMPLES: usize, const BYTES: usize>
    Buffers<CHANNELS, SAMPLES, BYTES>
{
    /// Empty buffers, for a `static`.
    pub const fn empty() -> Self {
        const { assert!(SAMPLES >= CHANNELS + 3) };
        Self {
            row: [0; CHANNELS],
            samples: Queue::new(),
            transmit: Deque::new(),
            signals: Signals {
                paused: AtomicBool::new(false),
                time: AtomicU32::new(0),
            },
        }
    }

    /// The [`Sampler`](crate::Sampler)'s share, and the [`Device`](crate::Device)'s.
    pub fn split(&mut self) -> (Intake<'_>, Queues<'_>) {
        let (producer, consumer) = self.samples.split();
        let intake = Intake {
            row: &mut self.row,
            queue: producer,
            signals: &self.signals,
            missed: 0,
            overrun: false,
        };
        let queues = Queues {
            samples: consumer,
            transmit: Transmit(self.transmit.as_mut_view()),
            signals: &self.signals,
        };
        (intake, queues)
    }
}

/// The timer interrupt's end of the [`Buffers`].
pub struct Intake<'a> {
    row: &'a mut [i32],
    queue: Producer<'a, i32>,
    pub(crate) signals: &'a Signals,
    /// Rows missed that the queue has not been told of.
    pub(crate) missed: u32,
    overrun: bool,
}

impl Intake<'_> {
    /// Queues the row that `read` fills, or a gap if it fails or there is no room.
    pub(crate) fn take_row<S: Sample>(&mut self, read: impl FnOnce(&mut [S]) -> Option<()>) {
        let room = self.queue.capacity() - self.queue.len();
        // After an overrun the queue empties first, as one long gap costs less than many short.
        self.overrun = room < self.row.len() + 2 || (self.overrun && !self.queue.is_empty());
        if self.overrun {
            return self.miss_row();
        }
        let delivered = read(bytemuck::cast_slice_mut(self.row)).is_some();
        if !delivered {
            self.miss_row();
        }
        // There is room for all that follows.
        if self.missed > 0 {
            let _ = self.queue.enqueue(MISSING);
            let _ = self.queue.enqueue(core::mem::take(&mut self.missed) as i32);
        }
        if delivered {
            for &sample in bytemuck::cast_slice::<i32, S>(self.row) {
                let _ = self.queue.enqueue(sample.to_word());
            }
        }
    }

    pub(crate) fn miss_row(&mut self) {
        self.missed = self.missed.saturating_add(1);
    }
}

/// The main loop's end of the [`Buffers`].
pub struct Queues<'a> {
    samples: Consumer<'a, i32>,
    pub(crate) transmit: Transmit<'a>,
    pub(crate) signals: &'a Signals,
}

/// What the sampler queued next.
pub(crate) enum Taken<'a, S> {
    Samples(&'a [S]),
    Gap(u32),
}

impl Queues<'_> {
    /// Moves samples into `chunk`, up to the next gap.
    pub(crate) fn take<'c, S: Sample>(&mut self, chunk: &'c mut [i32]) -> Option<Taken<'c, S>> {
        if *self.samples.peek()? == MISSING {
            if self.samples.len() < 2 {
                return None;
            }
            self.samples.dequeue();
            return Some(Taken::Gap(self.samples.dequeue()? as u32));
        }
        let mut length = 0;
        while length < chunk.len() && self.samples.peek().is_some_and(|&word| word != MISSING) {
            chunk[length] = self.samples.dequeue()?;
            length += 1;
        }
        Some(Taken::Samples(bytemuck::cast_slice(&chunk[..length])))
    }

    /// Stops the sampler, and forgets all that waits.
    pub(crate) fn pause(&mut self) {
        self.signals.paused.store(true, Ordering::SeqCst);
        while self.samples.dequeue().is_some() {}
        self.transmit.0.clear();
    }

    pub(crate) fn resume(&mut self) {
        self.signals.paused.store(false, Ordering::SeqCst);
    }
}

impl Signals {
    /// Units of [`Self::time`] in a second, nearly.
    pub const SECOND: u32 = 1_000_000 >> 10;

    pub fn is_paused(&self) -> bool {
        self.paused.load(Ordering::SeqCst)
    }

    /// A coarse clock that wraps. It stands still if there is no sampler.
    pub fn time(&self) -> u32 {
        self.time.load(Ordering::Relaxed)
    }

    pub fn set_time(&self, micros: u64) {
        self.time.store((micros >> 10) as u32, Ordering::Relaxed);
    }
}
