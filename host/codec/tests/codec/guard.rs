//! An unfamiliar signal costs bytes, never truth.

use lenc_codec::Model;
use lenc_shared::params::Header;
use lenc_shared::{Encoder, Params};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::kinds::{Kind, RMSE, rmse, smooth_noise};
use crate::support::{assert_whole, round_trip, worst_window};

const WINDOWS: usize = 60;

/// Today's training sets the guard's limits. Where it makes a model of another kind than meant,
/// the frozen one is tried as well.
fn models() -> impl Iterator<Item = (Kind, Model)> {
    Kind::CHECKED.into_iter().flat_map(|kind| {
        let frozen = (!kind.describes(kind.trained())).then(|| kind.frozen());
        let models = [kind.trained().clone()].into_iter().chain(frozen);
        models.map(move |model| (kind, model))
    })
}

fn unfamiliar(kind: Kind, model: &Model) -> Vec<(String, Vec<f64>)> {
    let rng = &mut StdRng::seed_from_u64(1);
    let (familiar, channels) = (kind.windows(model, WINDOWS, 0), model.layout().channels());
    let other = smooth_noise(familiar.len(), 3.0 * channels as f64, rng);
    let mut signals = Vec::new();
    let mut add = |name: &str, change: &mut dyn FnMut(usize, f64) -> f64| {
        let values = familiar.iter().enumerate();
        let changed = values.map(|(at, value)| (1000.0 + change(at, value - 1000.0)).round());
        signals.push((format!("{kind:?}, {name}"), changed.collect()));
    };
    add("familiar", &mut |_, value| value);
    add("inverted", &mut |_, value| -value);
    add("another source", &mut |at, _| 150.0 * other[at]);
    // The weak changes are the hard ones, since they stay near the guard's limits.
    for size in [1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 30.0, 3000.0].map(|size| size * RMSE) {
        add(&format!("noise of {size}"), &mut |_, _| {
            rng.random_range(-size..size)
        });
        add(&format!("added noise of {size}"), &mut |_, value| {
            value + rng.random_range(-size..size)
        });
        add(&format!("steps of {size}"), &mut |at, _| {
            size * (at / channels / 7 % 3) as f64
        });
        add(&format!("flat at {size}"), &mut |_, _| -size);
        add(&format!("hum of {size}"), &mut |at, value| {
            value + size * ((at / channels + at % channels) % 2) as f64
        });
    }
    for gain in [0.0, 1.5, 2.0, 3.0, 10.0] {
        add(&format!("gain {gain}"), &mut |_, value| gain * value);
    }
    for rail in [100.0, 400.0, 31_767.0, 8e6] {
        add(&format!("rails at {rail}"), &mut |_, value| {
            (value * rail / 50.0).clamp(-rail, rail)
        });
    }
    signals
}

#[test]
fn unfamiliar_signals_stay_within_the_bounds() {
    for (kind, ref model) in models() {
        assert!(model.window_rmse_bound() <= 8.0 * RMSE);
        let (mut window, mut overall) = (0.0, 0.0);
        for (name, values) in unfamiliar(kind, model) {
            let (decoded, _) = round_trip(model, &values);
            assert_whole(model, &values, &decoded);
            let error = rmse(&values, &decoded);
            assert!(error <= 3.0 * RMSE, "{name}: {error}");
            window = worst_window(model, &values, &decoded).max(window);
            overall = error.max(overall);
        }
        println!("{kind:?}: worst window {window:.1}, worst signal {overall:.1}, asked {RMSE}");
    }
}

#[test]
fn a_lone_spike_keeps_half_its_height_anywhere_in_a_window() {
    for (kind, ref model) in models() {
        let (size, mut least) = (model.params().values(), f64::MAX);
        for height in [40.0 * RMSE, -40.0 * RMSE] {
            let mut values = kind.windows(model, 2 * size, 0);
            let places = || (0..size).map(|at| 2 * at * size + at);
            places().for_each(|at| values[at] += height);
            let (decoded, _) = round_trip(model, &values);
            let kept = places().map(|at| 1.0 + (decoded[at] - values[at]) / height);
            least = kept.fold(least, f64::min);
        }
        println!("{kind:?}: a spike keeps at least {least:.2}");
        assert!(least >= 0.5, "{kind:?}: {least}");
    }
}

#[test]
fn the_guard_costs_familiar_data_under_five_percent() {
    for (kind, ref model) in models() {
        let values = kind.windows(model, 1000, 0);
        let header = &Header {
            window_error: u32::MAX,
            mean_error: u32::MAX,
            spike_error: u32::MAX,
            ..*model.params().header
        };
        let unguarded = Params {
            header,
            ..model.params()
        };
        let mut memory = vec![0; unguarded.memory_words()];
        let mut encoder = Encoder::new(unguarded, model.settings(), &mut memory).unwrap();
        let mut bytes = 0;
        let sink = &mut |packet: &[u8]| {
            bytes += packet.len();
            true
        };
        encoder.push(&values.iter().map(|&v| v as i32).collect::<Vec<_>>(), sink);
        encoder.flush(sink);
        let ratio = model.encode(&values).unwrap().len() as f64 / bytes as f64;
        println!("{kind:?}: the guard multiplies the bytes by {ratio:.4}");
        assert!(ratio <= 1.05, "{kind:?}: {ratio}");
    }
}

#[test]
fn only_frequent_plain_windows_suggest_retraining() {
    let model = Kind::LearnedSeries.trained();
    let mut values = Kind::LearnedSeries.windows(model, WINDOWS, 0);
    assert!(!round_trip(model, &values).1.suggests_retraining());
    values.iter_mut().for_each(|value| *value *= 10.0);
    let (_, report) = round_trip(model, &values);
    assert_eq!(report.plain_windows, WINDOWS as u64);
    assert!(report.suggests_retraining());
}

#[test]
fn a_value_too_far_to_encode_is_refused_and_not_clipped() {
    let model = Kind::ClassicalSeries.frozen();
    for value in [3e8, -3e8, 2147483647.0, -2147483648.0, 1e300, f64::INFINITY] {
        let error = model.encode(&[0.0, 0.0, 0.0, value]).unwrap_err();
        assert!(error.to_string().starts_with("row 2, ch2"), "{error}");
    }
    let far = [2.6e8, -2.6e8, -2.6e8, 2.6e8].repeat(model.params().rows());
    assert_whole(&model, &far, &round_trip(&model, &far).0);
}
