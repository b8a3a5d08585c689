//! The projections that training starts from. All are made of the training points alone.

use std::borrow::Cow;

use lenc_geometry::{AffineMap, Pca, least_folded_projection};
use nalgebra::DMatrix;
use rand::{RngExt, rngs::StdRng};
use rand_distr::StandardNormal;

use crate::graded::{self, graded_line};

const MOST_ALTERNATIONS: usize = 60;
/// Alternation ends when a round leaves more than this share of the error.
const SETTLED: f32 = 0.9999;

/// What an encoder starts as.
pub(crate) enum Start {
    /// A projection that training goes on to move.
    Free(AffineMap),
    /// A [graded line](crate::graded), which stays as it is.
    Graded(AffineMap),
}

/// Makes projections whose first rows are the pins, and whose others see only what the pins leave.
pub(crate) struct Starts<'a> {
    pins: &'a [usize],
    /// The best linear guess of a whole row from its pins.
    from_pins: Option<AffineMap>,
    /// The training rows less that guess.
    remainder: Cow<'a, [f32]>,
    pca: Pca,
}

impl<'a> Starts<'a> {
    pub fn new(rows: &'a [f32], dimension: usize, pins: &'a [usize], components: usize) -> Self {
        let (mut from_pins, mut remainder) = (None, Cow::Borrowed(rows));
        if !pins.is_empty() {
            let pinned: Vec<f32> = rows
                .chunks_exact(dimension)
                .flat_map(|row| pins.iter().map(|&pin| row[pin]))
                .collect();
            let fit = AffineMap::least_squares(&pinned, pins.len(), rows, dimension);
            // The mean stays in, so that the projections are centred on it.
            let variation = AffineMap {
                output_centre: vec![0.0; dimension],
                ..fit
            };
            remainder = rows
                .iter()
                .zip(variation.apply(&pinned))
                .map(|(value, guess)| value - guess)
                .collect();
            from_pins = Some(variation);
        }
        let pca = Pca::fit(&remainder, dimension, components);
        Self {
            pins,
            from_pins,
            remainder,
            pca,
        }
    }

    /// The projection that suits a linear decoder best.
    pub fn principal(&self, latent: usize) -> AffineMap {
        self.below_pins(self.pca.projection(latent - self.pins.len()))
    }

    /// The least folded projection that a search finds at `step`. Pins leave the principal one.
    pub fn unfolded(&self, latent: usize, step: f32, candidates: usize) -> AffineMap {
        if !self.pins.is_empty() {
            return self.principal(latent);
        }

        least_folded_projection(&self.remainder, &self.pca, latent, step, candidates)
    }

    /// A graded line, if the points suit one and nothing is pinned.
    pub fn graded(&self, rng: &mut StdRng) -> Option<AffineMap> {
        let targets = self.pca.variances.len().min(graded::TARGETS);
        self.pins
            .is_empty()
            .then(|| graded_line(&self.remainder, &self.pca.projection(targets), rng))?
    }

    /// A random projection, improved by solving for a linear decoder and its encoder in turn.
    ///
    /// Adam alone cannot bring out axes that are a million times weaker than the first.
    pub fn alternated(&self, latent: usize, rng: &mut StdRng) -> AffineMap {
        let (free, dimension) = (latent - self.pins.len(), self.pca.mean.len());
        if free == 0 {
            return self.principal(latent);
        }
        let axes: Vec<f32> = rng
            .sample_iter(StandardNormal)
            .take(free * dimension)
            .collect();
        let (mut encoder, mut error) =
            (AffineMap::projection(&self.pca.mean, &axes), f32::INFINITY);
        for round in 0..MOST_ALTERNATIONS {
            let latents = encoder.apply(&self.remainder);
            let decoder = AffineMap::least_squares(&latents, free, &self.remainder, dimension);
            encoder = AffineMap {
                weights: decoder.weights.transpose(),
                ..encoder
            }
            .orthonormalised();
            // Progress is judged over several rounds, because it is slow near a saddle.
            if round % 4 == 3 {
                let before = std::mem::replace(&mut error, decoder.mse(&latents, &self.remainder));
                if error > before * SETTLED.powi(4) {
                    break;
                }
            }
        }
        self.below_pins(encoder)
    }

    fn below_pins(&self, free: AffineMap) -> AffineMap {
        let Some(from_pins) = &self.from_pins else {
            return free;
        };
        let count = self.pins.len();
        let guessed: DMatrix<f32> = &free.weights * &from_pins.weights;
        let mut weights = free.weights.insert_rows(0, count, 0.0);
        for (row, &pin) in self.pins.iter().enumerate() {
            weights[(row, pin)] = 1.0;
            let mut column = weights.view_range_mut(count.., pin);
            column -= guessed.column(row);
        }
        AffineMap {
            output_centre: vec![0.0; weights.nrows()],
            weights,
            input_centre: free.input_centre,
        }
    }
}
