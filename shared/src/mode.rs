//! The symbol before each window, which says how it was sent.

use crate::params::Params;
use crate::quantiser::Level;
use crate::range::Coder;
use core::ops::Range;

/// How many modes there are.
pub const MODES: usize = 6;

/// What comes next in a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Latents, predicted from the window before.
    Predicted,
    /// Latents that depend on no other window.
    Key,
    /// A whole window by the plain path.
    Plain,
    /// A first and an end row, then those rows by the plain path.
    Piece,
    /// A new level for the windows that follow.
    Level,
    /// Nothing more.
    End,
}

/// The odds at a segment's start, after the plain path and at a coarse level.
const UNSETTLED: [u16; MODES] = [0xb000, 0x7000, 0x2800, 0x2400, 0x0c00, 0];

/// What the modes so far in a segment have established.
#[derive(Clone, Copy)]
pub(crate) struct Syntax {
    pub level: Level,
    settled: bool,
}

impl Syntax {
    pub const START: Self = Self {
        level: Level::FINEST,
        settled: false,
    };

    /// The odds of the next mode.
    pub fn odds<'a>(&self, params: &Params<'a>) -> &'a [u16] {
        if self.settled {
            &params.header.modes
        } else {
            &UNSETTLED
        }
    }

    pub fn mode(&mut self, coder: &mut impl Coder, params: &Params, mode: Mode) -> Mode {
        let mode = match coder.class(self.odds(params), mode as usize) {
            0 => Mode::Predicted,
            1 => Mode::Key,
            2 => Mode::Plain,
            3 => Mode::Piece,
            4 => Mode::Level,
            _ => Mode::End,
        };
        self.settled = matches!(mode, Mode::Predicted | Mode::Key) && self.level == Level::FINEST;
        mode
    }

    /// What follows [`Mode::Level`].
    pub fn level(&mut self, coder: &mut impl Coder, level: Level) {
        self.level = Level::new(coder.few_bits(level.index(), Level::BITS));
    }
}

/// What follows [`Mode::Piece`].
pub(crate) fn piece(coder: &mut impl Coder, params: &Params, rows: Range<usize>) -> Range<usize> {
    let bits = params.header.rows.max(1).ilog2() + 1;
    let start = coder.bits(rows.start as u32, bits);
    start as usize..coder.bits(rows.end as u32, bits) as usize
}
