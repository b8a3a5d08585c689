//! Damaged bytes leave NaN, and never a wrong or shifted sample.

use std::collections::HashSet;

use lenc_codec::{Census, Deframer, Error, Frame, Link, Model, StreamDecoder};
use lenc_shared::packet::{MAX_PACKET_BYTES, Packet, Place};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::kinds::Kind;
use crate::support::*;

const BOOT_TEXT: &[u8] = b"ets Jul 29 2019 12:21:46\r\n\r\nrst:0x1 (POWERON_RESET),boot:0x13\r\n";

/// The packets that the deframer accepts in `stream`, as they were on the wire.
fn accepted(model: &Model, stream: &[u8]) -> Packets {
    let (link, mut packets) = (model.params().link(), Vec::new());
    let found = &mut |frame: Frame| {
        if let Frame::Packet(packet) = frame {
            let wire = &mut [0; MAX_PACKET_BYTES];
            packets.push(packet.to_wire(link, wire).unwrap().to_vec());
        }
    };
    let mut deframer = Deframer::new(link, Some(model.id()));
    deframer.push(stream, found);
    deframer.finish(found);
    packets
}

/// Flips a bit, or cuts, inserts or repeats some bytes.
fn damage(stream: &mut Vec<u8>, at: usize, rng: &mut StdRng) {
    let longest = [3, 40, 600][rng.random_range(0..3)];
    let span = at..(at + rng.random_range(1..=longest)).min(stream.len());
    let (removed, added) = match rng.random_range(0..4) {
        0 => (1, vec![stream[at] ^ 1 << rng.random_range(0..8)]),
        1 => (span.len(), Vec::new()),
        2 => (0, span.map(|_| rng.random()).collect()),
        _ => (0, stream[span].to_vec()),
    };
    stream.splice(at..at + removed, added);
}

#[test]
fn twelve_thousand_faults_leave_only_truth_and_gaps() {
    const FAULTS: usize = 25;
    let rng = &mut StdRng::seed_from_u64(0);
    for kind in Kind::CHECKED {
        for packet_bytes in [20, 51, 255] {
            let model = kind.with_packets_of(packet_bytes);
            let mut values = kind.windows(&model, 600, 0);
            // Some windows take the plain path, and so span many packets.
            let spikes = values.iter_mut().step_by(37 * model.params().values() + 1);
            spikes.for_each(|value| *value += 5000.0);
            let packets = model.packets(&values).unwrap();
            let (sent, mut lost): (HashSet<_>, _) = (packets.iter().collect(), 0);
            for _ in 0..1000 / FAULTS {
                let mut stream = packets.concat();
                for _ in 0..FAULTS {
                    let at = rng.random_range(0..stream.len());
                    damage(&mut stream, at, rng);
                }
                assert!(accepted(&model, &stream).iter().all(|p| sent.contains(p)));
                let decoder = StreamDecoder::new(&model);
                let (decoded, report) = decode_chunks(decoder, [stream], Arrival::Steadily);
                assert_truthful(&model, &values, &decoded);
                assert_eq!(report.reboots, 0);
                lost += missing(&values, &decoded);
            }
            let share = lost as f64 / (1000 / FAULTS * values.len()) as f64;
            assert!((0.05..0.95).contains(&share), "{kind:?}: {share} lost");
        }
    }
}

#[test]
fn every_flipped_bit_is_rejected_and_costs_at_most_two_packets() {
    for packet_bytes in [20, 255] {
        let model = Kind::ClassicalSeries.with_packets_of(packet_bytes);
        let values = Kind::ClassicalSeries.windows(&model, 200, 0);
        let packets = &model.packets(&values).unwrap()[..4];
        let start = packets[0].len();
        for bit in 8 * start..8 * (start + packets[1].len()) {
            let mut stream = packets.concat();
            stream[bit / 8] ^= 1 << (bit % 8);
            let expected = [0, 2, 3].map(|index| packets[index].clone());
            assert_eq!(accepted(&model, &stream), expected, "bit {bit}");
        }
    }
}

