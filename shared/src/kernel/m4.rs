//! The kernels for the Cortex-M4 and M7. Each is documented at its twin in [`super::portable`].
//!
//! Loads come in runs, as all but the first of a run take one cycle.
#![allow(missing_docs)]

#[path = "m4/symbols.rs"]
mod symbols;
pub use super::portable::{TAKEN_AT_ONCE, quotient, unsigned_product, wide_product};
use super::{STRIP_COLUMNS, STRIP_ROWS, portable};
use crate::params::Channel;
use core::arch::{asm, naked_asm};
pub(crate) use symbols::choose_symbols;

#[inline]
pub fn take_pairs(samples: &[i32], channels: [&Channel; 2], window: &mut [i16]) -> usize {
    let count = samples.len().min(window.len()) / TAKEN_AT_ONCE * TAKEN_AT_ONCE;
    if count == 0 {
        return 0;
    }
    let [first, second] = channels;
    let mut out = window.as_mut_ptr();
    // SAFETY: it reads and writes at most `count` elements, which both slices have.
    unsafe {
        asm!(
            "2:",
            ".rept 2",
            "ldm {next}!, {{r0, r1, r2, r3}}",
            "subs r0, {least0}",
            "subs r1, {least1}",
            "subs r2, {least0}",
            "subs r3, {least1}",
            "cmp r0, {width0}",
            "ittt ls",
            "cmpls r1, {width1}",
            "cmpls r2, {width0}",
            "cmpls r3, {width1}",
            "bhi 3f",
            "pkhbt r0, r0, r1, lsl #16",
            "pkhbt r2, r2, r3, lsl #16",
            "sadd16 r0, r0, {lows}",
            "sadd16 r2, r2, {lows}",
            "str r0, [{out}], #4",
            "str r2, [{out}], #4",
            ".endr",
            "cmp {out}, {end}",
            "bne 2b",
            "3:",
            next = inout(reg) samples.as_ptr() => _,
            end = in(reg) out.add(count),
            out = inout(reg) out,
            least0 = in(reg) first.least(),
            least1 = in(reg) second.least(),
            width0 = in(reg) first.width(),
            width1 = in(reg) second.width(),
            lows = in(reg) u32::from(first.low as u16) | (second.low as u32) << 16,
            out("r0") _, out("r1") _, out("r2") _, out("r3") _,
            options(nostack),
        );
    }
    (out.addr() - window.as_ptr().addr()) / 2 / TAKEN_AT_ONCE * TAKEN_AT_ONCE
}

#[inline]
pub fn strip_products(
    weights: &[[u32; STRIP_COLUMNS]],
    x: &[[i16; STRIP_COLUMNS]],
    sums: &mut [[i32; STRIP_ROWS]],
) {
    if super::are_strips(weights, x, sums) {
        let sums = sums.as_mut_ptr_range();
        // SAFETY: there are strips and columns, and a group of weights for each of both.
        unsafe { strips(weights.as_ptr(), x.as_ptr(), x.len(), sums.start, sums.end) }
    }
}

/// Multiplies the four columns in r2 and r3 by the words in r4 to r7. The packed words add up in
/// r8 and r10, and the odd rows alone in r9 and r11.
macro_rules! four_columns {
    () => {
        "ldr r2, [r1], #4
        ldr r3, [r1], #4
        ldr r4, [r0], #4
        ldr r5, [r0], #4
        ldr r6, [r0], #4
        ldr r7, [r0], #4
        smlad r8, r4, r2, r8
        smlad r10, r5, r2, r10
        smlad r8, r6, r3, r8
        smlad r10, r7, r3, r10
        sxtb16 r4, r4, ror #8
        sxtb16 r5, r5, ror #8
        sxtb16 r6, r6, ror #8
        sxtb16 r7, r7, ror #8
        smlad r9, r4, r2, r9
        smlad r11, r5, r2, r11
        smlad r9, r6, r3, r9
        smlad r11, r7, r3, r11"
    };
}

