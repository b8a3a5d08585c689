//! An encoder that is simple enough to follow by hand, and a reader for undamaged streams.

use lenc_shared::packet::{Packet, Place};
use lenc_shared::params::{CLASSES, Channel, Header, Latent, Rule, Table};
use lenc_shared::{Content, Cursor, Encoder, Outcome, Params, Settings, WindowReader};

/// The step of [`identity`], in counts.
pub const STEP: i32 = 4;

pub const FILLED: Settings = Settings {
    boot: 0,
    packet_bytes: u8::MAX,
    slot_windows: 0,
    slot_bytes: 0,
};

/// A table in which each class has this share of the odds that the ones before it leave.
pub fn geometric(share: f64) -> Table {
    let above = |class: usize| {
        let tail = 65536.0 * (1.0 - share).powi(class as i32 + 1);
        (tail as u16).max((CLASSES - 1 - class) as u16) * u16::from(class < CLASSES - 1)
    };
    Table {
        above: std::array::from_fn(above),
        dead_zone: 40,
        first: 64,
    }
}

/// The words of an encoder for one channel that has no matrix, no prediction and one table.
pub fn identity(rows: u16, table: Table, packet_link: bool) -> Vec<u32> {
    let latent = |source| Latent {
        gain: (64 / STEP) << 24,
        source,
        ..Latent::default()
    };
    let params = Params {
        header: &Header {
            id: if packet_link { 0x5678 } else { 0x1234_5678 },
            rows: rows.into(),
            plain_step: STEP as u32,
            spike_error: u32::MAX,
            restart_change: u32::MAX,
            modes: [0x2000, 0x1c00, 0x1800, 0x1400, 0x1000, 0],
            key_interval: 16,
            packet_link: packet_link.into(),
            ..Header::default()
        },
        channels: &[Channel {
            offset: 0,
            low: i16::MIN,
            high: i16::MAX,
        }],
        gains: &[],
        floats: &[],
        stages: &[],
        strips: &[],
        weights: &[],
        whitening: &[],
        latents: &(0..rows).map(latent).collect::<Vec<_>>(),
        rules: &vec![Rule::default(); 2 * usize::from(rows)],
        taps: &[],
        neighbours: &[],
        hidden_start: &[],
        hidden_carry: &[],
        hidden_weights: &[],
        tables: &[table],
    };
    params.check().unwrap();
    let mut words = Vec::new();
    params.write(|word| words.push(word));
    words
}

pub fn encode(params: Params, settings: Settings, samples: &[i32]) -> Vec<Vec<u8>> {
    let (mut memory, mut packets) = (vec![0; params.memory_words()], Vec::new());
    let mut encoder = Encoder::new(params, settings, &mut memory).unwrap();
    let sink = &mut |packet: &[u8]| {
        packets.push(packet.to_vec());
        true
    };
    encoder.push(samples, sink);
    encoder.flush(sink);
    packets
}

/// Each window or piece in `packets`, with its latents or samples.
pub fn read(params: Params, packets: &[Vec<u8>]) -> Vec<(Content, Vec<i32>)> {
    let (mut segments, mut expected) = (Vec::<Vec<u8>>::new(), None);
    for mut wire in packets.iter().cloned() {
        let packet = Packet::from_wire(params.link(), &mut wire).unwrap();
        match packet.place {
            Place::Start { .. } => segments.push(Vec::new()),
            place => assert_eq!(Some(place), expected),
        }
        expected = Some(packet.place.next(packet.payload));
        segments.last_mut().unwrap().extend(packet.payload);
    }
    let mut memory = vec![0; WindowReader::memory_words(&params)];
    let (mut reader, mut windows) = (WindowReader::new(params, &mut memory).unwrap(), Vec::new());
    for segment in &segments {
        let (mut cursor, mut bytes) = (Cursor::START, &segment[..]);
        loop {
            let mut values = vec![0; params.values()];
            match reader.read(&mut cursor, &mut bytes, true, &mut values) {
                Outcome::Window(content, _) => windows.push((content, values)),
                Outcome::End => break,
                other => panic!("{other:?}"),
            }
        }
    }
    windows
}
