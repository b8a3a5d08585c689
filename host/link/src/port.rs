//! Opens a serial port the way that boards expect.

use std::io;
use std::time::Duration;

use serialport::{ClearBuffer, ErrorKind, SerialPort};

use crate::Error;

/// The rate of lenc firmware and of most sketches. USB ports ignore it.
pub const DEFAULT_BAUD: u32 = 115_200;

/// How long a read or write waits before it reports `TimedOut`.
const TIMEOUT: Duration = Duration::from_millis(100);

/// Opens a port for this program alone, with DTR set and a timeout of 100 ms.
///
/// A real port's stale input is dropped. A pseudo-terminal's is kept: it is the start of what an
/// emulator has sent.
pub fn open_port(name: &str, baud: u32) -> Result<Box<dyn SerialPort>, Error> {
    if matches!(baud, 0 | 1200) {
        return Err(Error::UnsafeBaud(baud));
    }
    let is_pseudo = is_pseudo_terminal(name);
    let baud = if is_pseudo && cfg!(target_os = "macos") {
        0
    } else {
        baud
    };
    // USB boards such as the Pico send nothing until DTR is set. Where there is no such line, the
    // failure to set it is ignored.
    let builder = serialport::new(name, baud)
        .timeout(TIMEOUT)
        .dtr_on_open(true);
    let open = || -> serialport::Result<Box<dyn SerialPort>> {
        #[cfg(unix)]
        if is_pseudo {
            // The exclusive mark on a pseudo-terminal would outlive a killed reader. The lock that
            // remains still keeps a second one out.
            let mut port = builder.open_native()?;
            port.set_exclusive(false)?;
            return Ok(Box::new(port));
        }
        let port = builder.open()?;
        port.clear(ClearBuffer::Input)?;
        Ok(port)
    };
    let port = name.to_owned();
    open().map_err(|cause| match cause.kind() {
        // Windows gives the same kind for a port that is missing.
        ErrorKind::NoDevice if cfg!(unix) => Error::Busy(port),
        ErrorKind::Io(io::ErrorKind::NotFound) => Error::Missing(port),
        ErrorKind::Io(io::ErrorKind::PermissionDenied) => Error::Denied(port),
        _ => Error::Port { port, cause },
    })
}

pub(crate) fn is_pseudo_terminal(name: &str) -> bool {
    let prefix = if cfg!(target_os = "macos") {
        "/dev/ttys"
    } else {
        "/dev/pts/"
    };
    std::fs::canonicalize(name).is_ok_and(|path| path.to_string_lossy().starts_with(prefix))
}
