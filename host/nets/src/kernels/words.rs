//! What the 32-bit words of a product's factors hold, and how matrices become such factors.

use std::ops::Range;

use super::{Matrix, Rows, panels::Panels, rounding};

/// AVX2 multiplies unsigned bytes by signed ones, so a left factor's quads are raised by this.
pub const QUAD_OFFSET: u8 = 64;

/// How one factor's lines are rounded. Their limits leave room for the rounding itself.
pub trait Integers {
    const PER_WORD: usize;
    /// The most that a line's Euclidean norm, and each of its elements, may be.
    const NORM: f32 = f32::INFINITY;
    const ELEMENT: f32 = f32::INFINITY;
    const OFFSET: u8 = 0;
}

/// By Cauchy-Schwarz a sum of products fits 32 bits, with the row's [excess](super::excess) in it.
/// The sum of a left element and a right one fits 16 bits.
enum LeftPairs {}
enum RightPairs {}

impl Integers for LeftPairs {
    const PER_WORD: usize = 2;
    const NORM: f32 = 24_000.0;
}

impl Integers for RightPairs {
    const PER_WORD: usize = 2;
    const NORM: f32 = 74_000.0;
    const ELEMENT: f32 = 8_700.0;
}

/// Four products fit 16 bits, and a pass is too shallow to overflow 32.
enum Quads<const OFFSET: u8> {}
type LeftQuads = Quads<QUAD_OFFSET>;
type RightQuads = Quads<0>;

impl<const OFFSET: u8> Integers for Quads<OFFSET> {
    const PER_WORD: usize = 4;
    const ELEMENT: f32 = 63.0;
    const OFFSET: u8 = OFFSET;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Words {
    Floats,
    /// Two 16-bit integers.
    Pairs,
    /// Four 7-bit integers.
    Quads,
}

impl Words {
    /// The left factor that is the matrix.
    pub fn rows(self, matrix: Matrix) -> Rows {
        match self {
            Self::Floats => Rows::of(matrix),
            Self::Pairs => rounding::of_rows::<LeftPairs>(matrix),
            Self::Quads => rounding::of_rows::<LeftQuads>(matrix),
        }
    }

    /// The right factor that is the matrix, with a stretch of depth for each block of `block_rows`.
    pub fn columns(self, matrix: Matrix, block_rows: usize) -> Panels<'static> {
        match self {
            Self::Floats => Panels::packed(matrix),
            Self::Pairs => rounding::of_columns::<RightPairs>(matrix, block_rows),
            Self::Quads => rounding::of_columns::<RightQuads>(matrix, block_rows),
        }
    }

    /// The right factor that is the blocks of `block_rows`, each transposed.
    pub fn transposed(self, matrix: Matrix, block_rows: usize) -> Panels<'static> {
        match self {
            Self::Floats => Panels::transposed(matrix, block_rows),
            Self::Pairs => rounding::transposed::<RightPairs>(matrix, block_rows),
            Self::Quads => rounding::transposed::<RightQuads>(matrix, block_rows),
        }
    }

    /// The left factor that is these `rows` and a `margin` around them, transposed, and the depth
    /// in it of the first of the rows. Integers have zeros where the margin leaves the matrix, and
    /// floats end there.
    pub fn columns_around(
        self,
        matrix: Matrix,
        rows: Range<usize>,
        margin: Range<isize>,
    ) -> (Panels, usize) {
        let (read, before) = (matrix.around(&rows, &margin), margin.start.unsigned_abs());
        match self {
            Self::Floats => (
                Panels::of(matrix.part(read.clone())),
                rows.start - read.start,
            ),
            Self::Pairs => (
                rounding::of_columns_around::<LeftPairs>(matrix, rows, margin),
                before,
            ),
            Self::Quads => (
                rounding::of_columns_around::<LeftQuads>(matrix, rows, margin),
                before,
            ),
        }
    }
}
