//! Holds packets until it is their turn, and tells lateness from loss and from a reboot.
//!
//! A packet that follows on from the last one has its turn at once. Any other waits until
//! [`REORDER_DEPTH`] more have arrived, and what these are decides what it was: the first after a
//! loss, the first of a new start of the device, or a stray.

use std::collections::{HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;

use lenc_shared::packet::{Packet, Place, WINDOW_BITS};
use lenc_shared::{Params, first_row};

/// A packet is given up for lost once this many have arrived after the one that follows it.
pub const REORDER_DEPTH: usize = 8;
const DEPTH: u64 = REORDER_DEPTH as u64;
/// Packets remembered, to know their duplicates by.
const REMEMBERED_PACKETS: usize = 4096;
/// For this many packets after a gap, one that belongs in it is late and no sign of a reboot.
const LATE_PACKETS: u64 = 64;

/// A packet that waits.
pub(super) struct Held {
    pub place: Place,
    pub payload: Vec<u8>,
    /// The row of its first window at which a segment starts.
    first_row: u64,
    /// Its number among the packets that have arrived.
    arrival: u64,
}

/// How far the decoding has come.
#[derive(Clone, Copy)]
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
    /// For [`REORDER_DEPTH`] packets.
    Usual,
    /// No longer.
    None,
}

/// What a waiting packet is, going by its place.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Claim {
    /// A continuation of a packet that has not had its turn.
    Orphan,
    /// A start that was given up.
    Late,
    /// A start at this row of the device's current run.
    Ahead(u64),
    /// A start that cannot be of the current run: it has another boot id, or its rows are past.
    Reboot { boot: u8, row: u64 },
    /// A start that could be of the current run, but came after a reboot with the same boot id.
    Either,
}

/// Rows that were given up lately.
struct Missed {
    boot: u8,
    rows: RangeInclusive<u64>,
    arrival: u64,
}

#[derive(Default)]
pub(super) struct Order {
    window_rows: u64,
    /// In order of arrival.
    waiting: Vec<Held>,
    boot: Option<u8>,
    seen: HashSet<u64>,
    seen_order: VecDeque<u64>,
    missed: Vec<Missed>,
    arrivals: u64,
    /// The latest arrival that has had its turn.
    latest_turn: u64,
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
        if self.seen_order.len() > REMEMBERED_PACKETS
            && let Some(oldest) = self.seen_order.pop_front()
        {
            self.seen.remove(&oldest);
        }
        self.arrivals += 1;
        self.missed
            .retain(|missed| missed.arrival + LATE_PACKETS >= self.arrivals);
        let mut row = 0;
        if let Place::Start { boot, .. } = packet.place {
            self.boot.get_or_insert(boot);
            row = first_row(params, packet.payload).min(params.rows() - 1);
        }
        self.waiting.push(Held {
            place: packet.place,
            payload: packet.payload.to_vec(),
            first_row: row as u64,
            arrival: self.arrivals,
        });
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    pub fn holds_a_start(&self) -> bool {
        (self.waiting.iter()).any(|held| matches!(held.place, Place::Start { .. }))
    }

    /// The packet to decode next, if there is one.
    pub fn next(&mut self, progress: Progress, patience: Patience) -> Option<Turn> {
        let continues = |held: &Held| Some(held.place) == progress.continuation;
        if let Some(index) = self.waiting.iter().position(continues) {
            return Some(Turn::Continuation(self.take(index)));
        }
        loop {
            let claims = self.claims(progress.row);
            let ahead = earliest(&claims, |claim| match claim {
                Claim::Ahead(row) => Some(row),
                _ => None,
            });
            if let Some((index, row)) = ahead.filter(|&(_, row)| row == progress.row) {
                return Some(self.start(index, row..=row, false));
            }
            let (due, believed) = (0..claims.len())
                .find_map(|index| Some((index, self.believe(index, &claims, patience)?)))?;
            match (believed, ahead, claims[due]) {
                // What is left of the current run goes before a new one, too.
                (true, Some((index, row)), _) => {
                    return Some(self.start(index, progress.row..=row, false));
                }
                (true, None, Claim::Reboot { boot: new, .. }) => {
                    let (index, row) = earliest(&claims, |claim| match claim {
                        Claim::Reboot { boot, row } if boot == new => Some(row),
                        _ => None,
                    })?;
                    return Some(self.start(index, 0..=row, true));
                }
                _ => {
                    self.waiting.remove(due);
                    self.unusable += 1;
                }
            }
        }
    }

