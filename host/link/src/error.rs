//! Why a port or a capture could not be used.

use std::io;
use std::path::PathBuf;

/// Why a port or a capture could not be used. A `String` on its own is the port's name.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// There is no such port.
    #[error(
        "the port {0} does not exist; check the cable, or leave out --port to look for the board"
    )]
    Missing(String),
    /// Another program has the port open.
    #[error("the port {0} is busy; close the serial monitor or other program that has it open")]
    Busy(String),
    /// The user may not open the port.
    #[error(
        "no permission to open {0}; join the group that owns it (dialout or uucp) and log in again"
    )]
    Denied(String),
    /// The rate would reset the board or hang up the line.
    #[error(
        "{0} baud is refused: 0 hangs up the line, and 1200 sends many boards to their boot loader"
    )]
    UnsafeBaud(u32),
    /// Any other refusal to open a port.
    #[error("cannot use {port} as a serial port: {cause}")]
    Port {
        /// The port's name.
        port: String,
        /// What the system said.
        cause: serialport::Error,
    },
    /// No port, or more than one, could be the board.
    #[error("{}", describe_choice(.candidates))]
    NoObviousPort {
        /// Each port's name, with what is known of its device.
        candidates: Vec<String>,
    },
    /// A capture would have replaced a file.
    #[error("{} already exists, and a capture is never overwritten; choose another name", .0.display())]
    CaptureExists(PathBuf),
    /// A capture could not be written.
    #[error("cannot write {}: {cause}", path.display())]
    Capture {
        /// The capture's file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

fn describe_choice(candidates: &[String]) -> String {
    if candidates.is_empty() {
        return "found no serial port; plug the board in with a data cable, or give --port"
            .to_owned();
    }
    format!(
        "cannot tell which port is the board; give --port with one of: {}",
        candidates.join(", ")
    )
}
