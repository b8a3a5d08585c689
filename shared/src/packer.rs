//! Cuts the range coder's bytes into packets.

use crate::mode::{Mode, Syntax};
use crate::packet::{Link, MAX_PACKET_BYTES, Packet, Place, WINDOW_BITS};
use crate::params::Params;
use crate::range::{Coder, RangeWriter, Settled};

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
    #[inline(never)]
    fn put(&mut self, bytes: Settled, sink: &mut Sink) {
        let mut byte = bytes.first;
        for _ in 0..bytes.count {
            if self.payload.len() >= self.capacity {
                if !self.spill {
                    return;
                }
                self.send(sink);
            }
            // The capacity is within the buffer's.
            let _ = self.payload.push(byte);
            byte = bytes.others;
        }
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
    pub fn fits(&mut self, params: &Params) -> bool {
        let room = self.outbox.left + self.outbox.capacity as u32;
        self.coder.length + RangeWriter::CLOSING_BYTES <= room || self.closed_length(params) <= room
    }

    /// What [`Outbox::bytes`] would be with the segment closed now.
    pub fn bytes_when_closed(&mut self, params: &Params) -> u32 {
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

    /// Ends the segment on trial. Nothing may be spilling.
    fn closed_length(&mut self, params: &Params) -> u32 {
        let mark = self.mark();
        self.writer(&mut |_| false).end(params);
        let length = self.coder.length;
        self.rewind(mark);
        length
    }

    /// Ends the open segment, if any, and sends what is left of it.
    #[inline(never)]
    pub fn close(&mut self, params: &Params, sink: &mut Sink) {
        if core::mem::take(&mut self.open) {
            self.outbox.spill = true;
            self.writer(sink).end(params);
            self.outbox.send(sink);
            (self.coder, self.syntax, self.outbox.left) = (RangeWriter::NEW, Syntax::START, 0);
        }
    }
}

/// Codes into the open segment.
pub(crate) struct Writer<'a, 's> {
    packer: &'a mut Packer,
    sink: &'a mut Sink<'s>,
}

impl Writer<'_, '_> {
    /// Class 0 of any table that starts with these odds: most symbols, so without a call.
    #[inline(always)]
    pub fn first_class(&mut self, above: u16) {
        self.packer.coder.class(&[above], 0);
        self.widen();
    }

    #[inline(always)]
    fn widen(&mut self) {
        while self.packer.coder.is_narrow() {
            self.shift();
        }
    }

    #[inline(never)]
    fn shift(&mut self) {
        let settled = self.packer.coder.shift();
        self.packer.outbox.put(settled, self.sink);
    }

    #[inline(never)]
    fn end(&mut self, params: &Params) {
        self.class(self.packer.syntax.odds(params), Mode::End as usize);
        for _ in 0..self.packer.coder.finish() {
            self.shift();
        }
        let settled = self.packer.coder.release();
        self.packer.outbox.put(settled, self.sink);
    }
}

impl Coder for Writer<'_, '_> {
    #[inline(never)]
    fn class(&mut self, above: &[u16], class: usize) -> usize {
        self.packer.coder.class(above, class);
        self.widen();
        class
    }

    #[inline(never)]
    fn few_bits(&mut self, value: u32, count: u32) -> u32 {
        let value = value & ((1 << count) - 1);
        self.packer.coder.bits(value, count);
        self.widen();
        value
    }
}
