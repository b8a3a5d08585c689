//! Samples into the window.

use super::TAKEN_AT_ONCE;
use crate::params::Channel;
use core::arch::naked_asm;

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
