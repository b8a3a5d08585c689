//! Between a recording's values and the counts that the encoder takes.

use lenc_recording::Layout;
use lenc_shared::{MISSING, Params, SAMPLE_LIMIT};

use crate::{Error, Model};

/// Real sample rates differ from nominal ones by up to this share.
const RATE_TOLERANCE: f64 = 0.05;

/// Takes one channel from the encoder's units back to the data's.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    pub zero: f64,
    pub value_per_unit: f64,
}

impl Model {
    /// Refuses a recording whose rows are not this model's.
    pub fn check_layout(&self, layout: &Layout) -> Result<(), Error> {
        check_same_rows(self.layout(), layout)
    }

    /// Replaces `counts` with what a sensor would deliver for these whole rows. A row with a
    /// missing value becomes all [`MISSING`]. `first_row` only numbers the rows in an error.
    pub fn counts(
        &self,
        values: &[f64],
        first_row: u64,
        counts: &mut Vec<i32>,
    ) -> Result<(), Error> {
        let params = self.params();
        let channels = params.channels.len();
        counts.clear();
        for (row, values) in (first_row + 1..).zip(values.chunks_exact(channels)) {
            if values.iter().any(|value| value.is_nan()) {
                counts.resize(counts.len() + channels, MISSING);
                continue;
            }
            for (channel, &value) in values.iter().enumerate() {
                let count = count(&params, channel, value);
                let rmse = || self.rmse()[channel % self.rmse().len()];
                let problem = if count == MISSING
                    || count == i32::MAX
                    || count.checked_sub(params.channels[channel].offset).is_none()
                    || params.units(channel, count).unsigned_abs() > SAMPLE_LIMIT as u32
                {
                    "is too far from the training data to encode; name it with --missing if it marks a missing value"
                } else if params.floats.is_empty()
                    && value != f64::from(count)
                    && (value - f64::from(count)).abs() > rmse() / 4.0
                {
                    "is not a whole number, and the model was trained on a sensor's whole counts"
                } else {
                    counts.push(count);
                    continue;
                };
                let channel = self.layout().name(channel);
                return Err(Error::Value {
                    row,
                    channel,
                    value,
                    problem,
                });
            }
        }
        Ok(())
    }

    pub(crate) fn scales(&self) -> impl Iterator<Item = Scale> {
        let params = self.params();
        params
            .channels
            .iter()
            .enumerate()
            .map(move |(index, channel)| {
                let gain = params
                    .gains
                    .get(index)
                    .map_or(1.0, |&g| f64::from(g) / f64::from(1 << 24));
                let (origin, counts_per_value) = (params.floats.get(index))
                    .map_or((0.0, 1.0), |f| (f.origin.into(), f.counts_per_value.into()));
                Scale {
                    zero: origin + f64::from(channel.offset) / counts_per_value,
                    value_per_unit: 1.0 / (gain * counts_per_value),
                }
            })
    }
}

/// The count that a device makes of `value`.
pub(crate) fn count(params: &Params, channel: usize, value: f64) -> i32 {
    match params.floats.get(channel) {
        // Rounding the exact difference gives the bits of a device's subtraction in f32.
        Some(scale) => scale.count((value - f64::from(scale.origin)) as f32),
        None => (value + 0.5f64.copysign(value)) as i32,
    }
}

/// Rows match if they hold as many values, in the same shape and at the same rate where both
/// have one.
pub fn check_same_rows(expected: &Layout, found: &Layout) -> Result<(), Error> {
    let both_shaped = expected.shape.len() > 1 && found.shape.len() > 1;
    let sorted = |layout: &Layout| {
        let mut names = layout.names.clone();
        names.sort();
        names
    };
    let reordered = expected.names != found.names && sorted(expected) == sorted(found);
    let describe = |layout: &Layout| match &layout.shape[..] {
        _ if reordered => format!("the columns {}", layout.names.join(", ")),
        [] | [_] => format!("rows of {} values", layout.channels()),
        shape => format!("frames of shape {shape:?}"),
    };
    match reordered
        || expected.channels() != found.channels()
        || (both_shaped && expected.shape != found.shape)
    {
        false => match (expected.rate, found.rate) {
            (Some(expected), Some(found)) if (found / expected - 1.0).abs() > RATE_TOLERANCE => {
                Err(Error::Rate { expected, found })
            }
            _ => Ok(()),
        },
        true => Err(Error::Shape {
            expected: describe(expected),
            found: describe(found),
        }),
    }
}
