//! The flags of every command that decodes a stream.

use lenc_codec::{Backend, Layout, Model, StreamDecoder};

use crate::read_args::positive_number;

// Not a doc comment, which clap would take for the help of the command that flattens it.
#[derive(clap::Args, Clone, Copy, Default)]
pub struct DecodeArgs {
    /// Start at the first row that arrived, without NaN back to the device's start
    #[arg(long)]
    skip_lead: bool,
    /// Rows per second; wins over the model's rate
    #[arg(long, value_name = "HZ", value_parser = positive_number)]
    rate: Option<f64>,
    /// Where the network runs: flex, ndarray or wgpu
    #[arg(long, default_value = "flex")]
    backend: Backend,
}

impl DecodeArgs {
    pub fn decoder<'m>(&self, model: &'m Model) -> anyhow::Result<StreamDecoder<'m>> {
        let mut decoder = StreamDecoder::with_backend(model, self.backend)?;
        if self.skip_lead {
            decoder.skip_lead();
        }
        Ok(decoder)
    }

    /// The rate of the decoded rows.
    pub fn rate(&self, model: &Model) -> Option<f64> {
        self.rate.or(model.layout().rate)
    }

    /// The layout of the decoded rows.
    pub fn layout(&self, model: &Model) -> Layout {
        Layout {
            rate: self.rate(model),
            ..model.layout().clone()
        }
    }
}
