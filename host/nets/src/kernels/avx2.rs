//! The loop of a full tile of [Winograd's product](super::winograd), which takes most of a network's
//! time. It needs all 16 registers. For each row it does the inner sums, then the products, then
//! the outer sums, which Zen 3 runs 5% faster than the compiler's order.

use std::arch::{asm, x86_64::__m256i};

use super::{tile::Operands, winograd::WORDS};

/// Four rows of two registers.
pub type Tile = [__m256i; 8];

/// [`add_products`](super::tile::add_products), for left words that lie `STRIDE` apart.
///
/// # Safety
/// As there. The CPU must have AVX2, the right factor must be one packed panel, and the depth a
/// multiple of [`WORDS`] other than zero.
#[target_feature(enable = "avx2")]
#[inline]
pub unsafe fn add_products<const STRIDE: usize, const WIDE: usize>(
    mut sums: Tile,
    at: Operands<WIDE>,
) -> Tile {
    const { assert!(WORDS == 4) };
    #[rustfmt::skip]
    macro_rules! row {
        ($k:literal, $row:literal, $first:literal, $second:literal) => { concat!(
            "vpbroadcastd ymm13, [{left}", $row, " + {word} * ", $k, " + {word}]\n",
            "vpbroadcastd ymm12, [{left}", $row, " + {word} * ", $k, "]\n",
            "vpaddw ymm14, ymm12, ymm10\n",
            "vpaddw ymm12, ymm12, ymm11\n",
            "vpaddw ymm15, ymm13, ymm8\n",
            "vpaddw ymm13, ymm13, ymm9\n",
            "vpmaddwd ymm14, ymm14, ymm15\n",
            "vpmaddwd ymm12, ymm12, ymm13\n",
            "vpaddd ", $first, ", ", $first, ", ymm14\n",
            "vpaddd ", $second, ", ", $second, ", ymm12\n",
        ) };
    }
    #[rustfmt::skip]
    macro_rules! two_words {
        ($k:literal) => { concat!(
            "vmovdqu ymm8, [{right} + 64 * ", $k, "]\n",
            "vmovdqu ymm9, [{right} + 64 * ", $k, " + 32]\n",
            "vmovdqu ymm10, [{right} + 64 * ", $k, " + 64]\n",
            "vmovdqu ymm11, [{right} + 64 * ", $k, " + 96]\n",
            row!($k, "", "ymm0", "ymm1"),
            row!($k, " + {row}", "ymm2", "ymm3"),
            row!($k, " + {row} * 2", "ymm4", "ymm5"),
            row!($k, " + {three_rows}", "ymm6", "ymm7"),
        ) };
    }
    // SAFETY: the caller's promise. The loop only reads.
    unsafe {
        asm!(
            "2:",
            two_words!(0),
            two_words!(2),
            "add {left}, 4 * {word}",
            "add {right}, 4 * 64",
            "dec {turns}",
            "jne 2b",
            left = inout(reg) at.left => _,
            right = inout(reg) at.right[0] => _,
            turns = inout(reg) at.depth / WORDS => _,
            row = in(reg) at.left_strides[0] * 4,
            three_rows = in(reg) at.left_strides[0] * 12,
            word = const STRIDE * 4,
            inout("ymm0") sums[0], inout("ymm1") sums[1], inout("ymm2") sums[2], inout("ymm3") sums[3],
            inout("ymm4") sums[4], inout("ymm5") sums[5], inout("ymm6") sums[6], inout("ymm7") sums[7],
            out("ymm8") _, out("ymm9") _, out("ymm10") _, out("ymm11") _,
            out("ymm12") _, out("ymm13") _, out("ymm14") _, out("ymm15") _,
            options(nostack, pure, readonly),
        );
    }
    sums
}
