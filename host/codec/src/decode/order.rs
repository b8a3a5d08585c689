//! Holds packets until it is their turn, and tells lateness from loss and from a reboot.

use std::collections::{HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use lenc_shared::packet::{Packet, Place, WINDOW_BITS};
use lenc_shared::{Params, first_row};

/// A packet is given up for lost once this many later ones wait for it.
pub const REORDER_DEPTH: usize = 8;
/// Packets remembered, to know their duplicates by.
const REMEMBERED_PACKETS: usize = 4096;
/// Gaps remembered, to know their packets by if they come after all.
const REMEMBERED_GAPS: usize = 256;

/// A packet that waits.
pub(super) struct Held {
    pub place: Place,
    pub payload: Vec<u8>,
    /// The row of its first window at which a segment starts.
    first_row: usize,
}

/// How far the decoding has come.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    /// The first row, counted from the device's start, that is neither decoded nor given up.
    pub row: u64,
    /// The packet that would go on with the open segment.
    pub continuation: Option<Place>,
}

/// A packet whose turn it is.
pub(super) enum Turn {
    Continuation(Held),
    /// A segment that starts at `row` of this start of the device, or of a new one.
    Start {
        packet: Held,
        row: u64,
        reboot: bool,
    },
}

/// How long to wait for a missing packet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Patience {
    /// Until [`REORDER_DEPTH`] packets wait.
    Usual,
    /// No longer.
    None,
}

#[derive(Default)]
pub(super) struct Order {
    window_rows: u64,
    waiting: Vec<Held>,
    boot: Option<u8>,
    earlier_boot: Option<u8>,
    seen: HashSet<u64>,
    seen_order: VecDeque<u64>,
    gaps: VecDeque<Range<u64>>,
    /// Packets since one last had its turn.
    stalled: usize,
    pub duplicates: u64,
    /// Intact packets that came too late, or without the start of their segment.
    pub unusable: u64,
}

impl Order {
    pub fn new(window_rows: usize) -> Self {
        Self {
            window_rows: window_rows as u64,
            ..Self::default()
        }
    }

