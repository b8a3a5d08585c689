//! `lenc listen`, with a pseudo-terminal for the board.
#![cfg(unix)]

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::symlink;
use std::process::{Child, Stdio};

use lenc_link::PseudoTerminal;

use crate::port::{board, signal, summary, wait_until};
use crate::support::Scratch;
use crate::trained::{HEART, THERMAL, recording};

/// The time limit only keeps a failing test from hanging.
fn start(scratch: &Scratch, port: &str, arguments: &str) -> Child {
    crate::port::start(
        scratch,
        &format!("listen --port {port} --seconds 120 {arguments}"),
    )
}

/// Listens to a board that sends `bytes` and then closes its port.
fn hear(scratch: &Scratch, bytes: &[u8], arguments: &str) -> Child {
    let mut board = board("");
    let mut child = start(scratch, board.name(), arguments);
    let mut is_running = || child.try_wait().unwrap().is_none();
    board.send(bytes, &mut is_running).unwrap();
    board.drain(is_running).unwrap();
    child
}

#[track_caller]
fn assert_fails(child: Child, causes: &[&str]) {
    let output = child.wait_with_output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    let last = errors.lines().last().unwrap();
    assert_eq!(output.status.code(), Some(1), "{errors}");
    assert!(causes.iter().all(|cause| last.contains(cause)), "{errors}");
}

fn wait_for_capture(scratch: &Scratch, bytes: &[u8]) {
    wait_until(|| fs::read(scratch.path("live.stream")).is_ok_and(|kept| kept == bytes));
}

#[test]
fn the_packets_pick_the_model_after_boot_text() {
    let scratch = HEART.scratch();
    scratch.write("thermal.lenc", THERMAL.file("model.lenc"));
    for (demo, name) in [(&HEART, "heart"), (&THERMAL, "warm")] {
        let bytes = [b"boot loader 1.2\r\nready\r\n", demo.stream()].concat();
        let result = summary(hear(
            &scratch,
            &bytes,
            &format!("thermal.lenc model.lenc -o {name}.csv --view"),
        ));
        assert_eq!(result["encoder_id"], demo.id());
        assert!(scratch.text(&format!("{name}.csv")).as_bytes() == demo.file("received.csv"));
        assert!(fs::read(scratch.path(&format!("{name}.stream"))).unwrap() == bytes);
    }
    scratch.fails(
        "listen model.lenc model.lenc --port none -o out.csv",
        "are both for encoder",
    );
}

#[test]
fn a_damaged_stream_gives_what_decode_gives() {
    let scratch = HEART.scratch();
    let mut packets = HEART.packets();
    packets.remove(1);
    packets.insert(5, b"noise\0");
    let bytes = &packets.concat()[HEART.packets()[0].len() + 3..];
    for (name, flag) in [("whole", ""), ("late", "--skip-lead")] {
        let heard = summary(hear(
            &scratch,
            bytes,
            &format!("model.lenc -o {name}.csv {flag}"),
        ));
        let decoded = scratch.json(&format!(
            "decode model.lenc {name}.stream -o decoded.csv {flag}"
        ));
        assert!(scratch.text(&format!("{name}.csv")) == scratch.text("decoded.csv"));
        assert!(
            heard["gap_count"] != 0 && heard["damaged_frames"] == 2,
            "{heard}"
        );
        for (key, value) in decoded.as_object().unwrap() {
            assert_eq!(&heard[key], value, "{key}");
        }
    }
}

#[test]
fn another_encoders_stream_is_refused_and_kept() {
    let scratch = HEART.scratch();
    let bytes = THERMAL.packets()[..4].concat();
    let board = board(&bytes);
    assert_fails(
        start(&scratch, board.name(), "model.lenc -o live.csv"),
        &[HEART.id(), THERMAL.id(), "kept in live.stream"],
    );
    assert_eq!(fs::read(scratch.path("live.stream")).unwrap(), bytes);
    assert!(!scratch.path("live.csv").exists());
}

#[test]
fn text_and_silence_are_told_apart() {
    let scratch = HEART.scratch();
    assert_fails(
        hear(&scratch, b"12,13\n14,15\n", "model.lenc -o live.csv"),
        &["lenc record"],
    );
    let board = board("");
    scratch.fails(
        &format!(
            "listen model.lenc --port {} -o quiet.csv --seconds 0.2",
            board.name()
        ),
        "nothing was received",
    );
}

