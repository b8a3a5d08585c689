//! Rows that do not come as whole windows, and packets that the link has no room for.

use lenc_codec::{StreamDecoder, StreamEncoder};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::kinds::Kind;
use crate::support::*;

#[test]
fn any_number_of_rows_comes_back() {
    for kind in Kind::ALL {
        let model = kind.frozen();
        let (values, channels) = (kind.windows(&model, 3, 0), model.layout().channels());
        for length in (channels..=values.len()).step_by(channels) {
            let (decoded, report) = round_trip(&model, &values[..length]);
            assert_whole(&model, &values[..length], &decoded);
            assert!(!report.cut_short);
        }
    }
}

#[test]
fn a_flush_delivers_every_row_so_far_and_encoding_goes_on() {
    let rng = &mut StdRng::seed_from_u64(0);
    for kind in Kind::ALL {
        for packet_bytes in [16, 20, 255] {
            let model = kind.with_packets_of(packet_bytes);
            let (values, channels) = (kind.windows(&model, 30, 0), model.layout().channels());
            let (mut packets, mut memory, mut done) = (Vec::new(), Vec::new(), 0);
            let mut encoder = StreamEncoder::new(&model, &mut memory);
            while done < values.len() {
                let rows = rng.random_range(1..=3 * model.params().rows());
                let now = &values[done..values.len().min(done + rows * channels)];
                encoder.push(now, &mut keep(&mut packets)).unwrap();
                encoder.flush(&mut keep(&mut packets));
                encoder.flush(&mut |_| panic!("nothing was left to send"));
                done += now.len();
                assert_whole(&model, &values[..done], &decode(&model, &packets).0);
            }
        }
    }
}

#[test]
fn the_pieces_of_one_window_never_continue_each_other() {
    let (kind, rng) = (Kind::ClassicalSeries, &mut StdRng::seed_from_u64(0));
    let model = kind.with_packets_of(16);
    let noise = (0..1000 * model.params().values()).map(|_| rng.random_range(0..9000).into());
    let values: Vec<f64> = noise.collect();
    let (mut packets, mut memory) = (Vec::new(), Vec::new());
    let mut encoder = StreamEncoder::new(&model, &mut memory);
    for piece in values.chunks(2 * 6) {
        encoder.push(piece, &mut keep(&mut packets)).unwrap();
        encoder.flush(&mut keep(&mut packets));
    }
    packets.retain(|_| rng.random_bool(0.8));
    let (decoded, _) = decode(&model, &packets);
    assert!(missing(&values, &decoded) < values.len() * 9 / 10);
    assert_truthful(&model, &values, &decoded);
}

#[test]
fn missing_rows_come_back_as_gaps_in_their_places() {
    let rng = &mut StdRng::seed_from_u64(0);
    for kind in Kind::ALL {
        for round in 0..40 {
            let model = kind.with_packets_of([16, 51, 255][round % 3]);
            let (mut values, channels) = (kind.windows(&model, 20, 0), model.layout().channels());
            values.truncate(values.len() - round % model.params().rows() * channels);
            let rows = values.len() / channels;
            let [first, last] = [round & 1, round & 2].map(|at_the_end| at_the_end > 0);
            let places = [0, rng.random_range(0..rows), rows];
            let chosen = places.into_iter().zip([first, true, last]);
            for (place, _) in chosen.filter(|&(_, chosen)| chosen) {
                let length = rng.random_range(1..=2 * model.params().rows());
                let start = place.min(rows - length);
                values[start * channels..][..length * channels].fill(f64::NAN);
            }
            let (decoded, report) = round_trip(&model, &values);
            let gaps = |values: &[f64]| values.iter().map(|v| v.is_nan()).collect::<Vec<_>>();
            assert!(gaps(&decoded) == gaps(&values), "{kind:?}, {round}");
            assert_truthful(&model, &values, &decoded);
            assert_eq!(
                report.gap_rows as usize * channels,
                missing(&values, &decoded)
            );
        }
    }
}