/// The first strip also adds up `x`, which undoes the 128 in the even rows' weights for all.
#[unsafe(naked)]
unsafe extern "C" fn strips(
    weights: *const [u32; STRIP_COLUMNS],
    x: *const [i16; STRIP_COLUMNS],
    groups: usize,
    sums: *mut [i32; STRIP_ROWS],
    sums_end: *mut [i32; STRIP_ROWS],
) {
    naked_asm!(
        "push {{r1-r11, lr}}",
        "add r12, r1, r2, lsl #4",
        ".irp sum, r8, r9, r10, r11, lr",
        r"mov \sum, #0",
        ".endr",
        "2:",
        ".rept 2",
        four_columns!(),
        "mov r4, #0x10001",
        "smlad lr, r2, r4, lr",
        "smlad lr, r3, r4, lr",
        ".endr",
        "cmp r1, r12",
        "bne 2b",
        "b 5f",
        "3:",
        four_columns!(),
        four_columns!(),
        "4:",
        four_columns!(),
        four_columns!(),
        "cmp r1, r12",
        "bne 3b",
        "5:",
        "ldr r3, [sp, #8]",
        "ldr r4, [sp, #48]",
        "ldr r1, [sp]",
        "ldr r2, [sp, #4]",
        "sub r8, r8, r9, lsl #8",
        "sub r10, r10, r11, lsl #8",
        "sub r8, r8, lr, lsl #7",
        "sub r10, r10, lr, lsl #7",
        "stm r3!, {{r8-r11}}",
        "cmp r3, r4",
        "beq 6f",
        "str r3, [sp, #8]",
        ".irp sum, r8, r9, r10, r11",
        r"mov \sum, #0",
        ".endr",
        "lsls r2, #31",
        "beq 3b",
        "b 4b",
        "6:",
        "pop {{r1-r11, pc}}",
    )
}

#[inline]
pub fn energy(x: &[[i16; STRIP_COLUMNS]]) -> u64 {
    let (mut low, mut high) = (0u32, 0u32);
    if x.is_empty() {
        return 0;
    }
    // SAFETY: it reads the groups of `x`, starting halfway through the loop if their count is odd.
    unsafe {
        asm!(
            "lsls r0, #31",
            "bne 4f",
            ".irp label, 3, 4",
            r"\label:",
            "ldr r0, [{x}], #4",
            "ldr r1, [{x}], #4",
            "ldr r2, [{x}], #4",
            "ldr r3, [{x}], #4",
            ".irp pair, r0, r1, r2, r3",
            r"smlald {low}, {high}, \pair, \pair",
            ".endr",
            ".endr",
            "cmp {x}, {end}",
            "bne 3b",
            x = inout(reg) x.as_ptr() => _,
            end = in(reg) x.as_ptr_range().end,
            low = inout(reg) low,
            high = inout(reg) high,
            inout("r0") x.len() => _, out("r1") _, out("r2") _, out("r3") _,
            options(nostack, readonly, pure),
        );
    }
    u64::from(high) << 32 | u64::from(low)
}

#[inline]
pub fn triangle_energy(triangle: &[i32], x: &[i32]) -> u64 {
    let order = x.len();
    if !(1..1 << 15).contains(&order) || triangle.len() != order * (order + 1) / 2 {
        return 0;
    }
    // SAFETY: the triangle has a row for each element of `x`, of which there is at least one.
    unsafe { triangle_rows(triangle.as_ptr_range().end, x.as_ptr(), x.len()) }
}

