//! `lenc demo`, and how the commands of the chain refuse bad input.

use crate::trained::{Demo, HEART, THERMAL};

/// What went through the firmware and the listener is what `encode` and `decode` give.
fn assert_whole_chain(demo: &Demo) {
    let scratch = demo.scratch();
    scratch.run("encode model.lenc unseen.csv -o sent.stream");
    scratch.run("decode model.lenc sent.stream -o decoded.csv");
    assert!(std::fs::read(scratch.path("sent.stream")).unwrap() == demo.stream());
    assert!(scratch.text("decoded.csv") == scratch.text("received.csv"));
    assert!(
        !scratch
            .text("train.csv")
            .starts_with(&scratch.text("unseen.csv"))
    );

    let result = &demo.result;
    assert_eq!(
        (&result["bytes"], &result["lost_rows"]),
        (&demo.stream().len().into(), &0.into())
    );
    assert!(result["error_share"].as_f64().unwrap() < 1.3, "{result}");
    assert!(
        result["bits_per_sample"].as_f64().unwrap() < 2.0,
        "{result}"
    );
    assert!(result["gain_over_classical"].is_f64(), "{result}");
}

#[test]
fn a_heartbeat_goes_through_the_whole_chain_with_a_packet_each_second() {
    assert_whole_chain(&HEART);
    assert!(HEART.packets().len() >= 24);
}

#[test]
fn frames_go_through_the_whole_chain() {
    assert_whole_chain(&THERMAL);
}

#[test]
fn the_smallest_board_sends_the_same_bytes() {
    let demo = Demo::run("--minutes 2 --board microbit");
    assert_eq!(demo.result["board"], "microbit");
    assert_whole_chain(&demo);
}

#[test]
fn kept_files_are_never_replaced() {
    HEART.scratch().fails("demo --keep .", "already exists");
}

#[test]
fn a_missing_file_is_named() {
    let scratch = HEART.scratch();
    for command in [
        "train absent.csv -o out.lenc",
        "encode model.lenc absent.csv -o out.stream",
        "encode absent.lenc unseen.csv -o out.stream",
        "decode model.lenc absent.stream -o out.csv",
        "emulate model.lenc absent.csv -o out.stream",
        "eval model.lenc absent.csv --report out.html",
        "listen absent.lenc --port none -o out.csv",
        "listen model.lenc --port ./absent -o out.csv",
        "inspect absent.lenc",
        "inspect absent.stream",
    ] {
        scratch.fails(command, "absent");
    }
}

#[test]
fn a_wrong_shape_is_named() {
    let scratch = HEART.scratch();
    scratch.write("wide.csv", "1,5,2\n0,-2,7\n".repeat(500));
    for command in [
        "encode model.lenc wide.csv -o out.stream",
        "emulate model.lenc wide.csv -o out.stream",
        "eval model.lenc wide.csv --report out.html",
        "train train.csv wide.csv -o out.lenc",
    ] {
        scratch.fails(
            command,
            "has rows of 3 values, but rows of 2 values are needed",
        );
    }
}

#[test]
fn too_little_data_is_named() {
    let scratch = HEART.scratch();
    scratch.write("short.csv", "1,5\n0,-2\n".repeat(5));
    scratch.fails(
        "train short.csv -o out.lenc",
        "too little data: 10 complete rows",
    );
}

#[test]
fn a_model_of_the_wrong_kind_is_named() {
    let scratch = HEART.scratch();
    scratch.write("thermal.lenc", THERMAL.file("model.lenc"));
    scratch.write("cut.lenc", &HEART.file("model.lenc")[..500]);
    for (command, cause) in [
        (
            "encode train.csv unseen.csv -o out.stream",
            "not a lenc model",
        ),
        ("eval received.stream unseen.csv", "not a lenc model"),
        (
            "listen model.lenc unseen.csv --port none -o out.csv",
            "not a lenc model",
        ),
        ("inspect cut.lenc", "damaged"),
        (
            "decode model.lenc model.lenc -o out.csv",
            "is a model, not a stream",
        ),
        ("decode thermal.lenc received.stream -o out.csv", HEART.id()),
        (
            "eval thermal.lenc unseen.csv --picture out.svg",
            "frames of shape [12, 16]",
        ),
    ] {
        scratch.fails(command, cause);
    }
}

#[test]
fn an_output_never_replaces_a_file_of_another_kind() {
    let scratch = HEART.scratch();
    scratch.write("other.lenc", HEART.file("model.lenc"));
    for (command, cause, kept) in [
        (
            "train unseen.csv -o train.csv",
            "is not a model",
            "train.csv",
        ),
        (
            "encode model.lenc unseen.csv -o train.csv",
            "is not a stream",
            "train.csv",
        ),
        (
            "encode other.lenc unseen.csv -o model.lenc",
            "is not a stream",
            "model.lenc",
        ),
        (
            "emulate other.lenc unseen.csv -o model.lenc",
            "is not a stream",
            "model.lenc",
        ),
    ] {
        scratch.fails(command, cause);
        assert!(std::fs::read(scratch.path(kept)).unwrap() == HEART.file(kept));
    }
}

#[test]
fn a_file_in_the_wrong_place_is_named() {
    let scratch = HEART.scratch();
    scratch.fails(
        "decode model.lenc unseen.csv -o out.csv",
        "is a recording, not a stream",
    );
    scratch.fails("eval model.lenc model.lenc", "is a model, not a recording");
}

#[test]
fn a_recording_at_another_rate_needs_the_rate_given() {
    let scratch = HEART.scratch();
    let rows = (0..500).map(|row| format!("{},{},{}\n", f64::from(row) / 1000.0, row % 7, row % 5));
    scratch.write(
        "fast.csv",
        format!("time (s),a,b\n{}", rows.collect::<String>()),
    );
    scratch.fails(
        "encode model.lenc fast.csv -o out.stream",
        "has 1000 Hz, but 360 Hz",
    );
    scratch.run("encode model.lenc fast.csv --rate 1000 -o out.stream");
}
