//! A board's ELF in QEMU, with its UART on QEMU's standard streams.

use std::io::Read;
use std::process::{Child, Command, Stdio};

use tempfile::TempPath;

use super::Emulator;
use crate::firmware::RATES;
use crate::{Board, Error, Firmware, Image, tool};

const INSTALL: &str = if cfg!(target_os = "macos") {
    "brew install qemu"
} else if cfg!(windows) {
    "winget install SoftwareFreedomConservancy.QEMU"
} else {
    "sudo apt-get install qemu-system-arm qemu-system-misc"
};

/// A running QEMU, which is killed when this is dropped.
pub struct Process {
    qemu: Child,
    watchdog: Option<Child>,
    _elf: TempPath,
}

pub fn start(firmware: &Firmware, board: &'static Board) -> Result<Emulator, Error> {
    let machine = board.qemu()?;
    tool::run(Command::new(machine.program).arg("--version"), INSTALL)?;
    // Fed samples need no timer, so its limits need not refuse a model.
    let mut firmware = firmware.clone();
    firmware.rate = firmware.rate.filter(|rate| RATES.contains(rate));
    let elf = Image::build(&firmware, board)?.temporary_file()?;
    let mut command = Command::new(machine.program);
    command
        .args(machine.arguments)
        .args(["-display", "none", "-monitor", "none"]);
    command.args([
        "-chardev",
        "stdio,id=uart,signal=off",
        "-serial",
        "chardev:uart",
    ]);
    command.arg("-kernel").arg(&elf);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut qemu = command
        .spawn()
        .map_err(|error| tool::not_started(&command, INSTALL, error))?;
    let (input, output) = qemu
        .stdin
        .take()
        .zip(qemu.stdout.take())
        .expect("both are piped");
    let process = Process {
        watchdog: watchdog(&qemu),
        qemu,
        _elf: elf,
    };
    Ok(Emulator::new(input, output, Some(process)))
}

/// QEMU ignores the end of its input, and would spin for ever if lenc were killed. Where there is a
/// shell, this one waits for lenc's end of a pipe to close, and then ends QEMU.
fn watchdog(qemu: &Child) -> Option<Child> {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", "read line; kill \"$0\""])
        .arg(qemu.id().to_string());
    shell
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .ok()
}

impl Process {
    /// What QEMU said before it ended.
    pub fn complaint(&mut self) -> String {
        let mut text = String::new();
        if let Some(errors) = &mut self.qemu.stderr {
            let _ = errors.read_to_string(&mut text);
        }
        text.lines().next().unwrap_or_default().to_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // The watchdog goes first, so that it never signals an id that has been reused.
        for child in self.watchdog.iter_mut().chain([&mut self.qemu]) {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
