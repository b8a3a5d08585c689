//! Chooses how a sensor's values become the encoder's units, in which all channels may have the
//! same error.

use lenc_shared::params::{Channel, FloatScale};

use super::corpus::Corpus;
use super::options::{Target, TrainOptions};
use crate::Error;
use crate::draft::Draft;

/// The error in units where the range allows: fine enough for rounding not to count.
const USUAL_UNIT_ERROR: f64 = 16.0;
const LEAST_UNIT_ERROR: f64 = 3.0;
/// Whole counts with an error up to this go to the matrix as they are.
const MOST_UNSCALED_ERROR: f64 = 64.0;
/// An extreme that this share of the values sits on is the end of the sensor's range.
const RAIL_SHARE: f64 = 0.002;

/// What the data of one channel look like.
#[derive(Clone, Copy)]
struct Spread {
    median: f64,
    deviation: f64,
    least: f64,
    most: f64,
    /// Whether `least` and `most` are rails.
    rails: [bool; 2],
}

pub(crate) struct Survey {
    spreads: Vec<Spread>,
    whole_numbers: bool,
    pub frames: bool,
}

/// The way into the encoder for one set of errors.
#[derive(Clone)]
pub(crate) struct Front {
    /// Has the channels, their gains and their float scales.
    pub draft: Draft,
    /// The error asked for, in the data's units: one value, or one for each channel.
    pub rmse: Vec<f64>,
    /// The RMS error in units that meets it.
    pub unit_error: f32,
    /// The error in units that the promises are multiples of.
    pub promised_error: f32,
}

impl Survey {
    pub fn new(corpus: &Corpus, frames: bool) -> Self {
        let channels = corpus.channels();
        let rows = || {
            corpus
                .all
                .iter()
                .flat_map(|stretch| stretch.chunks_exact(channels))
        };
        let count = rows().count();
        let some_rows: Vec<_> = rows().step_by(count.div_ceil(2000)).collect();
        let (mut spreads, mut reaches) = (Vec::new(), Vec::new());
        for channel in 0..channels {
            let mut column: Vec<f64> = some_rows.iter().map(|row| row[channel]).collect();
            column.sort_unstable_by(f64::total_cmp);
            let (median, tail) = (column[column.len() / 2], 1 + column.len() / 1000);
            let usual = (median - column[tail]).max(column[column.len() - 1 - tail] - median);
            // A lone glitch must not set the deviation, and with it the error that an SNR allows.
            reaches.push(if usual > 0.0 { 3.0 * usual } else { f64::MAX });
            spreads.push(Spread {
                median,
                deviation: 0.0,
                least: median,
                most: median,
                rails: [false; 2],
            });
        }
        let mut sums = vec![[0.0; 2]; channels];
        for row in rows() {
            for (((spread, sum), &value), reach) in
                spreads.iter_mut().zip(&mut sums).zip(row).zip(&reaches)
            {
                (spread.least, spread.most) = (spread.least.min(value), spread.most.max(value));
                let centred = (value - spread.median).clamp(-reach, *reach);
                *sum = [sum[0] + centred, sum[1] + centred * centred];
            }
        }
        // A frame's values come from like cells, which share their range.
        let group = if frames { channels } else { 1 };
        for (index, group) in spreads.chunks_mut(group).enumerate() {
            let columns = index * group.len()..(index + 1) * group.len();
            let least = group.iter().map(|s| s.least).fold(f64::MAX, f64::min);
            let most = group.iter().map(|s| s.most).fold(f64::MIN, f64::max);
            let rails = [least, most].map(|end| {
                let hits = rows()
                    .flat_map(|row| &row[columns.clone()])
                    .filter(|&&value| value == end)
                    .count();
                least < most && hits as f64 > (RAIL_SHARE * (count * group.len()) as f64).max(200.0)
            });
            for (spread, sum) in group.iter_mut().zip(&sums[columns]) {
                let [mean, square] = sum.map(|sum| sum / count as f64);
                let deviation = (square - mean * mean).max(0.0).sqrt();
                *spread = Spread {
                    deviation,
                    least,
                    most,
                    rails,
                    ..*spread
                };
            }
        }
        let whole =
            |&value: &f64| value == f64::from(value as i32) && value.abs() < f64::from(1 << 30);
        let whole_numbers = corpus.all.iter().all(|stretch| stretch.iter().all(whole));
        Self {
            spreads,
            whole_numbers,
            frames,
        }
    }

