//! Training takes sensors as they are, and hits what it is asked for on unseen data.

use lenc_codec::{Model, Pacing, Target, TrainOptions, improve_decoder, train};
use lenc_recording::{Layout, Recording};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::kinds::{Kind, RATE, rmse, smooth_noise};
use crate::support::{assert_whole, round_trip};

/// A minute.
const ROWS: usize = 6000;

/// A channel's offset and its standard deviation.
type Channel = (f64, f64);

fn sensor(channels: &[Channel], whole: bool, rows: usize, seed: u64) -> Recording {
    let rng = &mut StdRng::seed_from_u64(seed);
    let lines: Vec<_> = (channels.iter())
        .map(|_| smooth_noise(rows, 4.0, rng))
        .collect();
    let values = (0..rows * channels.len()).map(|at| {
        let (row, channel) = (at / channels.len(), at % channels.len());
        let (offset, deviation) = channels[channel];
        let value = offset + deviation * (lines[channel][row] + rng.random_range(-0.03..0.03));
        if whole { value.round() } else { value }
    });
    Recording {
        values: values.collect(),
        layout: Layout {
            shape: vec![channels.len()],
            rate: Some(RATE),
            ..Layout::default()
        },
    }
}

fn options(target: Target) -> TrainOptions {
    TrainOptions {
        target,
        effort: 0.005,
        // Short windows are quick to train.
        pacing: Pacing {
            max_latency: Some(0.4),
            ..Pacing::default()
        },
        ..TrainOptions::default()
    }
}

fn trained(recordings: &[Recording], options: &TrainOptions) -> Model {
    train(recordings, options, &|_, _| {}).unwrap()
}

/// Trains on a minute, and holds each channel's error on another minute to the one `asked`.
#[track_caller]
fn assert_hits(channels: &[Channel], whole: bool, target: Target, asked: &[f64]) {
    let model = trained(&[sensor(channels, whole, ROWS, 0)], &options(target));
    let largest = model.rmse().iter().copied().fold(0.0, f64::max);
    assert!(model.window_rmse_bound() <= 8.0 * largest);
    let values = sensor(channels, whole, ROWS, 1).values;
    let (decoded, report) = round_trip(&model, &values);
    assert_whole(&model, &values, &decoded);
    assert!(!report.suggests_retraining(), "{report:?}");
    for (channel, asked) in asked.iter().enumerate() {
        let column = |values: &[f64]| -> Vec<f64> {
            let column = values[channel..].iter().step_by(channels.len());
            column.copied().collect()
        };
        let share = rmse(&column(&values), &column(&decoded)) / asked;
        let least = if channels[channel].1 > 0.0 { 0.8 } else { 0.0 };
        assert!((least..1.12).contains(&share), "channel {channel}: {share}");
    }
}

#[test]
fn eight_bits() {
    assert_hits(&[(128.0, 25.0)], true, Target::Rmse(vec![1.5]), &[1.5]);
}

#[test]
fn twenty_four_bits() {
    assert_hits(&[(0.0, 1.5e6)], true, Target::Rmse(vec![9e4]), &[9e4]);
}

#[test]
fn small_counts_on_a_large_offset() {
    assert_hits(&[(8e6, 300.0)], true, Target::Rmse(vec![12.0]), &[12.0]);
}

#[test]
fn tiny_floats() {
    assert_hits(&[(3e-7, 1e-8)], false, Target::Snr(20.0), &[1e-9]);
}

#[test]
fn channels_of_very_different_scale_each_get_their_ratio() {
    let channels = [(101_325.0, 40.0), (0.0, 0.002), (21.5, 0.0)];
    assert_hits(&channels, false, Target::Snr(20.0), &[4.0, 0.0002, 0.003]);
}

#[test]
fn channels_each_get_their_own_error() {
    let (channels, errors) = ([(5e5, 2e4), (0.0, 50.0), (7.0, 0.0)], [400.0, 5.0, 1.0]);
    assert_hits(&channels, true, Target::Rmse(errors.into()), &errors);
}

#[test]
fn a_constant_signal() {
    assert_hits(&[(512.0, 0.0)], true, Target::Snr(20.0), &[0.25]);
}

#[test]
fn many_short_recordings_with_offsets_of_their_own() {
    let short = |seed: u64| sensor(&[(40.0 * (seed % 9) as f64, 100.0)], true, 50, seed);
    let recordings: Vec<_> = (0..150).map(short).collect();
    let model = trained(&recordings, &options(Target::Rmse(vec![5.0])));
    let values = sensor(&[(100.0, 100.0)], true, ROWS, 999).values;
    let error = rmse(&values, &round_trip(&model, &values).0);
    assert!((4.0..5.6).contains(&error), "{error}");
}

#[test]
fn a_byte_target_is_spent_and_not_exceeded() {
    let mut options = options(Target::Bytes);
    options.pacing = Pacing {
        bytes_per_second: Some(25.0),
        ..Pacing::default()
    };
    let model = trained(&[sensor(&[(0.0, 500.0)], true, ROWS, 0)], &options);
    let values = sensor(&[(0.0, 500.0)], true, 4 * ROWS, 1).values;
    let stream = model.encode(&values).unwrap();
    let rate = stream.len() as f64 / 240.0;
    assert!((17.0..=25.0).contains(&rate), "{rate}");
    let (decoded, report) = model.decode(&stream).unwrap();
    assert_eq!((decoded.len(), report.gap_count), (values.len(), 0));
    assert!(rmse(&values, &decoded) < 1.3 * model.rmse()[0]);
}

#[test]
fn the_same_seed_gives_the_same_file() {
    let kind = Kind::LearnedFrames;
    assert!(kind.train(0).to_bytes() == kind.trained().to_bytes());
}

#[test]
fn improving_the_decoder_keeps_the_encoder() {
    let (kind, options) = (Kind::LearnedSeries, options(Target::Snr(20.0)));
    let (model, more) = (kind.frozen(), [kind.recording(ROWS, 7)]);
    let (improved, share) = improve_decoder(&model, &more, &options, &|_, _| {}).unwrap();
    assert!(share < 1.0, "{share}");
    assert_eq!(
        (improved.id(), improved.words()),
        (model.id(), model.words())
    );
    let values = kind.windows(&model, 100, 0);
    let (decoded, _) = improved.decode(&model.encode(&values).unwrap()).unwrap();
    assert_whole(&improved, &values, &decoded);
}

#[test]
fn a_lone_glitch_does_not_set_the_error_for_an_snr() {
    let mut recording = sensor(&[(0.0, 5.0), (0.0, 5.0)], false, ROWS, 0);
    recording.values[2000] = -9999.0;
    let model = trained(&[recording], &options(Target::Snr(20.0)));
    assert!(
        model.rmse().iter().all(|rmse| (0.4..0.6).contains(rmse)),
        "{:?}",
        model.rmse()
    );
}

#[test]
fn unevenly_hard_targets_do_not_send_familiar_windows_by_the_plain_path() {
    let recording = sensor(&[(0.0, 400.0), (0.0, 30.0)], true, ROWS, 0);
    let model = trained(
        std::slice::from_ref(&recording),
        &options(Target::Rmse(vec![2.0, 50.0])),
    );
    assert!(round_trip(&model, &recording.values).1.plain_share() < 0.02);
}
