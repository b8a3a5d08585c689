//! Runs the device's matrix, predictor and quantiser over sampled windows, and keeps what they did.

use lenc_shared::kernel::STRIP_COLUMNS;
use lenc_shared::params::CLASSES;
use lenc_shared::predictor::{Predictor, compand};
use lenc_shared::quantiser::{STEP, class_of, class_range};
use lenc_shared::{Level, Params, matrix};
use rayon::prelude::*;

use super::corpus::Sample;
use crate::synthesis::transpose_each;

/// Runs are shared out in this many parts, whatever the number of threads.
const PARTS: usize = 8;

/// The matrix's outputs for runs of windows.
pub(crate) struct Products {
    pub values: Vec<i32>,
    /// Outputs for each window.
    pub width: usize,
    /// Windows in a run.
    pub run: usize,
}

impl Products {
    pub fn new(params: &Params, width: usize, sample: &Sample) -> Self {
        let size = params.values();
        let windows = match params.header.planar {
            0 => sample.values.clone(),
            _ => transpose_each(sample.values.clone(), params.rows(), params.channels.len()),
        };
        let mut values = vec![0; windows.len() / size * width];
        let buffers = || {
            (
                vec![0; size + STRIP_COLUMNS],
                vec![0; size + STRIP_COLUMNS],
                vec![0; size + STRIP_COLUMNS],
            )
        };
        let pairs = values
            .par_chunks_exact_mut(width)
            .zip(windows.par_chunks_exact(size));
        pairs
            .with_min_len(16)
            .for_each_init(buffers, |(x, spare, products), (out, window)| {
                x[..size].copy_from_slice(window);
                matrix::multiply(params, x, spare, products);
                out.copy_from_slice(&products[..width]);
            });
        Self {
            values,
            width,
            run: sample.run,
        }
    }

    pub fn windows(&self) -> usize {
        self.values.len() / self.width
    }
}

/// Which windows are sent as key windows, beside the first of each run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keys {
    All,
    None,
    /// Those that the encoder would restart at.
    Restarts,
}

/// What one table was used for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub classes: [f64; CLASSES],
    /// The sum of the differences that became symbols of magnitude 1, in 64ths of a step.
    pub first_sum: f64,
}

/// One window of a trace.
#[derive(Clone, Copy, Default)]
pub(crate) struct Passage {
    pub key: bool,
    pub bits: f32,
    /// What [`Predictor::change`] gave.
    pub change: u32,
}

/// Latents are in the order sent, window after window, and in steps.
#[derive(Default)]
pub(crate) struct Trace {
    pub width: usize,
    pub windows: Vec<Passage>,
    pub exact: Vec<f32>,
    pub restored: Vec<f32>,
    pub magnitudes: Vec<u8>,
    pub tallies: Vec<Tally>,
}

