//! The predictor's hidden state.

use crate::kernel::are_two_vectors;
use core::arch::asm;

#[inline(never)]
pub fn rectified_dots(vectors: &[i8], hidden: &[i16]) -> [i32; 2] {
    if !are_two_vectors(vectors, hidden) {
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
pub fn add_weighted(hidden: &mut [i16], vectors: &[i8], a: i8, b: i8) {
    if !are_two_vectors(vectors, hidden) {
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
