//! Two leads of a heart: five bell curves to a beat, on a drifting baseline, with noise.

use std::f64::consts::TAU;

use lenc_recording::{Layout, Recording};
use rand::RngExt;
use rand::rngs::StdRng;

use super::{Wander, bell, normal};

/// In counts.
pub const NOISE: f64 = 4.0;
const RATE: f64 = 360.0;
const COUNTS_PER_MILLIVOLT: f64 = 600.0;
const MIDDLE_COUNT: f64 = 2048.0;
const DRIFT_MILLIVOLTS: f64 = 0.05;
const BEAT_SECONDS: f64 = 0.8;
const BREATH_SECONDS: f64 = 4.3;

struct Wave {
    /// Seconds after the R peak, and the width.
    time: f64,
    width: f64,
    /// In each lead.
    millivolts: [f64; 2],
}

/// P, Q, R, S and T.
const WAVES: [Wave; 5] = [
    Wave {
        time: -0.17,
        width: 0.022,
        millivolts: [0.14, 0.07],
    },
    Wave {
        time: -0.027,
        width: 0.008,
        millivolts: [-0.16, 0.2],
    },
    Wave {
        time: 0.0,
        width: 0.009,
        millivolts: [1.25, 0.3],
    },
    Wave {
        time: 0.026,
        width: 0.01,
        millivolts: [-0.3, -0.95],
    },
    Wave {
        time: 0.26,
        width: 0.045,
        millivolts: [0.3, 0.42],
    },
];

pub fn record(seconds: f64, rng: &mut StdRng) -> Recording {
    let mut leads = vec![[0.0; 2]; (seconds * RATE) as usize];
    let mut pace = Wander::new(20.0, rng);
    let mut peak = -rng.random_range(0.0..BEAT_SECONDS);
    while peak < seconds + BEAT_SECONDS {
        // Breathing changes the pulse, and turns the heart towards one lead or the other.
        let breath = (TAU * peak / BREATH_SECONDS).sin();
        let interval = 1.0 + 0.08 * pace.step(rng) + 0.04 * breath + 0.015 * normal(rng);
        for wave in &WAVES {
            let stretch = if wave.time.abs() > 0.1 {
                interval.sqrt()
            } else {
                1.0
            };
            let (centre, size) = (peak + wave.time * stretch, 1.0 + 0.02 * normal(rng));
            let gains = [size + 0.06 * breath, size - 0.04 * breath];
            let [first, last] =
                [-5.0, 5.0].map(|side| ((centre + side * wave.width) * RATE) as usize);
            for (row, values) in leads.iter_mut().enumerate().take(last).skip(first) {
                let height = bell(row as f64 / RATE - centre, wave.width);
                for (lead, value) in values.iter_mut().enumerate() {
                    *value += height * gains[lead] * wave.millivolts[lead];
                }
            }
        }
        peak += BEAT_SECONDS * interval;
    }

    let mut drifts = [(); 2].map(|()| Wander::new(2.0 * RATE, rng));
    for values in &mut leads {
        for (value, drift) in values.iter_mut().zip(&mut drifts) {
            let millivolts = *value + DRIFT_MILLIVOLTS * drift.step(rng);
            *value =
                (MIDDLE_COUNT + COUNTS_PER_MILLIVOLT * millivolts + NOISE * normal(rng)).round();
        }
    }
    Recording {
        layout: Layout {
            shape: vec![2],
            names: vec!["lead II".into(), "lead V2".into()],
            units: vec!["counts".into(); 2],
            rate: Some(RATE),
        },
        values: leads.into_flattened(),
    }
}
