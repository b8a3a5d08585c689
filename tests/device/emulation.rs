//! `lenc emulate` gives the bytes of `lenc encode`.

use std::fs;

use super::fixture::{FLOATS, FRAMES, SERIES, encoded};

fn gives_the_hosts_bytes(board: &str) {
    let capped = "--packet-bytes 51 --bytes-per-second 40";
    for (case, flags) in [
        (&SERIES, ""),
        (&SERIES, capped),
        (&FLOATS, ""),
        (&FRAMES, ""),
    ] {
        let scratch = case.scratch();
        scratch.run(&format!(
            "emulate m.lenc data.csv -o device.stream {board} {flags}"
        ));
        let found = fs::read(scratch.path("device.stream")).unwrap();
        assert!(found == encoded(&scratch, flags), "{board} {flags}");
    }
}

#[test]
fn the_recordings_take_both_the_matrix_and_the_plain_path() {
    for case in [&SERIES, &FLOATS, &FRAMES] {
        let encoded = case.scratch().json("encode m.lenc data.csv -o s");
        assert!(
            (4..20).contains(&encoded["plain_windows"].as_u64().unwrap()),
            "{encoded}"
        );
        assert!(encoded["missing_rows"].as_u64().unwrap() > 1);
        assert!(!case.model.params().stages.is_empty());
    }
}

#[test]
fn natively() {
    gives_the_hosts_bytes("");
}

#[test]
fn on_a_cortex_m0() {
    gives_the_hosts_bytes("--board microbit");
}

#[test]
fn on_a_cortex_m4() {
    gives_the_hosts_bytes("--board stm32f405");
}

#[test]
fn on_risc_v() {
    gives_the_hosts_bytes("--board qemu-riscv");
}

#[cfg(unix)]
#[test]
fn a_late_listener_gets_every_byte_and_then_sees_the_port_close() {
    use std::io::{BufRead, BufReader, ErrorKind, Read};
    use std::process::Stdio;

    let scratch = SERIES.scratch();
    let strained = SERIES.straining();
    // One stream that fits into the terminal's queue, and one that does not.
    for (values, board) in [
        (SERIES.familiar(1001), "--board microbit"),
        (strained.repeat(30), ""),
    ] {
        scratch.write("data.csv", super::fixture::csv(&values, 2));
        let mut emulate = scratch.command(&format!("emulate m.lenc data.csv {board}"));
        let mut emulate = super::fixture::Running(
            emulate
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        let mut path = String::new();
        BufReader::new(emulate.0.stdout.take().unwrap())
            .read_line(&mut path)
            .unwrap();
        std::thread::sleep(std::time::Duration::from_secs(1));

        let mut port = lenc_link::open_port(path.trim(), 115_200).unwrap();
        let mut found = Vec::new();
        while port
            .read_to_end(&mut found)
            .is_err_and(|error| error.kind() == ErrorKind::TimedOut)
        {}
        assert!(found == encoded(&scratch, ""));
        assert!(emulate.0.wait().unwrap().success());
    }
}

#[test]
fn a_paced_stream_is_the_same_stream() {
    let scratch = SERIES.scratch();
    let output = scratch
        .command("emulate m.lenc data.csv --speed 300 -o -")
        .output()
        .unwrap();
    assert!(output.stdout == encoded(&scratch, ""));
}

#[test]
fn bad_input_is_named_and_leaves_no_file() {
    let scratch = SERIES.scratch();
    scratch.write("huge.csv", "a,b\n1,2\n1e12,3\n");
    scratch.fails(
        "emulate m.lenc huge.csv -o s",
        "too far from the training data",
    );
    scratch.fails(
        "emulate m.lenc data.csv --board pico -o s",
        "it emulates stm32f405, microbit",
    );
    scratch.fails("emulate m.lenc data.csv -o data.csv", "would overwrite");
    scratch.fails("emulate m.lenc absent.csv -o s", "absent.csv");
}
