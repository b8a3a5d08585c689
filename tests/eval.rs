//! `lenc eval`.

use lenc_codec::Model;
use lenc_recording::Precision;
use serde_json::Value;

use crate::support::Scratch;
use crate::trained::{HEART, THERMAL, recording};

#[track_caller]
fn assert_near(found: &Value, expected: f64) {
    let found = found.as_f64().unwrap();
    assert!(
        (found / expected - 1.0).abs() < 1e-3,
        "{found} is not {expected}"
    );
}

fn rms(values: &[f64]) -> f64 {
    (values.iter().map(|value| value * value).sum::<f64>() / values.len() as f64).sqrt()
}

/// The heartbeat's folder, with `changed.csv` made from the start of the unseen recording.
fn with_changed(rows: usize, change: impl Fn(usize, f64) -> f64) -> Scratch {
    let scratch = HEART.scratch();
    let mut data = recording(&scratch, "unseen.csv");
    data.values = (0..2 * rows)
        .map(|at| change(at, data.values[at]))
        .collect();
    data.write(&scratch.path("changed.csv"), Precision::Single)
        .unwrap();
    scratch
}

#[test]
fn the_figures_are_those_of_the_stream_and_the_decoded_file() {
    let scratch = HEART.scratch();
    let result = scratch.json("eval model.lenc unseen.csv");
    let [original, decoded] =
        ["unseen.csv", "received.csv"].map(|name| recording(&scratch, name).values);
    let errors: Vec<f64> = original.iter().zip(&decoded).map(|(a, b)| a - b).collect();
    let window = scratch.json("inspect model.lenc")["window_rows"]
        .as_u64()
        .unwrap() as usize;

    assert_eq!(result["bytes"], HEART.stream().len());
    assert_near(
        &result["bits_per_sample"],
        8.0 * HEART.stream().len() as f64 / original.len() as f64,
    );
    assert_near(
        &result["bytes_per_second"],
        HEART.stream().len() as f64 / 24.0,
    );
    assert_near(&result["rmse"], rms(&errors));
    assert_near(
        &result["worst_window_rmse"],
        errors.chunks(2 * window).map(rms).fold(0.0, f64::max),
    );
    for (channel, found) in result["per_channel"].as_array().unwrap().iter().enumerate() {
        let [signal, errors] = [&original, &errors].map(|all| {
            all[channel..]
                .iter()
                .step_by(2)
                .copied()
                .collect::<Vec<_>>()
        });
        let mean = signal.iter().sum::<f64>() / signal.len() as f64;
        let centred: Vec<f64> = signal.iter().map(|value| value - mean).collect();
        assert_near(&found["rmse"], rms(&errors));
        assert_near(&found["prdn"], 100.0 * rms(&errors) / rms(&centred));
        assert_near(
            &found["max_error"],
            errors.iter().map(|error| error.abs()).fold(0.0, f64::max),
        );
    }
    assert_eq!(result["per_channel"][1]["name"], "lead V2");

    for family in ["wavelet", "dct", "pca"] {
        let baselines = result["baselines"].as_array().unwrap();
        let baseline = baselines
            .iter()
            .find(|baseline| baseline["family"] == family)
            .unwrap();
        let miss = baseline["points"][0]["error_share"].as_f64().unwrap()
            / result["error_share"].as_f64().unwrap();
        assert!((0.85..1.15).contains(&miss), "{baseline}");
    }
}

#[test]
fn an_unfamiliar_signal_gains_nothing_and_gets_the_advice_to_retrain() {
    let scratch = with_changed(8000, |at, _| {
        (2048.0 + 1900.0 * (at as f64 * 0.9).sin()).round()
    });
    let output = scratch
        .command("eval model.lenc changed.csv")
        .output()
        .unwrap();
    let [text, warnings] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(
        text.contains("learning gained nothing") && text.contains("favours them"),
        "{text}"
    );
    assert!(warnings.contains("retrain"), "{warnings}");
}

