//! Finds packets in bytes, however these are cut into chunks.

use lenc_shared::packet::{Link, MAX_PACKET_BYTES, Packet};

use super::counted::{Counted, Edge};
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
pub struct Deframer(Framing);

enum Framing {
    Delimited(Delimited),
    Counted(Counted),
}

impl Deframer {
    /// With a `wanted` encoder it also finds packets that follow junk without a delimiter.
    pub fn new(link: Link, wanted: Option<EncoderId>) -> Self {
        Self(match link {
            Link::Bytes => Framing::Delimited(Delimited {
                wanted,
                pending: Vec::new(),
                junk: false,
            }),
            Link::Packet => Framing::Counted(Counted::new(wanted)),
        })
    }

    /// The link whose framing it reads.
    pub fn link(&self) -> Link {
        match self.0 {
            Framing::Delimited(_) => Link::Bytes,
            Framing::Counted(_) => Link::Packet,
        }
    }

    /// Takes the next bytes, and reports each frame that they complete. On [`Link::Packet`] that
    /// takes the start of the next packet, or [`Self::pause`] or [`Self::finish`].
    pub fn push(&mut self, bytes: &[u8], found: &mut impl FnMut(Frame)) {
        match &mut self.0 {
            Framing::Delimited(framing) => framing.push(bytes, found),
            Framing::Counted(framing) => framing.push(bytes, Edge::Chunk, found),
        }
    }

    /// Takes it that the link has paused, as it does between packets.
    pub fn pause(&mut self, found: &mut impl FnMut(Frame)) {
        if let Framing::Counted(framing) = &mut self.0 {
            framing.push(&[], Edge::Pause, found);
        }
    }

    /// Takes it that the stream has ended.
    pub fn finish(&mut self, found: &mut impl FnMut(Frame)) {
        if let Framing::Counted(framing) = &mut self.0 {
            framing.push(&[], Edge::End, found);
        }
    }

    /// Whether the stream so far stops inside a frame.
    pub fn is_mid_frame(&self) -> bool {
        match &self.0 {
            Framing::Delimited(framing) => !framing.pending.is_empty(),
            Framing::Counted(framing) => framing.is_mid_frame(),
        }
    }
}

/// Frames that end in a zero and carry a CRC.
struct Delimited {
    wanted: Option<EncoderId>,
    /// The bytes since the last frame, or their end if no packet is that long.
    pending: Vec<u8>,
    /// Whether bytes before the pending ones were given up.
    junk: bool,
}

impl Delimited {
    fn push(&mut self, bytes: &[u8], found: &mut impl FnMut(Frame)) {
        for piece in bytes.split_inclusive(|&byte| byte == 0) {
            let end = &piece[piece.len().saturating_sub(MAX_PACKET_BYTES + 1)..];
            self.pending.extend(end);
            let excess = self.pending.len().saturating_sub(MAX_PACKET_BYTES);
            self.junk |= self.pending.drain(..excess).len() > 0;
            if piece.ends_with(&[0]) {
                self.judge(found);
                self.pending.clear();
                self.junk = false;
            }
        }
    }

    /// Reports the pending bytes, which end in a delimiter.
    fn judge(&self, found: &mut impl FnMut(Frame)) {
        let starts = self.wanted.map_or(1, |_| self.pending.len());
        let mut copy = [0; MAX_PACKET_BYTES];
        let mut verdict = (self.pending.len() > 1).then_some(Frame::Junk);
        for start in (0..starts).filter(|&start| is_cobs(&self.pending[start..])) {
            let wire = &mut copy[..self.pending.len() - start];
            wire.copy_from_slice(&self.pending[start..]);
            let Some(packet) = Packet::from_wire(Link::Bytes, wire) else {
                continue;
            };
            match self.wanted.map_or(0, |id| id.0 ^ packet.encoder) {
                0 => {
                    if self.junk || start > 0 {
                        found(Frame::Junk);
                    }
                    return found(Frame::Packet(packet));
                }
                // An id that differs only in the half that shares the CRC is a damaged CRC.
                difference if start == 0 && difference & 0xffff != 0 => {
                    verdict = Some(Frame::Foreign(EncoderId(packet.encoder)));
                }
                _ => {}
            }
        }
        verdict.into_iter().for_each(found);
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
