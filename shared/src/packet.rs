//! A packet's header, and its framing on the wire.

use serde::{Deserialize, Serialize};

/// The smallest packet size that can be asked for, framing included.
pub const MIN_PACKET_BYTES: usize = 16;
/// The largest.
pub const MAX_PACKET_BYTES: usize = 255;
/// The most windows in a segment, however few bits they take.
pub const MAX_SEGMENT_WINDOWS: u32 = 1024;
/// Window numbers wrap at two to this power.
pub const WINDOW_BITS: u32 = 23;
/// A continuation carries this many bits of its segment's window number.
const CONTINUATION_WINDOW_BITS: u32 = 11;
const HEADER_BYTES: usize = 6;
/// Where the payload lies in a packet on either link.
pub(crate) const PAYLOAD_START: usize = 1 + HEADER_BYTES;
const CHECK_BYTES: usize = 4;
const CHAIN_BITS: u32 = 20;

static CRC: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISCSI);

/// A step of [`CRC`] for the device: a sixteenth of its table, at a third of a bitwise loop's cycles.
fn add_to_check(check: u32, byte: u8) -> u32 {
    static NIBBLES: [u32; 16] = {
        let (mut nibbles, mut index) = ([0; 16], 0);
        while index < 16 {
            nibbles[index] = CRC.table()[0][index << 4];
            index += 1;
        }
        nibbles
    };
    let step = |check: u32| NIBBLES[check as usize & 15] ^ check >> 4;
    step(step(check ^ u32::from(byte)))
}

/// What carries the packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// A stream of bytes, on which a packet gets a CRC-32 and COBS.
    Bytes,
    /// A radio that frames and checks. A packet only starts with its length, for files' sake.
    Packet,
}

impl Link {
    /// Bytes of a packet that are not payload.
    pub const fn overhead(self) -> usize {
        match self {
            Self::Bytes => HEADER_BYTES + CHECK_BYTES + 2,
            Self::Packet => HEADER_BYTES + 1,
        }
    }

    /// Makes a packet in place, around the payload that lies in `wire` from [`PAYLOAD_START`] on.
    #[inline]
    pub(crate) fn frame(self, encoder: u32, place: Place, wire: &mut [u8]) -> Option<()> {
        let length = wire.len() as u8;
        let (first, body) = wire.split_first_mut()?;
        let header = Header {
            encoder: encoder as u16,
            place: place.to_word(),
        };
        postcard::to_slice(&header, body.first_chunk_mut::<HEADER_BYTES>()?).ok()?;
        *first = length;
        if self == Self::Bytes {
            let (delimiter, body) = body.split_last_mut()?;
            let (message, check) = body.split_last_chunk_mut()?;
            let sum = message.iter().copied().fold(u32::MAX, add_to_check);
            (*check, *delimiter) = ((!sum ^ (encoder >> 16)).to_le_bytes(), 0);
            // COBS, for under 254 bytes: each zero becomes the distance to the next.
            let mut distance = 1;
            for byte in body.iter_mut().rev() {
                if *byte == 0 {
                    *byte = core::mem::take(&mut distance);
                }
                distance += 1;
            }
            *first = distance;
        }
        Some(())
    }

    /// The id of the encoder with these parameters. Without a CRC only 16 bits of it travel.
    pub fn encoder_id(self, words: &[u32]) -> u32 {
        let hash = CRC.checksum(bytemuck::cast_slice(words));
        match self {
            Self::Bytes => hash,
            Self::Packet => hash & 0xffff,
        }
    }
}

impl crate::Params<'_> {
    /// The link that this encoder frames its packets for.
    pub fn link(&self) -> Link {
        match self.header.packet_link {
            0 => Link::Bytes,
            _ => Link::Packet,
        }
    }
}

/// Where a packet belongs. A segment is one run of the range coder, over one packet or several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// It starts a segment.
    Start {
        /// Which start of the device.
        boot: u8,
        /// The segment's first window.
        window: u32,
    },
    /// It goes on with a segment.
    Continuation {
        /// The low bits of the segment's first window.
        window: u32,
        /// A hash of the packet before it, so that it fits after no other.
        chain: u32,
    },
}

impl Place {
    /// The place of the packet that would continue this one, which has `payload`.
    pub fn next(self, payload: &[u8]) -> Self {
        let (Self::Start { window, .. } | Self::Continuation { window, .. }) = self;
        let mix = |hash: u32, &byte: &u8| (hash ^ u32::from(byte)).wrapping_mul(0x9e37_79b1);
        Self::Continuation {
            window: window % (1 << CONTINUATION_WINDOW_BITS),
            chain: payload.iter().fold(self.to_word(), mix) >> (32 - CHAIN_BITS),
        }
    }

    fn to_word(self) -> u32 {
        match self {
            Self::Start { boot, window } => window << 9 | u32::from(boot) << 1,
            Self::Continuation { window, chain } => (window << CHAIN_BITS | chain) << 1 | 1,
        }
    }

    fn from_word(word: u32) -> Self {
        match word & 1 {
            0 => Self::Start {
                boot: (word >> 1) as u8,
                window: word >> 9,
            },
            _ => Self::Continuation {
                window: word >> (CHAIN_BITS + 1),
                chain: (word >> 1) % (1 << CHAIN_BITS),
            },
        }
    }
}

/// The postcard message before the payload.
#[derive(Serialize, Deserialize)]
struct Header {
    #[serde(with = "postcard::fixint::le")]
    encoder: u16,
    #[serde(with = "postcard::fixint::le")]
    place: u32,
}

/// One packet, apart from its framing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet<'a> {
    /// The id of the encoder that sent it.
    pub encoder: u32,
    /// Where it belongs.
    pub place: Place,
    /// Its share of the segment's bytes.
    pub payload: &'a [u8],
}

impl<'a> Packet<'a> {
    /// Writes the bytes for the wire to `wire`. `None` if they are too many.
    pub fn to_wire<'w>(
        &self,
        link: Link,
        wire: &'w mut [u8; MAX_PACKET_BYTES],
    ) -> Option<&'w [u8]> {
        let wire = wire.get_mut(..self.payload.len() + link.overhead())?;
        wire[PAYLOAD_START..][..self.payload.len()].copy_from_slice(self.payload);
        link.frame(self.encoder, self.place, wire)?;
        Some(wire)
    }

    /// Reads the bytes that [`Packet::to_wire`] wrote, undoing their COBS in place.
    ///
    /// The id's high half shares the low half of the CRC. So a packet has passed all 32 bits of
    /// the check only once its `encoder` has been found to be the one expected.
    pub fn from_wire(link: Link, wire: &'a mut [u8]) -> Option<Self> {
        let (message, high) = match link {
            Link::Bytes => {
                let (&mut 0, body) = wire.split_last_mut()? else {
                    return None;
                };
                if body.contains(&0) {
                    return None;
                }
                let length = cobs::decode_in_place(body).ok()?;
                let (message, check) = body.get(..length)?.split_last_chunk()?;
                let high = CRC.checksum(message) ^ u32::from_le_bytes(*check);
                (message, u16::try_from(high).ok()?)
            }
            Link::Packet => {
                let (&length, message) = wire.split_first()?;
                (usize::from(length) == wire.len()).then_some((message, 0))?
            }
        };
        let (header, payload) = postcard::take_from_bytes::<Header>(message).ok()?;
        (!payload.is_empty()).then_some(Self {
            encoder: u32::from(high) << 16 | u32::from(header.encoder),
            place: Place::from_word(header.place),
            payload,
        })
    }
}
