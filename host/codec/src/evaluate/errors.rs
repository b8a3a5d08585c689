//! Sums up how a reconstruction differs from its recording.

use serde::Serialize;

use super::is_complete;
use crate::Model;

/// The error of one channel, or of all together, in the data's units.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Errors {
    /// The root of the mean squared error.
    pub rmse: f64,
    /// That as a percentage of the signal's RMS about each channel's mean. A constant has none.
    pub prdn: Option<f64>,
    /// The largest error of one value.
    pub max_error: f64,
    /// The largest RMS error of a window.
    pub worst_window_rmse: f64,
    /// That window's first row, from 0.
    pub worst_window_row: usize,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    error_energy: f64,
    /// Welford's running mean and energy about it, which stay exact beside a large offset.
    mean: f64,
    signal_energy: f64,
    max_error: f64,
    worst_window_mse: f64,
    worst_window_row: usize,
}

impl Sums {
    fn add_window(&mut self, first_row: usize, error_energy: f64, values: usize) {
        self.error_energy += error_energy;
        let mse = error_energy / values as f64;
        if mse > self.worst_window_mse {
            (self.worst_window_mse, self.worst_window_row) = (mse, first_row);
        }
    }

    fn errors(&self, values: usize) -> Errors {
        Errors {
            rmse: (self.error_energy / values as f64).sqrt(),
            prdn: (self.signal_energy > 0.0)
                .then(|| 100.0 * (self.error_energy / self.signal_energy).sqrt()),
            max_error: self.max_error,
            worst_window_rmse: self.worst_window_mse.sqrt(),
            worst_window_row: self.worst_window_row,
        }
    }
}

/// The sums over the rows that both sides have.
pub(super) struct Tally {
    pub rows: usize,
    pub window_shares: Vec<f64>,
    channels: Vec<Sums>,
    together: Sums,
}

impl Tally {
    pub fn new(model: &Model, original: &[f64], decoded: &[f64]) -> Self {
        let (width, window_rows) = (model.layout().channels(), model.params().rows());
        let mut tally = Self {
            rows: 0,
            window_shares: Vec::new(),
            channels: vec![Sums::default(); width],
            together: Sums::default(),
        };
        let mut energies = vec![0.0; width];
        let size = width * window_rows;
        for (window, (original, decoded)) in
            original.chunks(size).zip(decoded.chunks(size)).enumerate()
        {
            let before = tally.rows;
            energies.fill(0.0);
            for (original, decoded) in original
                .chunks_exact(width)
                .zip(decoded.chunks_exact(width))
            {
                if is_complete(original) && is_complete(decoded) {
                    tally.add_row(original, decoded, &mut energies);
                }
            }
            let (first_row, rows) = (window * window_rows, tally.rows - before);
            for (sums, &energy) in tally.channels.iter_mut().zip(&energies) {
                sums.add_window(first_row, energy, rows);
            }
            tally
                .together
                .add_window(first_row, energies.iter().sum(), rows * width);
            tally
                .window_shares
                .push(share(model, energies.iter().copied(), rows));
        }
        tally
    }

    fn add_row(&mut self, original: &[f64], decoded: &[f64], energies: &mut [f64]) {
        self.rows += 1;
        let weight = 1.0 / self.rows as f64;
        let pairs = original.iter().zip(decoded);
        for ((sums, energy), (value, back)) in self.channels.iter_mut().zip(energies).zip(pairs) {
            *energy += (back - value).powi(2);
            sums.max_error = sums.max_error.max((back - value).abs());
            let step = value - sums.mean;
            sums.mean += step * weight;
            sums.signal_energy += step * (value - sums.mean);
        }
    }

    pub fn per_channel(&self) -> Vec<Errors> {
        self.channels
            .iter()
            .map(|sums| sums.errors(self.rows))
            .collect()
    }

    pub fn overall(&self) -> Errors {
        let channels = self.channels.iter();
        let together = Sums {
            signal_energy: channels.clone().map(|sums| sums.signal_energy).sum(),
            max_error: channels.map(|sums| sums.max_error).fold(0.0, f64::max),
            ..self.together
        };
        together.errors(self.rows * self.channels.len())
    }

    pub fn error_share(&self, model: &Model) -> f64 {
        share(
            model,
            self.channels.iter().map(|sums| sums.error_energy),
            self.rows,
        )
    }
}

/// The RMS error of `rows` with these error energies, as a share of the one asked for.
fn share(model: &Model, energies: impl Iterator<Item = f64>, rows: usize) -> f64 {
    let pairs = energies.zip(model.rmse().iter().cycle());
    let sum: f64 = pairs.map(|(energy, asked)| energy / (asked * asked)).sum();
    (sum / (rows * model.layout().channels()) as f64).sqrt()
}
