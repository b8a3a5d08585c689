//! `lenc verify`, against QEMU and against devices with faults.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use lenc_firmware::{Buffers, Closed, Config, Device, Link, Rate};
use lenc_link::PseudoTerminal;
use lenc_shared::Params;

use super::fixture::{FLOATS, Running, SERIES, encoded};
use crate::support::last_line;

#[test]
fn a_flashed_board_passes_again_and_again() {
    let scratch = SERIES.scratch();
    scratch.run("flash m.lenc --board microbit --packet-bytes 64 --elf out.elf");
    let mut qemu = Command::new("qemu-system-arm");
    qemu.args(
        "-machine microbit -display none -monitor none -serial pty -kernel out.elf".split(' '),
    );
    let mut qemu = Running(
        qemu.current_dir(scratch.path(""))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let mut line = String::new();
    BufReader::new(qemu.0.stdout.as_mut().unwrap())
        .read_line(&mut line)
        .unwrap();
    let port = line
        .split(' ')
        .find(|word| word.starts_with("/dev/"))
        .unwrap();

    let verify = format!("verify m.lenc data.csv --port {port}");
    let expected = encoded(&scratch, "--packet-bytes 64").len();
    assert_eq!(
        scratch.json(&format!("{verify} --packet-bytes 64"))["bytes"],
        expected
    );
    scratch.fails(&verify, "with packets of 64 bytes");
    FLOATS
        .scratch()
        .fails(&verify, &format!("has encoder {}", SERIES.model.id()));
    assert_eq!(
        scratch.json(&format!("{verify} --packet-bytes 64"))["bytes"],
        expected
    );
}

/// A link that spoils the bytes at some positions in each direction.
struct Cable<'a> {
    terminal: BufReader<PseudoTerminal>,
    spoil_received: &'a [usize],
    spoil_sent: &'a [usize],
    received: usize,
    sent: usize,
    unplugged: &'a AtomicBool,
}

impl Link for Cable<'_> {
    fn receive(&mut self) -> Result<Option<u8>, Closed> {
        if self.unplugged.load(Ordering::Relaxed) {
            return Err(Closed);
        }
        let byte = self.terminal.by_ref().bytes().next().and_then(Result::ok);
        self.received += usize::from(byte.is_some());
        Ok(byte.map(|byte| byte ^ u8::from(self.spoil_received.contains(&self.received))))
    }

    fn send(&mut self, bytes: &[u8]) -> usize {
        let mut bytes = bytes.to_vec();
        for byte in &mut bytes {
            self.sent += 1;
            *byte ^= u8::from(self.spoil_sent.contains(&self.sent));
        }
        let patient = || !self.unplugged.load(Ordering::Relaxed);
        self.terminal.get_mut().send(&bytes, patient).unwrap();
        bytes.len()
    }
}

/// The last line that `verify` prints for a device with `words` behind such a cable.
fn verify(words: &[u32], spoil_received: &[usize], spoil_sent: &[usize]) -> String {
    let (terminal, unplugged) = (PseudoTerminal::open().unwrap(), AtomicBool::new(false));
    let scratch = SERIES.scratch();
    let mut command = scratch.command(&format!(
        "verify m.lenc data.csv --port {}",
        terminal.name()
    ));
    let link = Cable {
        terminal: BufReader::new(terminal),
        spoil_received,
        spoil_sent,
        received: 0,
        sent: 0,
        unplugged: &unplugged,
    };
    let output = thread::scope(|scope| {
        scope.spawn(|| {
            let config = Config {
                model: Params::parse(words).ok(),
                settings: SERIES.model.settings(),
                channels: 2,
                rate: Rate::hertz(1.0),
            };
            let mut buffers = Buffers::<2, 8, 8>::empty();
            let memory = &mut vec![0; SERIES.model.params().memory_words()];
            let queues = buffers.split().1;
            Device {
                config: &config,
                memory,
                queues,
                link,
                boot: 5,
            }
            .run::<i32>(|_| {});
        });
        let output = command.output();
        unplugged.store(true, Ordering::Relaxed);
        output.unwrap()
    });
    let text = if output.status.success() {
        output.stdout
    } else {
        output.stderr
    };
    last_line(&text)
}

#[test]
fn spoilt_commands_and_answers_are_repeated_without_harm() {
    // The start, a block of samples, the answer to the start, and the answer to the first block.
    let line = verify(SERIES.model.words(), &[5, 700], &[6, 55]);
    assert!(line.contains("sent the same"), "{line}");
}

#[test]
fn a_bad_cable_is_not_blamed_on_the_encoder() {
    let spoilt: Vec<_> = (100..5000).step_by(499).collect();
    let line = verify(SERIES.model.words(), &[], &spoilt);
    assert!(line.contains("check the cable"), "{line}");
}

#[test]
fn a_device_that_computes_otherwise_fails() {
    let params = SERIES.model.params();
    let mut channels = params.channels.to_vec();
    channels[1].offset += 1;
    let mut words = Vec::new();
    Params {
        channels: &channels,
        ..params
    }
    .write(|word| words.push(word));
    let line = verify(&words, &[], &[]);
    assert!(line.contains("differs from the workstation's"), "{line}");
}

#[test]
fn raw_firmware_and_silence_are_named() {
    assert!(verify(&[], &[], &[]).contains("without a model"));
    let silent = PseudoTerminal::open().unwrap();
    let command = format!("verify m.lenc data.csv --port {}", silent.name());
    SERIES.scratch().fails(&command, "does not answer");
}