impl Trace {
    pub fn new(params: &Params, products: &Products, keys: Keys) -> Self {
        let (width, count) = (products.width, products.values.len());
        let mut trace = Self {
            width,
            windows: vec![Passage::default(); products.windows()],
            exact: vec![0.0; count],
            restored: vec![0.0; count],
            magnitudes: vec![0; count],
            tallies: vec![Tally::default(); params.tables.len()],
        };
        let lengths = code_lengths(params);
        let part = products
            .windows()
            .div_ceil(PARTS)
            .next_multiple_of(products.run);
        let parts = (
            products.values.par_chunks(part * width),
            trace.windows.par_chunks_mut(part),
            trace.exact.par_chunks_mut(part * width),
            trace.restored.par_chunks_mut(part * width),
            trace.magnitudes.par_chunks_mut(part * width),
        );
        let tallies =
            parts
                .into_par_iter()
                .map(|(inputs, windows, exact, restored, magnitudes)| {
                    let mut tallies = vec![Tally::default(); params.tables.len()];
                    let mut memory = vec![0; params.predictor_words()];
                    let mut predictor =
                        Predictor::new(params, &mut memory).expect("the memory was sized for it");
                    let mut outputs = exact.iter_mut().zip(restored).zip(magnitudes);
                    for (index, (products_now, window)) in
                        inputs.chunks_exact(width).zip(windows).enumerate()
                    {
                        let mut latents = products_now.to_vec();
                        matrix::scale(params, &mut latents);
                        window.change = predictor.change(params, &latents);
                        let restart =
                            keys == Keys::Restarts && window.change > params.header.restart_change;
                        window.key = keys == Keys::All || index % products.run == 0 || restart;
                        predictor.window(params, window.key, Level::FINEST, |expected| {
                            let latent = latents[usize::from(expected.latent.source)];
                            let size = latent.abs_diff(expected.mean);
                            let magnitude = expected.table.quantise(size);
                            let symbol =
                                magnitude as i32 * if latent < expected.mean { -1 } else { 1 };
                            let class = class_of(magnitude).min(CLASSES - 1);
                            let tally = &mut tallies[expected.table_index];
                            tally.classes[class] += 1.0;
                            tally.first_sum += if class == 1 { size.into() } else { 0.0 };
                            window.bits += lengths[expected.table_index][class];
                            let ((exact, restored), companded) =
                                outputs.next().expect("one for each latent");
                            *exact = latent as f32 / STEP as f32;
                            *restored =
                                expected.restore(symbol, Level::FINEST) as f32 / STEP as f32;
                            *companded = compand(magnitude);
                            symbol
                        });
                    }
                    tallies
                });
        for part in tallies.collect::<Vec<_>>() {
            add_tallies(&mut trace.tallies, &part, 1.0);
        }
        trace
    }

    /// The mean squared quantising error, in steps.
    pub fn error(&self) -> f64 {
        let windows = self
            .exact
            .chunks(self.width)
            .zip(self.restored.chunks(self.width));
        let sum: f64 = windows
            .map(|(a, b)| f64::from(crate::sums::squared_distance(a, b)))
            .sum();
        sum / self.exact.len() as f64
    }

    pub fn bits_per_window(&self) -> f64 {
        self.windows
            .iter()
            .map(|window| f64::from(window.bits))
            .sum::<f64>()
            / self.windows.len() as f64
    }

    pub fn nonzero_share(&self) -> f64 {
        self.magnitudes
            .iter()
            .filter(|&&magnitude| magnitude > 0)
            .count() as f64
            / self.magnitudes.len() as f64
    }

    /// The restored latents as a decoder gets them: by source.
    pub fn decoded(&self, params: &Params) -> Vec<f32> {
        let mut latents = vec![0.0; self.restored.len()];
        for (to, from) in latents
            .chunks_exact_mut(self.width)
            .zip(self.restored.chunks_exact(self.width))
        {
            params
                .latents
                .iter()
                .zip(from)
                .for_each(|(latent, &value)| to[usize::from(latent.source)] = value);
        }
        latents
    }
}

pub(crate) fn add_tallies(to: &mut [Tally], from: &[Tally], weight: f64) {
    for (to, from) in to.iter_mut().zip(from) {
        to.classes
            .iter_mut()
            .zip(from.classes)
            .for_each(|(to, from)| *to += weight * from);
        to.first_sum += weight * from.first_sum;
    }
}

/// The ideal bits of each class of each table, with the sign and the open bits.
fn code_lengths(params: &Params) -> Vec<[f32; CLASSES]> {
    let lengths = params.tables.iter().map(|table| {
        std::array::from_fn(|class| {
            let top = class
                .checked_sub(1)
                .map_or(65536.0, |before| table.above[before].into());
            let raw = if class == 0 {
                0
            } else {
                class_range(class).1 + 1
            };
            16.0 - (top - f32::from(table.above[class])).log2() + raw as f32
        })
    });
    lengths.collect()
}
