//! Runs the job that `cargo xtask bench device` wrote, between the cycle model's marks, and faults
//! unless every result is the host's. Under QEMU it then prints the depth of its stack.
#![no_std]
#![no_main]

use core::arch::asm;
use core::hint::black_box;
use lenc_shared::kernel::STRIP_COLUMNS;
use lenc_shared::{Encoder, Source, matrix};

/// `Model` with its `WORDS` and `SETTINGS`; `RUNS` of a block size, samples and their stream; and
/// a `WINDOW` with its `PRODUCTS`.
mod job {
    include!(env!("LENC_JOB"));
}

const WORKSPACE_WORDS: usize = 100 << 10;
const STACK_WORDS: usize = 4 << 10;
const PAINT: u32 = 0xc5c5_c5c5;

#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn bench_start() {
    // SAFETY: it does nothing, but is a barrier to the compiler.
    unsafe { asm!("nop") }
}

#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn bench_stop() {
    // SAFETY: as above. The bodies differ so that the linker keeps both.
    unsafe { asm!("nop", "nop") }
}

#[inline(always)]
fn region(work: impl FnOnce()) {
    bench_start();
    work();
    bench_stop();
}

#[cortex_m_rt::entry]
fn main() -> ! {
    // SAFETY: the emulators start with zeros in all of RAM, and nothing else uses the heap.
    let heap =
        unsafe { core::slice::from_raw_parts_mut(cortex_m_rt::heap_start(), 2 * WORKSPACE_WORDS) };
    let (memory, output) = heap.split_at_mut(WORKSPACE_WORDS);

    region(|| {});
    multiply(memory, bytemuck::cast_slice_mut(output));
    let top = cortex_m::register::msp::read() as *mut u32;
    // SAFETY, twice: without interrupts, nothing lives below the stack pointer.
    for depth in 1..=STACK_WORDS {
        unsafe { top.sub(depth).write_volatile(PAINT) };
    }
    for &(block, samples, stream) in black_box(job::RUNS) {
        let wire = bytemuck::cast_slice_mut(output);
        let length = encode(memory, samples, block, wire);
        assert!(wire[..length].iter().eq(stream));
    }
    let mut depth = STACK_WORDS;
    while unsafe { top.sub(depth).read_volatile() } == PAINT {
        depth -= 1;
    }
    cortex_m_semihosting::hprintln!("{}", 4 * depth);
    lenc_device_bench::finish()
}

/// One region for each window, and one for the flush. The encoder lives on the stack.
#[inline(never)]
fn encode(memory: &mut [u32], samples: &[i32], block: usize, wire: &mut [u8]) -> usize {
    let params = job::Model.params();
    let memory = black_box(&mut memory[..params.memory_words()]);
    let mut encoder = Encoder::new(job::Model, black_box(job::SETTINGS), memory);
    let Ok(encoder) = black_box(&mut encoder) else {
        panic!()
    };
    let mut length = 0;
    let mut sink = |packet: &[u8]| {
        wire[length..][..packet.len()].copy_from_slice(packet);
        length += packet.len();
        true
    };
    for window in samples.chunks(params.values()) {
        region(|| {
            for block in window.chunks(block) {
                encoder.push(block, &mut sink);
            }
        });
    }
    region(|| encoder.flush(&mut sink));
    length
}

#[inline(never)]
fn multiply(memory: &mut [u32], products: &mut [i32]) {
    let room = job::WINDOW.len() + STRIP_COLUMNS;
    let (x, spare) = bytemuck::cast_slice_mut(memory).split_at_mut(room);
    x[..job::WINDOW.len()].copy_from_slice(job::WINDOW);
    let (x, spare, products) = black_box((&*x, &mut spare[..room], products));
    region(|| matrix::multiply(job::Model.params(), x, spare, products));
    assert!(products.starts_with(job::PRODUCTS));
}
