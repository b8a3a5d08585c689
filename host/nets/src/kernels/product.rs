//! The matrix product: `sums += left · right`, in tiles that stay in registers.
//!
//! Each sum takes its terms one by one in order, so how rows fall into tiles changes no result.

use std::ops::Range;

use pulp::Simd;

use super::{
    arithmetic::{self, Arithmetic, Job, Register},
    panels::Panels,
};

/// The rows of `right` in one pass: a panel of them fills half of a 32 KiB cache.
const PASS_DEPTH: usize = 256;

/// The left factor: word `(i, k)` is `words[i·row_stride + k·depth_stride]`.
#[derive(Clone, Copy)]
pub struct Left<'a> {
    pub words: &'a [f32],
    pub row_stride: usize,
    pub depth_stride: usize,
    /// Each row's step, if the words are pairs.
    pub scales: Option<&'a [f32]>,
}

/// Adds to the row-major `sums` the product of `left` and the rows `right_rows` of `right`.
pub fn accumulate(sums: &mut [f32], left: Left, right: &Panels, right_rows: Range<usize>) {
    let (rows, depth) = (sums.len() / right.columns, right_rows.len());
    if rows == 0 || depth == 0 {
        return;
    }
    assert!((rows - 1) * left.row_stride + (depth - 1) * left.depth_stride < left.words.len());
    assert!(right_rows.end <= right.rows);
    assert_eq!(left.scales.is_some(), right.scales.is_some());
    for done in (0..depth).step_by(PASS_DEPTH) {
        let pass = Pass {
            sums,
            rows,
            left: Left {
                words: &left.words[done * left.depth_stride..],
                ..left
            },
            right,
            first: right_rows.start + done,
            depth: PASS_DEPTH.min(depth - done),
        };
        match left.scales {
            Some(_) => arithmetic::on_pairs(pass),
            None => arithmetic::on_floats(pass),
        }
    }
}

/// Made only by [`accumulate`], which checks that `left` and `right` hold all that it reads.
struct Pass<'a> {
    sums: &'a mut [f32],
    rows: usize,
    left: Left<'a>,
    right: &'a Panels<'a>,
    first: usize,
    depth: usize,
}

impl Job for Pass<'_> {
    #[inline(always)]
    fn run<A: Arithmetic>(mut self, arithmetic: A) {
        let (columns, lanes) = (self.right.columns, A::Simd::F32_LANES);
        let mut column = 0;
        while columns - column >= 2 * lanes {
            self.strip::<A, 2, true>(arithmetic, column);
            column += 2 * lanes;
        }
        match columns - column {
            0 => {}
            rest if rest > lanes => self.strip::<A, 2, false>(arithmetic, column),
            rest if rest == lanes => self.strip::<A, 1, true>(arithmetic, column),
            _ => self.strip::<A, 1, false>(arithmetic, column),
        }
    }
}

impl Pass<'_> {
    /// All rows of `WIDE` registers of columns, the last of them partial unless `WHOLE`.
    #[inline(always)]
    fn strip<A: Arithmetic, const WIDE: usize, const WHOLE: bool>(
        &mut self,
        arithmetic: A,
        column: usize,
    ) {
        let (columns, lanes) = (self.right.columns, A::Simd::F32_LANES);
        let mut strip = Strip::<A, WIDE, WHOLE> {
            arithmetic,
            left: self.left,
            right: [std::ptr::null(); WIDE],
            right_stride: self.right.row_stride,
            right_scales: [&[]; WIDE],
            depth: self.depth,
            column,
            columns,
        };
        for j in 0..WIDE {
            strip.right[j] = self.right.from(self.first, column + j * lanes).as_ptr();
            if let Some(scales) = &self.right.scales {
                strip.right_scales[j] = &scales[column + j * lanes..][..lanes];
            }
        }
        let (mut row, rows) = (0, self.rows);
        while row < rows {
            // Under four rows, too few sums are in flight to hide an addition's latency.
            row += match rows - row {
                6 | 7 | 9.. => strip.tile::<6>(self.sums, row),
                4.. => strip.tile::<4>(self.sums, row),
                _ => strip.tile::<1>(self.sums, row),
            };
        }
    }
}

