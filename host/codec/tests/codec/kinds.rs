//! Simulated sensors, each of which leads training to another kind of model.

use std::f64::consts::TAU;
use std::path::{Path, PathBuf};

use lenc_codec::{Link, Model, Pacing, Target, TrainOptions, train};
use lenc_recording::{Layout, Recording};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

/// The error that every kind is trained for.
pub const RMSE: f64 = 8.0;
/// Rows a second.
pub const RATE: f64 = 100.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    LearnedSeries,
    ClassicalSeries,
    LearnedFrames,
    ClassicalFrames,
    PacketLink,
}

impl Kind {
    pub const ALL: [Self; 5] = [
        Self::LearnedSeries,
        Self::ClassicalSeries,
        Self::LearnedFrames,
        Self::ClassicalFrames,
        Self::PacketLink,
    ];

    /// The frozen file of this kind with that extension.
    pub fn frozen_path(self, extension: &str) -> PathBuf {
        let name = match self {
            Self::LearnedSeries => "learned-series",
            Self::ClassicalSeries => "classical-series",
            Self::LearnedFrames => "learned-frames",
            Self::ClassicalFrames => "classical-frames",
            Self::PacketLink => "packet-link",
        };
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/frozen/v1");
        folder.join(name).with_extension(extension)
    }

    pub fn recording(self, rows: usize, seed: u64) -> Recording {
        let rng = &mut StdRng::seed_from_u64(seed);
        let (shape, mut values) = match self {
            Self::LearnedSeries => (vec![8], tone(rows, rng)),
            Self::ClassicalSeries => (vec![2], drifts(rows, 2, rng)),
            Self::LearnedFrames => (vec![16, 16], ripples(rows, rng)),
            Self::ClassicalFrames => (vec![6, 6], warm_spot(rows, rng)),
            Self::PacketLink => (vec![1], drifts(rows, 1, rng)),
        };
        for value in &mut values {
            *value = (1000.0 + *value + rng.random_range(-3.0..3.0)).round();
        }
        let layout = Layout {
            shape,
            rate: Some(RATE),
            ..Layout::default()
        };
        Recording { layout, values }
    }

    /// Whether `model` has the matrix that this kind stands for.
    pub fn describes(self, model: &Model) -> bool {
        let params = model.params();
        match self {
            Self::LearnedSeries | Self::LearnedFrames => {
                let narrow = params.latents.len() < params.values();
                narrow && params.hidden() > 0 && model.network().is_some()
            }
            Self::ClassicalFrames => params.stages.len() > 1,
            Self::ClassicalSeries | Self::PacketLink => params.latents.len() == params.values(),
        }
    }

    /// A model that fills its packets.
    pub fn train(self, seed: u64) -> Model {
        // The latency keeps windows, and so files, small. Classical matrices need more flash than
        // learned ones, so a tight budget lets a short training win.
        let (rows, max_latency, flash_kib, effort) = match self {
            Self::LearnedSeries => (6000, None, 17, 0.02),
            Self::LearnedFrames => (600, None, 19, 0.02),
            Self::ClassicalFrames => (1500, Some(0.08), 128, 0.005),
            Self::ClassicalSeries | Self::PacketLink => (8000, Some(0.32), 128, 0.005),
        };
        let options = TrainOptions {
            target: Target::Rmse(vec![RMSE]),
            flash_budget: flash_kib << 10,
            link: match self {
                Self::PacketLink => Link::Packet,
                _ => Link::Bytes,
            },
            pacing: Pacing {
                max_latency,
                ..Pacing::default()
            },
            effort,
            seed,
            ..TrainOptions::default()
        };
        let mut model = train(&[self.recording(rows, 0)], &options, &|_, _| {}).unwrap();
        model.set_pacing(Pacing::default(), None).unwrap();
        model
    }
}

/// Noise of unit variance that changes over about `rows_per_change` rows.
pub fn smooth_noise(rows: usize, rows_per_change: f64, rng: &mut StdRng) -> Vec<f64> {
    let reach = (3.0 * rows_per_change) as i32;
    let bell = (-reach..=reach).map(|at| (-(f64::from(at) / rows_per_change).powi(2) / 2.0).exp());
    let bell: Vec<f64> = bell.collect();
    let scale = (3.0 / bell.iter().map(|weight| weight * weight).sum::<f64>()).sqrt();
    let white = (1..rows + bell.len()).map(|_| rng.random_range(-scale..scale));
    let white: Vec<f64> = white.collect();
    let smooth = |span: &[f64]| span.iter().zip(&bell).map(|(a, b)| a * b).sum();
    white.windows(bell.len()).map(smooth).collect()
}

/// A tone that swells and fades, and reaches eight sensors with different phases.
fn tone(rows: usize, rng: &mut StdRng) -> Vec<f64> {
    let [even, odd] = [(); 2].map(|()| smooth_noise(rows, 6.0, rng));
    let value = |at: usize| {
        let (row, channel) = (at / 8, at % 8);
        let (sin, cos) = (0.4 * row as f64 + 0.37 * channel.pow(2) as f64).sin_cos();
        120.0 * (even[row] * cos + odd[row] * sin)
    };
    (0..8 * rows).map(value).collect()
}

/// Channels that wander on their own.
fn drifts(rows: usize, channels: usize, rng: &mut StdRng) -> Vec<f64> {
    let lines: Vec<_> = (0..channels)
        .map(|_| smooth_noise(rows, 6.0, rng))
        .collect();
    let value = |at: usize| 150.0 * lines[at % channels][at / channels];
    (0..rows * channels).map(value).collect()
}

/// Unrelated frames, each a mixture of three ripples.
fn ripples(rows: usize, rng: &mut StdRng) -> Vec<f64> {
    let frame = |_| {
        let shares = [(); 3].map(|()| rng.random_range(-70.0..70.0));
        (0..256).map(move |at| {
            let (x, y) = (f64::from(at % 16) / 16.0, f64::from(at / 16) / 16.0);
            let phases = [
                x + 2.3 * y * y,
                2.0 * x - 3.1 * y * y,
                3.0 * x * (1.0 - x) + 5.0 * y * y,
            ];
            let waves = phases.iter().zip(shares);
            waves
                .map(|(phase, share)| share * (TAU * phase).sin())
                .sum::<f64>()
        })
    };
    (0..rows).flat_map(frame).collect()
}

/// A spot that moves slowly over a small array.
fn warm_spot(rows: usize, rng: &mut StdRng) -> Vec<f64> {
    let [across, down] = [(); 2].map(|()| smooth_noise(rows, 8.0, rng));
    let frame = |(x, y): (f64, f64)| {
        (0..36).map(move |at| {
            let offsets = (f64::from(at % 6) - 2.5 - x, f64::from(at / 6) - 2.5 - y);
            400.0 * (-offsets.0.hypot(offsets.1).powi(2) / 4.0).exp()
        })
    };
    across.into_iter().zip(down).flat_map(frame).collect()
}

/// The RMS of the differences, without those that are NaN.
pub fn rmse(exact: &[f64], decoded: &[f64]) -> f64 {
    let squares = exact.iter().zip(decoded).map(|(a, b)| (a - b).powi(2));
    let (sum, count) = squares
        .filter(|square| !square.is_nan())
        .fold((0.0, 0.0), |(sum, count), square| {
            (sum + square, count + 1.0)
        });
    (sum / f64::max(count, 1.0)).sqrt()
}
