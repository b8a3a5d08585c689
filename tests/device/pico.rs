//! The Pico's UF2 file on rp2040js: its timer, ADC, UART and USB.

use std::fs;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::LazyLock;

use lenc_boards::Feeder;
use serde::Deserialize;
use serde_json::json;

use super::fixture::{FRAMES, Running, SERIES, build_exported, succeed};
use crate::support::{Scratch, firmware_cache};

const EMULATOR: &str = "rp2040js@1.4.3";

static MODULES: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = firmware_cache().join(EMULATOR);
    if !folder.join("node_modules/rp2040js").exists() {
        fs::create_dir_all(&folder).unwrap();
        succeed(
            Command::new("npm")
                .args(["install", "--ignore-scripts", EMULATOR, "--prefix"])
                .arg(&folder),
        );
    }
    folder.join("node_modules")
});

#[derive(Deserialize)]
struct Log {
    /// The time of each row's first conversion.
    conversions: Vec<f64>,
    /// The time and length of each USB packet.
    packets: Vec<(f64, usize)>,
}

/// The command that runs `pico.uf2` with two channels of `signal` on the ADC.
fn emulator(scratch: &Scratch, link: &str, seconds: f64, rate: f64, signal: &[f64]) -> Command {
    let signal: Vec<_> = signal.chunks(2).collect();
    let job = json!({"uf2": "pico.uf2", "log": "log.json", "link": link, "seconds": seconds, "rate": rate, "signal": signal});
    scratch.write("job.json", job.to_string());
    scratch.write("pico.mjs", include_str!("pico.mjs"));
    let mut node = Command::new("node");
    node.args(["pico.mjs", "job.json"])
        .env("NODE_PATH", &*MODULES)
        .current_dir(scratch.path(""));
    node
}

fn run(scratch: &Scratch, mut emulator: Command) -> (Vec<u8>, Log) {
    let output = emulator.stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success());
    (
        output.stdout,
        serde_json::from_str(&scratch.text("log.json")).unwrap(),
    )
}

#[test]
fn the_adc_is_sampled_on_time_while_windows_are_encoded() {
    // A period of 333.3 microseconds, which is far less than a window takes to encode.
    let (rate, scratch) = (3000.0, SERIES.scratch());
    let rows = 4 * SERIES.model.params().rows().max(256);
    scratch.run(&format!(
        "flash m.lenc --board pico --rate {rate} --packet-bytes 32 --uf2 pico.uf2"
    ));
    let signal = SERIES.familiar(rows);
    scratch.write("data.csv", super::fixture::csv(&signal, 2));
    let expected = super::fixture::encoded(&scratch, "--packet-bytes 32");
    for link in ["uart", "usb"] {
        let (found, log) = run(
            &scratch,
            emulator(&scratch, link, rows as f64 / rate, rate, &signal),
        );
        // Every bit of the emulator's ring oscillator reads the same, which gives boot id 0.
        assert!(
            found.len() > expected.len() / 3 && expected.starts_with(&found),
            "{link}: {found:x?} is not the start of {expected:x?}"
        );
        assert_eq!(log.packets.is_empty(), link == "uart");
        assert!(log.conversions.len() >= rows - 10);
        for (row, time) in log.conversions.iter().enumerate() {
            let late = time - log.conversions[0] - row as f64 / rate;
            assert!(late.abs() < 50e-6, "row {row} is {late} s late");
        }
    }
}

#[test]
fn without_a_model_it_prints_the_samples() {
    let scratch = Scratch::new();
    scratch.run("flash --board pico --channels 2 --rate 62.5 --uf2 pico.uf2");
    let (text, _) = run(
        &scratch,
        emulator(
            &scratch,
            "usb",
            0.06,
            62.5,
            &[0.0, 4095.0, 1.0, 2.0, 30.0, 40.0],
        ),
    );
    let expected = "# lenc raw rate=62.5 channels=2\n0,4095\n1,2\n30,40\n0,4095\n";
    assert_eq!(String::from_utf8(text).unwrap(), expected);
}

#[test]
fn usb_transfers_end_at_63_64_65_and_128_bytes() {
    let scratch = Scratch::new();
    let sensor = "
        pub struct Sensor(usize);
        type Input<Id> = rp2040_hal::gpio::Pin<Id, rp2040_hal::gpio::FunctionSioInput, rp2040_hal::gpio::PullNone>;
        use rp2040_hal::gpio::bank0::*;
        impl Sensor {
            pub fn new(_: rp2040_hal::Adc, _: Input<Gpio26>, _: Input<Gpio27>, _: Input<Gpio28>) -> Self {
                Self(0)
            }
        }
        impl lenc_firmware::Sensor for Sensor {
            type Sample = i32;
            fn read(&mut self, row: &mut [i32]) -> Option<()> {
                let length: usize = [63, 64, 65, 128][self.0 % 4];
                self.0 += 1;
                for (channel, value) in row.iter_mut().enumerate() {
                    *value = 10i32.pow(((length + channel) / 16) as u32 - 2);
                }
                Some(())
            }
        }";
    let edit = || scratch.write("project/src/sensor.rs", sensor);
    let elf = build_exported(&scratch, "pico", "--channels 16 --rate 100", edit);
    let pico = lenc_boards::Board::named("pico").unwrap();
    scratch.write(
        "pico.uf2",
        lenc_boards::Image::from_elf(elf, pico).uf2().unwrap(),
    );
    let (_, log) = run(&scratch, emulator(&scratch, "usb", 0.4, 1.0, &[]));

    // A host hands bytes on only when a short packet ends the transfer.
    let bursts: Vec<_> = log.packets.chunk_by(|a, b| b.0 - a.0 < 0.004).collect();
    let mut lengths = std::collections::BTreeSet::new();
    for burst in &bursts[1..bursts.len() - 1] {
        assert!(burst.last().unwrap().1 < 64, "{burst:?}");
        lengths.insert(burst.iter().map(|packet| packet.1).sum::<usize>());
    }
    assert_eq!(lengths, [63, 64, 65, 128].into());
    assert!(log.packets.iter().any(|packet| packet.1 == 0));
}

struct Usb(ChildStdin, ChildStdout);

impl Read for Usb {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.1.read(bytes)
    }
}

impl Write for Usb {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[test]
fn it_can_be_fed_over_usb() {
    let (scratch, model) = (FRAMES.scratch(), &FRAMES.model);
    scratch.run("flash m.lenc --board pico --uf2 pico.uf2");
    let mut node = emulator(&scratch, "usb", 20.0, 1.0, &[0.0, 0.0]);
    let mut node = Running(
        node.stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let usb = Usb(node.0.stdin.take().unwrap(), node.0.stdout.take().unwrap());
    let flashed = lenc_boards::Model::new(model.words(), model.settings()).unwrap();
    let mut feeder = Feeder::connect(usb, &flashed).unwrap();

    let (values, mut counts, mut found) = (FRAMES.straining(), Vec::new(), Vec::new());
    model.counts(&values, 0, &mut counts).unwrap();
    feeder.play(&counts, &mut found).unwrap();
    feeder.flush(&mut found).unwrap();
    assert!(found == model.encode(&values).unwrap());
}
