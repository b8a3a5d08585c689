//! Reads packets, in their turn, into windows and gaps.

use std::ops::Range;

use lenc_shared::packet::{MAX_SEGMENT_WINDOWS, Packet, Place};
use lenc_shared::{Content, Cursor, Level, Outcome, Params, WindowReader};

use super::order::{Order, Patience, Progress, Turn};

/// From this length on, a window that lacks bytes is not read again for each small packet.
const PATIENT_BYTES: usize = 512;

/// The next thing in time.
pub(super) enum Item<'a> {
    /// A whole window's latents, in 64ths of a step, and how many of them were a surprise.
    Latents {
        values: &'a [i32],
        surprises: u32,
        level: Level,
    },
    /// Rows in units.
    Samples {
        values: &'a [i32],
        whole: bool,
        level: Level,
    },
    /// Rows that did not arrive.
    Lost(u64),
    /// The device started again.
    Reboot,
}

struct Segment {
    cursor: Cursor,
    /// Those of its bytes that have come, from `read` on not yet consumed.
    bytes: Vec<u8>,
    read: usize,
    /// How many unconsumed bytes were too few the last time.
    starved_at: Option<usize>,
    continuation: Place,
    /// The number of its next window.
    window: u64,
    /// Windows and pieces read from it.
    items: u32,
}

pub(super) struct Windows<'m> {
    params: Params<'m>,
    pub order: Order,
    segment: Option<Segment>,
    /// The first row, from the device's start, that has not been reported.
    row: u64,
    /// The window that the reader's state can predict.
    predictable: Option<u64>,
    memory: Vec<u32>,
    values: Vec<i32>,
}

impl<'m> Windows<'m> {
    pub fn new(params: Params<'m>) -> Self {
        Self {
            order: Order::new(params.rows()),
            segment: None,
            row: 0,
            predictable: None,
            memory: vec![0; WindowReader::memory_words(&params)],
            values: vec![0; params.values()],
            params,
        }
    }

    pub fn add(&mut self, packet: &Packet) {
        self.order.add(&self.params, packet);
    }

    /// Whether a segment stops in the middle.
    pub fn is_mid_segment(&self) -> bool {
        self.segment.is_some()
    }

    /// Reports all that the packets so far allow.
    pub fn advance<E>(
        &mut self,
        patience: Patience,
        report: &mut impl FnMut(Item) -> Result<(), E>,
    ) -> Result<(), E> {
        loop {
            let hurry = patience == Patience::None || self.order.holds_a_start();
            while self.read_window(hurry, report)? {}
            let progress = Progress {
                row: self.row,
                continuation: self.segment.as_ref().map(|segment| segment.continuation),
            };
            match (self.order.next(progress, patience), &mut self.segment) {
                (Some(Turn::Continuation(packet)), Some(segment)) => {
                    segment.bytes.drain(..std::mem::take(&mut segment.read));
                    segment.bytes.extend(&packet.payload);
                    segment.continuation = packet.place.next(&packet.payload);
                }
                (
                    Some(Turn::Start {
                        packet,
                        row,
                        reboot,
                    }),
                    _,
                ) => {
                    if reboot {
                        (self.row, self.predictable) = (0, None);
                        report(Item::Reboot)?;
                    }
                    self.lose_until(row, report)?;
                    self.segment = Some(Segment {
                        cursor: Cursor::START,
                        continuation: packet.place.next(&packet.payload),
                        bytes: packet.payload,
                        read: 0,
                        starved_at: None,
                        items: 0,
                        window: row / self.params.rows() as u64,
                    });
                }
                _ => return Ok(()),
            }
        }
    }

    fn lose_until<E>(
        &mut self,
        row: u64,
        report: &mut impl FnMut(Item) -> Result<(), E>,
    ) -> Result<(), E> {
        match row.checked_sub(self.row) {
            Some(rows @ 1..) => {
                self.row = row;
                report(Item::Lost(rows))
            }
            _ => Ok(()),
        }
    }

    /// Reads one window of the open segment, and tells whether there may be another.
    fn read_window<E>(
        &mut self,
        hurry: bool,
        report: &mut impl FnMut(Item) -> Result<(), E>,
    ) -> Result<bool, E> {
        let Some(segment) = &mut self.segment else {
            return Ok(false);
        };
        let mut bytes = &segment.bytes[segment.read..];
        let worth_trying = segment.starved_at.is_none_or(|before| match before {
            PATIENT_BYTES.. if !hurry => bytes.len() > before + before / 4,
            _ => bytes.len() > before,
        });
        if !worth_trying {
            return Ok(false);
        }
        let mut reader =
            WindowReader::new(self.params, &mut self.memory).expect("the memory was sized for it");
        let (window, rows) = (segment.window, self.params.rows());
        let predictable = self.predictable == Some(window);
        let outcome = reader.read(
            &mut segment.cursor,
            &mut bytes,
            predictable,
            &mut self.values,
        );
        segment.starved_at = (outcome == Outcome::Starved).then_some(bytes.len());
        segment.read = segment.bytes.len() - bytes.len();
        let first = window * rows as u64;
        let (content, level) = match outcome {
            Outcome::Starved => return Ok(false),
            Outcome::Window(content, level) => (content, level),
            ended => {
                self.order.unusable += u64::from(ended != Outcome::End);
                self.segment = None;
                return Ok(false);
            }
        };
        let Range { start, end } = match &content {
            Content::Latents { .. } => 0..rows,
            Content::Samples { rows } => rows.clone(),
        };
        segment.items += 1;
        if first + start as u64 != self.row || segment.items > MAX_SEGMENT_WINDOWS {
            // No encoder leaves a hole, goes back or runs on for so long inside a segment.
            self.order.unusable += 1;
            (self.segment, self.predictable) = (None, None);
            return Ok(false);
        }
        segment.window += u64::from(end == rows);
        self.row = first + end as u64;
        self.predictable = matches!(content, Content::Latents { .. }).then_some(window + 1);
        let channels = self.params.channels.len();
        report(match content {
            Content::Latents { surprises, .. } => Item::Latents {
                values: &self.values[..self.params.latents.len()],
                surprises,
                level,
            },
            Content::Samples { .. } => Item::Samples {
                values: &self.values[start * channels..end * channels],
                whole: end - start == rows,
                level,
            },
        })?;
        Ok(true)
    }
}
