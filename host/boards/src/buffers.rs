//! Sizes a board's buffers, and refuses firmware that does not fit.

use crate::{Board, Error, Firmware, Model};

/// What the queues allow for.
struct Allowance {
    /// Bytes for each value of a window.
    bytes: usize,
    /// Cycles for each value of a window, on a Cortex-M4 and on an M0+.
    cycles: [f64; 2],
    /// The factor on those under a byte cap, where a window is coded again until it fits.
    under_cap: f64,
    /// The most windows that may wait.
    windows: usize,
}

/// The plain path's bytes on noise of 29 bits. The cycles are those of the worst-case window in
/// `cargo xtask bench device`, and half as many again for wait states and interrupts.
const WORST_CASE: Allowance = Allowance {
    bytes: 6,
    cycles: [5500.0, 16_000.0],
    under_cap: 4.0,
    windows: 4,
};
/// Where RAM is short: noise that spans a hundred steps, coded once.
const LEAST: Allowance = Allowance {
    bytes: 1,
    cycles: [1500.0; 2],
    under_cap: 1.0,
    windows: 1,
};
/// Covers the main loop's pauses when it only prints.
const RAW_SECONDS: f64 = 0.01;
const USUAL_TRANSMIT_BYTES: usize = 1024;

/// The static memory of a board's program.
#[derive(Clone, Copy, Debug, Default)]
pub struct BufferSizes {
    /// The encoder's working memory.
    pub memory_words: usize,
    /// The row that the sensor fills.
    pub row_words: usize,
    /// The queue from the timer interrupt to the encoder.
    pub sample_words: usize,
    /// The queue from the encoder to the link.
    pub transmit_bytes: usize,
    /// The RAM that the queues lack for the worst case.
    pub lacking_bytes: usize,
}

impl BufferSizes {
    /// The sizes for `firmware` on `board`, if it fits there.
    pub fn new(firmware: &Firmware, board: &Board) -> Result<Self, Error> {
        firmware.check_for_boards()?;
        check_flash(firmware, board)?;
        let least = Self::allowing(&LEAST, firmware, board);
        let mut wanted = Self::allowing(&WORST_CASE, firmware, board);
        wanted.transmit_bytes = wanted.transmit_bytes.max(USUAL_TRANSMIT_BYTES);
        let room = board.ram_bytes - board.reserved_ram_bytes;
        let Some(spare) = room.checked_sub(least.bytes()) else {
            return Err(least.too_large(board));
        };
        // Samples come first, as a gap also costs the rest of its window the learned path.
        let sample_words = wanted.sample_words.min(least.sample_words + spare / 4);
        let spare = spare - 4 * (sample_words - least.sample_words);
        Ok(Self {
            sample_words,
            transmit_bytes: wanted.transmit_bytes.min(least.transmit_bytes + spare),
            lacking_bytes: wanted.bytes().saturating_sub(room),
            ..least
        })
    }

    fn allowing(allowance: &Allowance, firmware: &Firmware, board: &Board) -> Self {
        let (channels, rate) = (firmware.channels(), firmware.sample_rate());
        let (memory_words, waiting_rows, transmit_bytes) = match firmware.model() {
            Some(model) => {
                let params = model.params();
                let [m4, m0] = allowance.cycles;
                let mut cycles = params.values() as f64 * board.for_core(m4, m0);
                if model.settings().slot_bytes > 0 {
                    cycles *= allowance.under_cap;
                }
                let seconds = cycles / (f64::from(board.megahertz) * 1e6);
                let rows = ((seconds * rate) as usize + 2).min(allowance.windows * params.rows());
                (params.memory_words(), rows, burst_bytes(model, allowance))
            }
            None => {
                let rows = ((rate * RAW_SECONDS) as usize + 2).min(64);
                (
                    0,
                    rows,
                    lenc_firmware::line_bytes(channels) + channels * allowance.bytes,
                )
            }
        };
        Self {
            memory_words,
            row_words: channels,
            // A gap takes two words, and the ring leaves one unused.
            sample_words: waiting_rows * channels + 3,
            transmit_bytes,
            lacking_bytes: 0,
        }
    }

    fn too_large(&self, board: &Board) -> Error {
        let (encoder, stack) = (4 * self.memory_words, board.reserved_ram_bytes);
        let queues = self.bytes() - encoder;
        Error::TooLarge {
            board: board.name,
            memory: "RAM",
            needed: self.bytes() + stack,
            parts: format!(
                "{encoder} for the encoder, {queues} for the queues and {stack} for the stack"
            ),
            available: board.ram_bytes,
            cure: self.ram_cure(board),
        }
    }

    /// The queues grow with the window as the encoder's memory does, so all shrink by one factor.
    fn ram_cure(&self, board: &Board) -> String {
        let room = (board.ram_bytes - board.reserved_ram_bytes) as f64;
        match (4.0 * self.memory_words as f64 * room / self.bytes() as f64) as usize / 1024 {
            0 => "sample fewer channels, or choose a larger board".to_owned(),
            budget => format!("train with --ram-budget {budget}KiB, or choose a larger board"),
        }
    }

    /// All of them together.
    pub fn bytes(&self) -> usize {
        4 * (self.memory_words + self.row_words + self.sample_words) + self.transmit_bytes
    }
}

fn check_flash(firmware: &Firmware, board: &Board) -> Result<(), Error> {
    let (model, code) = (firmware.model_bytes(), board.code_bytes);
    if model + code <= board.flash_bytes {
        return Ok(());
    }
    Err(Error::TooLarge {
        board: board.name,
        memory: "flash",
        needed: model + code,
        parts: format!("{model} for the model and up to {code} for the program"),
        available: board.flash_bytes,
        cure: format!(
            "train with --flash-budget {}KiB, or choose a larger board",
            (board.flash_bytes - code) / 1024
        ),
    })
}

/// The bytes that one window can send at once, whatever its samples.
pub(crate) fn worst_burst_bytes(model: &Model) -> usize {
    burst_bytes(model, &WORST_CASE)
}

/// A window's own packets, and the two before it: one still leaving, and one that it closes.
fn burst_bytes(model: &Model, allowance: &Allowance) -> usize {
    let (params, settings) = (model.params(), model.settings());
    let packet = usize::from(settings.packet_bytes);
    let packets = (params.values() * allowance.bytes).div_ceil(packet - params.link().overhead());
    let own = match settings.slot_bytes {
        0 => packets * packet,
        cap => (packets * packet).min(cap as usize),
    };
    own + 2 * packet
}
