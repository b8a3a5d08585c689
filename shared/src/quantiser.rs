//! The dead-zone quantiser, and how its symbols are written.

use crate::kernel::native::quotient;
use crate::params::{CLASSES, Table};
use crate::range::Coder;

/// Latents are in 64ths of a step.
pub const STEP: u32 = 64;
/// Added before rounding down. Under half a step, as the smaller symbol is the cheaper one.
pub const ROUNDING: u32 = 28;
/// The largest magnitude of a symbol.
pub const MAX_SYMBOL: u32 = (1 << 23) - 1;
/// Tables to each doubling of the spread.
pub const TABLES_PER_OCTAVE: usize = 4;

/// How far a byte budget has coarsened the step: by 1, 1.5, 2, 3, 4, 6 and so on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Level(u8);

impl Level {
    /// The step that the model was trained for.
    pub const FINEST: Self = Self(0);
    pub(crate) const BITS: u32 = 5;
    pub(crate) const COARSEST: Self = Self((1 << Self::BITS) - 1);

    pub(crate) fn new(index: u32) -> Self {
        Self(index.min(Self::COARSEST.0.into()) as u8)
    }

    pub(crate) fn index(self) -> u32 {
        self.0.into()
    }

    /// Twice the factor by which the step, and with it the error bound, has grown.
    pub fn halves(self) -> u32 {
        (2 + (self.index() & 1)) << (self.0 >> 1)
    }

    pub(crate) fn widen(self, length: u32) -> u32 {
        let odd = if self.0 & 1 == 1 { length / 2 } else { 0 };
        let (length, shift) = (length.saturating_add(odd), self.0 >> 1);
        length.min(u32::MAX >> shift) << shift
    }

    /// Divides by the factor's square or a little less.
    pub(crate) fn shrink_energy(self, energy: u64) -> u64 {
        energy >> (self.0 & 31)
    }

    /// `length` in units that have grown by this level's factor.
    pub(crate) fn shrink(self, length: u32) -> u32 {
        match self.0 {
            0 => length,
            _ => quotient(length.saturating_mul(2), self.halves()),
        }
    }

    pub(crate) fn tables(self) -> usize {
        usize::from(self.0) * TABLES_PER_OCTAVE / 2
    }
}

impl Table {
    /// The magnitude of the symbol for a difference of this size.
    pub fn quantise(&self, difference: u32) -> u32 {
        match difference < self.dead_zone.into() {
            true => 0,
            false => (difference.saturating_add(ROUNDING) / STEP).clamp(1, MAX_SYMBOL),
        }
    }

    /// The size of the difference that a symbol of this magnitude stands for.
    pub fn restore(&self, magnitude: u32) -> u32 {
        match magnitude {
            1 => self.first.into(),
            _ => magnitude.wrapping_mul(STEP),
        }
    }

    /// Writes or reads one symbol: its class, the bits that the class leaves open, its sign.
    #[inline(always)]
    pub(crate) fn code(&self, coder: &mut impl Coder, symbol: i32) -> i32 {
        let magnitude = symbol.unsigned_abs();
        let wanted = class_of(magnitude);
        let mut class = coder.class(&self.above, wanted.min(CLASSES - 1));
        if class == 0 {
            return 0;
        }
        if class == CLASSES - 1 {
            class = coder.bits(wanted as u32, 6) as usize;
        }
        let (least, open) = class_range(class);
        let rest = magnitude.wrapping_sub(least) << 1 | u32::from(symbol < 0);
        let rest = coder.bits(rest, open + 1);
        let magnitude = least.wrapping_add(rest >> 1).min(MAX_SYMBOL) as i32;
        if rest & 1 == 1 { -magnitude } else { magnitude }
    }
}

/// Classes hold 0, 1, 2, 3, 4-5, 6-7, 8-11, 12-15 and so on.
pub fn class_of(magnitude: u32) -> usize {
    match magnitude {
        ..4 => magnitude as usize,
        _ => {
            let open = magnitude.ilog2() - 1;
            (2 * open + (magnitude >> open)) as usize
        }
    }
}

/// The least magnitude of a class, and how many bits tell its magnitudes apart.
pub fn class_range(class: usize) -> (u32, u32) {
    let open = ((class as u32 & 63) / 2).saturating_sub(1);
    ((class as u32 - 2 * open) << open, open)
}
