//! The bytes in `docs/wire-format.md`, and framing at every length.

use fastrand::Rng;
use lenc_shared::packet::{Link, MAX_PACKET_BYTES, Packet, Place};
use lenc_shared::{Params, Settings};

use crate::support::*;

#[test]
fn the_documented_examples_are_what_the_encoder_sends() {
    let page = include_str!("../../../docs/wire-format.md");
    let latents = [0, 4, -8, 40, 0, 0, 4, 0];
    let cases = [
        (false, 255, &latents[..]),
        (true, 255, &latents),
        (false, 16, &[100_000, 100_010, 100_030]),
    ];
    let mut lines = Vec::new();
    for (packet_link, packet_bytes, samples) in cases {
        let words = identity(4, geometric(0.5), packet_link);
        let settings = Settings {
            boot: 3,
            packet_bytes,
            ..FILLED
        };
        for packet in encode(Params::parse(&words).unwrap(), settings, samples) {
            let bytes: Vec<_> = packet.iter().map(|byte| format!("{byte:02x}")).collect();
            lines.push(bytes.join(" "));
        }
    }
    let documented = |line: &String| page.lines().any(|own| own == line);
    assert!(lines.iter().all(documented), "{lines:#?}");
}

#[test]
fn every_payload_length_comes_back_whatever_its_bytes() {
    let random = &mut Rng::with_seed(1);
    for (link, encoder) in [(Link::Bytes, 0xfedc_ba98), (Link::Packet, 0xba98)] {
        for length in 1..=MAX_PACKET_BYTES - link.overhead() {
            for (mask, ones) in [(0, 0), (0xff, 0), (1, 0), (0xff, 1)] {
                let payload = (0..length).map(|_| random.u8(..) & mask | ones);
                let payload: Vec<u8> = payload.collect();
                let packet = Packet {
                    encoder,
                    place: Place::Start {
                        boot: random.u8(..),
                        window: random.u32(..1 << 23),
                    },
                    payload: &payload,
                };
                let next = Packet {
                    place: packet.place.next(packet.payload),
                    ..packet
                };
                for packet in [packet, next] {
                    let buffer = &mut [0; MAX_PACKET_BYTES];
                    let mut wire = packet.to_wire(link, buffer).unwrap().to_vec();
                    assert_eq!(wire.len(), length + link.overhead());
                    assert_eq!(Packet::from_wire(link, &mut wire), Some(packet));
                }
            }
        }
    }
}
