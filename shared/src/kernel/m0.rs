//! The kernels for the Cortex-M0 and M0+. Each is documented at its twin in [`super::portable`].
//!
//! Most instructions reach only r0 to r7, so sums and constants live in the high registers.
#![allow(missing_docs)]

pub use super::portable::{TAKEN_AT_ONCE, hidden_slot};
use super::{STRIP_COLUMNS, STRIP_ROWS};
use crate::params::Channel;
use core::arch::{asm, naked_asm};

/// Saves r3 to r11 and the return address in 40 bytes, with r3 at `[sp, #16]`.
macro_rules! enter {
    () => {
        "push {{r3-r7, lr}}
        mov r4, r8
        mov r5, r9
        mov r6, r10
        mov r7, r11
        push {{r4-r7}}"
    };
}

macro_rules! leave {
    () => {
        "pop {{r4-r7}}
        mov r8, r4
        mov r9, r5
        mov r10, r6
        mov r11, r7
        pop {{r3-r7, pc}}"
    };
}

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
    let limits = |c: &Channel| [c.least().wrapping_neg(), c.width() as i32, c.low.into()];
    let limits = [limits(even), limits(odd)];
    // SAFETY: both slices have `count` elements, a whole number of groups and at least one.
    let end = unsafe { pairs(out, samples.as_ptr(), &limits, energy, out.add(count)) };
    (end.addr() - out.addr()) / 2
}

/// Returns where in `out` it stopped.
#[unsafe(naked)]
unsafe extern "C" fn pairs(
    out: *mut i16,
    samples: *const i32,
    limits: &[[i32; 3]; 2],
    energy: &mut u64,
    end: *mut i16,
) -> *mut i16 {
    naked_asm!(
        enter!(),
        "ldm r2!, {{r4-r7}}",
        "mov r8, r4",
        "mov r9, r5",
        "mov r10, r6",
        "mov r11, r7",
        "ldm r2!, {{r4, r5}}",
        "mov r12, r4",
        "mov lr, r5",
        "ldm r3, {{r2, r3}}",
        "2:",
        "ldm r1!, {{r4-r7}}",
        "add r4, r8",
        "add r5, r11",
        "add r6, r8",
        "add r7, r11",
        "cmp r4, r9",
        "bhi 3f",
        "cmp r5, r12",
        "bhi 3f",
        "cmp r6, r9",
        "bhi 3f",
        "cmp r7, r12",
        "bhi 3f",
        "add r4, r10",
        "add r5, lr",
        "add r6, r10",
        "add r7, lr",
        ".irp at, 4, 5, 6, 7",
        r"strh r\at, [r0, #2 * (\at - 4)]",
        r"muls r\at, r\at",
        ".endr",
        "adds r4, r5",
        "adds r6, r7",
        "movs r5, #0",
        "adds r2, r4",
        "adcs r3, r5",
        "adds r2, r6",
        "adcs r3, r5",
        "adds r0, #8",
        "ldr r4, [sp, #40]",
        "cmp r0, r4",
        "bne 2b",
        "3:",
        "ldr r4, [sp, #16]",
        "stm r4!, {{r2, r3}}",
        leave!(),
    )
}

#[inline]
pub fn strip_products(
    weights: &[[u32; STRIP_COLUMNS]],
    x: &[[i16; STRIP_COLUMNS]],
    sums: &mut [[i32; STRIP_ROWS]],
) {
    if !x.as_ptr().cast::<u32>().is_aligned() {
        unaligned_products(
            weights.as_flattened(),
            x.as_flattened(),
            sums.as_flattened_mut(),
        );
    } else if super::are_strips(weights, x, sums) {
        let sums = sums.as_mut_ptr_range();
        // SAFETY: there are strips and aligned columns, and a group of weights for each of both.
        unsafe { strips(weights.as_ptr(), x.as_ptr(), x.len(), sums.start, sums.end) }
    }
}

