//! The encoder: samples in, packets out.

use crate::guard::{Guard, missed_energy};
use crate::mode::{self, Mode};
use crate::pacing::Pacing;
use crate::packer::{Packer, Sink};
use crate::packet::{MAX_PACKET_BYTES, MAX_SEGMENT_WINDOWS, MIN_PACKET_BYTES};
use crate::params::Params;
use crate::predictor::Predictor;
use crate::quantiser::Level;
use crate::window::Window;
use crate::{matrix, plain};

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
    /// The packet size is under [`MIN_PACKET_BYTES`], or a byte budget has no slot.
    Settings,
}

/// What an encoder has done so far. The counts wrap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Packets made.
    pub packets: u32,
    /// Those of them that the sink had no room for.
    pub dropped_packets: u32,
    /// Windows that the guard sent by the plain path.
    pub plain_windows: u32,
    /// Windows that the byte budget had no room for, at any level.
    pub dropped_windows: u32,
}

/// Turns samples into packets.
pub struct Encoder<'a> {
    params: Params<'a>,
    settings: Settings,
    window: Window<'a>,
    /// The products, then the latents, then each one's symbol above its table's index.
    latents: &'a mut [i32],
    predictor: Predictor<'a>,
    guard: Guard,
    packer: Packer,
    pacing: Pacing,
    /// The number of the window being filled, and the row and channel of its next sample.
    number: u32,
    row: usize,
    channel: usize,
    /// The first row of the window that is neither sent nor skipped.
    unsent: usize,
    /// Whether rows were skipped that no packet has told of yet.
    skipped: bool,
    /// Whether the predictor's state is one that the reader has too.
    predictable: bool,
    chain: Chain,
    counts: Counts,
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

impl<'a> Encoder<'a> {
    /// An encoder that works in `memory`, which needs [`Params::memory_words`].
    pub fn new(
        params: Params<'a>,
        settings: Settings,
        memory: &'a mut [u32],
    ) -> Result<Self, SetupError> {
        let packet_bytes = usize::from(settings.packet_bytes);
        if !(MIN_PACKET_BYTES..=MAX_PACKET_BYTES).contains(&packet_bytes)
            || (settings.slot_bytes > 0 && settings.slot_windows == 0)
        {
            return Err(SetupError::Settings);
        }
        memory.fill(0);
        let (window, latents, predictor) = divide(&params, memory).ok_or(SetupError::Memory)?;
        Ok(Self {
            params,
            settings,
            window,
            latents,
            predictor,
            guard: Guard::default(),
            packer: Packer::new(&params, packet_bytes),
            pacing: Pacing::default(),
            number: 0,
            row: 0,
            channel: 0,
            unsent: 0,
            skipped: false,
            predictable: false,
            chain: Chain::default(),
            counts: Counts::default(),
        })
    }