#[test]
fn a_bad_byte_is_counted_as_damage_and_not_as_another_encoder() {
    let model = Kind::ClassicalSeries.with_packets_of(51);
    let values = Kind::ClassicalSeries.windows(&model, 40, 0);
    let clean = model.encode(&values).unwrap();
    for at in 0..120 {
        let mut stream = clean.clone();
        stream[at] ^= 0x10;
        let (_, report) = model.decode(&stream).unwrap();
        assert!(report.damaged_frames > 0, "byte {at}");
        assert_eq!(report.foreign_packets, 0, "byte {at}");
    }
}

#[test]
fn a_lost_packet_costs_its_segment_and_at_most_sixteen_windows() {
    for kind in Kind::ALL {
        for packet_bytes in [20, 51, 255] {
            let model = kind.with_packets_of(packet_bytes);
            let values = kind.windows(&model, 130, 0);
            let packets = model.packets(&values).unwrap();
            let starts = packets.iter().map(|wire| {
                let (link, mut wire) = (model.params().link(), wire.clone());
                match Packet::from_wire(link, &mut wire)?.place {
                    Place::Start { window, .. } => Some(window as usize),
                    Place::Continuation { .. } => None,
                }
            });
            let starts: Vec<_> = starts.chain([Some(130)]).collect();
            for index in 0..packets.len().min(40) {
                let rest = [&packets[..index], &packets[index + 1..]].concat();
                let decoder = StreamDecoder::new(&model);
                let (decoded, report) = decode_chunks(decoder, rest, Arrival::Steadily);
                assert_truthful(&model, &values, &decoded);
                // Only a packet that depends on no other can hold more than sixteen.
                let own = match starts[index..=index + 1] {
                    [Some(start), Some(end)] => end - start,
                    _ => 0,
                };
                let lost = missing(&values, &decoded) / model.params().values();
                assert!(lost <= own.max(16), "{kind:?}, {packet_bytes}: {lost}");
                assert!(report.gap_count <= 1);
            }
        }
    }
}

#[test]
fn any_chunking_gives_the_same_rows_and_report() {
    let rng = &mut StdRng::seed_from_u64(0);
    for kind in Kind::ALL {
        let model = kind.with_packets_of(51);
        let mut stream = model.encode(&kind.windows(&model, 150, 0)).unwrap();
        for part in [4, 2] {
            let at = stream.len() / part;
            damage(&mut stream, at, rng);
        }
        let (whole, report) = model.decode(&stream).unwrap();
        for size in [1, 2, 63, 64, 65, 128, 1000] {
            let decoder = StreamDecoder::new(&model);
            let chunked = decode_chunks(decoder, stream.chunks(size), Arrival::Steadily);
            assert!(bits(&chunked.0) == bits(&whole), "{kind:?}, {size}");
            assert_eq!(chunked.1, report);
        }
    }
}

#[test]
fn boot_text_costs_no_packet_of_a_byte_link() {
    let model = Kind::ClassicalSeries.with_packets_of(51);
    let values = Kind::ClassicalSeries.windows(&model, 60, 0);
    let mut packets = model.packets(&values).unwrap();
    packets.insert(3, BOOT_TEXT.to_vec());
    packets.insert(0, BOOT_TEXT.repeat(40));
    let (decoded, report) = decode(&model, &packets);
    assert_whole(&model, &values, &decoded);
    assert_eq!(report.damaged_frames, 2);
}