#[test]
fn a_few_rows_with_a_gap_are_measured_without_the_classical_transforms() {
    let scratch = with_changed(7, |at, value| if at == 5 { f64::NAN } else { value });
    let result = scratch.json("eval model.lenc changed.csv --report out.html --picture out.svg");
    assert_eq!(
        [
            &result["rows"],
            &result["missing_rows"],
            &result["lost_rows"]
        ],
        [7, 1, 0]
    );
    assert!(
        result["worst_window_rmse"].as_f64().unwrap()
            <= result["window_rmse_bound"].as_f64().unwrap()
    );
    assert!(result["gain_over_classical"].is_null());
    assert!(
        scratch
            .text("out.html")
            .contains("too little data: 6 complete rows")
    );

    with_changed(7, |at, value| if at % 2 == 0 { f64::NAN } else { value })
        .fails("eval model.lenc changed.csv", "no complete row");
}

#[test]
fn the_report_stands_alone_and_names_stay_text() {
    let scratch = HEART.scratch();
    let mut data = recording(&scratch, "unseen.csv");
    data.layout.names = vec!["<b>".into(), "</svg><script>".into()];
    data.write(&scratch.path("named.npy"), Precision::Single)
        .unwrap();
    scratch.run("train named.npy --rmse 8,12 --max-latency 0.2 --effort 0.001 -o named.lenc");
    scratch.run("eval named.lenc named.npy --report out.html --picture out.svg");

    let (page, picture) = (scratch.text("out.html"), scratch.text("out.svg"));
    for text in [&page, &picture] {
        assert!(text.contains("&lt;b&gt;") && text.contains("<polyline"));
        for markup in ["<b>", "<script", "<link", "href=", "src=\"http", "NaN"] {
            assert!(!text.contains(markup), "{markup}");
        }
    }
    assert_eq!(page.matches("<h2>").count(), 7);
    scratch.fails(
        "eval named.lenc named.npy --picture out.png",
        "end its name in .svg",
    );
    scratch.fails(
        "eval named.lenc named.npy --report named.npy",
        "would overwrite",
    );
}

#[test]
fn frames_are_pooled_and_drawn_as_pictures() {
    let scratch = THERMAL.scratch();
    let result = scratch.json("eval model.lenc unseen.csv --report out.html --picture out.svg");
    assert_eq!(result["per_channel"], Value::Array(Vec::new()));
    assert_eq!(
        scratch
            .text("out.html")
            .matches("data:image/png")
            .count()
            .min(18),
        18
    );
    assert_eq!(scratch.text("out.svg").matches("data:image/png").count(), 3);
}

#[test]
fn the_recovered_rows_give_the_products_of_the_devices_matrix() {
    for demo in [&HEART, &THERMAL] {
        let model = Model::from_bytes(demo.file("model.lenc")).unwrap();
        let params = model.params();
        let (size, channels, (row, channel)) =
            (params.values(), params.channels.len(), params.strides());
        let weights = model.encoder_rows(&[1]).remove(0);
        // A window in the shape of the row itself makes the product large beside any rounding.
        let reach = weights
            .iter()
            .map(|weight| weight.abs())
            .fold(0.0, f32::max);
        let (mut window, mut expected) = (vec![0; size + 64], 0.0);
        for (at, weight) in weights.iter().enumerate() {
            let value = (200.0 * weight / reach) as i16;
            window[at / channels * row + at % channels * channel] = value;
            expected += f64::from(value) * f64::from(*weight);
        }
        let mut products = vec![0; size + 64];
        lenc_shared::matrix::multiply(&params, &window, &mut vec![0; size + 64], &mut products);
        let found = f64::from(products[usize::from(params.latents[1].source)]);
        assert!(
            (found / expected - 1.0).abs() < 0.03,
            "{found} is not {expected}"
        );
    }
}
