//! Cuts the range coder's bytes into packets.

use crate::mode::{Mode, Syntax};
use crate::packet::{Link, MAX_PACKET_BYTES, Packet, Place, WINDOW_BITS};
use crate::params::Params;
use crate::range::{Coder, RangeWriter};

/// Takes one packet's bytes for the wire. It returns `false`, at once, if it has no room for all
/// of them; the packet is then dropped and counted.
pub type Sink<'a> = dyn FnMut(&[u8]) -> bool + 'a;

/// The packet being filled.
pub(crate) struct Outbox {
    encoder: u32,
    link: Link,
    capacity: usize,
    place: Place,
    payload: heapless::Vec<u8, { MAX_PACKET_BYTES - Link::Packet.overhead() }, u8>,
    /// Whether a full packet may leave to make room. If not, further bytes are only counted.
    pub spill: bool,
    /// Packets made, dropped ones included.
    pub packets: u32,
    pub dropped: u32,
    /// Wire bytes of those packets.
    pub bytes: u32,
    /// Payload bytes of the open segment that have left.
    left: u32,
}

impl Outbox {
    fn put(&mut self, byte: u8, sink: &mut Sink) {
        if self.payload.len() >= self.capacity {
            if !self.spill {
                return;
            }
            self.send(sink);
        }
        // The capacity is within the buffer's.
        let _ = self.payload.push(byte);
    }

    #[inline(never)]
    fn send(&mut self, sink: &mut Sink) {
        let packet = Packet {
            encoder: self.encoder,
            place: self.place,
            payload: &self.payload,
        };
        if let Some(wire) = packet.to_wire(self.link, &mut [0; MAX_PACKET_BYTES]) {
            self.packets = self.packets.wrapping_add(1);
            self.bytes = self.bytes.wrapping_add(wire.len() as u32);
            self.dropped = self.dropped.wrapping_add((!sink(wire)).into());
        }
        self.left += self.payload.len() as u32;
        self.place = self.place.next(&self.payload);
        self.payload.clear();
    }
}

/// A point in a segment to go back to, while no packet has left since.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    coder: RangeWriter,
    syntax: Syntax,
    payload: usize,
}

/// The open segment.
pub(crate) struct Packer {
    coder: RangeWriter,
    pub syntax: Syntax,
    pub outbox: Outbox,
    /// Whether a window has been written to it for good.
    pub open: bool,
}

impl Packer {
    pub fn new(params: &Params, packet_bytes: usize) -> Self {
        let link = params.link();
        Self {
            coder: RangeWriter::NEW,
            syntax: Syntax::START,
            open: false,
            outbox: Outbox {
                encoder: params.header.id,
                link,
                capacity: packet_bytes - link.overhead(),
                place: Place::Start { boot: 0, window: 0 },
                payload: heapless::Vec::new(),
                spill: false,
                packets: 0,
                dropped: 0,
                bytes: 0,
                left: 0,
            },
        }
    }

    /// Says where the next segment starts.
    pub fn place(&mut self, boot: u8, window: u32) {
        let window = window % (1 << WINDOW_BITS);
        self.outbox.place = Place::Start { boot, window };
    }

    pub fn writer<'a, 's>(&'a mut self, sink: &'a mut Sink<'s>) -> Writer<'a, 's> {
        Writer { packer: self, sink }
    }

    pub fn mark(&self) -> Mark {
        Mark {
            coder: self.coder,
            syntax: self.syntax,
            payload: self.outbox.payload.len(),
        }
    }

    pub fn rewind(&mut self, mark: Mark) {
        (self.coder, self.syntax) = (mark.coder, mark.syntax);
        self.outbox.payload.truncate(mark.payload);
    }

    /// Whether the segment, closed now, would end in the packet being filled.
    pub fn fits(&self, params: &Params) -> bool {
        let room = self.outbox.left + self.outbox.capacity as u32;
        self.coder.length + RangeWriter::CLOSING_BYTES <= room || self.closed_length(params) <= room
    }

    /// What [`Outbox::bytes`] would be with the segment closed now.
    pub fn bytes_when_closed(&self, params: &Params) -> u32 {
        let Outbox {
            capacity,
            link,
            left,
            bytes,
            ..
        } = self.outbox;
        let payload = self.closed_length(params) - left;
        let packets = payload.div_ceil(capacity.max(1) as u32);
        bytes.wrapping_add(payload + packets * link.overhead() as u32)
    }

    fn closed_length(&self, params: &Params) -> u32 {
        let mut coder = self.coder;
        end(&mut coder, self.syntax.odds(params), &mut |_| {});
        coder.length
    }

    /// Ends the open segment, if any, and sends what is left of it.
    #[inline(never)]
    pub fn close(&mut self, params: &Params, sink: &mut Sink) {
        if core::mem::take(&mut self.open) {
            let outbox = &mut self.outbox;
            outbox.spill = true;
            end(&mut self.coder, self.syntax.odds(params), &mut |byte| {
                outbox.put(byte, sink)
            });
            outbox.send(sink);
            (self.coder, self.syntax, outbox.left) = (RangeWriter::NEW, Syntax::START, 0);
        }
    }
}

#[inline(never)]
fn end(coder: &mut RangeWriter, odds: &[u16], emit: &mut dyn FnMut(u8)) {
    coder.class(odds, Mode::End as usize, emit);
    coder.finish(emit);
}

/// Codes into the open segment.
pub(crate) struct Writer<'a, 's> {
    packer: &'a mut Packer,
    sink: &'a mut Sink<'s>,
}

impl Coder for Writer<'_, '_> {
    fn class(&mut self, above: &[u16], class: usize) -> usize {
        let Packer { coder, outbox, .. } = self.packer;
        coder.class(above, class, &mut |byte| outbox.put(byte, self.sink));
        class
    }

    fn few_bits(&mut self, value: u32, count: u32) -> u32 {
        let Packer { coder, outbox, .. } = self.packer;
        coder.bits(value, count, &mut |byte| outbox.put(byte, self.sink));
        value & ((1 << count) - 1)
    }
}
