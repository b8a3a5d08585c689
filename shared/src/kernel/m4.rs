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
pub fn take_pairs(
    samples: &[i32],
    channels: [&Channel; 2],
    window: &mut [i16],
    energy: &mut u64,
) -> usize {
    let count = samples.len().min(window.len()) / TAKEN_AT_ONCE * TAKEN_AT_ONCE;
    if count == 0 {
        return 0;
    }
    let ([even, odd], out) = (channels, window.as_mut_ptr());
    let limits = [
        even.least() as u32,
        odd.least() as u32,
        even.width(),
        odd.width(),
        u32::from(even.low as u16) | (odd.low as u32) << 16,
    ];
    // SAFETY: both slices have `count` elements, a whole number of groups and at least one.
    let end = unsafe { pairs(out, samples.as_ptr(), out.add(count), energy, &limits) };
    (end.addr() - out.addr()) / 2
}

/// Returns where in `out` it stopped.
#[unsafe(naked)]
unsafe extern "C" fn pairs(
    out: *mut i16,
    samples: *const i32,
    end: *mut i16,
    energy: &mut u64,
    limits: &[u32; 5],
) -> *mut i16 {
    naked_asm!(
        "push {{r3-r11, lr}}",
        "ldr r4, [sp, #40]",
        "ldr lr, [r3]",
        "ldr r3, [r3, #4]",
        "ldm r4, {{r8-r12}}",
        "2:",
        ".rept 4",
        "ldm r1!, {{r4-r7}}",
        "sub r4, r8",
        "sub r5, r9",
        "sub r6, r8",
        "sub r7, r9",
        "cmp r4, r10",
        "ittt ls",
        "cmpls r5, r11",
        "cmpls r6, r10",
        "cmpls r7, r11",
        "bhi 3f",
        "pkhbt r4, r4, r5, lsl #16",
        "pkhbt r6, r6, r7, lsl #16",
        ".irp pair, r4, r6",
        r"sadd16 \pair, \pair, r12",
        r"smlald lr, r3, \pair, \pair",
        r"str \pair, [r0], #4",
        ".endr",
        ".endr",
        "cmp r0, r2",
        "bne 2b",
        "3:",
        "ldr r4, [sp]",
        "str lr, [r4]",
        "str r3, [r4, #4]",
        "pop {{r3-r11, pc}}",
    )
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
        "add r12, r1, r2, lsl #4",
        "push {{r4-r11, lr}}",
        "push {{r1-r3, r12}}",
        "mov r12, #0x10001",
        ".irp sum, r8, r9, r10, r11, lr",
        r"mov \sum, #0",
        ".endr",
        "lsls r2, #31",
        "bne 8f",
        ".irp label, 7, 8",
        r"\label:",
        ".rept 2",
        four_columns!(),
        "smlad lr, r2, r12, lr",
        "smlad lr, r3, r12, lr",
        ".endr",
        ".endr",
        "ldr r4, [sp, #12]",
        "cmp r1, r4",
        "bne 7b",
        "mov r12, r4",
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
        "ldr r4, [sp, #52]",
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
        "add sp, #16",
        "pop {{r4-r11, pc}}",
    )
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

/// Second differences that [`calm_run`] rules out together.
const BENDS: usize = 16;

#[inline]
pub fn has_bend(x: &[i16], stride: usize, height: u32) -> bool {
    let reach = stride.saturating_mul(2);
    let count = x.len().saturating_sub(reach);
    let mut done = 0;
    while done < count {
        if count >= BENDS && height > 0 {
            // The last group may overlap the one before.
            done = done.min(count - BENDS);
            let whole = (count - done) / BENDS * BENDS;
            // SAFETY: from `done` on, `x` has `whole` values and two strides more.
            let calm = unsafe { calm_run(x.as_ptr().add(done), whole, stride, height) };
            done += calm;
            if calm == whole {
                continue;
            }
        }
        let end = count.min(done + BENDS);
        if portable::has_bend(x.get(done..end + reach).unwrap_or_default(), stride, height) {
            return true;
        }
        done = end;
    }
    false
}

/// How many of `count` second differences, in whole groups and at least one, are surely within
/// `height`. Halved they fit in halfwords, and no square exceeds the sum of a group's.
#[inline(always)]
unsafe fn calm_run(mut x: *const i16, count: usize, stride: usize, height: u32) -> usize {
    let (start, limit) = (x, ((height - 1) / 2).min(0x7ffe).pow(2));
    macro_rules! run {
        ($before:expr, [$($group:expr),*] $($operands:tt)*) => {
            asm!(
                $before,
                "2:",
                "mvn {low}, {limit}",
                "mov {high}, #-1",
                $($group,)*
                "cmp {high}, #0",
                "bge 3f",
                "cmp {x}, {end}",
                "bne 2b",
                "b 4f",
                "3:",
                "sub {x}, #2 * {bends}",
                "4:",
                $($operands)*
                end = in(reg) x.add(count),
                x = inout(reg) x,
                limit = in(reg) limit,
                bends = const BENDS,
                low = out(reg) _, high = out(reg) _,
                out("r0") _, out("r1") _, out("r2") _, out("r3") _, out("r4") _, out("r5") _,
                options(nostack, readonly, pure),
            )
        };
    }
    macro_rules! bends {
        ($([$a:tt $b:tt $c:tt])*) => {
            concat!($(
                "shadd16 r", $a, ", r", $a, ", r", $c, "
                qsub16 r", $a, ", r", $a, ", r", $b, "
                smlald {low}, {high}, r", $a, ", r", $a, "\n",
            )*)
        };
    }
    // SAFETY: the caller has `count` values and two strides more.
    unsafe {
        match stride {
            // Each word is a row, and serves three differences.
            2 => run!(
                "ldr r0, [{x}]\n ldr r1, [{x}, #4]",
                [
                    "ldr r2, [{x}, #8]\n ldr r3, [{x}, #12]\n ldr r4, [{x}, #16]\n ldr r5, [{x}, #20]",
                    bends!([0 1 2] [1 2 3] [2 3 4] [3 4 5]),
                    "ldr r2, [{x}, #24]\n ldr r3, [{x}, #28]\n ldr r1, [{x}, #36]\n ldr r0, [{x}, #32]!",
                    bends!([4 5 2] [5 2 3] [2 3 0] [3 0 1])
                ]
            ),
            _ => run!("", [
                ".rept 4",
                "ldr r2, [{x}, {stride}, lsl #2]\n ldr r1, [{x}, {stride}, lsl #1]\n ldr r0, [{x}], #4",
                "ldr r5, [{x}, {stride}, lsl #2]\n ldr r4, [{x}, {stride}, lsl #1]\n ldr r3, [{x}], #4",
                bends!([0 1 2] [3 4 5]),
                ".endr"
            ] stride = in(reg) stride,),
        }
    }
    (x.addr() - start.addr()) / 2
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
