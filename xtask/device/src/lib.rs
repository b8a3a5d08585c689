//! What the bare-metal programs have in common.
#![no_std]

use core::hint::black_box;
use cortex_m_rt::{ExceptionFrame, exception};
use cortex_m_semihosting::debug;
use lenc_shared::{Settings, Sink};

/// What a firmware hands to its encoder.
pub type Inputs = (
    &'static Settings,
    &'static mut [u32],
    &'static [i32],
    &'static mut Sink<'static>,
);

/// Inputs of which the compiler knows nothing, for programs that are never run. All of `words`
/// stays in the program, so that their size can be subtracted.
#[inline(never)]
pub fn unknown_inputs(words: &'static [u32]) -> Inputs {
    black_box(words);
    black_box(None).unwrap_or_else(|| finish())
}

/// Stops the cycle model, and makes QEMU exit with success.
pub fn finish() -> ! {
    exit(debug::EXIT_SUCCESS)
}

fn exit(status: debug::ExitStatus) -> ! {
    loop {
        debug::exit(status);
    }
}

/// A fault fails the cycle model as well as QEMU.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    cortex_m::asm::udf()
}

#[exception]
unsafe fn HardFault(_: &ExceptionFrame) -> ! {
    exit(debug::EXIT_FAILURE)
}
