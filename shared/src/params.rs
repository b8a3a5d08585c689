//! The encoder's parameters: one array of words that firmware uses where it lies in flash.

mod check;
mod records;

pub use check::{MAX_HIDDEN, MAX_KEY_INTERVAL, MAX_STAGES, MAX_WINDOW_VALUES};
pub use records::{
    CLASSES, Channel, FloatScale, Header, Latent, Neighbour, Rule, Stage, Strip, Table, Tap,
};

use crate::kernel::STRIP_COLUMNS;
use crate::packet::MAX_PACKET_BYTES;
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
    /// The lower triangle that takes products to an orthonormal basis, in Q32, as the blocks on
    /// its diagonal: each is its order and then its rows. None when the matrix is square, and so
    /// misses nothing.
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
    pub const fn parse(words: &'a [u32]) -> Result<Self, ParamsError> {
        let mut fields = Fields { words, whole: true };
        let [header, ..] = fields.next() else {
            return Err(ParamsError(if fields.whole { "header" } else { "length" }));
        };
        let params = Self {
            header,
            channels: fields.next(),
            gains: fields.next(),
            floats: fields.next(),
            stages: fields.next(),
            strips: fields.next(),
            weights: fields.next(),
            whitening: fields.next(),
            latents: fields.next(),
            rules: fields.next(),
            taps: fields.next(),
            neighbours: fields.next(),
            hidden_start: fields.next(),
            hidden_carry: fields.next(),
            hidden_weights: fields.next(),
            tables: fields.next(),
        };
        match fields.whole && fields.words.is_empty() {
            true => Ok(params),
            false => Err(ParamsError("length")),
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

    /// The order and the entries of each block of [`Self::whitening`].
    #[inline]
    pub fn triangles(&self) -> impl Iterator<Item = (usize, &'a [i32])> {
        crate::kernel::triangles(self.whitening)
    }

    /// Words of working memory that an [`crate::Encoder`] needs.
    pub fn memory_words(&self) -> usize {
        self.state_words() + MAX_PACKET_BYTES.div_ceil(4)
    }

    /// Those of them that do not hold the packet.
    pub(crate) fn state_words(&self) -> usize {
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

/// The fields not yet taken.
struct Fields<'a> {
    words: &'a [u32],
    /// Whether each so far was complete, and a whole number of records.
    whole: bool,
}

impl<'a> Fields<'a> {
    const fn next<T: Pod>(&mut self) -> &'a [T] {
        if let Some((&bytes, rest)) = self.words.split_first()
            && (bytes as usize).is_multiple_of(size_of::<T>())
            && let Some((field, rest)) = rest.split_at_checked((bytes as usize).div_ceil(4))
        {
            self.words = rest;
            return records(field).split_at(bytes as usize / size_of::<T>()).0;
        }
        self.whole = false;
        &[]
    }
}

/// What [`bytemuck::cast_slice`] does, but also at compile time.
const fn records<T: Pod>(words: &[u32]) -> &[T] {
    const { assert!(align_of::<T>() <= align_of::<u32>()) };
    let count = size_of_val(words) / size_of::<T>();
    // SAFETY: any bytes are a `Pod`, the words are aligned for it, and it covers no more than they do.
    unsafe { core::slice::from_raw_parts(words.as_ptr().cast(), count) }
}

/// Where an [`crate::Encoder`] finds its parameters.
///
/// [`Params`] is one. Firmware uses a type without fields that returns a `static`: the compiler
/// then knows every size, and leaves out whatever the model does not use.
pub trait Source {
    /// Whether [`crate::Settings`] may set a byte budget.
    const BUDGET: bool = true;

    /// The parameters, which are the same on each call.
    fn params(&self) -> &Params<'_>;
}

impl Source for Params<'_> {
    fn params(&self) -> &Params<'_> {
        self
    }
}

/// Defines `$name` as the [`Source`] of a `static` array of words, parsed at compile time.
#[macro_export]
macro_rules! built_in {
    ($name:ident, words: $words:expr, budget: $budget:expr) => {
        /// The model that is compiled into this program.
        #[derive(Clone, Copy)]
        pub struct $name;

        impl $crate::Source for $name {
            const BUDGET: bool = $budget;

            #[inline(always)]
            fn params(&self) -> &$crate::Params<'_> {
                static PARAMS: $crate::Params = match $crate::Params::parse(&$words) {
                    Ok(params) => params,
                    Err(_) => panic!("the model's words are damaged"),
                };
                &PARAMS
            }
        }
    };
}
