//! The matrix product: `sums += left · right`, in tiles that stay in registers.
//!
//! Each sum takes its terms one by one in order, so how rows fall into tiles changes no result.

use pulp::{Arch, Simd, WithSimd};

use super::panels::Panels;

/// The rows of `right` in one pass: a panel of them fills half of a 32 KiB cache.
const PASS_DEPTH: usize = 256;

/// The left factor: element `(i, k)` is `values[i·row_stride + k·depth_stride]`.
#[derive(Clone, Copy)]
pub struct Left<'a> {
    pub values: &'a [f32],
    pub row_stride: usize,
    pub depth_stride: usize,
}

/// Adds to the row-major `sums` the product of `left` and the rows `right_rows` of `right`.
pub fn accumulate(
    sums: &mut [f32],
    left: Left,
    right: &Panels,
    right_rows: std::ops::Range<usize>,
) {
    let (rows, depth) = (sums.len() / right.columns, right_rows.len());
    if rows == 0 || depth == 0 {
        return;
    }
    assert!((rows - 1) * left.row_stride + (depth - 1) * left.depth_stride < left.values.len());
    assert!(right_rows.end <= right.rows);
    let arch = Arch::new();
    for done in (0..depth).step_by(PASS_DEPTH) {
        arch.dispatch(Pass {
            sums,
            left: Left {
                values: &left.values[done * left.depth_stride..],
                ..left
            },
            right,
            first: right_rows.start + done,
            depth: PASS_DEPTH.min(depth - done),
        });
    }
}

/// Made only by [`accumulate`], which checks that `left` and `right` hold all that it reads.
struct Pass<'a> {
    sums: &'a mut [f32],
    left: Left<'a>,
    right: &'a Panels<'a>,
    first: usize,
    depth: usize,
}

impl WithSimd for Pass<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (columns, lanes) = (self.right.columns, S::F32_LANES);
        let mut column = 0;
        while columns - column >= 2 * lanes {
            self.strip::<S, 2, true>(simd, column);
            column += 2 * lanes;
        }
        match columns - column {
            0 => {}
            rest if rest > lanes => self.strip::<S, 2, false>(simd, column),
            rest if rest == lanes => self.strip::<S, 1, true>(simd, column),
            _ => self.strip::<S, 1, false>(simd, column),
        }
    }
}

impl Pass<'_> {
    /// All rows of `WIDE` vectors of columns, the last of them partial unless `WHOLE`.
    #[inline(always)]
    fn strip<S: Simd, const WIDE: usize, const WHOLE: bool>(&mut self, simd: S, column: usize) {
        let rows = self.sums.len() / self.right.columns;
        let mut row = 0;
        while row < rows {
            // Under four rows, too few sums are in flight to hide an addition's latency.
            row += match rows - row {
                6 | 7 | 9.. => self.tile::<S, 6, WIDE, WHOLE>(simd, row, column),
                4.. => self.tile::<S, 4, WIDE, WHOLE>(simd, row, column),
                _ => self.tile::<S, 1, WIDE, WHOLE>(simd, row, column),
            };
        }
    }

    /// Updates `HIGH` rows, and returns that number.
    #[inline(always)]
    fn tile<S: Simd, const HIGH: usize, const WIDE: usize, const WHOLE: bool>(
        &mut self,
        simd: S,
        row: usize,
        column: usize,
    ) -> usize {
        let (columns, lanes) = (self.right.columns, S::F32_LANES);
        let Left {
            values,
            row_stride,
            depth_stride,
        } = self.left;
        let mut right = [std::ptr::null(); WIDE];
        for (j, right) in right.iter_mut().enumerate() {
            *right = self.right.from(self.first, column + j * lanes).as_ptr();
        }
        let right_stride = self.right.row_stride;
        let corner = self.sums[row * columns..(row + HIGH) * columns][column..].as_mut_ptr();
        let mask = simd.mask_between_m32s(0, (columns % lanes) as u32);
        let mut tile = [[simd.splat_f32s(0.0); WIDE]; HIGH];
        // SAFETY: the tile's rows were just sliced from `sums`, and the mask keeps a partial vector
        // within its row. `accumulate` checked the extent of `left` and the rows of `right`, whose
        // panels are padded to whole vectors.
        unsafe {
            for (i, sums) in tile.iter_mut().enumerate() {
                for (j, sum) in sums.iter_mut().enumerate() {
                    let place = corner.add(i * columns + j * lanes);
                    *sum = if WHOLE || j + 1 < WIDE {
                        place.cast::<S::f32s>().read_unaligned()
                    } else {
                        simd.mask_load_ptr_f32s(mask, place)
                    };
                }
            }
            let left = values.as_ptr().add(row * row_stride);
            for k in 0..self.depth {
                let mut vectors = [simd.splat_f32s(0.0); WIDE];
                for (vector, right) in vectors.iter_mut().zip(right) {
                    *vector = right
                        .add(k * right_stride)
                        .cast::<S::f32s>()
                        .read_unaligned();
                }
                for (i, sums) in tile.iter_mut().enumerate() {
                    let factor = simd.splat_f32s(*left.add(k * depth_stride + i * row_stride));
                    for (sum, vector) in sums.iter_mut().zip(vectors) {
                        *sum = simd.mul_add_e_f32s(factor, vector, *sum);
                    }
                }
            }
            for (i, sums) in tile.iter().enumerate() {
                for (j, &sum) in sums.iter().enumerate() {
                    let place = corner.add(i * columns + j * lanes);
                    if WHOLE || j + 1 < WIDE {
                        place.cast::<S::f32s>().write_unaligned(sum);
                    } else {
                        simd.mask_store_ptr_f32s(mask, place, sum);
                    }
                }
            }
        }
        HIGH
    }
}
