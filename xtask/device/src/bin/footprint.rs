//! All of the encoder for the job's model, as in exported firmware. It is only built, for its size.
#![no_std]
#![no_main]

use core::hint::black_box;
use lenc_shared::Encoder;

#[allow(dead_code)]
mod job {
    include!(env!("LENC_JOB"));
}

#[cortex_m_rt::entry]
fn main() -> ! {
    let (settings, memory, samples, sink) = lenc_device_bench::unknown_inputs(&job::WORDS);
    if let Ok(encoder) = &mut Encoder::new(job::Model, *settings, memory) {
        let encoder = black_box(encoder);
        encoder.push(samples, sink);
        encoder.skip(samples.len(), sink);
        encoder.flush(sink);
    }
    lenc_device_bench::finish()
}
