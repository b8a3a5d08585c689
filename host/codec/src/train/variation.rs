//! Varies samples of a series, so that a network learns what another sitting would share with them.

use lenc_shared::Params;
use rand::RngExt;
use rand::rngs::StdRng;

use super::corpus::Sample;

/// How much each run of a sample is changed.
#[derive(Clone, Copy)]
pub(super) struct Variation {
    /// The most that its channels move, as a share of the way to another run's levels.
    drift: f32,
    /// The most that the natural logarithm of a channel's gain changes.
    gain: f32,
    /// The chance that a channel is turned upside down.
    flip: f64,
}

impl Variation {
    /// For a learned matrix, which lives on one source's habits.
    pub const SLIGHT: Self = Self {
        drift: 0.3,
        gain: 0.04,
        flip: 0.0,
    };
    /// For a classical matrix, whose network would otherwise learn the training data's people.
    pub const STRONG: Self = Self {
        drift: 1.0,
        gain: 0.45,
        flip: 0.5,
    };

    /// Frames stay as they are.
    pub fn apply(self, sample: &mut Sample, params: &Params, rng: &mut StdRng) {
        if params.header.frames != 0 {
            return;
        }
        let (channels, length) = (params.channels.len(), sample.run * params.values());
        let level = |run: &[i16], channel: usize| {
            let values = run[channel..].iter().step_by(channels);
            values.map(|&value| f32::from(value)).sum::<f32>() * channels as f32 / length as f32
        };
        let runs = sample.values.chunks_exact(length);
        let levels: Vec<Vec<f32>> = runs
            .map(|run| (0..channels).map(|c| level(run, c)).collect())
            .collect();
        for (run, own) in sample.values.chunks_exact_mut(length).zip(&levels) {
            let other = &levels[rng.random_range(0..levels.len())];
            let drift = self.drift * rng.random_range(-1.0..1.0f32);
            for (channel, range) in params.channels.iter().enumerate() {
                let sign = if rng.random_bool(self.flip) {
                    -1.0
                } else {
                    1.0
                };
                let gain = sign * (self.gain * rng.random_range(-1.0..1.0f32)).exp();
                let offset = drift * (other[channel] - own[channel]);
                for value in run[channel..].iter_mut().step_by(channels) {
                    let varied = f32::from(*value) * gain + offset;
                    *value =
                        ((varied + 0.5f32.copysign(varied)) as i16).clamp(range.low, range.high);
                }
            }
        }
    }
}
