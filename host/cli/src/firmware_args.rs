//! The flags of the commands that make firmware.

use std::path::Path;

use anyhow::ensure;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use lenc_boards::{BOARDS, Board, Firmware};
use lenc_codec::Model;
use lenc_recording::MAX_CHANNELS;

use crate::pacing_args::PacingArgs;
use crate::read_args::positive_number;

// Not a doc comment, which clap would take for the help of the command that flattens it.
#[derive(clap::Args)]
pub struct FirmwareArgs {
    /// Rows per second to sample at [default: the model's, or 100]
    #[arg(long, value_name = "HZ", value_parser = positive_number)]
    rate: Option<f64>,
    /// Values in a row, for firmware without a model [default: 1]
    #[arg(long, value_name = "N", conflicts_with = "model",
          value_parser = clap::value_parser!(u32).range(1..=MAX_CHANNELS as i64))]
    channels: Option<u32>,
    /// The speed of the board's UART
    #[arg(long, default_value_t = lenc_link::DEFAULT_BAUD)]
    baud: u32,
    #[command(flatten)]
    pacing: PacingArgs,
}

impl FirmwareArgs {
    /// Firmware for the model at `path`, and that model; or firmware that prints raw samples.
    pub fn firmware(&self, path: Option<&Path>) -> anyhow::Result<(Firmware, Option<Model>)> {
        let model = path
            .map(|path| self.pacing.load(path, self.rate))
            .transpose()?;
        let mut firmware = match &model {
            Some(model) => firmware_for(model)?,
            None => {
                ensure!(
                    self.pacing == PacingArgs::default(),
                    "the limits of the link need a model, as raw samples are sent as text"
                );
                Firmware::raw(self.channels.unwrap_or(1) as usize)
            }
        };
        firmware.rate = self.rate.or(firmware.rate);
        firmware.baud = self.baud;
        Ok((firmware, model))
    }
}

/// Firmware that runs `model`.
pub fn firmware_for(model: &Model) -> anyhow::Result<Firmware> {
    let mut firmware = Firmware::new(lenc_boards::Model::new(model.words(), model.settings())?);
    firmware.rate = model.layout().rate;
    firmware.names = model.layout().names.clone();
    Ok(firmware)
}

/// Parses `--board`, and lists the boards that `offered` chooses in the help.
pub fn board_parser(offered: fn(&Board) -> bool) -> impl TypedValueParser<Value = &'static Board> {
    let names = BOARDS.iter().map(move |board| {
        PossibleValue::new(board.name)
            .help(board.description)
            .hide(!offered(board))
    });
    PossibleValuesParser::new(names).try_map(|name| Board::named(&name))
}
