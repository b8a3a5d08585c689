//! Sizes a board's buffers, and refuses firmware that does not fit.

use crate::{Board, Error, Firmware, Model};

/// The most that the plain path spends on a value, which only noise of 29 bits comes near.
const WORST_BYTES_PER_VALUE: usize = 6;
/// What it spends on noise that spans a 12-bit converter.
const LEAST_BYTES_PER_VALUE: usize = 2;
/// Far more than any model takes for a value of its worst window, on a Cortex-M0.
const WORST_CYCLES_PER_VALUE: f64 = 6000.0;
/// Covers the main loop's pauses when it only prints.
const RAW_SECONDS: f64 = 0.01;
const LEAST_TRANSMIT_BYTES: usize = 1024;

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
    /// What that queue would have, if the board had the RAM.
    pub wanted_transmit_bytes: usize,
}

impl BufferSizes {
    /// The sizes for `firmware` on `board`, if it fits there.
    pub fn new(firmware: &Firmware, board: &Board) -> Result<Self, Error> {
        firmware.check_for_boards()?;
        check_flash(firmware, board)?;
        let (channels, rate) = (firmware.channels(), firmware.sample_rate());
        let (memory_words, waiting_rows, least, wanted) = match firmware.model() {
            Some(model) => (
                model.params().memory_words(),
                rows_while_encoding(model, rate, board),
                burst_bytes(model, LEAST_BYTES_PER_VALUE),
                worst_burst_bytes(model),
            ),
            None => {
                let line = lenc_firmware::line_bytes(channels);
                let rows = ((rate * RAW_SECONDS) as usize + 2).min(64);
                (0, rows, line, 2 * line)
            }
        };
        let mut sizes = Self {
            memory_words,
            row_words: channels,
            // A gap takes two words, and the ring leaves one unused.
            sample_words: waiting_rows * channels + 3,
            transmit_bytes: least,
            wanted_transmit_bytes: wanted.max(LEAST_TRANSMIT_BYTES),
        };
        let needed = sizes.bytes() + board.reserved_ram_bytes;
        let spare = board.ram_bytes.checked_sub(needed).ok_or(Error::TooLarge {
            board: board.name,
            memory: "RAM",
            needed,
            parts: format!(
                "{} for the encoder, {} for the queues and {} for the stack",
                4 * memory_words,
                sizes.bytes() - 4 * memory_words,
                board.reserved_ram_bytes
            ),
            available: board.ram_bytes,
            cure: "train with a smaller --ram-budget or on fewer channels, or choose a larger board",
        })?;
        sizes.transmit_bytes = sizes.wanted_transmit_bytes.min(least + spare);
        Ok(sizes)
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
        cure: "train with a smaller --flash-budget, or choose a larger board",
    })
}

/// A device that keeps up at all has encoded a window by the time that the next is full.
fn rows_while_encoding(model: &Model, rate: f64, board: &Board) -> usize {
    let params = model.params();
    let cycles = params.values() as f64 * WORST_CYCLES_PER_VALUE;
    let seconds = cycles / (f64::from(board.megahertz) * 1e6);
    ((seconds * rate) as usize + 2).min(params.rows())
}

/// The bytes that one window can send at once, whatever its samples.
pub(crate) fn worst_burst_bytes(model: &Model) -> usize {
    burst_bytes(model, WORST_BYTES_PER_VALUE)
}

/// A window's own packets, and the two before it: one still leaving, and one that it closes.
fn burst_bytes(model: &Model, bytes_per_value: usize) -> usize {
    let (params, settings) = (model.params(), model.settings());
    let packet = usize::from(settings.packet_bytes);
    let packets = (params.values() * bytes_per_value).div_ceil(packet - params.link().overhead());
    let own = match settings.slot_bytes {
        0 => packets * packet,
        cap => (packets * packet).min(cap as usize),
    };
    own + 2 * packet
}
