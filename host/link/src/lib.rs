//! Serial ports and captures for lenc streams.
//!
//! [`choose_port`] finds the board, a [`Link`] reads from it through silence and unplugging, and a
//! [`Capture`] keeps what arrives. A `PseudoTerminal` stands in for a board on Unix.
//!
//! ```no_run
//! use std::time::Duration;
//! use lenc_link::{Capture, DEFAULT_BAUD, Event, Link, choose_port};
//!
//! let capture = Capture::create_numbered("walk.stream".as_ref())?;
//! let mut link = Link::open(&choose_port()?, DEFAULT_BAUD, Some(capture.clone()))?;
//! loop {
//!     match link.next(Duration::from_millis(100))? {
//!         Some(Event::Bytes(bytes)) => println!("{} bytes", bytes.len()),
//!         Some(Event::Closed) => break,
//!         Some(other) => eprintln!("{other}"),
//!         None => {}
//!     }
//! }
//! capture.finish()?;
//! # Ok::<(), lenc_link::Error>(())
//! ```

mod capture;
mod discovery;
mod error;
mod link;
mod port;
#[cfg(unix)]
mod pseudo_terminal;

pub use capture::Capture;
pub use discovery::choose_port;
pub use error::Error;
pub use link::{Event, Link};
pub use port::{DEFAULT_BAUD, open_port};
#[cfg(unix)]
pub use pseudo_terminal::PseudoTerminal;
pub use serialport::SerialPort;
