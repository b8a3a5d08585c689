//! What the 32-bit words of a product's factors hold, and how matrices become such factors.

use std::ops::Range;

use super::{Matrix, Rows, panels::Panels, rounding};

/// The largest size of a quad's element. Four products of the kind below then fit 16 bits.
pub const QUAD_LIMIT: u8 = 63;
/// AVX2 multiplies unsigned bytes by signed ones, so a left factor's quads are raised by this.
pub const QUAD_OFFSET: u8 = 64;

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
            Self::Pairs => rounding::of_rows::<2>(matrix),
            Self::Quads => rounding::of_rows::<4>(matrix),
        }
    }

    /// The right factor that is the matrix, with a stretch of depth for each block of `block_rows`.
    pub fn columns(self, matrix: Matrix, block_rows: usize) -> Panels<'static> {
        match self {
            Self::Floats => Panels::packed(matrix),
            Self::Pairs => rounding::of_columns::<2>(matrix, block_rows),
            Self::Quads => rounding::of_columns::<4>(matrix, block_rows),
        }
    }

    /// The right factor that is the blocks of `block_rows`, each transposed.
    pub fn transposed(self, matrix: Matrix, block_rows: usize) -> Panels<'static> {
        match self {
            Self::Floats => Panels::transposed(matrix, block_rows),
            Self::Pairs => rounding::transposed::<2>(matrix, block_rows),
            Self::Quads => rounding::transposed::<4>(matrix, block_rows),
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
                rounding::of_columns_around::<2>(matrix, rows, margin),
                before,
            ),
            Self::Quads => (
                rounding::of_columns_around::<4>(matrix, rows, margin),
                before,
            ),
        }
    }
}
