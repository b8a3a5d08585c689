//! What the rows of a recording mean.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Cause;

/// The most values that one row may hold.
pub const MAX_CHANNELS: usize = 1 << 22;

/// The shape, names, units and rate that all rows of a recording share.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// The shape of one row: `[]` for a 1-D array, `[channels]` for a table, more for frames.
    pub shape: Vec<usize>,
    /// One name for each channel, or none.
    pub names: Vec<String>,
    /// One unit for each channel, or none.
    pub units: Vec<String>,
    /// Rows per second, where known.
    pub rate: Option<f64>,
}

/// The floating-point width that values are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// 32 bits: exact for whole numbers up to 16,777,216.
    Single,
    /// 64 bits.
    Double,
}

/// A layout as it is kept inside formats that have no place for one. The rate is text so that it
/// comes back to the last bit.
#[derive(Serialize, Deserialize)]
struct Annotation {
    shape: Vec<usize>,
    names: Vec<String>,
    units: Vec<String>,
    rate: Option<String>,
}

const ANNOTATION_TAG: &[u8] = b"lenc ";

impl Layout {
    /// The number of values in one row.
    pub fn channels(&self) -> usize {
        self.shape.iter().fold(1, |n, &side| n.saturating_mul(side))
    }

    /// The name and unit of a channel (from 0) as `name (unit)`, with a stand-in for a missing name.
    pub fn label(&self, channel: usize) -> String {
        let name = self.name(channel);
        match self.unit(channel) {
            "" => name,
            unit => format!("{name} ({unit})"),
        }
    }

    /// The name of a channel (from 0), or a stand-in such as `ch2`, or `ch2_7` in a frame.
    pub fn name(&self, channel: usize) -> String {
        match self.names.get(channel) {
            Some(name) if !name.is_empty() => name.clone(),
            _ => crate::heading::stand_in(&self.shape, channel),
        }
    }

    /// The unit of a channel (from 0), empty if unknown.
    pub fn unit(&self, channel: usize) -> &str {
        self.units.get(channel).map_or("", String::as_str)
    }

    pub(crate) fn check(&self) -> Result<(), Cause> {
        let channels = self.channels();
        let fits = |texts: &[String]| texts.is_empty() || texts.len() == channels;
        let problem = if !(1..=MAX_CHANNELS).contains(&channels) {
            format!(
                "a row must hold 1 to {MAX_CHANNELS} values, but its shape is {:?}",
                self.shape
            )
        } else if !fits(&self.names) || !fits(&self.units) {
            format!("the names or units are not one for each of the {channels} channels")
        } else if let Some(rate) = self.rate.filter(|rate| !(rate.is_finite() && *rate > 0.0)) {
            format!("the rate must be above 0 Hz, not {rate}")
        } else {
            return Ok(());
        };
        Err(Cause::Mismatch(problem))
    }

    /// Drops the lists of names and units that say nothing.
    pub(crate) fn without_blanks(mut self) -> Self {
        for texts in [&mut self.names, &mut self.units] {
            if texts.iter().all(String::is_empty) {
                texts.clear();
            }
        }
        self
    }

    pub(crate) fn to_annotation(&self) -> Vec<u8> {
        let annotation = Annotation {
            shape: self.shape.clone(),
            names: self.names.clone(),
            units: self.units.clone(),
            rate: self.rate.map(|rate| rate.to_string()),
        };
        let json = serde_json::to_vec(&annotation).expect("strings and integers serialise");
        [ANNOTATION_TAG, &json].concat()
    }

    /// The layout in `bytes`, if they start with an annotation for this many channels.
    pub(crate) fn from_annotation(bytes: &[u8], channels: usize) -> Option<Self> {
        let mut json = serde_json::Deserializer::from_slice(bytes.strip_prefix(ANNOTATION_TAG)?);
        let Annotation {
            shape,
            names,
            units,
            rate,
        } = Annotation::deserialize(&mut json).ok()?;
        let rate = rate.and_then(|rate| rate.parse().ok());
        let layout = Self {
            shape,
            names,
            units,
            rate,
        };
        (layout.channels() == channels && layout.check().is_ok()).then_some(layout)
    }
}

/// One line, such as `2 channels at 360 Hz: MLII (mV), V5 (mV)`.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LISTED: usize = 16;
        let channels = self.channels();
        if self.shape.len() > 1 {
            let sides: Vec<_> = self.shape.iter().map(usize::to_string).collect();
            write!(f, "frames of {}", sides.join("x"))?;
        } else {
            write!(
                f,
                "{channels} channel{}",
                if channels == 1 { "" } else { "s" }
            )?;
        }
        match self.rate {
            Some(rate) => write!(f, " at {} Hz", rate as f32)?,
            None => write!(f, ", rate unknown")?,
        }
        if !self.names.is_empty() || !self.units.is_empty() {
            let labels: Vec<_> = (0..channels.min(LISTED)).map(|c| self.label(c)).collect();
            let more = if channels > LISTED { ", ..." } else { "" };
            write!(
                f,
                ": {}{more}",
                labels.join(", ").replace(char::is_control, " ")
            )?;
        }
        Ok(())
    }
}
