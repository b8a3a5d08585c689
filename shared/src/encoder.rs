//! The encoder: samples in, packets out.

use crate::guard::{Guard, loses_spike, missed_energy};
use crate::mode::{self, Mode};
use crate::pacing::Pacing;
use crate::packer::{Packer, Sink};
use crate::packet::{MAX_PACKET_BYTES, MAX_SEGMENT_WINDOWS, MIN_PACKET_BYTES};
use crate::params::{Params, Source};
use crate::predictor::Predictor;
use crate::quantiser::Level;
use crate::window::{Notes, Position, Window};
use crate::{matrix, plain, symbols};

/// What can change from one stream to the next without changing the encoder's id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// Tells this start of the device from the one before.
    pub boot: u8,
    /// The most bytes in a packet, framing included.
    pub packet_bytes: u8,
    /// A packet leaves after at most this many windows. 0 fills every packet.
    pub slot_windows: u32,
    /// The most bytes that those windows may take. 0 sets no limit.
    pub slot_bytes: u32,
}

/// Why an encoder or a reader could not be set up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetupError {
    /// The memory is shorter than [`Params::memory_words`].
    Memory,
    /// The packet size is under [`MIN_PACKET_BYTES`], or a byte budget has no slot or is
    /// not allowed by [`Source::BUDGET`].
    Settings,
}

/// What an encoder has done so far. The counts wrap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Packets made.
    pub packets: u32,
    /// Those of them that the sink had no room for, or that continue such a one.
    pub dropped_packets: u32,
    /// Windows that the guard sent by the plain path.
    pub plain_windows: u32,
    /// Windows that the byte budget had no room for, at any level.
    pub dropped_windows: u32,
}

/// Turns samples into packets.
pub struct Encoder<'a, S = Params<'a>> {
    settings: Settings,
    /// What [`divide`] divides.
    memory: &'a mut [u32],
    notes: Notes,
    guard: Guard,
    pacing: Pacing,
    /// The number of the window being filled, and the row and channel of its next sample.
    number: u32,
    next: Position,
    /// The first row of the window that is neither sent nor skipped.
    unsent: usize,
    /// Whether rows were skipped that no packet has told of yet.
    skipped: bool,
    /// Whether the predictor's state is one that the reader has too.
    predictable: bool,
    chain: Chain,
    counts: Counts,
    packer: Packer<'a>,
    source: S,
}

/// The windows since the last point at which a reader can join.
#[derive(Default)]
struct Chain {
    windows: u32,
    /// The outbox's counts at that point.
    packets: u32,
    dropped: u32,
    /// Windows begun in the latest packet, and that packet's number.
    latest_windows: u32,
    latest_packet: u32,
}

impl<'a, S: Source> Encoder<'a, S> {
    /// An encoder that works in `memory`, which needs [`Params::memory_words`].
    pub fn new(source: S, settings: Settings, memory: &'a mut [u32]) -> Result<Self, SetupError> {
        let packet_bytes = usize::from(settings.packet_bytes);
        if !(MIN_PACKET_BYTES..=MAX_PACKET_BYTES).contains(&packet_bytes)
            || (settings.slot_bytes > 0 && (settings.slot_windows == 0 || !S::BUDGET))
        {
            return Err(SetupError::Settings);
        }
        let memory = memory.get_mut(..source.params().memory_words());
        let memory = memory.ok_or(SetupError::Memory)?;
        memory.fill(0);
        let (memory, wire) = memory.split_at_mut(source.params().state_words());
        let wire = bytemuck::cast_slice_mut(wire).first_chunk_mut();
        Ok(Self {
            pacing: Pacing::new(source.params().link()),
            packer: Packer::new(
                source.params(),
                packet_bytes,
                wire.ok_or(SetupError::Memory)?,
            ),
            source,
            settings,
            memory,
            notes: Notes::default(),
            guard: Guard::default(),
            number: 0,
            next: Position::default(),
            unsent: 0,
            skipped: false,
            predictable: false,
            chain: Chain::default(),
            counts: Counts::default(),
        })
    }

