//! The whole walk over a window's latents, for the small hidden states of the tightest models.
//!
//! Compiled Rust spills most of this loop's dozen pointers, and takes twice as long.

use crate::params::{Latent, Params, Rule, Table, Tap};
use crate::predictor::{COMPANDED, Rules};
use crate::quantiser::{MAX_SYMBOL, ROUNDING};
use core::arch::naked_asm;
use core::mem::offset_of;

/// Loaded as r0 to r12. The first eight then live on the stack.
#[repr(C)]
struct Registers {
    taps: *const Tap,
    taps_end: *const Tap,
    values: *mut i16,
    count: usize,
    last_table: usize,
    hidden: *mut i16,
    tables: *const Table,
    values_end: *mut i16,
    latents: *const Latent,
    rules: *const Rule,
    vectors: *const i8,
    next_value: *mut i16,
    words: *mut i32,
}

// The layouts and the constants that the instructions spell out.
const _: () = {
    assert!(size_of::<Latent>() == 8 && offset_of!(Latent, source) == 4);
    assert!(offset_of!(Latent, mean_shift) == 6 && offset_of!(Latent, error_weight) == 7);
    assert!(size_of::<Rule>() == 6 && offset_of!(Rule, base) == 2 && offset_of!(Rule, taps) == 4);
    assert!(size_of::<Tap>() == 4 && offset_of!(Tap, weight) == 2);
    assert!(MAX_SYMBOL == (1 << 23) - 1 && ROUNDING == 4 * 7 && COMPANDED.len() == 17);
};

/// The twin of [`crate::symbols::choose_portably`] at the finest level, after the predictor has
/// begun the window. `None`, with nothing changed, for a model that it does not suit.
#[inline(always)]
pub(crate) fn choose_symbols(
    params: &Params,
    rules: &Rules,
    (hidden, values): (&mut [i16], &mut [i16]),
    words: &mut [i32],
) -> Option<u32> {
    let walk = match hidden.len() {
        8 => walk::<8>,
        16 => walk::<16>,
        _ => return None,
    };
    // So few errors cannot overflow their sum.
    let count = Some(params.latents.len()).filter(|count| (1..1 << 10).contains(count))?;
    let (taps, values) = (
        rules.taps.as_ptr_range(),
        values.get_mut(..count)?.as_mut_ptr_range(),
    );
    let registers = Registers {
        taps: taps.start,
        taps_end: taps.end,
        values: values.start,
        count,
        last_table: params.tables.len().checked_sub(1)?,
        tables: params.tables.as_ptr(),
        values_end: values.end,
        latents: params.latents.as_ptr(),
        rules: rules.rules.get(..count)?.as_ptr(),
        vectors: params
            .hidden_weights
            .get(..4 * hidden.len() * count)?
            .as_ptr(),
        hidden: hidden.as_mut_ptr(),
        next_value: values.start,
        words: words.get_mut(..count)?.as_mut_ptr(),
    };
    // SAFETY: each list has an entry for every latent. The walk checks the indices that it reads
    // from the parameters, and ends at the first that is out of range.
    Some(unsafe { walk(&registers) })
}

/// Stores the word in r7 at the source in r4 and the value in r6, and counts the error in r3 with
/// the weight in the top of r5.
macro_rules! finish_latent {
    () => {
        "str r7, [r12, r4, lsl #2]
        muls r3, r3
        lsrs r5, #24
        mla r3, r3, r5, r3
        adds r3, #255
        add lr, lr, r3, lsr #8
        adds r6, #4
        ssat r6, #16, r6, asr #3
        strh r6, [r11], #2"
    };
}

