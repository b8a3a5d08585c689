//! `lenc inspect` of a recording, and the flags that overrule the reader.

use serde_json::json;

use crate::support::Scratch;

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "in.csv",
        "t (ms),a (V),b\n0,1,-200\n20,3,7\n40,1,ERR\n60,3,9\n",
    );
    scratch
}

#[test]
fn the_figures_leave_out_what_is_missing() {
    let result = scratch().json("inspect in.csv --missing -200,ERR");
    assert_eq!(
        (&result["rows"], &result["rate"], &result["seconds"]),
        (&json!(4), &json!(50.0), &json!(0.08))
    );
    let expected =
        json!({"min": 7.0, "max": 9.0, "mean": 8.0, "standard_deviation": 1.0, "missing": 2});
    assert_eq!(result["per_channel"][1], expected);
}

#[test]
fn the_text_says_what_was_understood() {
    let text = scratch().run("inspect in.csv --missing ERR");
    assert!(
        text.contains("2 channels at 50 Hz: a (V), b") && text.contains("left out column 1"),
        "{text}"
    );
}

#[test]
fn flags_overrule_the_file_or_are_refused() {
    let scratch = scratch();
    let result = scratch.json("inspect in.csv --columns a,1 --shape 2x2 --rate 0.5");
    assert_eq!(
        (&result["rows"], &result["shape"], &result["rate"]),
        (&json!(2), &json!([2, 2]), &json!(0.5))
    );
    scratch.fails("inspect in.csv", "line 4");
    scratch.fails("inspect in.csv --columns c", "the columns are 1 to 3");
    scratch.fails(
        "convert in.csv --columns a --shape 3 -o out.npy",
        "left over",
    );
    scratch.fails("convert in.csv -o out.xlsx", ".csv, .npy or .wav");
}