#[test]
fn nothing_earlier_is_overwritten() {
    let scratch = HEART.scratch();
    scratch.fails(
        "listen model.lenc --port none -o received.csv",
        "already exists",
    );
    scratch.fails(
        "listen model.lenc --port none -o new.csv --capture received.stream",
        "already exists",
    );
    let result = summary(hear(
        &scratch,
        HEART.packets()[0],
        "model.lenc -o received.npy",
    ));
    assert_eq!(result["capture"], "received-2.stream");
    assert!(fs::read(scratch.path("received.stream")).unwrap() == HEART.stream());
}

#[test]
fn a_signal_finishes_the_files_and_a_kill_leaves_the_capture() {
    let bytes = HEART.packets()[..5].concat();
    for name in ["INT", "TERM", "KILL"] {
        let (scratch, board) = (HEART.scratch(), board(&bytes));
        let child = start(&scratch, board.name(), "model.lenc -o live.csv");
        wait_for_capture(&scratch, &bytes);
        signal(&child, name);
        assert_eq!(
            child.wait_with_output().unwrap().status.success(),
            name != "KILL"
        );
        assert!(
            scratch.json("decode model.lenc live.stream -o decoded.csv")["rows"].as_u64()
                > Some(900)
        );
        let written = fs::read_to_string(scratch.path("live.csv")).ok();
        assert!(written == (name != "KILL").then(|| scratch.text("decoded.csv")));
    }
}

#[test]
fn rows_are_counted_from_the_first_that_arrives() {
    let scratch = HEART.scratch();
    let board = board(HEART.packets_after_a_loss());
    let result = summary(start(
        &scratch,
        board.name(),
        "model.lenc -o live.npy --rows 500",
    ));
    let values = recording(&scratch, "live.npy").values;
    assert_eq!(values.iter().filter(|value| !value.is_nan()).count(), 1000);
    assert!(values[0].is_nan() && result["rows"] == values.len() / 2);
}

#[test]
fn a_pause_gives_up_a_lost_packet() {
    let scratch = HEART.scratch();
    // Too few to give up the first by their number, so only the pause lets their rows out.
    let board = board(HEART.packets_after_a_loss());
    let mut child = start(&scratch, board.name(), "model.lenc -o - --skip-lead");
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let reader = std::thread::spawn(move || lines.nth(1));
    wait_until(|| reader.is_finished());
    assert!(reader.join().unwrap().unwrap().unwrap().starts_with("0,"));
    // Its reader has gone, which is no fault.
    drop(board);
    assert!(child.wait().unwrap().success());
}

#[test]
fn an_unplugged_board_is_waited_for() {
    let scratch = HEART.scratch();
    let plug = |bytes: &[u8]| -> PseudoTerminal {
        let board = board(bytes);
        symlink(board.name(), scratch.path("port")).unwrap();
        board
    };
    let (before, after) = (HEART.packets()[0].to_vec(), HEART.packets_after_a_loss());
    let first = plug(&before);
    let child = start(&scratch, "./port", "model.lenc -o live.csv");
    wait_for_capture(&scratch, &before);
    fs::remove_file(scratch.path("port")).unwrap();
    drop(first);
    let _second = plug(&after);
    wait_for_capture(&scratch, &[before, after].concat());
    signal(&child, "INT");
    let result = summary(child);
    assert_eq!(
        (&result["packets"], &result["gap_count"]),
        (&5.into(), &1.into())
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_reported_and_the_capture_still_decodes() {
    let scratch = HEART.scratch();
    let mut board = board(HEART.packets()[..3].concat());
    let mut command = scratch.command(&format!(
        "listen model.lenc --port {} -o - --capture live.stream",
        board.name()
    ));
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    let mut child = command.stdout(full).stderr(Stdio::piped()).spawn().unwrap();
    let mut errors = BufReader::new(child.stderr.take().unwrap());
    assert!(
        (&mut errors)
            .lines()
            .any(|line| line.unwrap().contains("No space left"))
    );

    board.send(&HEART.packets()[3..].concat(), || true).unwrap();
    wait_for_capture(&scratch, HEART.stream());
    drop(board);
    let mut rest = String::new();
    errors.read_to_string(&mut rest).unwrap();
    assert!(
        rest.contains("error: the stream is kept in live.stream"),
        "{rest}"
    );
    assert_eq!(child.wait().unwrap().code(), Some(1));
}
