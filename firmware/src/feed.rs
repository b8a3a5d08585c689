//! The messages by which a host feeds samples to a device and gets the packets back.
//!
//! The host sends one [`Command`] and repeats it until the [`Reply`] with its number has come.
//! Messages are postcard, framed and checked like packets on a byte link, under ids of their own.

use lenc_shared::packet::{Link, MAX_PACKET_BYTES, Packet, Place};
use serde::{Deserialize, Serialize};

/// The most bytes in [`Command::Samples`] and [`Reply::Bytes`].
pub const BLOCK_BYTES: usize = 232;
/// The furthest back that a sample's difference can refer.
pub const MAX_STRIDE: usize = 16;

/// From host to device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Command<'a> {
    /// Stops sampling, and starts a new encoder.
    Start(Start),
    /// Counts to push.
    Samples {
        /// Each is a difference from the one this far before it in the block, or from zero.
        stride: u8,
        /// The wrapping differences, each a postcard `i32`.
        differences: &'a [u8],
    },
    /// Leaves a gap of this many rows.
    Skip(u32),
    /// Sends all rows pushed so far.
    Flush,
    /// Goes back to sampling.
    Stop,
}

/// How a feed begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Start {
    /// The boot id for the packets.
    pub boot: u8,
    /// After this long a silence the device goes back to sampling. 0 waits for ever.
    pub lease_seconds: u8,
}

/// From device to host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reply<'a> {
    /// The answer to [`Command::Start`]. A device without a model has no identity.
    Ready(Option<Identity>),
    /// Part of the stream.
    Bytes(&'a [u8]),
    /// The command is done, and the stream has this many bytes so far, wrapping.
    Done(u32),
}

/// All that decides which bytes a device makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// The encoder's id.
    pub encoder: u32,
    /// As in [`Settings`](crate::Settings).
    pub packet_bytes: u8,
    /// Likewise.
    pub slot_windows: u32,
    /// Likewise.
    pub slot_bytes: u32,
}

impl Identity {
    /// That of an encoder with these settings.
    pub fn new(encoder: u32, settings: &crate::Settings) -> Self {
        Self {
            encoder,
            packet_bytes: settings.packet_bytes,
            slot_windows: settings.slot_windows,
            slot_bytes: settings.slot_bytes,
        }
    }
}

/// A [`Command`] or a [`Reply`].
pub trait Message<'a>: Serialize + Deserialize<'a> {
    /// Takes the place of an encoder's id. The two differ, so that an echo is not an answer.
    const ID: u32;

    /// Calls `send` with the bytes for the wire, unless the message is too long for a frame.
    fn frame(&self, number: u16, mut send: impl FnMut(&[u8])) {
        let mut payload = [0; MAX_PACKET_BYTES - Link::Bytes.overhead()];
        let Ok(payload) = postcard::to_slice(self, &mut payload) else {
            return;
        };
        let packet = Packet {
            encoder: Self::ID,
            place: Place::Start {
                boot: 0,
                window: number.into(),
            },
            payload,
        };
        if let Some(wire) = packet.to_wire(Link::Bytes, &mut [0; MAX_PACKET_BYTES]) {
            // Ends whatever came before.
            send(&[0]);
            send(wire);
        }
    }
}

impl<'a> Message<'a> for Command<'a> {
    const ID: u32 = u32::from_le_bytes(*b"feed");
}

impl<'a> Message<'a> for Reply<'a> {
    const ID: u32 = u32::from_le_bytes(*b"echo");
}

/// Finds messages among the bytes that arrive.
pub struct Inbox {
    frame: [u8; MAX_PACKET_BYTES],
    length: usize,
}

impl Default for Inbox {
    fn default() -> Self {
        Self {
            frame: [0; MAX_PACKET_BYTES],
            length: 0,
        }
    }
}

impl Inbox {
    /// Takes a byte. Returns the message that it completes, with its number.
    pub fn push<'a, M: Message<'a>>(&'a mut self, byte: u8) -> Option<(u16, M)> {
        if let Some(slot) = self.frame.get_mut(self.length) {
            *slot = byte;
        }
        self.length = self.length.saturating_add(1);
        if byte != 0 {
            return None;
        }
        let wire = self.frame.get_mut(..core::mem::take(&mut self.length))?;
        let packet = Packet::from_wire(Link::Bytes, wire).filter(|p| p.encoder == M::ID)?;
        let Place::Start { window, .. } = packet.place else {
            return None;
        };
        Some((window as u16, postcard::from_bytes(packet.payload).ok()?))
    }
}

/// Puts as many of `counts` as fit into `block`. Returns their number, and the command.
pub fn pack<'a>(
    counts: &[i32],
    channels: usize,
    block: &'a mut [u8; BLOCK_BYTES],
) -> (usize, Command<'a>) {
    let stride = match channels {
        1..=MAX_STRIDE => channels,
        _ => 1,
    };
    let (mut packed, mut length) = (0usize, 0);
    for count in counts {
        let earlier = packed.checked_sub(stride).map_or(0, |at| counts[at]);
        match postcard::to_slice(&count.wrapping_sub(earlier), &mut block[length..]) {
            Ok(bytes) => (packed, length) = (packed + 1, length + bytes.len()),
            Err(_) => break,
        }
    }
    let command = Command::Samples {
        stride: stride as u8,
        differences: &block[..length],
    };
    (packed, command)
}

/// Undoes [`pack`], and calls `push` with a few counts at a time.
pub fn unpack(stride: u8, mut differences: &[u8], mut push: impl FnMut(&[i32])) {
    let mut counts = [0i32; MAX_STRIDE];
    let counts = &mut counts[..usize::from(stride).clamp(1, MAX_STRIDE)];
    let mut filled = 0;
    while let Ok((difference, rest)) = postcard::take_from_bytes(differences) {
        counts[filled] = counts[filled].wrapping_add(difference);
        (filled, differences) = (filled + 1, rest);
        if filled == counts.len() {
            push(counts);
            filled = 0;
        }
    }
    push(&counts[..filled]);
}
