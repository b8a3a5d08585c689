//! What can be told of a stream without its model.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use lenc_shared::packet::{Link, MAX_SEGMENT_WINDOWS, Packet, Place};
use serde::Serialize;

use crate::{Deframer, EncoderId, Frame};

/// The most encoders that a census keeps apart.
const MAX_ENCODERS: usize = 1024;

/// The packets of one encoder.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sender {
    /// The id in them.
    pub encoder_id: EncoderId,
    /// How many there are.
    pub packets: u64,
    /// Their bytes on the wire.
    pub bytes: u64,
    /// The bytes of the longest.
    pub longest_packet: usize,
    /// The starts of the device, in the order met.
    pub boots: Vec<Boot>,
    /// Packets that follow on from an earlier one.
    #[serde(skip)]
    successors: u64,
    #[serde(skip)]
    continuation: Option<Place>,
}

/// The packets that carry one boot id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Boot {
    /// That id.
    pub boot: u8,
    /// The window that the first of them starts at.
    pub first_window: u32,
    /// The window that the last of them starts at. Window numbers wrap.
    pub last_window: u32,
}

/// What a stream holds.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StreamContents {
    /// Its length.
    pub bytes: u64,
    /// Its encoders, the one with the most packets first.
    pub encoders: Vec<Sender>,
    /// Stretches of bytes that are no packet: damage, boot text or noise.
    pub damaged_frames: u64,
    /// Whether it ends inside a packet.
    pub cut_short: bool,
}

/// Counts a stream's packets as it arrives, in memory that does not grow with its length.
pub struct Census {
    link: Link,
    deframer: Deframer,
    senders: BTreeMap<u32, Sender>,
    bytes: u64,
    damaged_frames: u64,
}

impl Census {
    /// A census of a stream on this kind of link.
    pub fn new(link: Link) -> Self {
        Self {
            link,
            deframer: Deframer::new(link, None),
            senders: BTreeMap::new(),
            bytes: 0,
            damaged_frames: 0,
        }
    }

    /// The kind of link and the main encoder, if `start` is the start of a lenc stream.
    pub fn recognise(start: &[u8]) -> Option<(Link, Sender)> {
        [Link::Bytes, Link::Packet].into_iter().find_map(|link| {
            let mut census = Self::new(link);
            census.push(start);
            let main = census.finish().encoders.into_iter().next()?;
            let prevails = 2 * main.bytes > start.len() as u64;
            let is_stream = match link {
                Link::Bytes => prevails || main.successors > 0,
                // Without a CRC any bytes are packets, and an array's can even share an id.
                Link::Packet => {
                    let is_alone = main.bytes == start.len() as u64 && main.packets == 1;
                    prevails
                        && (is_alone || 2 * main.successors >= main.packets)
                        && start.contains(&0)
                }
            };
            is_stream.then_some((link, main))
        })
    }

    /// Takes the next bytes.
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes += bytes.len() as u64;
        self.count(|deframer, mut found| deframer.push(bytes, &mut found));
    }

    /// Counts the frames that `deframe` finds.
    fn count(&mut self, deframe: impl FnOnce(&mut Deframer, &mut dyn FnMut(Frame))) {
        deframe(&mut self.deframer, &mut |frame| match frame {
            Frame::Packet(packet)
                if self.senders.len() < MAX_ENCODERS
                    || self.senders.contains_key(&packet.encoder) =>
            {
                let sender = self.senders.entry(packet.encoder);
                let sender = sender.or_insert_with(|| Sender::new(EncoderId(packet.encoder)));
                sender.add(&packet, self.link);
            }
            _ => self.damaged_frames += 1,
        });
    }

    /// What the stream held.
    pub fn finish(mut self) -> StreamContents {
        self.count(|deframer, mut found| deframer.finish(&mut found));
        let mut encoders: Vec<_> = self.senders.into_values().collect();
        encoders.sort_by_key(|sender| Reverse(sender.packets));
        // Half of the id shares its bits with the CRC, so damage can look like another encoder.
        let all = encoders.len();
        let most = encoders.first().map_or(0, |sender| sender.packets);
        encoders.retain(|sender| sender.packets > 1 || most == 1);
        StreamContents {
            bytes: self.bytes,
            damaged_frames: self.damaged_frames + (all - encoders.len()) as u64,
            encoders,
            cut_short: self.deframer.is_mid_frame(),
        }
    }
}

impl Sender {
    fn new(encoder_id: EncoderId) -> Self {
        Self {
            encoder_id,
            packets: 0,
            bytes: 0,
            longest_packet: 0,
            boots: Vec::new(),
            successors: 0,
            continuation: None,
        }
    }

    fn add(&mut self, packet: &Packet, link: Link) {
        let length = packet.payload.len() + link.overhead();
        self.packets += 1;
        self.bytes += length as u64;
        self.longest_packet = self.longest_packet.max(length);
        let mut is_successor =
            self.continuation.replace(packet.place.next(packet.payload)) == Some(packet.place);
        if let Place::Start { boot, window } = packet.place {
            match self.boots.iter_mut().find(|known| known.boot == boot) {
                Some(known) => {
                    let step = window.wrapping_sub(known.last_window);
                    is_successor = (1..=MAX_SEGMENT_WINDOWS).contains(&step);
                    known.last_window = window;
                }
                None => self.boots.push(Boot {
                    boot,
                    first_window: window,
                    last_window: window,
                }),
            }
        }
        self.successors += u64::from(is_successor);
    }
}
