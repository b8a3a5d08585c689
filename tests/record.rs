//! `lenc record`, with a pseudo-terminal for the board.
#![cfg(unix)]

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::process::Child;

use serde_json::json;

use crate::port::{board, signal, summary, wait_until};
use crate::support::Scratch;

const FIRMWARE: &str = "# lenc raw rate=0.5 channels=2\n1,-2\n3,4\n";

fn start(scratch: &Scratch, port: &str, arguments: &str) -> Child {
    crate::port::start(scratch, &format!("record --port {port} {arguments}"))
}

#[track_caller]
fn wait_for_text(scratch: &Scratch, name: &str, end: &str) {
    wait_until(|| fs::read_to_string(scratch.path(name)).is_ok_and(|text| text.ends_with(end)));
}

#[test]
fn firmware_rows_keep_their_place_around_drops_and_damage() {
    let scratch = Scratch::new();
    let board = board(format!(
        "23,9\n7,8\n{FIRMWARE}# dropped 2\n5,6\n7,\u{1}8\n9,10\n11,12\n"
    ));
    let result = summary(start(&scratch, board.name(), "-o out.csv --rows 8"));
    let expected = "time (s),ch1,ch2\n0,7,8\n2,1,-2\n4,3,4\n6,NaN,NaN\n8,NaN,NaN\n10,5,6\n12,NaN,NaN\n14,9,10\n";
    assert_eq!(scratch.text("out.csv"), expected);
    let counts = ["dropped_rows", "damaged_rows", "skipped_lines"].map(|key| result[key].clone());
    assert_eq!(counts, [2, 1, 1]);
}

#[test]
fn a_sketch_is_recorded_after_its_boot_text_until_the_time_is_up() {
    let scratch = Scratch::new();
    let board = board(
        "rst:0x1 (POWERON_RESET)\r\n115200\r\nax:1.5 ay:2\r\nax:-1 ay:nan\r\nax:0 ay:3\r\nax:9 a",
    );
    let result = summary(start(
        &scratch,
        board.name(),
        "-o out.npy --seconds 0.5 --rate 62.5",
    ));
    assert_eq!(
        (&result["skipped_lines"], scratch.files()),
        (&json!(2), vec!["out.npy".to_owned()])
    );
    assert_eq!(
        scratch.run("convert out.npy -o -"),
        "time (s),ax,ay\n0,1.5,2\n0.016,-1,NaN\n0.032,0,3\n"
    );
}

#[test]
fn a_given_rate_wins() {
    let (scratch, board) = (Scratch::new(), board(FIRMWARE));
    summary(start(
        &scratch,
        board.name(),
        "-o out.csv --rows 2 --rate 50",
    ));
    assert_eq!(scratch.json("inspect out.csv")["rate"], 50.0);
}

#[test]
fn a_kill_loses_nothing_and_the_next_run_overwrites_nothing() {
    for (output, kept) in [("out.csv", "out.csv"), ("out.npy", "out.npy.partial.csv")] {
        let (scratch, board) = (Scratch::new(), board(FIRMWARE));
        let mut child = start(&scratch, board.name(), &format!("-o {output}"));
        wait_for_text(&scratch, kept, "3,4\n");
        child.kill().unwrap();
        child.wait().unwrap();
        scratch.fails(
            &format!("record --port {} -o {output}", board.name()),
            "already exists",
        );
        assert_eq!(scratch.json(&format!("inspect {kept}"))["rows"], 2);
    }
}

#[test]
fn unplugging_leaves_a_marked_gap_and_ctrl_c_finishes_the_file() {
    let (scratch, first) = (Scratch::new(), board(format!("{FIRMWARE}5,")));
    symlink(first.name(), scratch.path("port")).unwrap();
    let mut child = start(&scratch, "port", "-o out.wav");
    wait_for_text(&scratch, "out.wav.partial.csv", "3,4\n");
    drop(first);
    let mut notes = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(notes.any(|note| note.unwrap().contains("unplugged")));

    let second = board("6\n7,8\n");
    fs::remove_file(scratch.path("port")).unwrap();
    symlink(second.name(), scratch.path("port")).unwrap();
    wait_for_text(&scratch, "out.wav.partial.csv", "7,8\n");
    signal(&child, "INT");
    assert_eq!(summary(child)["interruptions"], json!([2]));
    assert_eq!(
        scratch.run("convert out.wav -o -"),
        "time (s),ch1,ch2\n0,1,-2\n2,3,4\n4,NaN,NaN\n6,7,8\n"
    );
}

#[test]
fn other_firmware_ends_the_recording() {
    let (scratch, mut board) = (Scratch::new(), board(FIRMWARE));
    let child = start(&scratch, board.name(), "-o out.csv");
    wait_for_text(&scratch, "out.csv", "3,4\n");
    board
        .send(b"# lenc raw rate=100 channels=2\n5,6\n", || true)
        .unwrap();
    assert_eq!(summary(child)["rows"], 2);
}

#[test]
fn without_numbers_the_cause_is_named_and_no_file_is_left() {
    let scratch = Scratch::new();
    scratch.fails("record --port absent -o out.csv", "does not exist");
    let board = board("\u{fe}x\u{80}\nnoise\n");
    scratch.fails(
        &format!("record --port {} --baud 1200 -o out.csv", board.name()),
        "boot loader",
    );
    let child = start(&scratch, board.name(), "-o out.csv");
    assert!(board.drain(|| true).unwrap());
    drop(board);
    let output = child.wait_with_output().unwrap();
    assert!(
        !output.status.success()
            && String::from_utf8_lossy(&output.stderr).contains("check --baud")
    );
    assert!(scratch.files().is_empty());
}
