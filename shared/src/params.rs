//! The encoder's parameters: one array of words that firmware uses where it lies in flash.

mod check;
mod records;

pub use check::{MAX_HIDDEN, MAX_KEY_INTERVAL, MAX_STAGES, MAX_WINDOW_VALUES};
pub use records::{
    CLASSES, Channel, FloatScale, Header, Latent, Neighbour, Rule, Stage, Strip, Table, Tap,
};

use crate::kernel::STRIP_COLUMNS;
use bytemuck::Pod;

/// A view of an encoder's parameters. In the array, each field is a byte count and its bytes.
#[derive(Clone, Copy)]
pub struct Params<'a> {
    /// Sizes and thresholds.
    pub header: &'a Header,
    /// One for each value of a row.
    pub channels: &'a [Channel],
    /// Each channel's gain in Q24, or none when all are 1.
    pub gains: &'a [u32],
    /// How each channel's floats become counts, or none for an integer sensor.
    pub floats: &'a [FloatScale],
    /// The factors of the matrix, in the order applied. None is the identity.
    pub stages: &'a [Stage],
    /// The stages' rows, stage after stage.
    pub strips: &'a [Strip],
    /// The strips' weights, as [`crate::kernel::pack`] lays them out.
    pub weights: &'a [u32],
    /// The lower triangle that takes products to an orthonormal basis, in Q32. None when the
    /// matrix is square, and so misses nothing.
    pub whitening: &'a [i32],
    /// The latents, in the order sent.
    pub latents: &'a [Latent],
    /// A rule for each latent of a key window, then one for each latent of a predicted window.
    pub rules: &'a [Rule],
    /// The rules' taps, rule after rule.
    pub taps: &'a [Tap],
    /// The rules' neighbours, rule after rule.
    pub neighbours: &'a [Neighbour],
    /// The hidden state's start in a key window, then its bias in a predicted one, in Q8.
    pub hidden_start: &'a [i16],
    /// The matrix that carries the hidden state into the next window, in Q6.
    pub hidden_carry: &'a [i8],
    /// For each latent, four vectors in Q6: the hidden state's say in its mean and in its
    /// table, then the say of its symbol and of its magnitude in the hidden state.
    pub hidden_weights: &'a [i8],
    /// Probability tables, four to each doubling of the spread.
    pub tables: &'a [Table],
}

/// Parameters that are cut short or contradict themselves; the text names the part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParamsError(pub &'static str);

impl<'a> Params<'a> {
    /// Splits `words` into its fields. Call [`Params::check`] as well on words that came from a file.
    pub fn parse(mut words: &'a [u32]) -> Result<Self, ParamsError> {
        let words = &mut words;
        let params = Self {
            header: field(words)?.first().ok_or(ParamsError("header"))?,
            channels: field(words)?,
            gains: field(words)?,
            floats: field(words)?,
            stages: field(words)?,
            strips: field(words)?,
            weights: field(words)?,
            whitening: field(words)?,
            latents: field(words)?,
            rules: field(words)?,
            taps: field(words)?,
            neighbours: field(words)?,
            hidden_start: field(words)?,
            hidden_carry: field(words)?,
            hidden_weights: field(words)?,
            tables: field(words)?,
        };
        match words {
            [] => Ok(params),
            _ => Err(ParamsError("length")),
        }
    }

    /// Emits the words that [`Params::parse`] reads.
    pub fn write(&self, mut emit: impl FnMut(u32)) {
        use bytemuck::cast_slice as bytes;
        let fields: [&[u8]; 16] = [
            bytemuck::bytes_of(self.header),
            bytes(self.channels),
            bytes(self.gains),
            bytes(self.floats),
            bytes(self.stages),
            bytes(self.strips),
            bytes(self.weights),
            bytes(self.whitening),
            bytes(self.latents),
            bytes(self.rules),
            bytes(self.taps),
            bytes(self.neighbours),
            bytes(self.hidden_start),
            bytes(self.hidden_carry),
            bytes(self.hidden_weights),
            bytes(self.tables),
        ];
        for field in fields {
            emit(field.len() as u32);
            for chunk in field.chunks(4) {
                let mut word = [0; 4];
                word[..chunk.len()].copy_from_slice(chunk);
                emit(u32::from_le_bytes(word));
            }
        }
    }

    /// Rows in a window.
    pub fn rows(&self) -> usize {
        self.header.rows as usize
    }

    /// Values in a window.
    pub fn values(&self) -> usize {
        self.rows() * self.channels.len()
    }

    /// Units in the predictor's hidden state.
    pub fn hidden(&self) -> usize {
        self.hidden_start.len() / 2
    }

    /// How far apart two rows, and two channels, lie in the vector that the matrix sees.
    pub fn strides(&self) -> (usize, usize) {
        match self.header.planar {
            0 => (self.channels.len(), 1),
            _ => (1, self.rows()),
        }
    }

    /// Words of working memory that an [`crate::Encoder`] needs.
    pub fn memory_words(&self) -> usize {
        self.window_words() + self.product_words() + self.predictor_words()
    }

    /// Two halfwords for each value, and room for a strip to read past the end.
    pub(crate) fn window_words(&self) -> usize {
        self.values().next_multiple_of(2) + STRIP_COLUMNS
    }

    pub(crate) fn product_words(&self) -> usize {
        self.latents.len() + STRIP_COLUMNS / 2
    }

    /// Words of memory for a [`crate::predictor::Predictor`].
    pub fn predictor_words(&self) -> usize {
        self.hidden() + (3 * self.latents.len()).div_ceil(4)
    }
}

fn field<'a, T: Pod>(words: &mut &'a [u32]) -> Result<&'a [T], ParamsError> {
    field_bytes(words)
        .and_then(|bytes| bytemuck::try_cast_slice(bytes).ok())
        .ok_or(ParamsError("length"))
}

#[inline(never)]
fn field_bytes<'a>(words: &mut &'a [u32]) -> Option<&'a [u8]> {
    let (&length, rest) = words.split_first()?;
    let (field, rest) = rest.split_at_checked((length as usize).div_ceil(4))?;
    *words = rest;
    bytemuck::cast_slice(field).get(..length as usize)
}