/// Trained models start their strips at even columns, so this is written for size.
#[inline(never)]
fn unaligned_products(weights: &[u32], x: &[i16], sums: &mut [i32]) {
    let bytes: &[i8] = bytemuck::cast_slice(weights);
    for (row, sum) in sums.iter_mut().enumerate() {
        let first = row / 4 * 4 * x.len() + (row & 2) * 2 + (row & 1);
        let flip = (!row << 7) as i8;
        *sum = x.iter().enumerate().fold(0, |sum, (column, &x)| {
            let weight = bytes.get(first + column / 2 * 8 + column % 2 * 2);
            sum.wrapping_add(i32::from(weight.map_or(0, |w| w ^ flip)) * i32::from(x))
        });
    }
}

/// Multiplies the two columns in `$x` by the next two words, and leaves them apart in `$x` and r4.
/// The packed halves add up in r8 and r10, and the odd rows alone in r9 and r11.
macro_rules! two_columns {
    ($x:literal) => {
        concat!(
            "asrs r4, ",
            $x,
            ", #16
            sxth ",
            $x,
            ", ",
            $x,
            "
            ldm r0!, {{r5, r6}}\n",
            two_columns!($x, "r5", "r8", "r9"),
            two_columns!($x, "r6", "r10", "r11"),
        )
    };
    ($x:literal, $word:literal, $packed:literal, $odd:literal) => {
        concat!(
            "asrs r7, ",
            $word,
            ", #24
            muls r7, r4
            add ",
            $odd,
            ", r7
            asrs r7, ",
            $word,
            ", #16
            muls r7, r4
            add ",
            $packed,
            ", r7
            sxth ",
            $word,
            ", ",
            $word,
            "
            asrs r7, ",
            $word,
            ", #8
            muls r7, ",
            $x,
            "
            add ",
            $odd,
            ", r7
            muls ",
            $word,
            ", ",
            $x,
            "
            add ",
            $packed,
            ", ",
            $word,
            "\n",
        )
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
        enter!(),
        "lsls r4, r2, #4",
        "adds r4, r1",
        "mov r12, r4",
        "push {{r1, r2}}",
        "movs r4, #0",
        ".irp sum, r8, r9, r10, r11, lr",
        r"mov \sum, r4",
        ".endr",
        "2:",
        "ldm r1!, {{r2, r3}}",
        two_columns!("r2"),
        "add lr, r2",
        "add lr, r4",
        two_columns!("r3"),
        "add lr, r3",
        "add lr, r4",
        "cmp r1, r12",
        "bne 2b",
        "b 5f",
        ".irp label, 3, 4",
        r"\label:",
        ".rept 2",
        "ldm r1!, {{r2, r3}}",
        two_columns!("r2"),
        two_columns!("r3"),
        ".endr",
        ".endr",
        "cmp r1, r12",
        "beq 5f",
        "b 3b",
        "5:",
        "mov r1, lr",
        "lsls r1, #7",
        "mov r4, r8",
        "mov r5, r9",
        "mov r6, r10",
        "mov r7, r11",
        "lsls r2, r5, #8",
        "subs r4, r2",
        "subs r4, r1",
        "lsls r2, r7, #8",
        "subs r6, r2",
        "subs r6, r1",
        "ldr r3, [sp, #24]",
        "stm r3!, {{r4-r7}}",
        "ldr r4, [sp, #48]",
        "cmp r3, r4",
        "beq 6f",
        "str r3, [sp, #24]",
        "ldr r1, [sp]",
        "ldr r2, [sp, #4]",
        "movs r4, #0",
        ".irp sum, r8, r9, r10, r11",
        r"mov \sum, r4",
        ".endr",
        "lsls r2, #31",
        "bne 7f",
        "b 3b",
        "7:",
        "b 4b",
        "6:",
        "add sp, #8",
        leave!(),
    )
}

#[inline]
pub fn triangle_energy(mut triangle: &[i32], x: &[i32]) -> u64 {
    let (mut sum, mut length) = (0u64, 1);
    while length <= x.len()
        && let Some(row) = triangle.split_off(..length)
    {
        let (mut dot, mut done) = (0i64, 0);
        while done < length {
            let count = (length - done).min(LONGEST_DOT);
            // SAFETY: both the row and `x` have `length` elements, and `count` is not zero.
            let part = unsafe { wide_dot(row.as_ptr().add(done), x.as_ptr().add(done), count) };
            (dot, done) = (dot.wrapping_add(part), done + count);
        }
        let size = ((dot ^ dot >> 63) >> 24) as u32;
        sum = sum.wrapping_add(unsigned_product(size, size));
        length += 1;
    }
    sum
}

