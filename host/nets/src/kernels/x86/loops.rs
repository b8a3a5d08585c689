//! AVX2's loops for a tile of four rows by two registers, which take most of a network's time.
//!
//! They need all 16 registers: the sums are in ymm0 to 7, two words of the right factor in ymm8 to
//! 11, and a row's two words in ymm12 and 13. Each goes through a row in stages, which Zen 3 runs
//! 5% faster than the compiler's order. Other tiles take the plain loop, with the same results.

use std::arch::{asm, x86_64::__m256i};

use super::super::tile::{Operands, TURN};

static ONES: [i16; 16] = [1; 16];

/// Leaves [Winograd's products](super::super::excess) in ymm14 and ymm12.
macro_rules! pairs {
    () => {
        "vpaddw ymm14, ymm12, ymm10
         vpaddw ymm12, ymm12, ymm11
         vpaddw ymm15, ymm13, ymm8
         vpaddw ymm13, ymm13, ymm9
         vpmaddwd ymm14, ymm14, ymm15
         vpmaddwd ymm12, ymm12, ymm13\n"
    };
}

/// The same for quads, whose products are added in 16 bits before they are widened.
macro_rules! quads {
    () => {
        "vpmaddubsw ymm14, ymm12, ymm8
         vpmaddubsw ymm15, ymm13, ymm10
         vpaddw ymm14, ymm14, ymm15
         vpmaddubsw ymm12, ymm12, ymm9
         vpmaddubsw ymm13, ymm13, ymm11
         vpmaddwd ymm14, ymm14, [{ones}]
         vpaddw ymm12, ymm12, ymm13
         vpmaddwd ymm12, ymm12, [{ones}]\n"
    };
}

#[rustfmt::skip]
macro_rules! row {
    ($products:ident, $k:literal, $row:literal, $first:literal, $second:literal) => { concat!(
        "vpbroadcastd ymm13, [{left}", $row, " + {word} * ", $k, " + {word}]\n",
        "vpbroadcastd ymm12, [{left}", $row, " + {word} * ", $k, "]\n",
        $products!(),
        "vpaddd ", $first, ", ", $first, ", ymm14\n",
        "vpaddd ", $second, ", ", $second, ", ymm12\n",
    ) };
}

#[rustfmt::skip]
macro_rules! two_words {
    ($products:ident, $k:literal) => { concat!(
        "vmovdqu ymm8, [{right} + 64 * ", $k, "]\n",
        "vmovdqu ymm9, [{right} + 64 * ", $k, " + 32]\n",
        "vmovdqu ymm10, [{right} + 64 * ", $k, " + 64]\n",
        "vmovdqu ymm11, [{right} + 64 * ", $k, " + 96]\n",
        row!($products, $k, "", "ymm0", "ymm1"),
        row!($products, $k, " + {row}", "ymm2", "ymm3"),
        row!($products, $k, " + {row} * 2", "ymm4", "ymm5"),
        row!($products, $k, " + {three_rows}", "ymm6", "ymm7"),
    ) };
}

/// [`add_products`](super::super::tile::add_products), for left words that lie `STRIDE` apart.
///
/// # Safety
/// As there. The CPU must have AVX2, and the depth must not be zero.
#[target_feature(enable = "avx2")]
#[inline]
pub unsafe fn add_products<const QUADS: bool, const STRIDE: usize, const WIDE: usize>(
    mut sums: [__m256i; 8],
    at: Operands<WIDE>,
) -> [__m256i; 8] {
    const { assert!(TURN == 4) };
    macro_rules! whole_depth {
        ($products:ident $(, $name:ident = $pointer:expr)?) => {
            asm!(
                "2:",
                two_words!($products, 0),
                two_words!($products, 2),
                "add {left}, 4 * {word}",
                "add {right}, 4 * 64",
                "dec {turns}",
                "jne 2b",
                $($name = in(reg) $pointer,)?
                left = inout(reg) at.left => _,
                right = inout(reg) at.right[0] => _,
                turns = inout(reg) at.depth / TURN => _,
                row = in(reg) at.left_strides[0] * 4,
                three_rows = in(reg) at.left_strides[0] * 12,
                word = const STRIDE * 4,
                inout("ymm0") sums[0], inout("ymm1") sums[1], inout("ymm2") sums[2], inout("ymm3") sums[3],
                inout("ymm4") sums[4], inout("ymm5") sums[5], inout("ymm6") sums[6], inout("ymm7") sums[7],
                out("ymm8") _, out("ymm9") _, out("ymm10") _, out("ymm11") _,
                out("ymm12") _, out("ymm13") _, out("ymm14") _, out("ymm15") _,
                options(nostack, pure, readonly),
            )
        };
    }
    // SAFETY: the caller's promise. The loop only reads.
    unsafe {
        match QUADS {
            true => whole_depth!(quads, ones = ONES.as_ptr()),
            false => whole_depth!(pairs),
        }
    }
    sums
}
