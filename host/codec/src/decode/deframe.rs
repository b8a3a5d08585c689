//! Finds packets in bytes, however these are cut into chunks.

use lenc_shared::packet::{Link, MAX_PACKET_BYTES, Packet};

use crate::EncoderId;

/// What a stretch of a stream turned out to be.
pub enum Frame<'a> {
    /// A packet of the encoder looked for, or of any if none is.
    Packet(Packet<'a>),
    /// A packet of another encoder.
    Foreign(EncoderId),
    /// Bytes that are no packet: damage, boot text or noise.
    Junk,
}

/// Splits a stream into frames.
pub struct Deframer {
    link: Link,
    wanted: Option<EncoderId>,
    /// The bytes since the last frame, or their end if no packet is that long.
    pending: Vec<u8>,
    /// Whether bytes before the pending ones were given up.
    junk: bool,
}

impl Deframer {
    /// With a `wanted` encoder it also finds packets that follow junk without a delimiter.
    pub fn new(link: Link, wanted: Option<EncoderId>) -> Self {
        Self {
            link,
            wanted,
            pending: Vec::new(),
            junk: false,
        }
    }

    /// Takes the next bytes, and reports each frame that they complete.
    pub fn push(&mut self, bytes: &[u8], found: &mut impl FnMut(Frame)) {
        match self.link {
            Link::Bytes => {
                for piece in bytes.split_inclusive(|&byte| byte == 0) {
                    let end = &piece[piece.len().saturating_sub(MAX_PACKET_BYTES + 1)..];
                    self.pending.extend(end);
                    let excess = self.pending.len().saturating_sub(MAX_PACKET_BYTES);
                    self.junk |= self.pending.drain(..excess).len() > 0;
                    if piece.ends_with(&[0]) {
                        self.delimited(found);
                    }
                }
            }
            Link::Packet => {
                self.pending.extend(bytes);
                self.counted(found);
            }
        }
    }

    /// Whether the stream so far stops inside a frame.
    pub fn is_mid_frame(&self) -> bool {
        !self.pending.is_empty()
    }

    fn is_wanted(&self, packet: &Packet) -> bool {
        self.wanted.is_none_or(|id| id.0 == packet.encoder)
    }

    fn delimited(&mut self, found: &mut impl FnMut(Frame)) {
        let starts = if self.wanted.is_some() {
            self.pending.len()
        } else {
            1
        };
        let mut copy = [0; MAX_PACKET_BYTES];
        let mut verdict = (self.junk || self.pending.len() > 1).then_some(Frame::Junk);
        for start in (0..starts).filter(|&start| is_cobs(&self.pending[start..])) {
            let wire = &mut copy[..self.pending.len() - start];
            wire.copy_from_slice(&self.pending[start..]);
            match Packet::from_wire(Link::Bytes, wire) {
                Some(packet) if self.is_wanted(&packet) => {
                    if self.junk || start > 0 {
                        found(Frame::Junk);
                    }
                    found(Frame::Packet(packet));
                    verdict = None;
                    break;
                }
                Some(packet) if start == 0 => {
                    verdict = Some(Frame::Foreign(EncoderId(packet.encoder)))
                }
                _ => {}
            }
        }
        verdict.into_iter().for_each(found);
        self.pending.clear();
        self.junk = false;
    }

    /// The radio has checked these packets, so each one's length leads to the next.
    fn counted(&mut self, found: &mut impl FnMut(Frame)) {
        let mut pending = std::mem::take(&mut self.pending);
        let mut start = 0;
        while let Some(&length) = pending.get(start)
            && let Some(wire) = pending.get_mut(start..start + usize::from(length.max(1)))
        {
            start += wire.len();
            found(match Packet::from_wire(Link::Packet, wire) {
                Some(packet) if self.is_wanted(&packet) => Frame::Packet(packet),
                Some(packet) => Frame::Foreign(EncoderId(packet.encoder)),
                None => Frame::Junk,
            });
        }
        self.pending = pending.split_off(start);
    }
}

/// Whether COBS's chain of lengths ends on the delimiter, which rules out most junk cheaply.
fn is_cobs(frame: &[u8]) -> bool {
    let mut at = 0;
    while let Some(&length @ 1..) = frame.get(at) {
        at += usize::from(length);
    }
    at + 1 == frame.len()
}
