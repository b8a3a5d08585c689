//! The device's side of a feed. Here it waits for the link, and drops nothing.

use lenc_shared::{Encoder, Source};

use crate::buffers::Signals;
use crate::feed::{BLOCK_BYTES, Command, Identity, Inbox, Message, Reply, Start, unpack};
use crate::{Closed, Link, Settings};

/// One feed, from its [`Command::Start`] on.
pub(crate) struct Session<'a, L> {
    link: &'a mut L,
    signals: &'a Signals,
    /// The number of the latest command.
    number: u16,
    /// Stream bytes so far.
    sent: u32,
    lease: u32,
    /// When the host last showed that it is there.
    heard: u32,
}

impl<'a, L: Link> Session<'a, L> {
    pub fn new(link: &'a mut L, signals: &'a Signals, number: u16, start: Start) -> Self {
        Self {
            link,
            signals,
            number,
            sent: 0,
            lease: u32::from(start.lease_seconds) * Signals::SECOND,
            heard: signals.time(),
        }
    }

    /// Obeys the host until it stops, falls silent or starts anew. Returns the new start, if any.
    pub fn serve(
        &mut self,
        inbox: &mut Inbox,
        mut encoder: Option<&mut Encoder<impl Source>>,
        settings: &Settings,
    ) -> Result<Option<(u16, Start)>, Closed> {
        let id = encoder.as_ref().map(|encoder| encoder.params().header.id);
        self.reply(Reply::Ready(id.map(|id| Identity::new(id, settings))));
        while !self.is_abandoned() {
            let byte = self.link.receive()?;
            let Some((number, command)) = byte.and_then(|byte| inbox.push(byte)) else {
                continue;
            };
            if let Command::Start(start) = command {
                return Ok(Some((number, start)));
            }
            // A repeated command is only answered again.
            if number == self.number.wrapping_add(1) {
                (self.number, self.heard) = (number, self.signals.time());
                if let Some(encoder) = &mut encoder {
                    self.obey(command, encoder);
                }
            }
            self.reply(Reply::Done(self.sent));
            if command == Command::Stop {
                break;
            }
        }
        Ok(None)
    }

    fn obey(&mut self, command: Command, encoder: &mut Encoder<impl Source>) {
        let sink = &mut |packet: &[u8]| {
            for bytes in packet.chunks(BLOCK_BYTES) {
                self.reply(Reply::Bytes(bytes));
            }
            self.sent = self.sent.wrapping_add(packet.len() as u32);
            true
        };
        match command {
            Command::Samples {
                stride,
                differences,
            } => unpack(stride, differences, |counts| encoder.push(counts, sink)),
            Command::Skip(rows) => encoder.skip(rows as usize, sink),
            Command::Flush => encoder.flush(sink),
            Command::Start(_) | Command::Stop => {}
        }
    }

    fn reply(&mut self, reply: Reply) {
        reply.frame(self.number, |mut bytes| {
            while !bytes.is_empty() && !self.is_abandoned() {
                let sent = self.link.send(bytes);
                if sent > 0 {
                    (bytes, self.heard) = (&bytes[sent..], self.signals.time());
                }
            }
        });
    }

    fn is_abandoned(&self) -> bool {
        self.lease > 0 && self.signals.time().wrapping_sub(self.heard) > self.lease
    }
}
