//! Packet size, latency and bytes a second are hard caps.

use lenc_codec::{Model, Pacing, StreamEncoder};
use lenc_shared::Counts;
use lenc_shared::packet::MIN_PACKET_BYTES;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::kinds::{Kind, RATE};
use crate::support::*;

/// Familiar rows, with a third in the middle that takes many times the bytes.
fn with_a_burst(kind: Kind, rows: usize) -> Vec<f64> {
    let rng = &mut StdRng::seed_from_u64(0);
    let mut values = kind.recording(rows, 1).values;
    let third = values.len() / 3;
    for value in &mut values[third..2 * third] {
        *value += f64::from(rng.random_range(-300..300));
    }
    values
}

/// The packets, the row that each left with, and the encoder's counts. Nothing is flushed.
fn timed_packets(model: &Model, values: &[f64]) -> (Packets, Vec<usize>, Counts) {
    let (mut packets, mut times, mut memory) = (Vec::new(), Vec::new(), Vec::new());
    let mut encoder = StreamEncoder::new(model, &mut memory);
    for (time, row) in values.chunks(model.layout().channels()).enumerate() {
        encoder.push(row, &mut keep(&mut packets)).unwrap();
        times.resize(packets.len(), time);
    }
    (packets, times, encoder.counts())
}

/// The most bytes a second in any ten seconds.
fn peak_rate(packets: &Packets, times: &[usize]) -> f64 {
    let stretches = times.iter().enumerate().map(|(first, start)| {
        let end = times.partition_point(|&time| time < start + (10.0 * RATE) as usize);
        packets[first..end].iter().map(Vec::len).sum::<usize>()
    });
    stretches.max().unwrap() as f64 / 10.0
}

#[test]
fn every_packet_size_holds_and_is_filled() {
    for kind in [Kind::ClassicalSeries, Kind::PacketLink] {
        let (mut model, values) = (kind.frozen(), with_a_burst(kind, 2000));
        for packet_bytes in MIN_PACKET_BYTES as u8..=u8::MAX {
            let pacing = Pacing {
                packet_bytes,
                ..Pacing::default()
            };
            model.set_pacing(pacing, None).unwrap();
            let packets = model.packets(&values).unwrap();
            let longest = packets.iter().map(Vec::len).max().unwrap();
            let size = usize::from(packet_bytes);
            assert!(
                (size * 3 / 4..=size).contains(&longest),
                "{longest} of {size}"
            );
            assert_whole(&model, &values, &decode(&model, &packets).0);
        }
    }
}

#[test]
fn no_row_waits_longer_than_the_latency_at_any_rate() {
    for kind in Kind::ALL {
        let mut model = kind.frozen();
        let (window, channels) = (model.params().rows(), model.layout().channels());
        let values = with_a_burst(kind, 24 * window);
        for (rate, windows, packet_bytes) in [(0.5, 1.0, 255), (50.0, 2.7, 20), (62.5, 5.0, 51)] {
            let rows = (windows * window as f64) as usize;
            let pacing = Pacing {
                packet_bytes,
                max_latency: Some(windows * window as f64 / rate),
                bytes_per_second: None,
            };
            model.set_pacing(pacing, Some(rate)).unwrap();
            let (packets, times, _) = timed_packets(&model, &values);
            for deadline in (rows..24 * window).step_by(window / 2 + 1) {
                let sent = times.partition_point(|&time| time < deadline);
                let (decoded, _) = decode(&model, &packets[..sent]);
                let due = (deadline - rows + 1) * channels;
                assert!(decoded.len() >= due, "{kind:?}, {rate} Hz, row {deadline}");
            }
        }
    }
}

#[test]
fn a_byte_cap_holds_over_any_ten_seconds_and_coarsens_before_it_drops() {
    for kind in Kind::ALL {
        let values = with_a_burst(kind, 9000);
        for (packet_bytes, max_latency) in [(255, None), (51, None), (255, Some(2.0))] {
            let mut pacing = Pacing {
                packet_bytes,
                max_latency,
                bytes_per_second: None,
            };
            let familiar = kind.recording(3000, 1).values;
            let usual = kind.with_pacing(pacing).encode(&familiar).unwrap().len() as f64 / 30.0;
            for share in [2.0, 1.0] {
                pacing.bytes_per_second = Some(share * usual);
                let model = kind.with_pacing(pacing);
                let (packets, times, counts) = timed_packets(&model, &values);
                let case = format!("{kind:?}, {pacing:?}");
                assert!(peak_rate(&packets, &times) <= share * usual, "{case}");
                let (decoded, report) = decode(&model, &packets);
                assert_eq!((counts.dropped_windows, report.gap_count), (0, 0), "{case}");
                assert!(report.coarsened_windows > 0, "{case}");
                let bound = report.coarsest_factor * model.window_rmse_bound();
                assert!(worst_window(&model, &values, &decoded) <= bound, "{case}");
            }
        }
    }
}

#[test]
fn a_cap_with_room_to_spare_coarsens_nothing() {
    for kind in Kind::ALL {
        let values = kind.recording(6000, 1).values;
        let usual = kind.frozen().encode(&values).unwrap().len() as f64 / 60.0;
        let model = kind.with_pacing(Pacing {
            bytes_per_second: Some(2.0 * usual),
            ..Pacing::default()
        });
        let (decoded, report) = round_trip(&model, &values);
        assert_whole(&model, &values, &decoded);
        assert_eq!(report.coarsened_windows, 0, "{kind:?}, {report:?}");
    }
}

#[test]
fn a_cap_that_no_step_can_meet_drops_windows_and_still_holds() {
    let kind = Kind::LearnedSeries;
    let values: Vec<_> = with_a_burst(kind, 9000).iter().map(|v| v * 1e5).collect();
    for cap in [5.0, 12.0, 40.0] {
        let model = kind.with_pacing(Pacing {
            bytes_per_second: Some(cap),
            ..Pacing::default()
        });
        let (packets, times, counts) = timed_packets(&model, &values);
        assert!(counts.dropped_windows > 0);
        assert!(packets.is_empty() || peak_rate(&packets, &times) <= cap);
    }
}

#[test]
fn limits_that_cannot_hold_are_refused() {
    let mut model = Kind::ClassicalSeries.frozen();
    let limits = [
        (15, None, None),
        (255, Some(0.01), None),
        (255, Some(f64::NAN), None),
        (255, None, Some(1.0)),
        (255, None, Some(f64::NAN)),
    ];
    for (packet_bytes, max_latency, bytes_per_second) in limits {
        let pacing = Pacing {
            packet_bytes,
            max_latency,
            bytes_per_second,
        };
        assert!(model.set_pacing(pacing, None).is_err(), "{pacing:?}");
    }
    assert_eq!(model.pacing(), Pacing::default());
}
