//! The main loop.

use crate::buffers::Taken;
use crate::fed::Session;
use crate::feed::{Command, Inbox, Start};
use crate::raw::Printer;
use crate::{Closed, Config, Counts, Link, Queues, Sample, SampleEncoder, Source};

/// Samples taken from the queue between two looks at the link.
const CHUNK_SAMPLES: usize = 16;

/// Why [`Device::run`] returned. Neither happens on a board that runs an exported project.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ended {
    /// The link has closed.
    Closed,
    /// The model needs more memory, or takes floats where the sensor gives integers.
    Model,
}

impl From<Closed> for Ended {
    fn from(_: Closed) -> Self {
        Self::Closed
    }
}

/// The half of the firmware that runs in the main program.
pub struct Device<'a, L, M> {
    /// The model and the sampling.
    pub config: &'a Config<M>,
    /// The encoder's working memory, of [`lenc_shared::Params::memory_words`].
    pub memory: &'a mut [u32],
    /// From [`Buffers::split`](crate::Buffers::split).
    pub queues: Queues<'a>,
    /// The port to the host.
    pub link: L,
    /// Tells this start from the one before. Draw it from a random number generator.
    pub boot: u8,
}

impl<L: Link, M: Source + Copy> Device<'_, L, M> {
    /// Streams the sensor's samples, except while a host feeds its own.
    ///
    /// `idle` is called whenever no sample waits, with the counts of packets made and dropped.
    pub fn run<S: Sample>(&mut self, mut idle: impl FnMut(Counts)) -> Ended {
        let mut inbox = Inbox::default();
        loop {
            let start = self.stream::<S>(&mut inbox, &mut idle);
            if let Err(ended) = start.and_then(|start| Ok(self.serve(&mut inbox, start)?)) {
                return ended;
            }
            // The sensor's stream begins anew.
            self.boot = self.boot.wrapping_add(1);
        }
    }

    /// Sends packets, or text if there is no model, until a host starts a feed.
    // This and `serve` each hold an encoder, and inlined both would be on the stack at once.
    #[inline(never)]
    fn stream<S: Sample>(
        &mut self,
        inbox: &mut Inbox,
        idle: &mut dyn FnMut(Counts),
    ) -> Result<(u16, Start), Ended> {
        let (queues, link) = (&mut self.queues, &mut self.link);
        let mut encoder =
            (self.config.encoder(self.boot, self.memory)).and_then(SampleEncoder::<S, M>::new);
        if encoder.is_none() && self.config.model.is_some() {
            return Err(Ended::Model);
        }
        let mut printer = Printer::new(self.config);
        let mut chunk = [0; CHUNK_SAMPLES];
        loop {
            if let Some(byte) = link.receive()?
                && let Some((number, Command::Start(start))) = inbox.push(byte)
            {
                return Ok((number, start));
            }
            queues.transmit.drain(link);
            let Some(taken) = queues.take::<S>(&mut chunk) else {
                idle(encoder.as_ref().map(|e| e.counts()).unwrap_or_default());
                continue;
            };
            let Some(encoder) = &mut encoder else {
                printer.print(taken, queues.signals.time(), &mut queues.transmit);
                continue;
            };
            let sink = &mut |packet: &[u8]| queues.transmit.offer(packet);
            match taken {
                Taken::Samples(samples) => encoder.push(samples, sink),
                Taken::Gap(rows) => encoder.skip(rows as usize, sink),
            }
        }
    }

    #[inline(never)]
    fn serve(&mut self, inbox: &mut Inbox, first: (u16, Start)) -> Result<(), Closed> {
        self.queues.pause();
        let mut next = Some(first);
        while let Some((number, start)) = next {
            let mut encoder = self.config.encoder(start.boot, self.memory);
            let mut session = Session::new(&mut self.link, self.queues.signals, number, start);
            next = session.serve(inbox, encoder.as_mut(), &self.config.settings)?;
        }
        self.queues.resume();
        Ok(())
    }
}