#[test]
fn a_stream_cut_at_any_byte_gives_a_true_start() {
    for kind in [Kind::ClassicalSeries, Kind::PacketLink] {
        let model = kind.with_packets_of(20);
        let values = kind.windows(&model, 20, 0);
        let (packets, mut rows) = (model.packets(&values).unwrap(), 0);
        let stream = packets.concat();
        for length in 0..stream.len() {
            let decoder = StreamDecoder::new(&model);
            let (decoded, report) = decode_chunks(decoder, [&stream[..length]], Arrival::Steadily);
            assert_whole(&model, &values[..decoded.len()], &decoded);
            // Without a CRC, a packet counts only if a whole header or nothing follows it.
            assert!(report.rows >= rows || kind == Kind::PacketLink, "{length}");
            rows = report.rows;
            let between = (0..packets.len()).any(|n| packets[..n].concat().len() == length);
            assert!(report.cut_short || between);
        }
    }
}

#[test]
fn a_file_of_the_packet_link_finds_its_step_again() {
    let model = Kind::PacketLink.with_packets_of(51);
    assert_eq!(model.params().link(), Link::Packet);
    let values = Kind::PacketLink.windows(&model, 300, 0);
    let packets = model.packets(&values).unwrap();
    let (clean, sent): (_, HashSet<_>) = (packets.concat(), packets.iter().collect());
    for at in 0..200 {
        let cut = [&clean[..at], &clean[at + 3..]].concat();
        let text = [&clean[..at], BOOT_TEXT, &clean[at..]].concat();
        for stream in [cut, text] {
            let found = accepted(&model, &stream);
            assert!(found.iter().all(|packet| sent.contains(packet)), "{at}");
            assert!(found.len() + 2 >= packets.len(), "{at}");
            assert_truthful(&model, &values, &model.decode(&stream).unwrap().0);
        }
    }
}

#[test]
fn a_stream_of_another_encoder_is_refused_with_both_ids() {
    for sender in Kind::ALL {
        let theirs = sender.frozen();
        let stream = theirs.encode(&sender.windows(&theirs, 200, 0)).unwrap();
        for ours in Kind::ALL.into_iter().filter(|&kind| kind != sender) {
            let ours = ours.frozen();
            let error = ours.decode(&stream).unwrap_err();
            let text = error.to_string();
            let named = [ours.id(), theirs.id()].map(|id| text.contains(&id.to_string()));
            assert_eq!(named, [true; 2], "{sender:?}: {text}");
        }
    }
}

#[test]
fn bytes_without_packets_are_refused() {
    for kind in [Kind::ClassicalSeries, Kind::PacketLink] {
        for stream in [&[][..], &[0; 999], BOOT_TEXT] {
            let outcome = kind.frozen().decode(stream);
            assert!(matches!(outcome, Err(Error::NothingDecoded { .. })));
        }
    }
}

#[test]
fn a_census_counts_every_packet_on_either_link() {
    for kind in [Kind::ClassicalSeries, Kind::PacketLink] {
        let model = kind.with_packets_of(51);
        let packets = model.packets(&kind.windows(&model, 100, 0)).unwrap();
        for count in [1, packets.len()] {
            let (link, sender) = Census::recognise(&packets[..count].concat()).unwrap();
            assert_eq!(
                (link, sender.encoder_id),
                (model.params().link(), model.id())
            );
            assert_eq!(sender.packets, count as u64);
        }
    }
}

#[test]
fn another_encoder_on_the_same_link_costs_no_packet() {
    for kind in [Kind::ClassicalSeries, Kind::PacketLink] {
        let model = kind.with_packets_of(51);
        let (link, values) = (model.params().link(), kind.windows(&model, 100, 0));
        let mut packets = model.packets(&values).unwrap();
        let theirs = Packet {
            encoder: model.id().0 ^ 1,
            place: Place::Start { boot: 0, window: 0 },
            payload: &[1, 2, 3],
        };
        let theirs = theirs
            .to_wire(link, &mut [0; MAX_PACKET_BYTES])
            .unwrap()
            .to_vec();
        for index in [6, 5, 3, 3] {
            packets.insert(index, theirs.clone());
        }
        let (decoded, report) = decode(&model, &packets);
        assert_whole(&model, &values, &decoded);
        assert_eq!((report.foreign_packets, report.damaged_frames), (4, 0));
    }
}