/// The most terms for which the estimate in [`wide_dot`] is short by less than 2^32.
const LONGEST_DOT: usize = 120;

/// The low word of the sum is exact as it wraps, so an estimate is enough to settle the high one.
#[inline(always)]
unsafe fn wide_dot(a: *const i32, b: *const i32, count: usize) -> i64 {
    let (low, high, middle): (u32, i32, i32);
    // SAFETY: the caller has `count` elements at both pointers, and at least one.
    unsafe {
        asm!(
            "push {{r6}}",
            "mov r12, r2",
            "movs r2, #0",
            "mov r8, r2",
            "mov r10, r2",
            "mov lr, r2",
            "2:",
            "ldm r0!, {{r2}}",
            "ldm r1!, {{r3}}",
            "asrs r4, r2, #16",
            "uxth r5, r2",
            "muls r2, r3",
            "add r8, r2",
            "asrs r6, r3, #16",
            "uxth r3, r3",
            "movs r2, r5",
            "muls r2, r3",
            "lsrs r2, #16",
            "muls r3, r4",
            "adds r3, r2",
            "muls r5, r6",
            "muls r4, r6",
            "add r10, r4",
            "asrs r3, #8",
            "asrs r5, #8",
            "add lr, r3",
            "add lr, r5",
            "cmp r0, r12",
            "bne 2b",
            "mov r0, r8",
            "mov r1, r10",
            "mov r2, lr",
            "pop {{r6}}",
            inout("r0") a => low,
            inout("r1") b => high,
            inout("r2") a.add(count) => middle,
            out("r3") _, out("r4") _, out("r5") _,
            out("r8") _, out("r10") _, out("r12") _, out("lr") _,
            options(readonly, pure),
        );
    }
    let carry = low < (middle as u32) << 24;
    let high = high.wrapping_add(middle >> 8).wrapping_add(carry.into());
    i64::from(high) << 32 | i64::from(low)
}

/// Follows one line at a time, and expects each value where the two before it point.
#[inline]
pub fn has_bend(x: &[i16], stride: usize, height: u32) -> bool {
    let height = height.min(1 << 30);
    (0..stride).any(|line| {
        let first = line.saturating_add(stride.saturating_mul(2));
        if first >= x.len() {
            return false;
        }
        let [earlier, latest] =
            [line, line + stride].map(|at| x.get(at).map_or(0, |&x| i32::from(x)));
        let mut index = 2 * (first as isize - x.len() as isize);
        // SAFETY: it reads from `first` on, for as long as the index from the end is negative.
        unsafe {
            asm!(
                "mov r12, r1",
                "lsls r1, #1",
                "mov lr, r1",
                "2:",
                "ldrsh r1, [{end}, {index}]",
                "subs {guess}, r1",
                "add {guess}, r12",
                "cmp {guess}, lr",
                "bhi 3f",
                "subs {guess}, r1, r0",
                "adds {guess}, r1",
                "adds {index}, {step}",
                "bpl 3f",
                "ldrsh r0, [{end}, {index}]",
                "subs {guess}, r0",
                "add {guess}, r12",
                "cmp {guess}, lr",
                "bhi 3f",
                "subs {guess}, r0, r1",
                "adds {guess}, r0",
                "adds {index}, {step}",
                "bmi 2b",
                "3:",
                end = in(reg) x.as_ptr_range().end,
                index = inout(reg) index,
                step = in(reg) 2 * stride,
                guess = inout(reg) 2 * latest - earlier => _,
                inout("r0") latest => _,
                inout("r1") height => _,
                out("r12") _, out("lr") _,
                options(nostack, readonly, pure),
            );
        }
        index < 0
    })
}

