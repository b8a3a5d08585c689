//! `lenc flash`.

use std::fs;

use super::fixture::SERIES;
use crate::support::{Scratch, last_line};

/// The CRC-32/MPEG-2 that the RP2040's ROM asks of the second-stage loader.
fn loader_checksum(bytes: &[u8]) -> u32 {
    let step = |crc: u32, _| crc << 1 ^ ((crc >> 31) * 0x04c1_1db7);
    (bytes.iter()).fold(!0, |crc, &byte| {
        (0..8).fold(crc ^ u32::from(byte) << 24, step)
    })
}

#[test]
fn the_uf2_file_is_what_the_rp2040s_rom_takes() {
    let scratch = SERIES.scratch();
    scratch.run("flash m.lenc --board pico --uf2 out.uf2");
    let file = fs::read(scratch.path("out.uf2")).unwrap();
    let (blocks, []) = file.as_chunks::<512>() else {
        panic!("a block is cut short");
    };
    let word = |bytes: &[u8], at: usize| u32::from_le_bytes(*bytes[at..].first_chunk().unwrap());
    for (number, block) in (0..).zip(blocks) {
        let (address, count) = (0x1000_0000 + 256 * number, blocks.len() as u32);
        let expected = [
            0x0a32_4655,
            0x9e5d_5157,
            0x2000,
            address,
            256,
            number,
            count,
            0xe48b_ff56,
            0x0ab1_6f30,
        ];
        assert_eq!(
            [0, 4, 8, 12, 16, 20, 24, 28, 508].map(|at| word(block, at)),
            expected
        );
    }
    let loader = &blocks[0][32..][..256];
    assert_eq!(loader_checksum(&loader[..252]), word(loader, 252));

    scratch.fails(
        "flash m.lenc --board microbit --uf2 other.uf2",
        "only pico does",
    );
    scratch.fails("flash m.lenc --board pico --uf2 m.lenc", "would overwrite");
}

#[test]
fn firmware_never_replaces_a_model_or_a_recording() {
    let scratch = SERIES.scratch();
    scratch.fails(
        "flash --board pico --uf2 m.lenc",
        "m.lenc exists and is not firmware",
    );
    scratch.fails(
        "flash m.lenc --board pico --elf data.csv",
        "data.csv exists and is not firmware",
    );
}

/// The last line that a failing command prints when only `tools` is on the path.
fn error_with_only_tools(scratch: &Scratch, arguments: &str) -> String {
    let output = scratch
        .command(arguments)
        .env("PATH", scratch.path("tools"))
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    last_line(&output.stderr)
}

#[test]
fn a_missing_tool_gets_the_command_that_installs_it() {
    let scratch = SERIES.scratch();
    for (arguments, cure) in [
        (
            "flash --board nrf52840",
            "cargo install probe-rs-tools --locked",
        ),
        ("flash --board pico", "--uf2"),
        ("flash --board esp32c3", "cargo install espflash --locked"),
        ("flash --board pico --uf2 out.uf2", "rustup.rs"),
        (
            "emulate m.lenc data.csv --board microbit -o s",
            "qemu-system-arm is not installed",
        ),
    ] {
        let error = error_with_only_tools(&scratch, arguments);
        assert!(error.contains(cure), "{arguments}: {error}");
    }
}

#[cfg(unix)]
fn script(scratch: &Scratch, name: &str, body: &str) {
    // Written by a child, since a file that any thread holds open for writing cannot be run.
    let write =
        r#"mkdir -p tools && printf '#!/bin/sh\n%s\n' "$1" >"tools/$0" && chmod +x "tools/$0""#;
    let mut shell = std::process::Command::new("sh");
    super::fixture::succeed(
        shell
            .args(["-c", write, name, body])
            .current_dir(scratch.path("")),
    );
}

#[cfg(unix)]
#[test]
fn a_missing_target_gets_the_command_that_installs_it() {
    let scratch = Scratch::new();
    script(&scratch, "rustc", "echo /absent/lib");
    let error = error_with_only_tools(&scratch, "flash --board pico --uf2 out.uf2");
    assert!(
        error.ends_with("rustup target add thumbv6m-none-eabi"),
        "{error}"
    );
    assert_eq!(scratch.files(), ["tools"]);
}

#[cfg(unix)]
#[test]
fn the_tool_gets_the_image_and_its_failure_is_ours() {
    let scratch = SERIES.scratch();
    let path = format!(
        "{}:{}",
        scratch.path("tools").display(),
        std::env::var("PATH").unwrap()
    );
    let flash = |flags: &str| {
        let mut command = scratch.command(&format!("flash m.lenc {flags}"));
        command
            .env("PATH", &path)
            .output()
            .unwrap()
            .status
            .success()
    };
    let record = r#"for last; do :; done; if [ -f "$last" ]; then cp "$last" got.elf; fi; echo "$@" >>calls"#;
    script(&scratch, "probe-rs", record);
    assert!(flash("--board microbit --probe 0d28:0204"));
    let calls = scratch.text("calls");
    assert!(
        calls.contains("download --verify --chip nRF51822_xxAA --probe=0d28:0204 /"),
        "{calls}"
    );
    assert!(
        calls.ends_with("reset --chip nRF51822_xxAA --probe=0d28:0204\n"),
        "{calls}"
    );
    assert!(flash("--board microbit --elf built.elf"));
    assert!(
        fs::read(scratch.path("got.elf")).unwrap() == fs::read(scratch.path("built.elf")).unwrap()
    );

    script(&scratch, "probe-rs", r#"[ "$1" = --version ]"#);
    assert!(!flash("--board microbit"));
}
