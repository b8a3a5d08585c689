//! Looks into the encoder's matrix by running it.

use lenc_geometry::{Injectivity, Verdict, spread_indices};
use lenc_recording::Recording;
use lenc_shared::kernel::STRIP_COLUMNS;
use lenc_shared::quantiser::STEP;
use lenc_shared::{Params, matrix};

use super::is_complete;
use crate::{Error, Model};

/// The most values that the injectivity test is given.
const TESTED_VALUES: usize = 1 << 22;
/// The test's cells, in the quantiser's steps: so fine that what is lost is the matrix's doing.
const CELL_STEPS: f32 = 0.125;

/// The injectivity test of a model's matrix: whether windows that differ get the same latents.
#[derive(Clone, Debug, PartialEq)]
pub enum Folding {
    /// The matrix has as many latents as a window has values, and so cannot fold.
    Square,
    /// The matrix has fewer.
    Tested {
        /// Whether some decoder could reach the error asked for.
        verdict: Verdict,
        /// The windows that were tested.
        windows: usize,
        /// Bounds on the RMS error that no decoder can remove, as shares of the one asked for.
        irreducible_share: [f64; 2],
        /// The first rows of the two windows that differ most of those with the same latents.
        worst_fold: Option<[usize; 2]>,
    },
}

/// The device's matrix product, on windows that lie row after row.
struct Projector<'a> {
    params: Params<'a>,
    window: Vec<i16>,
    spare: Vec<i16>,
    products: Vec<i32>,
}

impl<'a> Projector<'a> {
    fn new(params: Params<'a>) -> Self {
        let length = params.values() + STRIP_COLUMNS;
        Self {
            params,
            window: vec![0; length],
            spare: vec![0; length],
            products: vec![0; length],
        }
    }

    fn set(&mut self, at: usize, units: i16) {
        let (channels, (row, channel)) = (self.params.channels.len(), self.params.strides());
        self.window[at / channels * row + at % channels * channel] = units;
    }

    fn multiply(&mut self) {
        matrix::multiply(
            &self.params,
            &self.window,
            &mut self.spare,
            &mut self.products,
        );
    }

    fn product(&self, latent: usize) -> f32 {
        self.products[usize::from(self.params.latents[latent].source)] as f32
    }
}

impl Model {
    /// The matrix's rows for these `latents`, which are numbered in the order sent. Each has one
    /// weight for each value of a window, row after row, and a scale of its own.
    pub fn encoder_rows(&self, latents: &[usize]) -> Vec<Vec<f32>> {
        let params = self.params();
        let mut projector = Projector::new(params);
        let mut rows = vec![Vec::new(); latents.len()];
        for (at, range) in (0..params.values()).zip(params.channels.iter().cycle()) {
            // The largest impulse that cannot saturate suffers least from a factor's rounding.
            let height = range.high.max(range.low.saturating_neg()).max(1);
            projector.set(at, height);
            projector.multiply();
            projector.set(at, 0);
            for (row, &latent) in rows.iter_mut().zip(latents) {
                row.push(projector.product(latent) / f32::from(height));
            }
        }
        rows
    }

    /// Tests the matrix on the complete windows of `recording`, or on a sample of them.
    pub fn folding(&self, recording: &Recording) -> Result<Folding, Error> {
        self.check_layout(&recording.layout)?;
        let params = self.params();
        let (size, width) = (params.values(), params.latents.len());
        if width >= size {
            return Ok(Folding::Square);
        }
        let window = |number: usize| &recording.values[number * size..][..size];
        let mut numbers = spread_indices(recording.values.len() / size, TESTED_VALUES / size);
        numbers.retain(|&number| is_complete(window(number)));

        let mut projector = Projector::new(params);
        let (mut counts, mut points, mut latents) = (Vec::new(), Vec::new(), Vec::new());
        for &number in &numbers {
            self.counts(window(number), (number * params.rows()) as u64, &mut counts)?;
            let ranges = params.channels.iter().enumerate().cycle();
            for (at, (&count, (channel, range))) in counts.iter().zip(ranges).enumerate() {
                let units = params.units(channel, count);
                let units = units.min(range.high.into()).max(range.low.into()) as i16;
                projector.set(at, units);
                points.push(f32::from(units));
            }
            projector.multiply();
            matrix::scale(&params, &mut projector.products);
            latents.extend((0..width).map(|latent| projector.product(latent) / STEP as f32));
        }
        let test = Injectivity::measure(&points, size, &latents, width, CELL_STEPS);
        let target = self.description.unit_error.powi(2);
        let first_row = |index: usize| numbers[index] * params.rows();
        Ok(Folding::Tested {
            verdict: test.verdict(target),
            windows: numbers.len(),
            irreducible_share: [test.at_least, test.at_most]
                .map(|mse| (mse / target).sqrt().into()),
            worst_fold: test.folds.first().map(|fold| fold.rows.map(first_row)),
        })
    }
}
