//! The functions that `lenc.h` declares.
#![cfg_attr(target_os = "none", no_std)]

mod model;

use core::cell::RefCell;
use core::ffi::c_void;

use lenc_firmware::{SampleEncoder, Sink};

use model::{CONFIG, MEMORY_WORDS, Model, Sample};

type PacketHandler = unsafe extern "C" fn(*mut c_void, *const u8, usize) -> bool;

struct State {
    encoder: SampleEncoder<'static, Sample, Model>,
    handler: PacketHandler,
    context: *mut c_void,
}

/// The cell refuses a call from within the packet handler.
struct Library(RefCell<Option<State>>);

// SAFETY: `lenc.h` allows one call at a time.
unsafe impl Sync for Library {}

static LIBRARY: Library = Library(RefCell::new(None));
static mut MEMORY: [u32; MEMORY_WORDS] = [0; MEMORY_WORDS];

fn with_encoder(work: impl FnOnce(&mut SampleEncoder<Sample, Model>, &mut Sink)) -> bool {
    let Ok(mut state) = LIBRARY.0.try_borrow_mut() else {
        return false;
    };
    let Some(state) = state.as_mut() else {
        return false;
    };
    work(&mut state.encoder, &mut |packet| {
        // SAFETY: the caller of `lenc_start` vouches for the handler and its context.
        unsafe { (state.handler)(state.context, packet.as_ptr(), packet.len()) }
    });
    true
}

/// # Safety
/// `handler` must be safe to call with `context` and a packet, until the next start.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lenc_start(
    boot: u8,
    handler: Option<PacketHandler>,
    context: *mut c_void,
) -> bool {
    let (Ok(mut state), Some(handler)) = (LIBRARY.0.try_borrow_mut(), handler) else {
        return false;
    };
    *state = None;
    // SAFETY: only the encoder in `state` borrows the memory, and it has just been dropped.
    let memory = unsafe { core::slice::from_raw_parts_mut((&raw mut MEMORY).cast(), MEMORY_WORDS) };
    let encoder = CONFIG.encoder(boot, memory).and_then(SampleEncoder::new);
    *state = encoder.map(|encoder| State {
        encoder,
        handler,
        context,
    });
    state.is_some()
}

/// # Safety
/// `samples` must be null or point to `count` samples.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lenc_push(samples: *const Sample, count: usize) -> bool {
    if samples.is_null() {
        return false;
    }
    // SAFETY: the caller vouches for the pointer and the count.
    let samples = unsafe { core::slice::from_raw_parts(samples, count) };
    with_encoder(|encoder, sink| encoder.push(samples, sink))
}

#[unsafe(no_mangle)]
pub extern "C" fn lenc_skip(rows: usize) -> bool {
    with_encoder(|encoder, sink| encoder.skip(rows, sink))
}

#[unsafe(no_mangle)]
pub extern "C" fn lenc_flush() -> bool {
    with_encoder(|encoder, sink| encoder.flush(sink))
}

#[unsafe(no_mangle)]
pub extern "C" fn lenc_dropped_packets() -> u32 {
    let mut dropped = 0;
    with_encoder(|encoder, _| dropped = encoder.counts().dropped_packets);
    dropped
}

/// No sample leads here.
#[cfg(target_os = "none")]
#[panic_handler]
fn halt(_: &core::panic::PanicInfo) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