    /// The errors that `target` stands for. A byte target starts from 20 dB.
    pub fn rmse(&self, target: &Target) -> Result<Vec<f64>, Error> {
        match target {
            Target::Bytes => Ok(self.rmse_for_snr(20.0)),
            Target::Snr(decibels) if (0.0..=140.0).contains(decibels) => {
                Ok(self.rmse_for_snr(*decibels))
            }
            Target::Snr(_) => Err(Error::Options("--snr must lie between 0 and 140 dB".into())),
            Target::Rmse(values) if ![1, self.spreads.len()].contains(&values.len()) => {
                Err(Error::Options(format!(
                    "--rmse has {} values; give one, or one for each of the {} channels",
                    values.len(),
                    self.spreads.len()
                )))
            }
            Target::Rmse(values) if values.iter().all(|value| (1e-30..1e30).contains(value)) => {
                Ok(values.clone())
            }
            Target::Rmse(_) => Err(Error::Options("--rmse must be above 0".into())),
        }
    }

    pub fn rmse_for_snr(&self, decibels: f64) -> Vec<f64> {
        let group = if self.frames { self.spreads.len() } else { 1 };
        let errors = self.spreads.chunks(group).map(|group| {
            let variance =
                group.iter().map(|s| s.deviation.powi(2)).sum::<f64>() / group.len() as f64;
            match variance.sqrt() * 10f64.powf(-decibels / 20.0) {
                // A constant channel has no scale of its own.
                ..1e-30 if self.whole_numbers => 0.25,
                ..1e-30 => 1e-4 * group[0].median.abs().max(1.0),
                error => error,
            }
        });
        errors.collect()
    }

    /// The front for `rmse`. A channel with a weight above 1 is quantised that much finer.
    pub fn front(
        &self,
        rmse: &[f64],
        weights: &[f64],
        options: &TrainOptions,
    ) -> Result<Front, Error> {
        // Whole counts are exact long before a gain runs out of bits.
        let floor = if self.whole_numbers { 0.125 } else { 0.0 };
        let rmse: Vec<f64> = rmse.iter().map(|rmse| rmse.max(floor)).collect();
        let asked = |channel: usize| rmse[channel % rmse.len()];
        let weighted = |channel: usize| asked(channel) / weights.get(channel).unwrap_or(&1.0);
        let spreads = || self.spreads.iter().enumerate();
        let reach =
            spreads().map(|(c, s)| (s.most - s.median).max(s.median - s.least) / weighted(c));
        let reach = reach.fold(1.0, f64::max);
        if reach > 1e7 {
            return Err(Error::Options(format!(
                "the data span {reach:.1e} times the error asked for, and lenc reaches 1e7; ask for a larger error, or name a marker of missing values with --missing"
            )));
        }
        let room = f64::from(i16::MAX) / (1.5 * reach);
        let unscaled = self.whole_numbers
            && rmse.len() == 1
            && (1.0..=MOST_UNSCALED_ERROR.min(room)).contains(&rmse[0]);
        let unit_error = if unscaled {
            rmse[0]
        } else {
            room.clamp(LEAST_UNIT_ERROR, USUAL_UNIT_ERROR)
        };

        let mut draft = Draft::default();
        for (channel, spread) in spreads() {
            let gain = unit_error / weighted(channel);
            let zero = if self.whole_numbers {
                spread.median
            } else {
                f64::from(spread.median as f32)
            };
            if !self.whole_numbers {
                if (zero - spread.median).abs() * gain > 8000.0 {
                    return Err(Error::Options(format!(
                        "an error of {} beside values near {} is finer than a device's floats; subtract the offset first",
                        asked(channel),
                        spread.median
                    )));
                }
                draft.floats.push(FloatScale {
                    origin: zero as f32,
                    counts_per_value: gain as f32,
                });
            } else if !unscaled {
                draft.gains.push((gain * f64::from(1 << 24)).ceil() as u32);
            }
            let margin = ((spread.most - spread.least) * gain / 2.0).max(64.0 * unit_error);
            let [below, above] = spread.rails.map(|rail| if rail { 0.0 } else { margin });
            let slack = if unscaled { 0.0 } else { 0.01 };
            draft.channels.push(Channel {
                offset: if self.whole_numbers { zero as i32 } else { 0 },
                low: ((spread.least - zero) * gain - below - slack).round() as i16,
                high: ((spread.most - zero) * gain + above + slack).round() as i16,
            });
        }
        draft.header.frames = self.frames.into();
        draft.header.packet_link = (options.link == lenc_shared::packet::Link::Packet).into();

        let channels = 0..self.spreads.len();
        // With a target for each channel, the others must not use up what a constant one leaves.
        let counted = |c: &usize| rmse.len() == 1 || self.spreads[*c].deviation > 0.0;
        let squares = channels
            .clone()
            .filter(counted)
            .map(|c| (asked(c) / weighted(c)).powi(2));
        let mean_square = squares.sum::<f64>().max(1.0) / channels.len() as f64;
        let largest =
            |error: &dyn Fn(usize) -> f64| channels.clone().map(error).fold(0.0, f64::max);
        Ok(Front {
            draft,
            rmse: rmse.clone(),
            unit_error: (unit_error * mean_square.sqrt()) as f32,
            promised_error: (unit_error * (largest(&asked) / largest(&weighted)).min(1.0)) as f32,
        })
    }
}
