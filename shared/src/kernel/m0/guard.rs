//! What the guard measures: captured energy, and spikes.

use super::unsigned_product;
use crate::kernel::{energy_by_blocks, energy_by_rows};
use core::arch::asm;

#[inline]
pub fn whitened_energy(blocks: &[i32], _rows: usize, x: &[i32]) -> u64 {
    energy_by_blocks(blocks, x, |triangle, x| {
        energy_by_rows(triangle, x, wide_dot, unsigned_product)
    })
}

#[inline(never)]
pub fn wide_dot(a: &[i32], b: &[i32]) -> i64 {
    let (mut dot, mut left) = (0i64, a.len().min(b.len()));
    while left > 0 {
        let count = left.min(LONGEST_DOT);
        left -= count;
        // SAFETY: both have `count` elements after the first `left`, and `count` is not zero.
        dot = dot
            .wrapping_add(unsafe { short_dot(a.as_ptr().add(left), b.as_ptr().add(left), count) });
    }
    dot
}

/// The most terms for which the estimate in [`short_dot`] is short by less than 2^32.
const LONGEST_DOT: usize = 120;

/// The low word of the sum is exact as it wraps, so an estimate is enough to settle the high one.
#[inline(always)]
unsafe fn short_dot(a: *const i32, b: *const i32, count: usize) -> i64 {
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
#[inline(always)]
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
