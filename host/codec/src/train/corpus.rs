//! The training data: stretches of complete rows, split for validation, and sampled.

use lenc_recording::{Layout, Recording};
use lenc_shared::Params;
use rand::RngExt;
use rand::rngs::StdRng;

use crate::Error;
use crate::model::{check_same_rows, count};

/// The fewest complete rows that can be trained on.
pub const MIN_TRAINING_ROWS: usize = 64;
/// The end of the data is held out in one piece, since what comes last is most like what comes
/// next, and a piece from the middle would share its person or place with the rest.
const VALIDATION_SHARE: f64 = 0.15;

/// Runs of consecutive complete rows.
pub(crate) type Stretches<'a> = Vec<&'a [f64]>;

pub(crate) struct Corpus<'a> {
    pub layout: Layout,
    pub all: Stretches<'a>,
    pub training: Stretches<'a>,
    pub validation: Stretches<'a>,
}

impl<'a> Corpus<'a> {
    pub fn new(recordings: &'a [Recording]) -> Result<Self, Error> {
        let mut layout = recordings
            .first()
            .map(|first| first.layout.clone())
            .unwrap_or_default();
        let channels = layout.channels();
        let mut all = Vec::new();
        for recording in recordings {
            check_same_rows(&layout, &recording.layout)?;
            layout.rate = layout.rate.or(recording.layout.rate);
            if let Some(at) = recording.values.iter().position(|value| value.abs() > 1e30) {
                return Err(Error::Value {
                    row: (at / channels + 1) as u64,
                    channel: layout.name(at % channels),
                    value: recording.values[at],
                    problem: "is too large; name it with --missing if it marks a missing value",
                });
            }
            all.extend(complete_stretches(&recording.values, channels));
        }
        let rows = all.iter().map(|stretch| stretch.len() / channels).sum();
        if rows < MIN_TRAINING_ROWS {
            return Err(Error::TooLittleData {
                rows,
                needed: MIN_TRAINING_ROWS,
            });
        }

        let mut left = (rows as f64 * (1.0 - VALIDATION_SHARE)) as usize * channels;
        let (mut training, mut validation) = (Vec::new(), Vec::new());
        for stretch in &all {
            let (early, late) = stretch.split_at(left.min(stretch.len()));
            left -= early.len();
            training.extend(Some(early).filter(|part| !part.is_empty()));
            validation.extend(Some(late).filter(|part| !part.is_empty()));
        }
        Ok(Self {
            layout,
            all,
            training,
            validation,
        })
    }

    pub fn channels(&self) -> usize {
        self.layout.channels()
    }

    /// The most rows that a window can have, if both parts are to hold a few.
    pub fn longest_window(&self) -> usize {
        let longest = |part: &Stretches| {
            let lengths: Vec<_> = part
                .iter()
                .map(|stretch| stretch.len() / self.channels())
                .collect();
            typical_length(&lengths).min(lengths.iter().sum::<usize>() / 3)
        };
        longest(&self.training)
            .min(longest(&self.validation))
            .max(1)
    }
}

fn complete_stretches(values: &[f64], channels: usize) -> Stretches<'_> {
    let (mut stretches, mut start) = (Vec::new(), 0);
    let gaps = values
        .chunks_exact(channels)
        .enumerate()
        .filter(|(_, row)| row.iter().any(|v| v.is_nan()));
    for end in gaps.map(|(row, _)| row * channels).chain([values.len()]) {
        if end > start {
            stretches.push(&values[start..end]);
        }
        start = end + channels;
    }
    stretches
}

/// A length that the stretches holding two thirds of the rows reach.
fn typical_length(lengths: &[usize]) -> usize {
    let mut sorted = lengths.to_vec();
    sorted.sort_unstable();
    let mut left = sorted.iter().sum::<usize>() / 3;
    let reached = sorted.into_iter().find(|&length| {
        let passed = length > left;
        left = left.saturating_sub(length);
        passed
    });
    reached.unwrap_or(0)
}

/// Stretches in the encoder's units, confined to the matrix's range.
pub(crate) struct Signal {
    pub channels: usize,
    stretches: Vec<Vec<i16>>,
}

/// Runs of consecutive windows, row after row.
pub(crate) struct Sample {
    pub values: Vec<i16>,
    /// Windows in a run.
    pub run: usize,
}

impl Signal {
    pub fn new(params: &Params, stretches: &[&[f64]]) -> Self {
        let units = |(&value, (index, range)): (&f64, (usize, &lenc_shared::params::Channel))| {
            let units = params.units(index, count(params, index, value));
            units.clamp(range.low.into(), range.high.into()) as i16
        };
        let ranges = params.channels.iter().enumerate().cycle();
        Self {
            channels: params.channels.len(),
            stretches: (stretches.iter())
                .map(|s| s.iter().zip(ranges.clone()).map(units).collect())
                .collect(),
        }
    }

    pub fn values(&self) -> usize {
        self.stretches.iter().map(Vec::len).sum()
    }

    /// About `windows` windows of `rows`, in runs of up to `run` that start at random rows.
    pub fn sample(&self, rows: usize, run: usize, windows: usize, rng: &mut StdRng) -> Sample {
        let lengths: Vec<_> = self
            .stretches
            .iter()
            .map(|s| s.len() / self.channels)
            .collect();
        let run = run.min(typical_length(&lengths) / rows).max(1);
        let ends = lengths.iter().scan(0, |starts, length| {
            *starts += (length + 1).saturating_sub(run * rows);
            Some(*starts)
        });
        let ends: Vec<usize> = ends.collect();
        let (runs, starts) = (windows.div_ceil(run), ends[ends.len() - 1]);
        let mut values = Vec::with_capacity(runs * run * rows * self.channels);
        for index in 0..runs {
            // One run from each equal part, so that every sample covers all of the data.
            let pick = (index * starts + rng.random_range(0..starts)) / runs;
            let stretch = ends.partition_point(|&end| end <= pick);
            let first = pick - stretch.checked_sub(1).map_or(0, |before| ends[before]);
            values.extend(
                &self.stretches[stretch][first * self.channels..][..run * rows * self.channels],
            );
        }
        Sample { values, run }
    }
}

impl Sample {
    pub fn floats(&self) -> Vec<f32> {
        self.values.iter().map(|&value| value.into()).collect()
    }
}
