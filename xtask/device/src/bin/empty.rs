//! A program without the encoder, whose size is subtracted from that of `footprint`.
#![no_std]
#![no_main]

#[cortex_m_rt::entry]
fn main() -> ! {
    // The compiler's routine for zeroing words is part of any firmware, not of the encoder.
    lenc_device_bench::unknown_inputs(&[]).1.fill(0);
    lenc_device_bench::finish()
}
