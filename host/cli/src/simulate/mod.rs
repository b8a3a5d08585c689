//! Simulated sensors, which give whole counts as an ADC would.

mod heartbeat;
mod thermal;

use lenc_recording::Recording;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand_distr::{Distribution, StandardNormal};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Sensor {
    /// Two leads of a heart at 360 Hz, on a 12-bit ADC
    Heartbeat,
    /// A 12x16 thermal array at 8 Hz, in hundredths of a degree, that watches someone walk about
    Thermal,
}

impl Sensor {
    /// The same subject under every seed, at another time.
    pub fn record(self, seconds: f64, seed: u64) -> Recording {
        let rng = &mut StdRng::seed_from_u64(seed);
        match self {
            Self::Heartbeat => heartbeat::record(seconds, rng),
            Self::Thermal => thermal::record(seconds, rng),
        }
    }

    /// An RMS error a little above the sensor's noise, in counts.
    pub fn tolerable_error(self) -> f64 {
        match self {
            Self::Heartbeat => 2.0 * heartbeat::NOISE,
            Self::Thermal => 1.5 * thermal::NOISE,
        }
    }
}

fn normal(rng: &mut StdRng) -> f64 {
    StandardNormal.sample(rng)
}

/// A bell curve of height 1.
fn bell(distance: f64, width: f64) -> f64 {
    (-0.5 * (distance / width).powi(2)).exp()
}

/// A smooth random walk that stays near zero, with a standard deviation of 1.
struct Wander {
    /// Two low-pass filters in a row.
    stages: [f64; 2],
    pull: f64,
}

impl Wander {
    /// It forgets where it was after about this many steps.
    fn new(steps: f64, rng: &mut StdRng) -> Self {
        Self {
            stages: [normal(rng); 2],
            pull: 1.0 / steps,
        }
    }

    fn step(&mut self, rng: &mut StdRng) -> f64 {
        let [rough, smooth] = &mut self.stages;
        *rough += 2.0 * self.pull.sqrt() * normal(rng) - self.pull * *rough;
        *smooth += self.pull * (*rough - *smooth);
        *smooth
    }
}
