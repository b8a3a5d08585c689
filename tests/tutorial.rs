//! Runs the commands of `docs/tutorial.md`, with pseudo-terminals for the board.
#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::thread;

use crate::port::board;
use crate::support::Scratch;
use crate::trained::{HEART, recording};

const BOARD_PORT: &str = "/dev/ttyACM0";
const EMULATOR_PORT: &str = "/dev/pts/3";

/// The arguments of every command in the page's shell blocks.
fn commands(page: &str) -> Vec<&str> {
    let blocks = page.split("```sh\n").skip(1);
    let lines = blocks.flat_map(|block| block.split("```").next().unwrap().lines());
    lines
        .map(|line| line.strip_prefix("lenc ").expect(line))
        .collect()
}

/// The same command, with less training and no waiting for real time.
fn hurried(command: &str) -> String {
    let command = command.replace("--effort 0.2", "--effort 0.002");
    let command = command.replace("demo ", "demo --effort 0.002 --minutes 1 ");
    command.replace("--speed 1", "--speed 1000")
}

/// Runs `record` against a board that prints the simulated recording of the same name.
fn record(scratch: &Scratch, command: &str) {
    let name = command.rsplit(' ').next().unwrap();
    let values = recording(&HEART.scratch(), name).values;
    let rows: String = values
        .chunks(2)
        .map(|row| format!("{},{}\n", row[0], row[1]))
        .collect();
    let mut board = board("# lenc raw rate=360 channels=2\n");
    let command = command.replace(BOARD_PORT, board.name());
    thread::spawn(move || {
        board.send(rows.as_bytes(), || true).unwrap();
        board.drain(|| true).unwrap();
    });
    scratch.run(&command);
    assert_eq!(recording(scratch, name).values, values);
}

/// An emulator that is playing, and its port.
fn emulate(scratch: &Scratch, command: &str) -> (Child, String) {
    let mut child = scratch
        .command(command)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    (child, lines.next().unwrap().unwrap())
}

#[test]
fn every_command_of_the_tutorial_works() {
    let (scratch, mut playing) = (Scratch::new(), None);
    for command in commands(include_str!("../docs/tutorial.md"))
        .into_iter()
        .map(hurried)
    {
        match command.split(' ').next().unwrap() {
            "record" => record(&scratch, &command),
            "emulate" => playing = Some(emulate(&scratch, &command)),
            "listen" => {
                let flashed = || emulate(&scratch, "emulate heart.lenc unseen.csv");
                let (mut device, port) = playing.take().unwrap_or_else(flashed);
                scratch.run(
                    &command
                        .replace(EMULATOR_PORT, &port)
                        .replace(BOARD_PORT, &port),
                );
                assert!(device.wait().unwrap().success());
            }
            _ => drop(scratch.run(&command)),
        }
    }

    for name in [
        "record.uf2",
        "heart.uf2",
        "heart.html",
        "monitor/src/sensor.rs",
        "monitor/README.md",
    ] {
        assert!(scratch.path(name).is_file(), "{name}");
    }
    let [unseen, live, again] =
        ["unseen.csv", "live.csv", "again.npy"].map(|name| recording(&scratch, name).values);
    let squares = unseen.iter().zip(&live).map(|(a, b)| (a - b).powi(2));
    assert!((squares.sum::<f64>() / unseen.len() as f64).sqrt() < 1.3 * 8.0);
    assert_eq!([live.len(), again.len()], [unseen.len(); 2]);
    assert!(scratch.text("sim/live.csv") == scratch.text("sim/received.csv"));
}
