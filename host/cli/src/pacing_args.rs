//! The flags that limit packets, latency and bytes.

use std::path::Path;

use anyhow::Context;
use lenc_codec::{Model, Pacing};
use lenc_recording::Reader;

use crate::output::Output;
use crate::read_args::{ReadArgs, positive_number};
use crate::recording_fit::warn_of_other_channels;

// Not a doc comment, which clap would take for the help of the command that flattens it.
#[derive(clap::Args, Clone, Copy, Default, PartialEq)]
pub struct PacingArgs {
    /// The most bytes in a packet, framing included [default: 255, or the model's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(16..), help_heading = HEADING)]
    packet_bytes: Option<u8>,
    /// The most seconds from a sample until its packet leaves; without it packets are filled
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = HEADING)]
    max_latency: Option<f64>,
    /// A cap over any 10 s; the device coarsens its step to stay under it
    #[arg(long, value_name = "N", value_parser = positive_number, help_heading = HEADING)]
    pub bytes_per_second: Option<f64>,
}

const HEADING: &str = "Limits of the link";

impl PacingArgs {
    /// `pacing`, with the flags that were given in place of its own limits.
    pub fn over(&self, pacing: Pacing) -> Pacing {
        Pacing {
            packet_bytes: self.packet_bytes.unwrap_or(pacing.packet_bytes),
            max_latency: self.max_latency.or(pacing.max_latency),
            bytes_per_second: self.bytes_per_second.or(pacing.bytes_per_second),
        }
    }

    /// Loads a model, and overrules its limits. `rate` is the one given with --rate.
    pub fn load(&self, path: &Path, rate: Option<f64>) -> anyhow::Result<Model> {
        let mut model = Model::load(path)?;
        model.set_pacing(self.over(model.pacing()), rate)?;
        Ok(model)
    }

    /// Loads a model as [`Self::load`] does, and opens a recording that must suit it. A model without
    /// a rate takes the recording's.
    pub fn load_with_recording(
        &self,
        model: &Path,
        data: &Path,
        read: &ReadArgs,
        output: &Output,
    ) -> anyhow::Result<(Model, Reader)> {
        let mut model = Model::load(model)?;
        let (reader, name) = (read.open(data, output)?, data.display().to_string());
        let rate = (read.options().rate.or(model.layout().rate)).or(reader.layout().rate);
        model.set_pacing(self.over(model.pacing()), rate)?;
        model
            .check_layout(reader.layout())
            .with_context(|| name.clone())?;
        warn_of_other_channels(model.layout(), "the model", reader.layout(), &name, output);
        Ok((model, reader))
    }
}

fn seconds(text: &str) -> Result<f64, String> {
    match text.strip_suffix("ms") {
        Some(milliseconds) => positive_number(milliseconds).map(|value| value / 1000.0),
        None => positive_number(text.trim_end_matches('s')),
    }
}