    /// The parameters that it was made with.
    pub fn params(&self) -> &Params<'a> {
        &self.params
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
        let channels = self.params.channels.len().max(1);
        while !samples.is_empty() {
            let room = (self.params.rows() - self.row) * channels - self.channel;
            let (now, later) = samples.split_at(room.min(samples.len()));
            self.window.fill(&self.params, self.row, self.channel, now);
            let filled = self.channel + now.len();
            (self.row, self.channel) = (self.row + filled / channels, filled % channels);
            if self.row >= self.params.rows() {
                self.send_rows(sink);
                self.next_window(sink);
            }
            samples = later;
        }
    }

    /// Leaves a gap of `rows` that the sensor did not deliver. A row pushed in part is the first.
    pub fn skip(&mut self, mut rows: usize, sink: &mut Sink) {
        if rows == 0 {
            return;
        }
        if self.row > self.unsent {
            self.send_rows(sink);
        }
        self.packer.close(&self.params, sink);
        (self.channel, self.skipped, self.predictable) = (0, true, false);
        while rows > 0 {
            let now = rows.min(self.params.rows() - self.row);
            (self.row, rows) = (self.row + now, rows - now);
            self.unsent = self.row;
            if self.row >= self.params.rows() {
                self.next_window(sink);
            }
        }
    }

    /// Sends every whole row pushed so far. Pushing can go on afterwards.
    pub fn flush(&mut self, sink: &mut Sink) {
        if self.row > self.unsent || self.skipped {
            self.send_rows(sink);
        }
        self.packer.close(&self.params, sink);
    }

    fn next_window(&mut self, sink: &mut Sink) {
        self.number = self.number.wrapping_add(1);
        (self.row, self.unsent) = (0, 0);
        self.window.reset();
        if self.pacing.tick(&self.settings) {
            self.packer.close(&self.params, sink);
            self.pacing.begin_slot(self.packer.outbox.bytes);
        }
    }

    /// Sends the rows from `unsent` to `row`, trying again until packet and budget allow.
    #[inline(never)]
    fn send_rows(&mut self, sink: &mut Sink) {
        let capped = self.settings.slot_bytes > 0;
        let interval = u32::from(self.params.header.key_interval);
        let mut level = self.pacing.level;
        let mut stride = 2;
        loop {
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

            let fits = spill_at_once || self.packer.fits(&self.params);
            let bytes = match capped {
                true => self.packer.bytes_when_closed(&self.params),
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
                self.packer.close(&self.params, sink);
            } else if level < Level::COARSEST {
                level = Level::new(level.index() + stride);
                stride += stride / 2;
            } else {
                self.packer.close(&self.params, sink);
                self.counts.dropped_windows = self.counts.dropped_windows.wrapping_add(1);
                self.skipped = true;
                break;
            }
        }
        self.unsent = self.row;
    }

    /// Breaks the chain where it must be broken, and places a segment that is not yet open.
    fn ready_segment(&mut self, sink: &mut Sink) {
        let (chain, outbox) = (&self.chain, &self.packer.outbox);
        let interval = u32::from(self.params.header.key_interval);
        // A budget of one packet a slot holds only if no packet leaves before its slot ends.
        let Settings {
            slot_bytes,
            packet_bytes,
            slot_windows,
            ..
        } = self.settings;
        let coming = match self.packer.open {
            true => 1,
            false if (1..=packet_bytes.into()).contains(&slot_bytes) => slot_windows,
            false => chain.latest_windows.max(1),
        };
        let limit = match outbox.packets == chain.packets {
            true => MAX_SEGMENT_WINDOWS,
            false => interval,
        };
        if chain.windows.saturating_add(coming) > limit || outbox.dropped != chain.dropped {
            self.packer.close(&self.params, sink);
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

    /// Chooses the window's mode, and leaves its symbols in `latents` if it has any.
    fn analyse(&mut self, level: Level) -> (Mode, Guard) {
        let params = &self.params;
        if self.row - self.unsent < params.rows() {
            return (Mode::Piece, self.guard);
        }
        if self.window.unusual {
            return (Mode::Plain, self.guard);
        }
        matrix::multiply(params, self.window.low, self.window.high, self.latents);
        let missed = missed_energy(params, self.window.low, self.latents);
        matrix::scale(params, self.latents);
        let limit = params.header.restart_change;
        let key = !self.predictable
            || (limit < u32::MAX && self.predictor.change(params, self.latents) > limit);

        let mut moved = 0u32;
        self.predictor.window(params, key, level, |expected| {
            let Some(slot) = self.latents.get_mut(usize::from(expected.latent.source)) else {
                return 0;
            };
            let size = level.shrink(slot.abs_diff(expected.mean));
            let magnitude = expected.table.quantise(size);
            let error = size
                .abs_diff(expected.table.restore(magnitude))
                .min(1 << 11);
            let weight = u32::from(expected.latent.error_weight) + 1;
            moved = moved.saturating_add((error * error * weight).div_ceil(256));
            let symbol = if *slot < expected.mean {
                -(magnitude as i32)
            } else {
                magnitude as i32
            };
            *slot = symbol << 8 | expected.table_index as i32;
            symbol
        });
        match self
            .guard
            .admit(params, self.window.low, missed, moved, level)
        {
            Some(guard) if key => (Mode::Key, guard),
            Some(guard) => (Mode::Predicted, guard),
            None => (Mode::Plain, self.guard),
        }
    }

    #[inline(never)]
    fn write(&mut self, mode: Mode, level: Level, spill: bool, sink: &mut Sink) {
        let params = &self.params;
        self.packer.outbox.spill = spill;
        let mut syntax = self.packer.syntax;
        let coder = &mut self.packer.writer(sink);
        if level != syntax.level {
            syntax.mode(coder, params, Mode::Level);
            syntax.level(coder, level);
        }
        syntax.mode(coder, params, mode);
        let rows = self.unsent..self.row;
        if let Mode::Key | Mode::Predicted = mode {
            for latent in params.latents {
                let slot = self
                    .latents
                    .get(usize::from(latent.source))
                    .map_or(0, |&s| s);
                if let Some(table) = params.tables.get(usize::from(slot as u8)) {
                    table.code(coder, slot >> 8);
                }
            }
        } else {
            if mode == Mode::Piece {
                mode::piece(coder, params, rows.clone());
            }
            plain::code(coder, params, &mut self.window, rows, level);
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
pub(crate) fn divide<'a>(
    params: &Params,
    mut memory: &'a mut [u32],
) -> Option<(Window<'a>, &'a mut [i32], Predictor<'a>)> {
    let window = Window::new(memory.split_off_mut(..params.window_words())?);
    let latents = bytemuck::cast_slice_mut(memory.split_off_mut(..params.product_words())?);
    Some((window, latents, Predictor::new(params, memory)?))
}
