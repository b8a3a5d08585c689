//! `lenc export`.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use lenc_boards::{Board, Exported, export_c, export_project};
use serde::Serialize;

use crate::board_fit::check_for_board;
use crate::firmware_args::{FirmwareArgs, board_parser};
use crate::output::Output;

/// Write a firmware project for your own sensor, or a C library
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("kind").args(["board", "c"]).required(true), after_help = "\
Examples:
  lenc export ecg.lenc --board pico -o monitor
  lenc export --board nrf52840 --channels 6 --rate 50 --floats -o recorder
  lenc export ecg.lenc --c cortex-m4f -o lib/lenc")]
pub struct Args {
    /// A model from `lenc train`; without one the project prints raw samples for `lenc record`
    model: Option<PathBuf>,
    /// A new folder, or an earlier export, in which only the generated files are replaced
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Write a Rust project for this board
    #[arg(long, value_parser = board_parser(|board| board.adc_inputs > 0))]
    board: Option<&'static Board>,
    /// Build a static library and header: for cortex-m0, -m0plus, -m3, -m4, -m7 or -m33 (add f for
    /// hard floats: cortex-m4f), riscv32imc, riscv32imac, host, or any Rust target
    #[arg(
        long,
        value_name = "TARGET",
        requires = "model",
        conflicts_with = "baud"
    )]
    c: Option<String>,
    /// The sensor gives floats; a model trained on floats implies it
    #[arg(long)]
    floats: bool,
    #[command(flatten)]
    firmware: FirmwareArgs,
}

#[derive(Serialize)]
struct Written {
    output: String,
    /// Whether an earlier export was there.
    updated: bool,
    board: Option<&'static str>,
    c_target: Option<String>,
    model_bytes: usize,
}

pub fn run(args: Args, output: &Output) -> anyhow::Result<()> {
    ensure!(
        !lenc_recording::is_standard_stream(&args.output),
        "an export is a folder, and cannot go to standard output"
    );
    let (mut firmware, model) = args.firmware.firmware(args.model.as_deref())?;
    firmware.floats = args.floats;
    let exported = match args.board {
        Some(board) => {
            check_for_board(&firmware, model.as_ref(), board, output)?;
            export_project(&firmware, board, &args.output)?
        }
        None => {
            let target = args.c.as_deref().context("give --board or --c")?;
            output.note("building the library");
            export_c(&firmware, target, &args.output)?
        }
    };
    output.result(&Written {
        output: args.output.display().to_string(),
        updated: exported == Exported::Updated,
        board: args.board.map(|board| board.name),
        c_target: args.c,
        model_bytes: firmware.model_bytes(),
    })
}

impl fmt::Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let folder = &self.output;
        match (self.updated, self.board) {
            (true, _) => write!(f, "replaced the model in {folder}"),
            (false, Some(_)) => write!(
                f,
                "wrote {folder}; put your sensor in src/sensor.rs there, then flash with `cargo run --release`"
            ),
            (false, None) => write!(
                f,
                "wrote {folder}, which is a CMake project, a Zephyr module and an Arduino library; src/lenc.h has the interface"
            ),
        }
    }
}
