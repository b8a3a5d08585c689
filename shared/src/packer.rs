//! Cuts the range coder's bytes into packets.

use crate::kernel::native::quotient;
use crate::mode::{Mode, Syntax};
use crate::packet::{Link, MAX_PACKET_BYTES, PAYLOAD_START, Place, WINDOW_BITS};
use crate::params::Params;
use crate::range::{Coder, Interval, RangeWriter};

/// Takes one packet's bytes for the wire. It returns `false`, at once, if it has no room for all
/// of them; the packet is then dropped and counted, and so are those that would continue it.
pub type Sink<'a> = dyn FnMut(&[u8]) -> bool + 'a;

/// The packet being filled.
pub(crate) struct Outbox<'a> {
    encoder: u32,
    link: Link,
    /// The most bytes of payload, and how many there are.
    capacity: usize,
    filled: usize,
    place: Place,
    /// Whether a full packet may leave to make room. If not, further bytes are only counted.
    pub spill: bool,
    /// Packets made, dropped ones included.
    pub packets: u32,
    pub dropped: u32,
    /// Wire bytes of those packets.
    pub bytes: u32,
    /// Payload bytes of the open segment that have left.
    left: u32,
    /// Whether a packet of the open segment was dropped, which makes the rest useless.
    broken: bool,
    wire: &'a mut [u8; MAX_PACKET_BYTES],
}

impl Outbox<'_> {
    #[inline(always)]
    fn put(&mut self, byte: u8, sink: &mut Sink) {
        if self.filled >= self.capacity {
            if !self.spill {
                return;
            }
            self.send(sink);
        }
        if let Some(slot) = self.wire.get_mut(PAYLOAD_START + self.filled) {
            (*slot, self.filled) = (byte, self.filled + 1);
        }
    }

    #[inline(never)]
    fn send(&mut self, sink: &mut Sink) {
        let (place, filled) = (self.place, core::mem::take(&mut self.filled));
        self.place = place.next(self.wire[PAYLOAD_START..].get(..filled).unwrap_or_default());
        self.left += filled as u32;
        if let Some(wire) = self.wire.get_mut(..filled + self.link.overhead())
            && self.link.frame(self.encoder, place, wire).is_some()
        {
            self.packets = self.packets.wrapping_add(1);
            self.bytes = self.bytes.wrapping_add(wire.len() as u32);
            let continues = matches!(place, Place::Continuation { .. });
            self.broken = (self.broken && continues) || !sink(wire);
            self.dropped = self.dropped.wrapping_add(self.broken.into());
        }
    }
}

/// A point in a segment to go back to, while no packet has left since.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    coder: RangeWriter,
    syntax: Syntax,
    filled: usize,
}

/// The open segment.
pub(crate) struct Packer<'a> {
    coder: RangeWriter,
    pub syntax: Syntax,
    /// Whether a window has been written to it for good.
    pub open: bool,
    pub outbox: Outbox<'a>,
}

impl<'m> Packer<'m> {
    #[inline(always)]
    pub fn new(params: &Params, packet_bytes: usize, wire: &'m mut [u8; MAX_PACKET_BYTES]) -> Self {
        let link = params.link();
        Self {
            coder: RangeWriter::new(),
            syntax: Syntax::START,
            open: false,
            outbox: Outbox {
                encoder: params.header.id,
                link,
                capacity: packet_bytes - link.overhead(),
                place: Place::Start { boot: 0, window: 0 },
                filled: 0,
                wire,
                spill: false,
                packets: 0,
                dropped: 0,
                bytes: 0,
                left: 0,
                broken: false,
            },
        }
    }

    /// Says where the next segment starts.
    pub fn place(&mut self, boot: u8, window: u32) {
        let window = window % (1 << WINDOW_BITS);
        self.outbox.place = Place::Start { boot, window };
    }

    pub fn writer<'a, 's>(&'a mut self, sink: &'a mut Sink<'s>) -> Writer<'a, 'm, 's> {
        Writer { packer: self, sink }
    }

    pub fn mark(&self) -> Mark {
        Mark {
            coder: self.coder,
            syntax: self.syntax,
            filled: self.outbox.filled,
        }
    }

    pub fn rewind(&mut self, mark: Mark) {
        (self.coder, self.syntax) = (mark.coder, mark.syntax);
        self.outbox.filled = mark.filled;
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
        let packets = quotient(payload + capacity as u32 - 1, capacity as u32);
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
            (self.coder, self.syntax, self.outbox.left) = (RangeWriter::new(), Syntax::START, 0);
        }
    }
}

/// Codes into the open segment.
pub(crate) struct Writer<'a, 'm, 's> {
    packer: &'a mut Packer<'m>,
    sink: &'a mut Sink<'s>,
}

impl<'a, 'm, 's> Writer<'a, 'm, 's> {
    /// Lends `work` a coder that makes no call until a byte is due.
    #[inline(always)]
    pub fn in_registers(&mut self, work: impl FnOnce(&mut Burst<'_, 'a, 'm, 's>)) {
        let interval = self.packer.coder.interval;
        let mut burst = Burst {
            interval,
            writer: self,
        };
        work(&mut burst);
        self.packer.coder.interval = burst.interval;
    }

    #[inline(never)]
    fn widen(&mut self) {
        let Packer { coder, outbox, .. } = self.packer;
        while coder.interval.is_narrow() {
            coder.shift(|byte| outbox.put(byte, self.sink));
        }
    }

    #[inline(never)]
    fn end(&mut self, params: &Params) {
        self.class(self.packer.syntax.odds(params), Mode::End as usize);
        self.packer.coder.finish();
        self.widen();
    }
}

impl Coder for Writer<'_, '_, '_> {
    #[inline(never)]
    fn class(&mut self, above: &[u16], class: usize) -> usize {
        self.in_registers(|burst| _ = burst.class(above, class));
        class
    }

    #[inline(never)]
    fn few_bits(&mut self, value: u32, count: u32) -> u32 {
        let value = value & ((1 << count) - 1);
        self.in_registers(|burst| _ = burst.few_bits(value, count));
        value
    }
}

/// A [`Writer`] with its own copy of the interval.
pub(crate) struct Burst<'b, 'a, 'm, 's> {
    interval: Interval,
    writer: &'b mut Writer<'a, 'm, 's>,
}

impl Burst<'_, '_, '_, '_> {
    /// Goes back to the writer for something rare.
    #[inline(always)]
    pub fn aside(&mut self, work: impl FnOnce(&mut Writer)) {
        self.writer.packer.coder.interval = self.interval;
        work(self.writer);
        self.interval = self.writer.packer.coder.interval;
    }

    #[inline(always)]
    fn widen(&mut self) {
        if self.interval.is_narrow() {
            core::hint::cold_path();
            self.aside(|writer| writer.widen());
        }
    }
}

impl Coder for Burst<'_, '_, '_, '_> {
    #[inline(always)]
    fn class(&mut self, above: &[u16], class: usize) -> usize {
        self.interval.class(above, class);
        self.widen();
        class
    }

    #[inline(always)]
    fn few_bits(&mut self, value: u32, count: u32) -> u32 {
        let value = value & ((1 << count) - 1);
        self.interval.bits(value, count);
        self.widen();
        value
    }
}
