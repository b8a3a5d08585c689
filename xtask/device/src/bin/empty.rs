//! A program without the encoder, whose size is subtracted from that of `footprint`.
#![no_std]
#![no_main]

#[cortex_m_rt::entry]
fn main() -> ! {
    lenc_device_bench::finish()
}
