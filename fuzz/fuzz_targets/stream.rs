//! Decodes arbitrary bytes, mixed with packets that have the right id and CRC and arbitrary content.
#![no_main]

use lenc_fuzz::{decode, frozen};
use lenc_shared::packet::{MAX_PACKET_BYTES, Packet, Place};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, mut input)) = input.split_first() else {
        return;
    };
    let frozen = frozen(choice);
    let (link, encoder) = (frozen.model.params().link(), frozen.model.id().0);
    let (mut chunks, mut next) = (Vec::new(), Place::Start { boot: 0, window: 0 });
    while let Some((&[action, length, low, high], rest)) = input.split_first_chunk() {
        let payload;
        (payload, input) = rest.split_at(rest.len().min(length.into()));
        let (boot, wide) = (action >> 6, u32::from(u16::from_le_bytes([low, high])));
        let continuation = next;
        let mut packet = |place| {
            let packet = Packet {
                encoder,
                place,
                payload,
            };
            next = packet.place.next(payload);
            let wire = &mut [0; MAX_PACKET_BYTES];
            packet.to_wire(link, wire).unwrap_or_default().to_vec()
        };
        let start = |window| Place::Start { boot, window };
        let chunk = match action & 7 {
            0 => payload.to_vec(),
            1 => {
                let real = &frozen.stream[wide as usize % frozen.stream.len()..];
                real[..real.len().min(4 * usize::from(length))].to_vec()
            }
            2 => packet(start(wide << 7)),
            3 | 4 => packet(start(low.into())),
            _ => packet(continuation),
        };
        chunks.push((chunk, action & 8 != 0));
    }
    let chunks = chunks.iter().map(|(chunk, pause)| (&chunk[..], *pause));
    decode(&frozen.model, chunks);
});