/// Takes two rows at a time, from the last entry backwards, so that they share each load of `x`.
/// A lone first row gets a neighbour of no entries.
#[unsafe(naked)]
unsafe extern "C" fn triangle_rows(end: *const i32, x: *const i32, length: usize) -> u64 {
    naked_asm!(
        "push {{r4-r11, lr}}",
        "movs r4, #0",
        "movs r5, #0",
        "push {{r1, r2, r4, r5}}",
        // r0 and r3 walk down the longer and the shorter row, r12 down `x` as far as r1.
        "2:",
        "sub r3, r0, r2, lsl #2",
        "add r12, r1, r2, lsl #2",
        "ldr r4, [r12, #-4]!",
        "ldr r5, [r0, #-4]!",
        "smull r8, r9, r4, r5",
        "mov r10, #0",
        "mov r11, #0",
        "lsls r4, r2, #31",
        "bne 3f",
        "ldr r4, [r12, #-4]!",
        "ldr r5, [r0, #-4]!",
        "ldr r6, [r3, #-4]!",
        "smlal r8, r9, r4, r5",
        "smull r10, r11, r4, r6",
        "3:",
        "cmp r12, r1",
        "beq 6f",
        "subs r2, #1",
        "lsls r2, #30",
        "bmi 5f",
        ".irp label, 4, 5",
        r"\label:",
        "ldr r4, [r12, #-4]!",
        "ldr r5, [r0, #-4]!",
        "ldr r6, [r3, #-4]!",
        "ldr r7, [r12, #-4]!",
        "ldr r2, [r0, #-4]!",
        "ldr lr, [r3, #-4]!",
        "smlal r8, r9, r4, r5",
        "smlal r10, r11, r4, r6",
        "smlal r8, r9, r7, r2",
        "smlal r10, r11, r7, lr",
        ".endr",
        "cmp r12, r1",
        "bne 4b",
        "6:",
        "ldr r2, [sp, #4]",
        "ldr r4, [sp, #8]",
        "ldr r5, [sp, #12]",
        "lsr r6, r8, #24",
        "orr r6, r6, r9, lsl #8",
        "eor r6, r6, r9, asr #31",
        "umlal r4, r5, r6, r6",
        "lsr r6, r10, #24",
        "orr r6, r6, r11, lsl #8",
        "eor r6, r6, r11, asr #31",
        "umlal r4, r5, r6, r6",
        "mov r0, r3",
        "subs r2, #2",
        "str r2, [sp, #4]",
        "str r4, [sp, #8]",
        "str r5, [sp, #12]",
        "bgt 2b",
        "mov r0, r4",
        "mov r1, r5",
        "add sp, #16",
        "pop {{r4-r11, pc}}",
    )
}

/// Halved differences fit in halfwords. They rule out most windows, and the twin decides the rest.
#[inline]
pub fn has_bend(x: &[i16], stride: usize, height: u32) -> bool {
    let count = x.len().saturating_sub(stride.saturating_mul(2)) / 4 * 4;
    let mut excess = 0u32;
    if count > 0 && height > 0 {
        let limit = ((height - 1) / 2).min(0x3fff) * 0x1_0001;
        // SAFETY: it reads `count` values, and those one and two strides after them.
        unsafe {
            asm!(
                "2:",
                ".rept 2",
                "ldr {c}, [{x}, {stride}, lsl #2]",
                "ldr {b}, [{x}, {stride}, lsl #1]",
                "ldr {a}, [{x}], #4",
                "shadd16 {a}, {a}, {c}",
                "qsub16 {a}, {a}, {b}",
                "sadd16 {a}, {a}, {limit}",
                "uqsub16 {a}, {a}, {twice}",
                "orr {excess}, {a}",
                ".endr",
                "cmp {x}, {end}",
                "bne 2b",
                x = inout(reg) x.as_ptr() => _,
                end = in(reg) x.as_ptr().add(count),
                stride = in(reg) stride,
                limit = in(reg) limit,
                twice = in(reg) 2 * limit,
                excess = inout(reg) excess,
                a = out(reg) _, b = out(reg) _, c = out(reg) _,
                options(nostack, readonly, pure),
            );
        }
    }
    let cleared = if excess == 0 && height > 0 { count } else { 0 };
    portable::has_bend(x.get(cleared..).unwrap_or_default(), stride, height)
}

/// `sxtb16` unpacks bytes 0 and 2, then 1 and 3, so the middle two of each four units swap.
#[inline]
pub fn hidden_slot(unit: usize) -> usize {
    unit & !3 | (unit & 1) << 1 | (unit & 2) >> 1
}

#[inline(always)]
pub fn rectified_dots(vectors: &[i8], hidden: &[i16]) -> [i32; 2] {
    let [mut first, mut second] = [0; 2];
    if !super::are_two_vectors(vectors, hidden) {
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
    if !super::are_two_vectors(vectors, hidden) {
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
