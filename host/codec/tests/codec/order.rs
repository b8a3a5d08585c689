//! Packets that are repeated, overtaken or from another start of the device.

use lenc_codec::{Gap, MAX_GAP_VALUES, Model, Pacing, REORDER_DEPTH, Report, StreamDecoder};
use lenc_shared::Encoder;
use lenc_shared::packet::{MAX_PACKET_BYTES, Packet, Place, WINDOW_BITS};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::kinds::{Kind, RATE};
use crate::support::*;

const KIND: Kind = Kind::ClassicalSeries;
const ARRIVALS: [Arrival; 2] = [Arrival::Steadily, Arrival::Slowly];

/// Segments over many packets, full packets, and a packet for each window.
fn models() -> [Model; 4] {
    let window = KIND.frozen().params().rows() as f64 / RATE;
    let prompt = KIND.with_pacing(Pacing {
        max_latency: Some(window),
        ..Pacing::default()
    });
    let [a, b, c] = [20, 51, 255].map(|bytes| KIND.with_packets_of(bytes));
    [a, b, c, prompt]
}

/// The rows of each start of the device.
fn runs<'a>(model: &Model, decoded: &'a [f64], report: &Report) -> Vec<&'a [f64]> {
    let at = |row: u64| row as usize * model.layout().channels();
    let (mut runs, mut start) = (Vec::new(), 0);
    for gap in report.gaps.iter().filter(|gap| gap.lost_rows.is_none()) {
        runs.push(&decoded[start..at(gap.row)]);
        start = at(gap.row + gap.rows);
    }
    runs.push(&decoded[start..]);
    runs
}

fn shuffle(packets: Packets, reach: usize, rng: &mut StdRng) -> Packets {
    let delay = |(index, packet)| (index + rng.random_range(0..=reach), packet);
    let mut delayed: Vec<(usize, _)> = packets.into_iter().enumerate().map(delay).collect();
    delayed.sort_by_key(|&(time, _)| time);
    delayed.into_iter().map(|(_, packet)| packet).collect()
}

#[test]
fn duplicates_and_reordering_lose_nothing() {
    let rng = &mut StdRng::seed_from_u64(0);
    for model in models() {
        let values = KIND.windows(&model, 600, 0);
        let packets = model.packets(&values).unwrap();
        let (clean, _) = decode(&model, &packets);
        for _ in 0..10 {
            let mut mixed = shuffle(packets.clone(), REORDER_DEPTH / 2, rng);
            for _ in 0..20 {
                let from = rng.random_range(0..mixed.len());
                mixed.insert(rng.random_range(from..mixed.len()), mixed[from].clone());
            }
            let (decoded, report) = decode(&model, &mixed);
            assert!(bits(&decoded) == bits(&clean));
            assert_eq!(report.duplicate_packets, 20);
        }
    }
}

#[test]
fn a_packet_is_waited_for_as_long_as_stated_and_then_only_lost() {
    for model in models() {
        let values = KIND.windows(&model, 600, 0);
        let packets = model.packets(&values).unwrap();
        for delay in [REORDER_DEPTH, REORDER_DEPTH + 1, 30, 63, 100] {
            for index in 0..packets.len().saturating_sub(delay + 2).min(20) {
                let mut mixed = packets.clone();
                mixed[index..=index + delay].rotate_left(1);
                // After that long, a first packet cannot be told from a reboot.
                for arrival in ARRIVALS.into_iter().filter(|_| index > 0 || delay < 100) {
                    let (decoded, report) =
                        decode_chunks(StreamDecoder::new(&model), &mixed, arrival);
                    assert_eq!(report.reboots, 0, "{index} late by {delay}, {arrival:?}");
                    assert_truthful(&model, &values, &decoded);
                    if delay == REORDER_DEPTH && arrival == Arrival::Steadily {
                        assert_whole(&model, &values, &decoded);
                    }
                }
            }
        }
    }
}

#[test]
fn loss_with_wild_reordering_shifts_nothing() {
    let rng = &mut StdRng::seed_from_u64(0);
    for model in models() {
        let values = KIND.windows(&model, 400, 0);
        let packets = model.packets(&values).unwrap();
        for reach in [1, 3, 8, 20, 40].repeat(4) {
            let mut mixed = shuffle(packets.clone(), reach, rng);
            mixed.retain(|_| rng.random_bool(0.95));
            for arrival in ARRIVALS {
                let (decoded, report) = decode_chunks(StreamDecoder::new(&model), &mixed, arrival);
                assert_eq!(report.reboots, 0, "reach {reach}, {arrival:?}");
                assert_truthful(&model, &values, &decoded);
            }
        }
    }
}

#[test]
fn joining_mid_stream_keeps_the_time_or_skips_the_lead() {
    for model in models() {
        let values = KIND.windows(&model, 400, 0);
        let stream = model.encode(&values).unwrap();
        let late = &stream[stream.len() / 2 + 3..];
        let (decoded, report) = model.decode(late).unwrap();
        assert_eq!(decoded.len(), values.len());
        assert_truthful(&model, &values, &decoded);
        let [Gap { row: 0, rows, .. }] = report.gaps[..] else {
            panic!("{:?}", report.gaps);
        };
        assert!(rows < report.rows * 2 / 3);

        let mut decoder = StreamDecoder::new(&model);
        decoder.skip_lead();
        let (rest, report) = decode_chunks(decoder, [late], Arrival::Steadily);
        assert_eq!(report.gaps[0].lost_rows, Some(rows));
        assert_whole(&model, &values[2 * rows as usize..], &rest);
    }
}