#[test]
fn a_link_that_is_too_slow_gets_packets_that_it_can_use() {
    for kind in Kind::ALL {
        for packet_bytes in [20, 255] {
            let model = kind.with_packets_of(packet_bytes);
            let values = kind.windows(&model, 2000, 0);
            let drained = 0.5 * model.encode(&values).unwrap().len() as f64 / 2000.0;
            let (mut packets, mut memory) = (Vec::new(), Vec::new());
            let (mut encoder, mut queued) = (StreamEncoder::new(&model, &mut memory), 0.0);
            for window in values.chunks(model.params().values()) {
                queued = f64::max(queued - drained, 0.0);
                let sink = &mut |packet: &[u8]| {
                    let fits = queued + packet.len() as f64 <= 300.0;
                    queued += if fits { packet.len() as f64 } else { 0.0 };
                    fits && keep(&mut packets)(packet)
                };
                encoder.push(window, sink).unwrap();
            }
            let counts = encoder.counts();
            assert_eq!(
                counts.packets - counts.dropped_packets,
                packets.len() as u32
            );
            let decoder = StreamDecoder::new(&model);
            let (decoded, report) = decode_chunks(decoder, &packets, Arrival::Steadily);
            assert_truthful(&model, &values, &decoded);
            assert_eq!(report.unusable_packets, 0, "{kind:?}, {packet_bytes}");
            let share = 1.0 - missing(&values, &decoded) as f64 / values.len() as f64;
            println!("{kind:?}, {packet_bytes}: {share:.2} arrives");
            assert!((0.2..0.9).contains(&share), "{kind:?}: {share}");
        }
    }
}

#[test]
fn batches_on_several_cores_come_back_in_order() {
    let rng = &mut StdRng::seed_from_u64(0);
    for kind in Kind::CHECKED {
        let model = kind.frozen();
        let mut values = kind.windows(&model, 1_500_000 / model.params().values(), 0);
        // Bursts that take the plain path end a batch early, and so does a loss.
        for _ in 0..6 {
            let start = rng.random_range(0..values.len() - 9);
            for value in &mut values[start..start + 9] {
                *value += rng.random_range(-100.0..100.0) * model.window_rmse_bound();
            }
        }
        let mut packets = model.packets(&values).unwrap();
        packets.remove(packets.len() / 2);
        let (whole, report) = decode(&model, &packets);
        assert!(
            report.gap_count == 1 && report.plain_windows > 0,
            "{kind:?}"
        );
        let one_by_one = decode_chunks(StreamDecoder::new(&model), &packets, Arrival::Steadily);
        assert!(bits(&one_by_one.0) == bits(&whole), "{kind:?}");
        assert_eq!(one_by_one.1, report);

        let refusal = StreamDecoder::new(&model).push(&packets.concat(), &mut |_| Err("full"));
        assert_eq!(refusal, Err("full"));
    }
}

#[test]
fn plain_samples_keep_more_digits_than_an_f32_has() {
    let model = Kind::LearnedSeries.frozen();
    let (params, far) = (model.params(), (1 << 27) + 12_345);
    // The count at which the first channel is that far from its offset, in units.
    let count = (0..31).rev().fold(0, |count, bit| {
        match params.units(0, count | 1 << bit) <= far {
            true => count | 1 << bit,
            false => count,
        }
    });
    let mut values = Kind::LearnedSeries.windows(&model, 4, 0);
    let channels = params.channels.len();
    (values.iter_mut().step_by(channels)).for_each(|value| *value += f64::from(count));
    let (decoded, report) = round_trip(&model, &values);
    assert_eq!(report.plain_windows, 4);
    // Out there an f32 has only every sixteenth unit.
    let units = decoded
        .iter()
        .step_by(channels)
        .map(|&value| params.units(0, value.round() as i32));
    let residues: std::collections::BTreeSet<_> = units.map(|unit| unit % 16).collect();
    assert!(residues.len() > 1, "{residues:?}");
}
