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
        ".rept 2",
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
