//! The flags of every command that opens a serial port.

use lenc_link::{DEFAULT_BAUD, choose_port};

// Not a doc comment, which clap would take for the help of the command that flattens it.
#[derive(clap::Args)]
pub struct PortArgs {
    /// The serial port [default: the only USB serial port]
    #[arg(short, long)]
    port: Option<String>,
    /// The port's speed; USB boards ignore it
    #[arg(long, default_value_t = DEFAULT_BAUD)]
    pub baud: u32,
}

impl PortArgs {
    /// The port that was given, or else the only plausible one.
    pub fn name(&self) -> Result<String, lenc_link::Error> {
        self.port.clone().map_or_else(choose_port, Ok)
    }
}
