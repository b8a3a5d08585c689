//! The matrix's strips.

use crate::kernel::{STRIP_COLUMNS, STRIP_ROWS, are_strips};
use core::arch::naked_asm;

#[inline]
pub fn strip_products(
    weights: &[[u32; STRIP_COLUMNS]],
    x: &[[i16; STRIP_COLUMNS]],
    sums: &mut [[i32; STRIP_ROWS]],
) {
    if are_strips(weights, x, sums) {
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