    pub fn add(&mut self, params: &Params, packet: &Packet) {
        let mut hasher = DefaultHasher::new();
        (packet.place, packet.payload).hash(&mut hasher);
        if !self.seen.insert(hasher.finish()) {
            self.duplicates += 1;
            return;
        }
        self.seen_order.push_back(hasher.finish());
        if self.seen_order.len() > REMEMBERED_PACKETS {
            self.seen
                .remove(&self.seen_order.pop_front().unwrap_or_default());
        }
        let first_row = match packet.place {
            Place::Start { .. } => first_row(params, packet.payload).min(params.rows() - 1),
            Place::Continuation { .. } => 0,
        };
        self.stalled += 1;
        self.waiting.push(Held {
            place: packet.place,
            payload: packet.payload.to_vec(),
            first_row,
        });
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    pub fn holds_a_start(&self) -> bool {
        self.waiting
            .iter()
            .any(|held| matches!(held.place, Place::Start { .. }))
    }

    /// The packet to decode next, if there is one.
    pub fn next(&mut self, progress: Progress, patience: Patience) -> Option<Turn> {
        loop {
            let continues = |held: &Held| Some(held.place) == progress.continuation;
            if let Some(index) = self.waiting.iter().position(continues) {
                self.stalled = 0;
                return Some(Turn::Continuation(self.waiting.remove(index)));
            }
            // Packets that will never have a turn are the oldest, and leave first.
            let full = self.waiting.len() > REORDER_DEPTH;
            let oldest_is_ahead = || {
                self.waiting
                    .first()
                    .is_some_and(|held| self.ahead(progress, held).is_some())
            };
            let give_up = patience == Patience::None
                || (full
                    && (self.stalled > REORDER_DEPTH
                        || oldest_is_ahead()
                        || self.oldest_is_new_boot()));
            match self.earliest(|_, _, held| self.ahead(progress, held)) {
                Some((index, row)) if row == progress.row || give_up => {
                    return Some(self.start(index, progress.row..row, false));
                }
                None if give_up => {
                    if let Some((index, row)) = self.reboot(progress) {
                        return Some(self.start(index, 0..row, true));
                    }
                }
                _ => {}
            }
            if !full {
                return None;
            }
            self.waiting.remove(0);
            self.unusable += 1;
        }
    }

    /// The row of a segment that starts in this run of the device, and has not missed its turn.
    fn ahead(&self, progress: Progress, held: &Held) -> Option<u64> {
        let current = matches!(held.place, Place::Start { boot, .. } if self.boot.is_none_or(|own| own == boot));
        self.row_from(progress.row, held)
            .filter(|&row| current && row >= progress.row)
    }

    fn is_new(&self, boot: u8) -> bool {
        ![self.boot, self.earlier_boot].contains(&Some(boot))
    }

    fn oldest_is_new_boot(&self) -> bool {
        matches!(self.waiting.first(), Some(Held { place: Place::Start { boot, .. }, .. }) if self.is_new(*boot))
    }

    /// The first segment of a new start of the device, if the waiting packets show one.
    fn reboot(&self, progress: Progress) -> Option<(usize, u64)> {
        // Only packets that came after the last one decoded can be of a later run.
        let stale = self.waiting.len().saturating_sub(self.stalled);
        let insistent = self.stalled > REORDER_DEPTH;
        self.earliest(|index, boot, held| {
            let row = self.row_from(0, held)?;
            if self.is_new(boot) {
                return Some(row);
            }
            // A boot id can come up again, but an old packet can also just be late.
            let was = self.row_from(progress.row, held);
            let late = Some(boot) == self.boot
                && self
                    .gaps
                    .iter()
                    .any(|gap| was.is_some_and(|row| gap.contains(&row)));
            (!late && index >= stale && (insistent || (row == 0 && Some(boot) == self.boot)))
                .then_some(row)
        })
    }

    /// The waiting start with the least row, of those to which `row` gives one.
    fn earliest(&self, row: impl Fn(usize, u8, &Held) -> Option<u64>) -> Option<(usize, u64)> {
        let rows = self
            .waiting
            .iter()
            .enumerate()
            .filter_map(|(index, held)| match held.place {
                Place::Start { boot, .. } => Some((index, row(index, boot, held)?)),
                Place::Continuation { .. } => None,
            });
        rows.min_by_key(|&(_, row)| row)
    }

    /// The row nearest to `near` at which a segment with a wrapped window number can start.
    fn row_from(&self, near: u64, held: &Held) -> Option<u64> {
        let Place::Start { window, .. } = held.place else {
            return None;
        };
        Some(unwrap(window, near / self.window_rows) * self.window_rows + held.first_row as u64)
    }

    fn start(&mut self, index: usize, gap: Range<u64>, reboot: bool) -> Turn {
        let packet = self.waiting.remove(index);
        let row = gap.end;
        if reboot {
            self.earlier_boot = self.boot;
            self.gaps.clear();
        }
        if let Place::Start { boot, .. } = packet.place {
            self.boot = Some(boot);
        }
        if !gap.is_empty() {
            self.gaps.push_back(gap);
            self.gaps
                .drain(..self.gaps.len().saturating_sub(REMEMBERED_GAPS));
        }
        self.stalled = 0;
        Turn::Start {
            packet,
            row,
            reboot,
        }
    }
}

/// The window number nearest to `near`, and not negative, that wraps to `low`.
fn unwrap(low: u32, near: u64) -> u64 {
    let ahead = u64::from(low).wrapping_sub(near) % (1 << WINDOW_BITS);
    let forward = near + ahead;
    match ahead >> (WINDOW_BITS - 1) {
        0 => forward,
        _ => forward.checked_sub(1 << WINDOW_BITS).unwrap_or(forward),
    }
}