/// What the tiles of one strip of columns share.
struct Strip<'a, A, const WIDE: usize, const WHOLE: bool> {
    arithmetic: A,
    left: Left<'a>,
    right: [*const f32; WIDE],
    right_stride: usize,
    right_scales: [&'a [f32]; WIDE],
    depth: usize,
    column: usize,
    columns: usize,
}

impl<A: Arithmetic, const WIDE: usize, const WHOLE: bool> Strip<'_, A, WIDE, WHOLE> {
    /// Updates `HIGH` rows of `sums`, and returns that number.
    #[inline(always)]
    fn tile<const HIGH: usize>(&self, sums: &mut [f32], row: usize) -> usize {
        let (simd, lanes) = (self.arithmetic.simd(), A::Simd::F32_LANES);
        let products = self.products::<HIGH>(row);
        let corner =
            sums[row * self.columns..(row + HIGH) * self.columns][self.column..].as_mut_ptr();
        let mask = simd.mask_between_m32s(0, (self.columns % lanes) as u32);
        let left_scales = self
            .left
            .scales
            .map_or(&[0.0; HIGH][..], |scales| &scales[row..row + HIGH]);
        for (i, products) in products.into_iter().enumerate() {
            for (j, product) in products.into_iter().enumerate() {
                let whole = WHOLE || j + 1 < WIDE;
                // SAFETY: the tile's rows were just sliced from `sums`, and the mask keeps a partial
                // register within its row. The right scales were sliced to a register's length.
                unsafe {
                    let place = corner.add(i * self.columns + j * lanes);
                    let old = if whole {
                        load::<A>(place)
                    } else {
                        simd.mask_load_ptr_f32s(mask, place)
                    };
                    let product = self.arithmetic.to_floats(product);
                    let new = if A::PAIRED {
                        let scaled =
                            simd.mul_f32s(product, load::<A>(self.right_scales[j].as_ptr()));
                        simd.mul_add_e_f32s(scaled, simd.splat_f32s(left_scales[i]), old)
                    } else {
                        simd.add_f32s(product, old)
                    };
                    if whole {
                        place.cast::<Register<A>>().write_unaligned(new);
                    } else {
                        simd.mask_store_ptr_f32s(mask, place, new);
                    }
                }
            }
        }
        HIGH
    }

    #[inline(always)]
    fn products<const HIGH: usize>(&self, row: usize) -> [[Register<A>; WIDE]; HIGH] {
        let simd = self.arithmetic.simd();
        let Left {
            words,
            row_stride,
            depth_stride,
            ..
        } = self.left;
        let mut tile = [[simd.splat_f32s(0.0); WIDE]; HIGH];
        // SAFETY: `accumulate` checked the extent of `left` and the rows of `right`, whose panels
        // are padded to whole registers.
        unsafe {
            let left = words.as_ptr().add(row * row_stride);
            for k in 0..self.depth {
                let mut rights = [simd.splat_f32s(0.0); WIDE];
                for (register, right) in rights.iter_mut().zip(self.right) {
                    *register = load::<A>(right.add(k * self.right_stride));
                }
                for (i, sums) in tile.iter_mut().enumerate() {
                    let left = simd.splat_f32s(*left.add(k * depth_stride + i * row_stride));
                    for (sum, right) in sums.iter_mut().zip(rights) {
                        *sum = self.arithmetic.mul_add(left, right, *sum);
                    }
                }
            }
        }
        tile
    }
}

/// # Safety
/// A whole register must be readable at `place`.
#[inline(always)]
unsafe fn load<A: Arithmetic>(place: *const f32) -> Register<A> {
    // SAFETY: the caller's promise.
    unsafe { place.cast::<Register<A>>().read_unaligned() }
}
