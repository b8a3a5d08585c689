//! The matrix's strips.

use crate::kernel::{STRIP_COLUMNS, STRIP_ROWS, are_strips, weight};
use core::arch::naked_asm;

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
    } else if are_strips(weights, x, sums) {
        let sums = sums.as_mut_ptr_range();
        // SAFETY: there are strips and aligned columns, and a group of weights for each of both.
        unsafe { strips(weights.as_ptr(), x.as_ptr(), x.len(), sums.start, sums.end) }
    }
}

/// Trained models start their strips at even columns, so this is written for size.
#[inline(never)]
fn unaligned_products(weights: &[u32], x: &[i16], sums: &mut [i32]) {
    for (row, sum) in sums.iter_mut().enumerate() {
        *sum = 0;
        for (column, &value) in x.iter().enumerate() {
            let weight = weight(
                weights,
                row % STRIP_ROWS,
                row / STRIP_ROWS * x.len() + column,
            );
            *sum = sum.wrapping_add(i32::from(weight) * i32::from(value));
        }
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
        ".rept 2",
        "ldm r1!, {{r2, r3}}",
        two_columns!("r2"),
        "add lr, r2",
        "add lr, r4",
        two_columns!("r3"),
        "add lr, r3",
        "add lr, r4",
        ".endr",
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
