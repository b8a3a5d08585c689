//! Hands an image to the ecosystem's flashing tool.

use std::process::Command;

use crate::board::Loader;
use crate::{Board, Error, Image, tool};

const INSTALL_PROBE_RS: &str = "cargo install probe-rs-tools --locked";
const INSTALL_ESPFLASH: &str = "cargo install espflash --locked";

/// A flashing tool that has been found to be installed.
pub struct Flasher {
    program: &'static str,
    install: &'static str,
    /// The arguments before the image's path.
    download: Vec<String>,
    /// Those of a second run that starts the board, if it needs one.
    reset: Option<Vec<String>>,
}

impl Flasher {
    /// The tool for `board`. `device` chooses among several: a probe for probe-rs, a port for espflash.
    pub fn find(board: &Board, device: Option<&str>) -> Result<Self, Error> {
        let arguments = |fixed: &[&str], flag: &str| -> Vec<String> {
            let device = device.map(|device| format!("{flag}={device}"));
            fixed
                .iter()
                .map(ToString::to_string)
                .chain(device)
                .collect()
        };
        let flasher = match board.loader {
            Loader::ProbeRs { chip } => Self {
                program: "probe-rs",
                install: INSTALL_PROBE_RS,
                download: arguments(&["download", "--verify", "--chip", chip], "--probe"),
                reset: Some(arguments(&["reset", "--chip", chip], "--probe")),
            },
            Loader::Espflash => Self {
                program: "espflash",
                install: INSTALL_ESPFLASH,
                download: arguments(&["flash", "--chip", board.name], "--port"),
                reset: None,
            },
            Loader::None => {
                return Err(Error::Unsupported(format!(
                    "{} cannot be flashed; run it with lenc emulate",
                    board.name
                )));
            }
        };
        tool::run(
            Command::new(flasher.program).arg("--version"),
            flasher.install,
        )?;
        Ok(flasher)
    }

    /// Writes `image` to the board and starts it. The tool talks to the user on standard error.
    pub fn flash(&self, image: &Image) -> Result<(), Error> {
        let file = image.temporary_file()?;
        self.run(Command::new(self.program).args(&self.download).arg(&file))?;
        match &self.reset {
            Some(arguments) => self.run(Command::new(self.program).args(arguments)),
            None => Ok(()),
        }
    }

    fn run(&self, command: &mut Command) -> Result<(), Error> {
        let status = command.stdout(std::io::stderr()).status();
        let status = status.map_err(|error| tool::not_started(command, self.install, error))?;
        match status.success() {
            true => Ok(()),
            false => Err(tool::failed(
                command,
                format!("{status}; its own message is above"),
            )),
        }
    }
}

/// The command that `cargo run` gives an exported project's ELF to.
pub(crate) fn runner(board: &Board) -> String {
    match (&board.loader, &board.qemu) {
        (Loader::ProbeRs { chip }, _) => format!("probe-rs run --chip {chip}"),
        (Loader::Espflash, _) => format!("espflash flash --chip {}", board.name),
        (Loader::None, qemu) => (qemu.iter())
            .map(|qemu| {
                format!(
                    "{} {} -display none -serial pty -kernel",
                    qemu.program,
                    qemu.arguments.join(" ")
                )
            })
            .collect(),
    }
}
