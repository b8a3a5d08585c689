//! What the guard measures: captured energy, and spikes.

use crate::kernel::{energy_by_blocks, portable};
use core::arch::{asm, naked_asm};

/// Either kernel takes any block, so firmware needs only the one that suits most of them.
#[inline]
pub fn whitened_energy(blocks: &[i32], rows: usize, x: &[i32]) -> u64 {
    if blocks.len() <= 5 * rows {
        let (blocks, x) = (blocks.as_ptr_range(), x.as_ptr_range());
        // SAFETY: it checks each block against both ends.
        return unsafe { small_blocks(blocks.start, blocks.end, x.start, x.end) };
    }
    energy_by_blocks(blocks, x, |triangle, x| match x.len() {
        0 => 0,
        // SAFETY: the triangle has a row for each element of `x`, and at least one.
        order => unsafe { triangle_rows(triangle.as_ptr_range().end, x.as_ptr(), order) },
    })
}

/// For a block of five to eight rows, holds `x` in r4 to r11. From the last row up, each product
/// replaces the element that no remaining row needs. The arguments and the sum live on the stack.
#[unsafe(naked)]
unsafe extern "C" fn small_blocks(
    blocks: *const i32,
    blocks_end: *const i32,
    x: *const i32,
    x_end: *const i32,
) -> u64 {
    naked_asm!(
        // Up to three entries of a row, from a column on, times the elements named.
        ".macro entries row, column, first, a, b, c",
        r".set .Lentry, 2 * \row * (\row - 1) + 4 * \column",
        r".if \column < \row; ldr r1, [r0, #.Lentry]; .endif",
        r".if \column + 1 < \row; ldr r2, [r0, #.Lentry + 4]; .endif",
        r".if \column + 2 < \row; ldr r3, [r0, #.Lentry + 8]; .endif",
        r".if \column < \row; \first r12, lr, r1, \a; .endif",
        r".if \column + 1 < \row; smlal r12, lr, r2, \b; .endif",
        r".if \column + 2 < \row; smlal r12, lr, r3, \c; .endif",
        ".endm",
        ".macro row row, last",
        r"1\row:",
        r"entries \row, 0, smull, r4, r5, r6",
        r"entries \row, 3, smlal, r7, r8, r9",
        r"entries \row, 6, smlal, r10, r11",
        "lsr r1, r12, #24",
        "orr r1, r1, lr, lsl #8",
        r"eor \last, r1, lr, asr #31",
        ".endm",
        "push {{r4-r11, lr}}",
        "movs r4, #0",
        "movs r5, #0",
        "push {{r0-r5}}",
        "b 5f",
        // Any other block, entry by entry. r3 ends the row's part of `x`, and r8 the block's.
        "2:",
        "ldrd r4, r5, [sp, #16]",
        "mov r3, r2",
        "3:",
        "strd r4, r5, [sp, #16]",
        "cmp r3, r8",
        "beq 4f",
        "adds r3, #4",
        "mov r1, r2",
        "movs r6, #0",
        "movs r7, #0",
        "7:",
        "ldr r9, [r0], #4",
        "ldr r10, [r1], #4",
        "smlal r6, r7, r9, r10",
        "cmp r1, r3",
        "bne 7b",
        "lsrs r6, #24",
        "orr r6, r6, r7, lsl #8",
        "eor r6, r6, r7, asr #31",
        "umlal r4, r5, r6, r6",
        "b 3b",
        "6:",
        "add sp, #16",
        "pop {{r0, r1}}",
        "pop {{r4-r11, pc}}",
        "4:",
        "ldm sp, {{r0-r3}}",
        "5:",
        "subs r1, r0",
        "beq 6b",
        "ldrh r4, [r0], #4",
        "mla r5, r4, r4, r4",
        "cmp r5, r1, lsr #1",
        "bhs 6b",
        "subs r3, r2",
        "cmp r4, r3, lsr #2",
        "bhi 6b",
        "add r5, r0, r5, lsl #1",
        "add r8, r2, r4, lsl #2",
        "str r5, [sp]",
        "str r8, [sp, #8]",
        "cmp r3, #32",
        "blo 2b",
        "subs r3, r4, #5",
        "cmp r3, #3",
        "bhi 2b",
        "ldm r2, {{r4-r11}}",
        "bne 8f",
        "row 8, r11; row 7, r10; row 6, r9; row 5, r8; row 4, r7; row 3, r6; row 2, r5; row 1, r4",
        "ldr r0, [sp, #16]",
        "ldr r1, [sp, #20]",
        ".irp product, r4, r5, r6, r7, r8, r9, r10, r11",
        r"umlal r0, r1, \product, \product",
        ".endr",
        "str r0, [sp, #16]",
        "str r1, [sp, #20]",
        "b 4b",
        "8:",
        "mov r11, #0",
        "cmp r3, #1",
        "bhi 17b",
        "mov r10, #0",
        "beq 16b",
        "mov r9, #0",
        "b 15b",
        ".purgem row; .purgem entries",
    )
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

#[inline(always)]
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
