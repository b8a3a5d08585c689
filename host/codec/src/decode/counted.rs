//! Finds packets that start with their length and have no CRC.
//!
//! The radio has checked them, but the file or the bridge after it can still lose or add bytes.
//! So a packet is believed only if its length leads exactly to another packet's header.

use std::collections::VecDeque;

use lenc_shared::packet::{Link, Packet};

use super::Frame;
use crate::EncoderId;

/// A packet's length and its encoder's id.
const LEAD_BYTES: usize = 3;
/// Encoders that are remembered to share the link.
const REMEMBERED_ENCODERS: usize = 8;

/// Why the bytes stop where they do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Edge {
    Chunk,
    Pause,
    End,
}

pub(super) struct Counted {
    wanted: Option<EncoderId>,
    /// The ids that have followed packets.
    others: VecDeque<EncoderId>,
    pending: Vec<u8>,
    /// Whether bytes were given up since the last packet.
    junk: bool,
}

impl Counted {
    pub fn new(wanted: Option<EncoderId>) -> Self {
        Self {
            wanted,
            others: VecDeque::new(),
            pending: Vec::new(),
            junk: false,
        }
    }

    pub fn is_mid_frame(&self) -> bool {
        self.junk || !self.pending.is_empty()
    }

    pub fn push(&mut self, bytes: &[u8], edge: Edge, found: &mut impl FnMut(Frame)) {
        let mut pending = std::mem::take(&mut self.pending);
        pending.extend(bytes);
        let mut start = 0;
        while start < pending.len() {
            let verdict = self.starts_with_packet(&pending[start..], edge);
            if verdict.is_none() && edge != Edge::End {
                break;
            }
            let length = usize::from(pending[start]);
            let packet = verdict
                .filter(|&believed| believed)
                .and_then(|_| Packet::from_wire(Link::Packet, &mut pending[start..][..length]));
            let Some(packet) = packet else {
                (start, self.junk) = (start + 1, true);
                continue;
            };
            if std::mem::take(&mut self.junk) {
                found(Frame::Junk);
            }
            found(match EncoderId(packet.encoder) {
                id if self.wanted.is_none_or(|wanted| wanted == id) => Frame::Packet(packet),
                id => Frame::Foreign(id),
            });
            start += length;
        }
        self.pending = pending.split_off(start);
    }

    /// `None` if that depends on bytes that have not come.
    fn starts_with_packet(&mut self, bytes: &[u8], edge: Edge) -> Option<bool> {
        let Some((length, id)) = lead(bytes.first_chunk()?) else {
            return Some(false);
        };
        let known = |id| self.wanted == Some(id) || self.others.contains(&id);
        let trusted = known(id) || !self.junk;
        let next = match bytes.get(length..)? {
            [] if edge != Edge::Chunk => return Some(trusted),
            rest => lead(rest.first_chunk()?),
        };
        let Some((next_length, next)) = next else {
            return Some(false);
        };
        // Junk that passes for another encoder's packet must not swallow the wanted ones.
        let swallows = self
            .wanted
            .filter(|&wanted| wanted != id)
            .is_some_and(|wanted| {
                let mut leads = bytes[1..length].array_windows().filter_map(lead);
                leads.any(|(_, inner)| inner == wanted)
            });
        let follows = next == id || (trusted && known(next));
        // Another encoder can also show itself by two packets in a row.
        let repeats = match bytes
            .get(length + next_length..)
            .and_then(<[_]>::first_chunk)
        {
            Some(third) => lead(third).is_some_and(|(_, third)| third == next),
            None if trusted && !follows && edge == Edge::Chunk => return None,
            None => false,
        };
        let believed = !swallows && (follows || (trusted && repeats));
        if (believed || trusted) && !known(next) {
            self.others.truncate(REMEMBERED_ENCODERS - 1);
            self.others.push_front(next);
        }
        Some(believed)
    }
}

fn lead(&[length, low, high]: &[u8; LEAD_BYTES]) -> Option<(usize, EncoderId)> {
    let id = EncoderId(u16::from_le_bytes([low, high]).into());
    (usize::from(length) > Link::Packet.overhead()).then_some((length.into(), id))
}
