//! No sample, setting or order of calls makes the encoder panic.

use std::fs;

use fastrand::Rng;
use lenc_shared::{Content, Encoder, Params, SAMPLE_LIMIT, Settings};

use crate::support::*;

/// The encoders' words in the frozen model files.
fn frozen_encoders() -> Vec<Vec<u32>> {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/frozen/v1"));
    let paths = folder.unwrap().map(|entry| entry.unwrap().path());
    let models = paths.filter(|path| path.extension().is_some_and(|end| end == "lenc"));
    let encoders = models.map(|path| {
        let file = fs::read(path).unwrap();
        let (length, rest) = file.split_first_chunk().unwrap();
        let (header, arrays) = rest.split_at(u64::from_le_bytes(*length) as usize);
        let entry = str::from_utf8(header).unwrap().split("\"encoder\":").nth(1);
        let offsets = entry.unwrap().split(['[', ']']).nth(3).unwrap();
        let (start, end) = offsets.split_once(',').unwrap();
        let words = arrays[start.parse().unwrap()..end.parse().unwrap()].as_chunks();
        words.0.iter().copied().map(u32::from_le_bytes).collect()
    });
    let encoders: Vec<_> = encoders.collect();
    assert!(!encoders.is_empty());
    encoders
}

/// Samples that jump between the ends of some range.
fn extremes(params: &Params, count: usize, random: &mut Rng) -> Vec<i32> {
    let (kind, hold) = (random.usize(..4), 1 << random.usize(..6));
    let mut high = false;
    let sample = |at: usize| {
        high ^= at.is_multiple_of(hold) && random.usize(..4) > 0;
        let channel = params.channels[at % params.channels.len()];
        match (kind, high) {
            (0, true) => i32::MAX,
            (0, false) => i32::MIN,
            (1, _) => random.i32(..) >> random.usize(..32),
            (2, true) => channel.offset + i32::from(channel.high),
            (2, false) => channel.offset + i32::from(channel.low),
            _ => channel.offset + i32::from(high),
        }
    };
    (0..count).map(sample).collect()
}

#[test]
fn the_plain_path_bounds_every_sample_up_to_the_limit() {
    let random = &mut Rng::with_seed(1);
    for words in frozen_encoders() {
        let params = Params::parse(&words).unwrap();
        let (size, channels) = (params.values(), params.channels.len());
        let samples: Vec<_> = (0..60)
            .flat_map(|_| extremes(&params, size, random))
            .collect();
        let (windows, mut checked) = (read(params, &encode(params, FILLED, &samples)), 0);
        assert_eq!(windows.len(), 60);
        for ((content, decoded), exact) in windows.iter().zip(samples.chunks(size)) {
            if let Content::Samples { .. } = content {
                for (at, (decoded, &exact)) in decoded.iter().zip(exact).enumerate() {
                    let units = params.units(at % channels, exact);
                    let error = decoded.abs_diff(units.clamp(-SAMPLE_LIMIT, SAMPLE_LIMIT));
                    assert!(16 * error <= 11 * params.header.plain_step + 15);
                }
                checked += 1;
            }
        }
        assert!(checked > 20);
    }
}

#[test]
fn any_calls_under_any_settings_give_readable_packets() {
    let random = &mut Rng::with_seed(2);
    for words in frozen_encoders() {
        let params = Params::parse(&words).unwrap();
        for _ in 0..25 {
            let slot_windows = [0, 1, 3, 20, u32::MAX][random.usize(..5)];
            let slot_bytes = [0, 1, 30, 200, 5000, u32::MAX][random.usize(..6)];
            let settings = Settings {
                boot: random.u8(..),
                packet_bytes: [16, 20, 51, 255][random.usize(..4)],
                slot_windows,
                slot_bytes: slot_bytes * slot_windows.min(1),
            };
            let (mut memory, mut packets) = (vec![0; params.memory_words()], Vec::new());
            let mut encoder = Encoder::new(params, settings, &mut memory).unwrap();
            let sink = &mut |packet: &[u8]| {
                assert!(packet.len() <= settings.packet_bytes.into());
                packets.push(packet.to_vec());
                true
            };
            for _ in 0..15 {
                let count = random.usize(..3 * params.values());
                match random.usize(..8) {
                    0 => encoder.flush(sink),
                    1 => encoder.skip(count / params.channels.len(), sink),
                    _ => encoder.push(&extremes(&params, count, random), sink),
                }
            }
            encoder.flush(sink);
            assert!(!read(params, &packets).is_empty() || settings.slot_bytes > 0);
        }
    }
}
