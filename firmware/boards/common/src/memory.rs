//! Keeps the buffers in static memory, where the linker checks that they fit.

use lenc_firmware::{Device, Intake};
use static_cell::ConstStaticCell;

use crate::model::{Buffers, CONFIG, MEMORY_WORDS, Model};

/// The sampler's end of the buffers, and a device on the other. Call it once.
pub fn divide<L>(link: L, boot: u8) -> (Intake<'static>, Device<'static, L, Model>) {
    static BUFFERS: ConstStaticCell<Buffers> = ConstStaticCell::new(Buffers::empty());
    static MEMORY: ConstStaticCell<[u32; MEMORY_WORDS]> = ConstStaticCell::new([0; MEMORY_WORDS]);
    let (intake, queues) = BUFFERS.take().split();
    let device = Device {
        config: &CONFIG,
        memory: MEMORY.take(),
        queues,
        link,
        boot,
    };
    (intake, device)
}
