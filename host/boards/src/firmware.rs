//! What a device should run.

use lenc_firmware::feed::Identity;
use lenc_shared::{Encoder, Params, Settings};

use crate::{BAUD_RATES, Error};

/// Rows per second where nothing says.
pub const DEFAULT_RATE: f64 = 100.0;
/// The rates that a board's timer is set for. Whether it keeps up depends on the model.
pub(crate) const RATES: std::ops::RangeInclusive<f64> = 1e-6..=1e5;

/// A model's encoder, checked.
#[derive(Clone, Debug)]
pub struct Model {
    words: Vec<u32>,
    settings: Settings,
}

impl Model {
    /// The encoder with these parameters. Its boot id is used only when a host feeds it.
    pub fn new(words: &[u32], settings: Settings) -> Result<Self, Error> {
        let params = Params::parse(words).map_err(|error| Error::Damaged(error.0))?;
        params.check().map_err(|error| Error::Damaged(error.0))?;
        Encoder::new(params, settings, &mut vec![0; params.memory_words()])
            .map_err(|_| Error::Damaged("settings"))?;
        let words = words.to_vec();
        Ok(Self { words, settings })
    }

    /// Its parameters.
    pub fn params(&self) -> Params<'_> {
        Params::parse(&self.words).expect("`new` has parsed them")
    }

    pub(crate) fn words(&self) -> &[u32] {
        &self.words
    }

    pub(crate) fn settings(&self) -> Settings {
        self.settings
    }

    pub(crate) fn identity(&self) -> Identity {
        Identity::new(self.params().header.id, &self.settings)
    }
}

/// A model or none, and how the sensor is sampled.
#[derive(Clone, Debug)]
pub struct Firmware {
    model: Option<Model>,
    channels: usize,
    /// The channels' names. They only ever become string literals.
    pub names: Vec<String>,
    /// Rows per second, or [`DEFAULT_RATE`].
    pub rate: Option<f64>,
    /// The UART's speed, one of [`BAUD_RATES`].
    pub baud: u32,
    /// Whether the sensor gives floats. It always does for a model that was trained on floats.
    pub floats: bool,
}

impl Firmware {
    /// Firmware that streams packets.
    pub fn new(model: Model) -> Self {
        let raw = Self::raw(model.params().channels.len());
        Self {
            model: Some(model),
            ..raw
        }
    }

    /// Firmware that prints its samples, for `lenc record`.
    pub fn raw(channels: usize) -> Self {
        Self {
            model: None,
            channels: channels.max(1),
            names: Vec::new(),
            rate: None,
            baud: lenc_link::DEFAULT_BAUD,
            floats: false,
        }
    }

    /// Its model.
    pub fn model(&self) -> Option<&Model> {
        self.model.as_ref()
    }

    /// Values in a row.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// Whether its samples are floats.
    pub fn takes_floats(&self) -> bool {
        self.floats || self.model().is_some_and(|m| !m.params().floats.is_empty())
    }

    /// The rate that a board samples at.
    pub fn sample_rate(&self) -> f64 {
        self.rate.unwrap_or(DEFAULT_RATE)
    }

    /// Bytes of flash for the model.
    pub fn model_bytes(&self) -> usize {
        self.model().map_or(0, |model| size_of_val(model.words()))
    }

    pub(crate) fn required_model(&self) -> Result<&Model, Error> {
        (self.model()).ok_or_else(|| Error::Unsupported("this needs a model".to_owned()))
    }

    pub(crate) fn check_for_boards(&self) -> Result<(), Error> {
        let (rate, baud) = (self.sample_rate(), self.baud);
        if !RATES.contains(&rate) {
            return Err(Error::Unsupported(format!(
                "the boards sample at {} to {} Hz, not at {rate}; use the C library with a driver of your own",
                RATES.start(),
                RATES.end()
            )));
        }
        match BAUD_RATES.contains(&baud) {
            true => Ok(()),
            false => Err(Error::Unsupported(format!(
                "the boards have no baud rate {baud}; choose one of {BAUD_RATES:?}"
            ))),
        }
    }
}