    fn claims(&self, next_row: u64) -> Vec<Claim> {
        // Whether the current boot id has come up again, and the ids that were seen to start.
        let (mut restarted, mut begun) = (false, Vec::new());
        let claim = |held: &Held| {
            let Place::Start { boot, window } = held.place else {
                return Claim::Orphan;
            };
            let row_near = |row: u64| {
                unwrap(window, row / self.window_rows) * self.window_rows + held.first_row
            };
            let (row, own) = (row_near(next_row), self.boot == Some(boot));
            let late = |missed: &Missed| missed.boot == boot && missed.rows.contains(&row);
            match own && row >= next_row {
                true if restarted => Claim::Either,
                true => Claim::Ahead(row),
                false if !begun.contains(&boot) && self.missed.iter().any(late) => Claim::Late,
                false => {
                    restarted |= own;
                    let row = row_near(0);
                    begun.extend((row == 0).then_some(boot));
                    Claim::Reboot { boot, row }
                }
            }
        };
        self.waiting.iter().map(claim).collect()
    }

    /// Whether to believe a waiting packet's claim, or `None` while it is too early to tell.
    fn believe(&self, index: usize, claims: &[Claim], patience: Patience) -> Option<bool> {
        let arrival = self.waiting[index].arrival;
        let age = self.arrivals - arrival;
        let later = &claims[index + 1..];
        match claims[index] {
            // Its start may come after it, and then has to wait in its turn.
            Claim::Orphan => (age > 2 * DEPTH).then_some(false),
            Claim::Late => Some(false),
            Claim::Either => None,
            _ if age < DEPTH && patience == Patience::Usual => None,
            // The run has gone on for longer than a packet can be early.
            _ if self.latest_turn >= arrival + DEPTH => Some(false),
            Claim::Ahead(_) | Claim::Reboot { row: 0, .. } => Some(true),
            // This one may also be very late. The packets after it tell.
            Claim::Reboot { boot: new, .. } => {
                let seconds = |c: &Claim| matches!(*c, Claim::Reboot { boot, .. } if boot == new);
                let opposes = |c: &Claim| matches!(c, Claim::Ahead(_) | Claim::Either);
                if later.iter().any(seconds) {
                    Some(true)
                } else if self.latest_turn > arrival || later.iter().any(opposes) {
                    Some(false)
                } else {
                    (self.boot != Some(new) || age >= DEPTH).then_some(true)
                }
            }
        }
    }

    fn take(&mut self, index: usize) -> Held {
        let held = self.waiting.remove(index);
        self.latest_turn = self.latest_turn.max(held.arrival);
        held
    }

    /// Gives a start its turn. It lies at the end of `gap`.
    fn start(&mut self, index: usize, gap: RangeInclusive<u64>, reboot: bool) -> Turn {
        let (packet, row, arrival) = (self.take(index), *gap.end(), self.arrivals);
        if let Place::Start { boot, .. } = packet.place {
            if reboot {
                self.missed.retain(|missed| missed.boot != boot);
            }
            let ended = self.boot.replace(boot).filter(|&ended| ended != boot);
            let rest_of_ended = ended.map(|ended| (ended, 1..=u64::MAX));
            let own = (*gap.start() < row).then_some((boot, gap));
            let missed = rest_of_ended.into_iter().chain(own);
            self.missed.extend(missed.map(|(boot, rows)| Missed {
                boot,
                rows,
                arrival,
            }));
        }
        Turn::Start {
            packet,
            row,
            reboot,
        }
    }
}

/// The index and row of the claim with the least row, of those to which `row` gives one.
fn earliest(claims: &[Claim], row: impl Fn(Claim) -> Option<u64>) -> Option<(usize, u64)> {
    let rows = claims.iter().enumerate();
    rows.filter_map(|(index, &claim)| Some((index, row(claim)?)))
        .min_by_key(|&(_, row)| row)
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