#[inline(always)]
pub fn rectified_dots(vectors: &[i8], hidden: &[i16]) -> [i32; 2] {
    if !super::are_two_vectors(vectors, hidden) {
        return [0; 2];
    }
    let (first, second);
    // SAFETY: it reads `hidden` and twice as many weights, four units at a time.
    unsafe {
        asm!(
            "adds {a}, {index}",
            "adds {b}, {a}, {index}",
            "negs {index}, {index}",
            "movs {w}, #0",
            "mov r12, {w}",
            "mov lr, {w}",
            "2:",
            ".irp at, 0, 2, 4, 6",
            r"ldrh {h}, [{hidden}, #\at]",
            "lsls {w}, {h}, #16",
            "bmi 3f",
            "ldrsb {w}, [{a}, {index}]",
            "muls {w}, {h}",
            "add r12, {w}",
            "ldrsb {w}, [{b}, {index}]",
            "muls {w}, {h}",
            "add lr, {w}",
            "3:",
            r".if \at == 6",
            "adds {hidden}, #8",
            ".endif",
            "adds {index}, #1",
            ".endr",
            "bne 2b",
            "mov {h}, r12",
            "mov {w}, lr",
            a = inout(reg) vectors.as_ptr() => _,
            hidden = inout(reg) hidden.as_ptr() => _,
            index = inout(reg) hidden.len() => _,
            b = out(reg) _,
            h = out(reg) first,
            w = out(reg) second,
            out("r12") _, out("lr") _,
            options(nostack, readonly, pure),
        );
    }
    [first, second]
}

#[inline(always)]
pub fn wide_product(a: i32, b: i32) -> i64 {
    let (a_high, a_low, b_high, b_low) = (a >> 16, a & 0xffff, b >> 16, b & 0xffff);
    let first = a_high * b_low + ((a_low as u32 * b_low as u32) >> 16) as i32;
    let second = a_low * b_high + (first & 0xffff);
    let high = a_high * b_high + (first >> 16) + (second >> 16);
    i64::from(high) << 32 | i64::from(a.wrapping_mul(b) as u32)
}

#[inline(always)]
pub fn unsigned_product(a: u32, b: u32) -> u64 {
    let (a_high, a_low, b_high, b_low) = (a >> 16, a & 0xffff, b >> 16, b & 0xffff);
    let ends = u64::from(a_high * b_high) << 32 | u64::from(a_low * b_low);
    ends + (u64::from(a_high * b_low) << 16) + (u64::from(a_low * b_high) << 16)
}

/// Long division, which is quick for a small quotient and a tenth the size of the library's.
#[inline(never)]
pub fn quotient(mut dividend: u32, mut divisor: u32) -> u32 {
    let (mut quotient, mut bit) = (0, u32::from(divisor > 0));
    while bit > 0 && divisor <= dividend >> 1 {
        (divisor, bit) = (divisor << 1, bit << 1);
    }
    while bit > 0 {
        if dividend >= divisor {
            (dividend, quotient) = (dividend - divisor, quotient | bit);
        }
        (divisor, bit) = (divisor >> 1, bit >> 1);
    }
    quotient
}

#[inline(always)]
pub fn add_weighted(hidden: &mut [i16], vectors: &[i8], a: i8, b: i8) {
    if !super::are_two_vectors(vectors, hidden) {
        return;
    }
    // SAFETY: it updates `hidden` and reads twice as many weights, two units at a time.
    unsafe {
        asm!(
            "push {{r6, r7}}",
            "adds r1, r2",
            "adds r5, r1, r2",
            "negs r2, r2",
            "2:",
            ".irp at, 0, 2",
            "ldrsb r6, [r1, r2]",
            "muls r6, r3",
            "ldrsb r7, [r5, r2]",
            "muls r7, r4",
            "adds r6, r7",
            r"ldrh r7, [r0, #\at]",
            "sxth r7, r7",
            "adds r6, r7",
            "sxth r7, r6",
            "cmp r7, r6",
            "beq 3f",
            // It wrapped, so the limit is on the side opposite to its sign now.
            "movs r6, #1",
            "lsls r6, #15",
            "asrs r7, #31",
            "eors r7, r6",
            "3:",
            r"strh r7, [r0, #\at]",
            r".if \at",
            "adds r0, #4",
            ".endif",
            "adds r2, #1",
            ".endr",
            "bne 2b",
            "pop {{r6, r7}}",
            inout("r1") vectors.as_ptr() => _,
            inout("r2") hidden.len() => _,
            inout("r0") hidden.as_mut_ptr() => _,
            in("r3") i32::from(a),
            in("r4") i32::from(b),
            out("r5") _,
        );
    }
}
