//! The predictor's hidden state.

use crate::kernel::are_two_vectors;
use core::arch::asm;

/// `sxtb16` unpacks bytes 0 and 2, then 1 and 3, so the middle two of each four units swap.
#[inline]
pub fn hidden_slot(unit: usize) -> usize {
    unit & !3 | (unit & 1) << 1 | (unit & 2) >> 1
}

#[inline(always)]
pub fn rectified_dots(vectors: &[i8], hidden: &[i16]) -> [i32; 2] {
    let [mut first, mut second] = [0; 2];
    if !are_two_vectors(vectors, hidden) {
        return [0; 2];
    }
    // SAFETY: it reads `hidden` and twice as many weights, eight units at a time.
    unsafe {
        asm!(
            "2:",
            ".rept 2",
            "ldr {h02}, [{hidden}], #4",
            "ldr {h13}, [{hidden}], #4",
            "ldr {b}, [{vectors}, {units}]",
            "ldr {a}, [{vectors}], #4",
            "usat16 {h02}, #15, {h02}",
            "usat16 {h13}, #15, {h13}",
            "sxtb16 {w}, {a}",
            "smlad {first}, {w}, {h02}, {first}",
            "sxtb16 {w}, {a}, ror #8",
            "smlad {first}, {w}, {h13}, {first}",
            "sxtb16 {w}, {b}",
            "smlad {second}, {w}, {h02}, {second}",
            "sxtb16 {w}, {b}, ror #8",
            "smlad {second}, {w}, {h13}, {second}",
            ".endr",
            "cmp {hidden}, {end}",
            "bne 2b",
            vectors = inout(reg) vectors.as_ptr() => _,
            hidden = inout(reg) hidden.as_ptr() => _,
            end = in(reg) hidden.as_ptr_range().end,
            units = in(reg) hidden.len(),
            first = inout(reg) first,
            second = inout(reg) second,
            h02 = out(reg) _, h13 = out(reg) _, a = out(reg) _, b = out(reg) _, w = out(reg) _,
            options(nostack, readonly, pure),
        );
    }
    [first, second]
}

/// Two changes come from one multiplication, each offset so that it cannot borrow from the other.
#[inline(always)]
pub fn add_weighted(hidden: &mut [i16], vectors: &[i8], a: i8, b: i8) {
    if !are_two_vectors(vectors, hidden) {
        return;
    }
    let (a, b) = (i32::from(a), i32::from(b));
    let (units, range) = (hidden.len(), hidden.as_mut_ptr_range());
    // SAFETY: it updates `hidden` and reads twice as many weights, four units at a time.
    unsafe {
        asm!(
            "2:",
            "ldr {wb}, [{vectors}, {units}]",
            "ldr {wa}, [{vectors}], #4",
            "eor {wa}, {wa}, #0x80808080",
            "eor {wb}, {wb}, #0x80808080",
            ".irp turn, 0, 8",
            r"uxtb16 {change}, {wa}, ror #\turn",
            r"uxtb16 {t}, {wb}, ror #\turn",
            "mla {change}, {change}, {a}, {offsets}",
            "mla {change}, {t}, {b}, {change}",
            "eor {change}, {change}, #0x80008000",
            "ldr {t}, [{hidden}]",
            "qadd16 {t}, {t}, {change}",
            "str {t}, [{hidden}], #4",
            ".endr",
            "cmp {hidden}, {end}",
            "bne 2b",
            vectors = inout(reg) vectors.as_ptr() => _,
            hidden = inout(reg) range.start => _,
            end = in(reg) range.end,
            units = in(reg) units,
            a = in(reg) a,
            b = in(reg) b,
            offsets = in(reg) (0x8000 - 128 * (a + b)).wrapping_mul(0x1_0001),
            wa = out(reg) _, wb = out(reg) _, change = out(reg) _, t = out(reg) _,
            options(nostack),
        );
    }
}