    /// The parameters that it was made with.
    pub fn params(&self) -> &Params<'_> {
        self.source.params()
    }

    /// What it has done so far.
    pub fn counts(&self) -> Counts {
        Counts {
            packets: self.packer.outbox.packets,
            dropped_packets: self.packer.outbox.dropped,
            ..self.counts
        }
    }

    /// Takes any number of samples, channel after channel within each row.
    pub fn push(&mut self, mut samples: &[i32], sink: &mut Sink) {
        while !samples.is_empty() {
            let (params, mut next) = (self.source.params(), self.next);
            let Some((mut window, ..)) = divide(params, self.memory, &mut self.notes) else {
                return;
            };
            window.fill(params, &mut next, &mut samples);
            self.next = next;
            if next.row < params.rows().max(1) {
                return;
            }
            self.send_rows(sink);
            self.next_window(sink);
        }
    }

    /// Leaves a gap of `rows` that the sensor did not deliver. A row pushed in part is the first.
    pub fn skip(&mut self, mut rows: usize, sink: &mut Sink) {
        if rows == 0 {
            return;
        }
        if self.next.row > self.unsent {
            self.send_rows(sink);
        }
        self.packer.close(self.source.params(), sink);
        (self.next.channel, self.skipped, self.predictable) = (0, true, false);
        while rows > 0 {
            let now = rows.min(self.source.params().rows() - self.next.row);
            (self.next.row, rows) = (self.next.row + now, rows - now);
            self.unsent = self.next.row;
            if self.next.row >= self.source.params().rows() {
                self.next_window(sink);
            }
        }
    }

    /// Sends every whole row pushed so far. Pushing can go on afterwards.
    pub fn flush(&mut self, sink: &mut Sink) {
        if self.next.row > self.unsent || self.skipped {
            self.send_rows(sink);
        }
        self.packer.close(self.source.params(), sink);
    }

    #[inline(never)]
    fn next_window(&mut self, sink: &mut Sink) {
        self.number = self.number.wrapping_add(1);
        (self.next.row, self.unsent) = (0, 0);
        if let Some((mut window, ..)) = divide(self.source.params(), self.memory, &mut self.notes) {
            window.reset();
        }
        if self.pacing.tick(&self.settings) {
            self.packer.close(self.source.params(), sink);
            self.pacing.begin_slot(self.packer.outbox.bytes);
        }
    }

    /// Sends the rows from `unsent` to `row`, trying again until packet and budget allow.
    #[inline(never)]
    fn send_rows(&mut self, sink: &mut Sink) {
        let capped = S::BUDGET && self.settings.slot_bytes > 0;
        let interval = u32::from(self.source.params().header.key_interval);
        let mut level = if capped {
            self.pacing.level
        } else {
            Level::FINEST
        };
        let mut stride = 2;
        // A slot that had no room for a window takes no more, and its packet leaves as it ends.
        let mut dropped = capped && self.skipped && self.packer.open;
        while !dropped {
            self.ready_segment(sink);
            let (mode, guard) = self.analyse(level);
            let Chain {
                windows,
                latest_windows,
                ..
            } = self.chain;
            // Running on pays only if the chain can then fill another packet.
            let may_spill = !self.packer.open || windows + latest_windows.max(1) <= interval;
            let mark = self.packer.mark();
            let spill_at_once = may_spill && !capped;
            self.write(mode, level, spill_at_once, sink);

            let fits = spill_at_once || self.packer.fits(self.source.params());
            let bytes = match capped {
                true => self.packer.bytes_when_closed(self.source.params()),
                false => 0,
            };
            let affordable = !capped || self.pacing.affords(&self.settings, bytes, level);
            if affordable && (fits || may_spill) {
                if !fits {
                    self.packer.rewind(mark);
                    self.write(mode, level, true, sink);
                }
                if capped {
                    self.pacing.steer(&self.settings, bytes, level);
                }
                self.commit(mode, guard);
                break;
            }

            self.packer.rewind(mark);
            self.predictable = false;
            if affordable {
                self.packer.close(self.source.params(), sink);
            } else if level < Level::COARSEST {
                level = Level::new(level.index() + stride);
                stride += stride / 2;
            } else {
                dropped = true;
            }
        }
        if dropped && self.next.row > self.unsent {
            self.counts.dropped_windows = self.counts.dropped_windows.wrapping_add(1);
            self.skipped = true;
        }
        self.unsent = self.next.row;
    }

    /// Breaks the chain where it must be broken, and places a segment that is not yet open.
    fn ready_segment(&mut self, sink: &mut Sink) {
        let (chain, outbox) = (&self.chain, &self.packer.outbox);
        let interval = u32::from(self.source.params().header.key_interval);
        // A budget of one packet a slot holds only if no packet leaves before its slot ends.
        let Settings {
            slot_bytes,
            packet_bytes,
            slot_windows,
            ..
        } = self.settings;
        let coming = match self.packer.open {
            true => 1,
            false if S::BUDGET && (1..=packet_bytes.into()).contains(&slot_bytes) => slot_windows,
            false => chain.latest_windows.max(1),
        };
        let limit = match outbox.packets == chain.packets {
            true => MAX_SEGMENT_WINDOWS,
            false => interval,
        };
        if chain.windows.saturating_add(coming) > limit || outbox.dropped != chain.dropped {
            self.packer.close(self.source.params(), sink);
            self.predictable = false;
        }
        if !self.packer.open {
            self.packer.place(self.settings.boot, self.number);
            if !self.predictable {
                self.chain = Chain {
                    packets: self.packer.outbox.packets,
                    dropped: self.packer.outbox.dropped,
                    ..Chain::default()
                };
            }
        }
    }

    /// Chooses the window's mode, and leaves its symbols in memory if it has any.
    #[inline(never)]
    fn analyse(&mut self, level: Level) -> (Mode, Guard) {
        let params = self.source.params();
        let level = if S::BUDGET { level } else { Level::FINEST };
        if self.next.row - self.unsent < params.rows() {
            return (Mode::Piece, self.guard);
        }
        let plain = (Mode::Plain, self.guard);
        let Some((mut window, latents, mut predictor)) =
            divide(params, self.memory, &mut self.notes)
        else {
            return plain;
        };
        if window.notes.unusual {
            return plain;
        }
        matrix::multiply(params, window.low, window.high, latents);
        let missed = missed_energy(params, window.notes.energy, latents);
        let strange = missed > params.header.window_error.into();
        if S::BUDGET && self.pacing.shuns_latents(strange, level) {
            return plain;
        }
        if loses_spike(params, &mut window, latents, missed, level) {
            return plain;
        }
        let key = !self.predictable || symbols::restarts(params, &predictor, latents);
        let moved = symbols::choose(
            params,
            &mut predictor,
            latents,
            key,
            S::BUDGET.then_some(level),
        );
        match self.guard.admit(params, missed, moved, level) {
            Some(guard) if key => (Mode::Key, guard),
            Some(guard) => (Mode::Predicted, guard),
            None => plain,
        }
    }

    #[inline(never)]
    fn write(&mut self, mode: Mode, level: Level, spill: bool, sink: &mut Sink) {
        let params = self.source.params();
        let level = if S::BUDGET { level } else { Level::FINEST };
        let Some((mut window, latents, _)) = divide(params, self.memory, &mut self.notes) else {
            return;
        };
        self.packer.outbox.spill = spill;
        let mut syntax = self.packer.syntax;
        let coder = &mut self.packer.writer(sink);
        if S::BUDGET && level != syntax.level {
            syntax.mode(coder, params, Mode::Level);
            syntax.level(coder, level);
        }
        syntax.mode(coder, params, mode);
        let rows = self.unsent..self.next.row;
        if let Mode::Key | Mode::Predicted = mode {
            symbols::write(coder, params, latents);
        } else {
            if mode == Mode::Piece {
                mode::piece(coder, params, rows.clone());
            }
            plain::code(coder, params, &mut window, rows, level);
        }
        self.packer.syntax = syntax;
    }

    fn commit(&mut self, mode: Mode, guard: Guard) {
        (self.guard, self.skipped, self.packer.open) = (guard, false, true);
        self.predictable = matches!(mode, Mode::Key | Mode::Predicted);
        self.counts.plain_windows = self
            .counts
            .plain_windows
            .wrapping_add((mode == Mode::Plain).into());
        let chain = &mut self.chain;
        if chain.latest_packet != self.packer.outbox.packets {
            (chain.latest_packet, chain.latest_windows) = (self.packer.outbox.packets, 0);
        }
        chain.windows += 1;
        chain.latest_windows += 1;
    }
}

/// Divides working memory into a window, the latents and a predictor.
#[inline(always)]
pub(crate) fn divide<'a>(
    params: &Params,
    memory: &'a mut [u32],
    notes: &'a mut Notes,
) -> Option<(Window<'a>, &'a mut [i32], Predictor<'a>)> {
    let mut memory = memory.get_mut(..params.state_words())?;
    let window = Window::new(memory.split_off_mut(..params.window_words())?, notes);
    let latents = bytemuck::cast_slice_mut(memory.split_off_mut(..params.product_words())?);
    Some((window, latents, Predictor::new(params, memory)?))
}
