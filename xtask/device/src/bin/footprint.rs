//! All of the encoder for the job's model, as in exported firmware. It is only built, for its size.
#![no_std]
#![no_main]

use core::hint::black_box;
use lenc_shared::{Encoder, Sink};

#[allow(dead_code)]
mod job {
    include!(env!("LENC_JOB"));
}

#[cortex_m_rt::entry]
fn main() -> ! {
    // The whole model stays in the program, so that its size can be subtracted.
    black_box(&job::WORDS);
    let (settings, memory) = (black_box(job::SETTINGS), black_box(&mut [][..]));
    if let Ok(encoder) = &mut Encoder::new(job::Model, settings, memory) {
        let sink: &mut Sink = &mut |_| true;
        let (encoder, sink) = black_box((encoder, sink));
        encoder.push(black_box(&[]), sink);
        encoder.skip(black_box(0), sink);
        encoder.flush(sink);
        black_box(encoder.counts());
    }
    lenc_device_bench::finish()
}