/// The positive part of the hidden state lies at `sp`, and lr sums the errors.
#[unsafe(naked)]
unsafe extern "C" fn walk<const UNITS: usize>(registers: &Registers) -> u32 {
    naked_asm!(
        "push {{r4-r11, lr}}",
        "ldm r0, {{r0-r12}}",
        "push {{r0-r7}}",
        "sub sp, #2 * {units}",
        ".irp at, 0, 4, 8, 12, 16, 20, 24, 28",
        r".if \at < 2 * {units}",
        r"ldr r0, [r5, #\at]",
        "usat16 r0, #15, r0",
        r"str r0, [sp, #\at]",
        ".endif",
        ".endr",
        "mov lr, #0",
        // The hidden state's say in the mean goes to r6, and in the table to r7.
        "2:",
        "ldrb r7, [r9, #2]",
        ".irp at, 12, 8, 4, 0",
        r".if \at < {units}",
        r"ldr r1, [r10, #{units} + \at]",
        r".if \at",
        r"ldr r0, [r10, #\at]",
        ".else",
        "ldr r0, [r10], #4 * {units}",
        ".endif",
        r"ldr r2, [sp, #2 * \at]",
        r"ldr r3, [sp, #2 * \at + 4]",
        "sxtb16 r4, r0",
        r".if \at == {units} - 4",
        "lsls r7, #10",
        "smuad r6, r4, r2",
        ".else",
        "smlad r6, r4, r2, r6",
        ".endif",
        "sxtb16 r0, r0, ror #8",
        "smlad r6, r0, r3, r6",
        "sxtb16 r4, r1",
        "smlad r7, r4, r2, r7",
        "sxtb16 r1, r1, ror #8",
        "smlad r7, r1, r3, r7",
        ".endif",
        ".endr",
        "ldr r5, [r8, #4]",
        "ldrb r4, [r9, #4]",
        "ldrsh r0, [r9], #6",
        "ldr r2, [sp, #{last_table}]",
        "ldr r3, [sp, #{count}]",
        "ldr r1, [sp, #{tables}]",
        "usat r7, #8, r7, asr #12",
        "cmp r7, r2",
        "bhi 8f",
        "9:",
        "ubfx r2, r5, #16, #5",
        "asrs r6, r2",
        "add r6, r6, r0, lsl #3",
        "movs r0, #{table_bytes}",
        "mla r1, r7, r0, r1",
        "cbnz r4, 4f",
        // The table is in r1. The latent goes to r2, and its distance from the mean to r3.
        "3:",
        "uxth r4, r5",
        "cmp r4, r3",
        "bhs 7f",
        "ldr r2, [r8], #8",
        "ldr r3, [r12, r4, lsl #2]",
        "ldrb r0, [r1, #{dead_zone}]",
        "smull r2, r3, r2, r3",
        "lsrs r2, #24",
        "adc r2, r2, r3, lsl #8",
        "subs r3, r2, r6",
        "it lt",
        "rsblt r3, r3, #0",
        "cmp r3, r0",
        "bhs 6f",
        "ldr r0, [sp, #{values_end}]",
        finish_latent!(),
        "cmp r11, r0",
        "bne 2b",
        "b 7f",
        "8:",
        "mov r7, r2",
        "b 9b",
        // The r4 taps, whose latents must be under the count in r3.
        "4:",
        "ldr r0, [sp, #{taps}]",
        "ldr r2, [sp, #{taps_end}]",
        "add r4, r0, r4, lsl #2",
        "cmp r4, r2",
        "bhi 7f",
        "str r4, [sp, #{taps}]",
        "5:",
        "ldrh r2, [r0], #4",
        "ldr r5, [sp, #{values}]",
        "cmp r2, r3",
        "bhs 7f",
        "ldrsh r2, [r5, r2, lsl #1]",
        "ldrsh r5, [r0, #-2]",
        "muls r2, r5",
        "add r6, r6, r2, asr #9",
        "cmp r0, r4",
        "bne 5b",
        "ldr r5, [r8, #4]",
        "b 3b",
        // A symbol other than zero: its magnitude goes to r0, and what that stands for to r1.
        "6:",
        "lsrs r0, r3, #2",
        "adds r0, #7",
        "usat r0, #23, r0, asr #4",
        "cmp r0, #1",
        "itte ls",
        "movls r0, #1",
        "ldrbls r1, [r1, #{first}]",
        "lslhi r1, r0, #6",
        "subs r3, r1",
        "it lo",
        "rsblo r3, r3, #0",
        "cmp r3, #1 << 11",
        "it hi",
        "movhi r3, #1 << 11",
        "cmp r2, r6",
        "usat r2, #7, r0",
        "ittte lt",
        "rsblt r1, r1, #0",
        "rsblt r2, r2, #0",
        "sublt r7, r7, r0, lsl #8",
        "addge r7, r7, r0, lsl #8",
        "add r6, r1",
        finish_latent!(),
        // The hidden state heeds the symbol in r2 and the companded magnitude in r0, as in
        // `add_weighted`.
        "clz r1, r0",
        "rsb r1, r1, #30",
        "usat r1, #5, r1",
        "lsrs r0, r1",
        "add r0, r0, r1, lsl #1",
        "cmp r0, #16",
        "it hi",
        "movhi r0, #16",
        "movw r1, :lower16:{companded}",
        "movt r1, :upper16:{companded}",
        "ldrb r0, [r1, r0]",
        "ldr r7, [sp, #{hidden}]",
        "lsrs r0, #2",
        "adds r1, r0, r2",
        "lsls r1, #7",
        "rsb r1, r1, #0x8000",
        "add r1, r1, r1, lsl #16",
        ".irp at, 0, 4, 8, 12",
        r".if \at < {units}",
        r"ldr r3, [r10, #\at - 2 * {units}]",
        r"ldr r4, [r10, #\at - {units}]",
        "eor r3, r3, #0x80808080",
        "eor r4, r4, #0x80808080",
        "uxtb16 r5, r3",
        "uxtb16 r6, r4",
        "uxtb16 r3, r3, ror #8",
        "uxtb16 r4, r4, ror #8",
        "mla r5, r5, r2, r1",
        "mla r5, r6, r0, r5",
        "mla r3, r3, r2, r1",
        "mla r3, r4, r0, r3",
        "eor r5, r5, #0x80008000",
        "eor r3, r3, #0x80008000",
        r"ldr r4, [r7, #2 * \at]",
        r"ldr r6, [r7, #2 * \at + 4]",
        "qadd16 r4, r4, r5",
        "qadd16 r6, r6, r3",
        r"str r4, [r7, #2 * \at]",
        r"str r6, [r7, #2 * \at + 4]",
        "usat16 r4, #15, r4",
        "usat16 r6, #15, r6",
        r"str r4, [sp, #2 * \at]",
        r"str r6, [sp, #2 * \at + 4]",
        ".endif",
        ".endr",
        "ldr r0, [sp, #{values_end}]",
        "cmp r11, r0",
        "bne 2b",
        "7:",
        "mov r0, lr",
        "add sp, #2 * {units} + 32",
        "pop {{r4-r11, pc}}",
        units = const UNITS,
        taps = const 2 * UNITS + offset_of!(Registers, taps),
        taps_end = const 2 * UNITS + offset_of!(Registers, taps_end),
        values = const 2 * UNITS + offset_of!(Registers, values),
        count = const 2 * UNITS + offset_of!(Registers, count),
        last_table = const 2 * UNITS + offset_of!(Registers, last_table),
        hidden = const 2 * UNITS + offset_of!(Registers, hidden),
        tables = const 2 * UNITS + offset_of!(Registers, tables),
        values_end = const 2 * UNITS + offset_of!(Registers, values_end),
        table_bytes = const size_of::<Table>(),
        dead_zone = const offset_of!(Table, dead_zone),
        first = const offset_of!(Table, first),
        companded = sym COMPANDED,
    )
}
