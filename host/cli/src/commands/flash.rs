//! `lenc flash`.

use std::fmt;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use lenc_boards::{Board, Error, Flasher, Image};
use lenc_recording::AtomicFile;
use serde::Serialize;

use crate::board_fit::check_for_board;
use crate::firmware_args::{FirmwareArgs, board_parser};
use crate::output::Output;
use crate::paths::{check_firmware_output, refuse_overwriting_inputs};

/// Build firmware that samples the board's ADC, and put it on the board
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lenc flash --board pico --channels 2 --rate 250 --uf2 record.uf2
  lenc flash ecg.lenc --board nrf52840 --max-latency 1")]
pub struct Args {
    /// A model from `lenc train`; without one the board prints raw samples for `lenc record`
    model: Option<PathBuf>,
    /// The board
    #[arg(long, value_parser = board_parser(|board| board.adc_inputs > 0))]
    board: &'static Board,
    /// Write this file to copy to the Pico's drive, and flash nothing
    #[arg(long, value_name = "FILE", group = "destination")]
    uf2: Option<PathBuf>,
    /// Write this file for a tool of your own, and flash nothing
    #[arg(long, value_name = "FILE", group = "destination")]
    elf: Option<PathBuf>,
    /// Which of several devices: a probe as VID:PID[:SERIAL], or the ESP32-C3's port
    #[arg(long, visible_alias = "port", group = "destination")]
    probe: Option<String>,
    #[command(flatten)]
    firmware: FirmwareArgs,
}

#[derive(Serialize)]
struct Flashed {
    board: &'static str,
    /// The file that was written instead.
    file: Option<String>,
    flash_bytes: usize,
    model_bytes: usize,
    buffer_bytes: usize,
}

pub fn run(args: Args, output: &Output) -> anyhow::Result<()> {
    let board = args.board;
    let (firmware, model) = args.firmware.firmware(args.model.as_deref())?;
    let sizes = check_for_board(&firmware, model.as_ref(), board, output)?;
    let build = || {
        output.note(format_args!(
            "building for {}; the first time takes a minute or two",
            board.description
        ));
        Image::build(&firmware, board)
    };
    let path = args.uf2.as_ref().or(args.elf.as_ref());
    let image = match path {
        Some(path) => {
            if args.uf2.is_some() {
                board.uf2_family()?;
            }
            refuse_overwriting_inputs(path, &args.model)?;
            check_firmware_output(path)?;
            let mut file = AtomicFile::create(path)?;
            let image = build()?;
            let uf2 = args.uf2.is_some().then(|| image.uf2()).transpose()?;
            let written = file.write_all(uf2.as_deref().unwrap_or(image.elf()));
            written.with_context(|| format!("cannot write {}", path.display()))?;
            file.commit()?;
            image
        }
        None => {
            let flasher =
                Flasher::find(board, args.probe.as_deref()).map_err(|error| match error {
                    Error::MissingTool { .. } if board.uf2_family().is_ok() => {
                        anyhow::anyhow!("{error}; or, with no probe, give --uf2 FILE")
                    }
                    error => error.into(),
                })?;
            let image = build()?;
            flasher.flash(&image)?;
            image
        }
    };
    path.map_or(*output, |path| output.beside(path))
        .result(&Flashed {
            board: board.name,
            file: path.map(|path| path.display().to_string()),
            flash_bytes: image.flash_bytes()?,
            model_bytes: firmware.model_bytes(),
            buffer_bytes: sizes.bytes(),
        })
}

impl fmt::Display for Flashed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => write!(f, "wrote {file} for {}", self.board)?,
            None => write!(f, "flashed {}", self.board)?,
        }
        write!(
            f,
            ": {} bytes of flash, {} of them the model, and {} bytes of RAM for buffers",
            self.flash_bytes, self.model_bytes, self.buffer_bytes
        )
    }
}
