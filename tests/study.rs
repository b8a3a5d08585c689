//! `lenc study`.

use std::fmt::Write;

use crate::support::Scratch;

/// A table of a turning phasor and a harmonic, under the given column names.
fn phasor(header: &str) -> String {
    (0..400).fold(format!("{header}\n"), |mut text, row| {
        let angle = f64::from(row) * 0.37;
        writeln!(
            text,
            "{:.4},{:.4},{:.4}",
            angle.cos(),
            angle.sin(),
            (2.0 * angle).cos()
        )
        .unwrap();
        text
    })
}

/// An IDX file of 8x8 images, each with one bright row.
fn idx_images(count: u8) -> Vec<u8> {
    let mut bytes = vec![0, 0, 8, 3, 0, 0, 0, count, 0, 0, 0, 8, 0, 0, 0, 8];
    bytes.extend((0..count).flat_map(|image| {
        (0..64).map(move |pixel| {
            if pixel / 8 == image % 8 {
                200 + image
            } else {
                0
            }
        })
    }));
    bytes
}

#[test]
fn json_has_every_architecture_and_repeats() {
    let scratch = Scratch::new();
    let result = scratch.json("study circle --effort 0.01");
    let rows = result["rows"].as_array().unwrap();
    let names: Vec<_> = rows
        .iter()
        .map(|row| row["architecture"].as_str().unwrap())
        .collect();
    assert_eq!(names, ["ae", "lenc-ae", "ldec-ae", "lae", "pca"]);
    // A diameter leaves half of the unit circle's variance, which is 1/2 per value.
    for (error, expected) in [
        ("train_mse", 0.25),
        ("test_mse", 0.25),
        ("test_scaled", 1000.0),
        ("latent", 1.0),
    ] {
        assert!(
            (rows[4][error].as_f64().unwrap() / expected - 1.0).abs() < 0.05,
            "{}",
            rows[4]
        );
    }
    assert_eq!(result["smallest_sufficient_latent"], 2);
    assert_eq!(
        scratch.json("study circle --effort 0.01 --architecture lenc-ae")["rows"][0],
        rows[1]
    );
}

#[test]
fn a_recording_is_studied_with_a_pinned_channel_and_its_name_stays_text() {
    let scratch = Scratch::new();
    scratch.write(
        "a&b.csv",
        phasor("x,y,z").replacen("1.0000,0.0000", "nan,0.0000", 1),
    );
    let result =
        scratch.json("study a&b.csv --window 2 --pin y --latent 3 --effort 0.1 --report page.html");
    assert_eq!(result["pins"], serde_json::json!([2, 5]));
    assert_eq!(
        (
            result["train_points"].as_u64(),
            result["test_points"].as_u64()
        ),
        (Some(160), Some(39))
    );
    assert!(
        result["rows"]
            .as_array()
            .unwrap()
            .iter()
            .all(|row| row["pin_error"] == 0.0)
    );
    let page = scratch.text("page.html");
    assert!(page.contains("a&amp;b.csv") && page.contains("<svg") && !page.contains("a&b"));
}

#[test]
fn digits_are_found_in_a_folder_of_idx_files() {
    let scratch = Scratch::new();
    scratch.write("train-images-idx3-ubyte", idx_images(40));
    scratch.write("t10k-images-idx3-ubyte", idx_images(7));
    let table = scratch.run("study mnist --data . --latent 2 --effort 0.002 --report page.html");
    assert!(
        table.contains("40 training and 7 held-out points of 64 values"),
        "{table}"
    );
    assert!(scratch.text("page.html").contains("data:image/png;base64,"));

    let whole = idx_images(7);
    for length in [0, 3, 10, 16, whole.len() - 1] {
        scratch.write("t10k-images-idx3-ubyte", &whole[..length]);
        scratch.fails("study mnist --data .", "t10k-images-idx3-ubyte");
    }
}

#[test]
fn mistakes_are_named_before_any_training() {
    let scratch = Scratch::new();
    scratch.write("data.csv", phasor("x,y,z"));
    scratch.write("flat.csv", "x,y\n".to_owned() + &"1.5,2\n".repeat(100));
    scratch.fails("study helics", "swiss-roll");
    scratch.fails("study helix --latent 4 --report page.html", "from 1 to 3");
    scratch.fails("study helix --latent 1 --pin x,y", "from 2 to 3");
    scratch.fails("study helix --pin w", "names no input");
    scratch.fails("study helix --data data.csv", "takes no --data");
    scratch.fails("study helix --window 4", "built-in case");
    scratch.fails("study helix --report missing/page.html", "missing");
    scratch.fails("study mnist", "needs --data");
    scratch.fails("study mnist --data .", "train-images-idx3-ubyte");
    scratch.fails("study data.csv", "shorten --window");
    scratch.fails("study data.csv --window 0", "does not fit");
    scratch.fails("study data.csv --frames --report data.csv", "overwrite");
    scratch.fails("study recording --data flat.csv --frames", "all the same");
}