#[test]
fn reboots_are_gaps_of_unknown_length_whatever_their_boot_ids() {
    for model in models() {
        for boots in [[1, 2, 3], [7, 7, 7], [1, 2, 1]] {
            for lengths in [[300, 300, 300], [3, 200, 1], [1, 2, 40], [40, 1, 300]] {
                let values = [0, 1, 2].map(|run| KIND.windows(&model, lengths[run], run as u64));
                let packets =
                    [0, 1, 2].map(|run| packets_of_boot(&model, boots[run], &values[run]));
                for arrival in ARRIVALS {
                    let decoder = StreamDecoder::new(&model);
                    let (decoded, report) = decode_chunks(decoder, packets.concat(), arrival);
                    assert_eq!(report.reboots, 2, "{boots:?}, {lengths:?}, {arrival:?}");
                    for (values, run) in values.iter().zip(runs(&model, &decoded, &report)) {
                        assert_whole(&model, values, run);
                    }
                }
            }
        }
    }
}

#[test]
fn a_reboot_is_found_after_a_late_join_and_without_its_first_packets() {
    for (model, windows) in models().into_iter().zip([300, 1500, 8000, 300]) {
        let values = [0, 1].map(|seed| KIND.windows(&model, windows, seed));
        let old = packets_of_boot(&model, 1, &values[0]);
        for boot in [1, 2] {
            let new = packets_of_boot(&model, boot, &values[1]);
            for (joined, skipped) in [(0, 3), (old.len() / 2, 0), (old.len() / 2, 3)] {
                for arrival in ARRIVALS {
                    let packets = old[joined..].iter().chain(&new[skipped..]);
                    let decoder = StreamDecoder::new(&model);
                    let (decoded, report) = decode_chunks(decoder, packets, arrival);
                    let [first, second] = runs(&model, &decoded, &report)[..] else {
                        panic!("{} reboots", report.reboots);
                    };
                    assert_truthful(&model, &values[0], first);
                    assert_truthful(&model, &values[1], second);
                    assert!(missing(&values[1], second) < second.len() / 5);
                }
            }
        }
    }
}

#[test]
fn reordering_and_loss_across_a_reboot_mix_no_runs() {
    let rng = &mut StdRng::seed_from_u64(0);
    for model in models() {
        // Short runs put segments of the same window side by side.
        for windows in [2, 20, 200].repeat(20) {
            let values =
                [(); 2].map(|()| KIND.windows(&model, windows, rng.random::<u32>().into()));
            let [old, new] = [0, 1].map(|run| packets_of_boot(&model, run, &values[run as usize]));
            let mut mixed = shuffle([&old[1..], &new].concat(), REORDER_DEPTH / 2, rng);
            mixed.retain(|_| rng.random_bool(0.95));
            mixed.insert(0, old[0].clone());
            let decoder = StreamDecoder::new(&model);
            let (decoded, report) = decode_chunks(decoder, mixed, Arrival::Steadily);
            assert!(report.reboots <= 1);
            for (values, run) in values.iter().zip(runs(&model, &decoded, &report)) {
                assert_truthful(&model, values, run);
            }
        }
    }
}

#[test]
fn one_packet_with_a_wrong_place_moves_no_other() {
    let [.., model] = models();
    let values = KIND.windows(&model, 100, 0);
    let (packets, link) = (model.packets(&values).unwrap(), model.params().link());
    for (boot, window) in [(0, 5000), (0, 3), (9, 50)] {
        let (mut mixed, mut wire) = (packets.clone(), packets[50].clone());
        let stray = Packet {
            place: Place::Start { boot, window },
            ..Packet::from_wire(link, &mut wire).unwrap()
        };
        mixed.insert(
            50,
            stray
                .to_wire(link, &mut [0; MAX_PACKET_BYTES])
                .unwrap()
                .to_vec(),
        );
        let (decoded, report) = decode(&model, &mixed);
        assert_whole(&model, &values, &decoded);
        assert_eq!(report.unusable_packets, 1);
    }
}

#[test]
fn time_runs_on_through_the_wrap_of_the_window_number() {
    let model = KIND.with_packets_of(20);
    let (params, values) = (model.params(), KIND.windows(&model, 100, 0));
    let counts: Vec<_> = values.iter().map(|&value| value as i32).collect();
    let (mut memory, mut packets) = (vec![0; params.memory_words()], Vec::new());
    let mut encoder = Encoder::new(params, model.settings(), &mut memory).unwrap();
    // The third stretch has the wrap in its middle, and the fourth lies beyond it.
    let skips = [1 << (WINDOW_BITS - 2), (1 << WINDOW_BITS) / 8 * 3, 0, 1000];
    let third = (1 << WINDOW_BITS) - skips[0] - skips[1] - 250;
    let skips = [skips[0], skips[1], third, skips[3]].map(|windows| windows * params.rows());
    for rows in skips {
        encoder.skip(rows, &mut keep(&mut packets));
        encoder.push(&counts, &mut keep(&mut packets));
    }
    encoder.flush(&mut keep(&mut packets));

    let (decoded, report) = decode(&model, &packets);
    let lost: Vec<_> = report.gaps.iter().map(|gap| gap.lost_rows).collect();
    assert_eq!(lost, skips.map(|rows| Some(rows as u64)));
    for (gap, rows) in report.gaps.iter().zip(skips) {
        let filled = 2 * rows as u64 <= MAX_GAP_VALUES;
        assert_eq!(gap.rows, if filled { rows } else { params.rows() } as u64);
        let after = &decoded[2 * (gap.row + gap.rows) as usize..];
        assert_whole(&model, &values, &after[..values.len()]);
    }
}
