//! Affine maps between rows, and their least-squares fit.

use nalgebra::{DMatrix, DMatrixView, DVector};

use crate::rows::{BLOCK_ROWS, centred_columns, mean, squared_distance};

/// The map `y = weights · (x - input_centre) + output_centre`.
#[derive(Clone, Debug)]
pub struct AffineMap {
    /// The input that maps to `output_centre`.
    pub input_centre: Vec<f32>,
    /// One row of the matrix for each output.
    pub weights: DMatrix<f32>,
    /// The output for `input_centre`.
    pub output_centre: Vec<f32>,
}

impl AffineMap {
    /// The map to coordinates along `axes`, `[outputs][inputs]`, measured from `centre`.
    pub fn projection(centre: &[f32], axes: &[f32]) -> Self {
        let outputs = axes.len() / centre.len();
        Self {
            input_centre: centre.to_vec(),
            weights: DMatrix::from_row_slice(outputs, centre.len(), axes),
            output_centre: vec![0.0; outputs],
        }
    }

    /// The map that takes `inputs` to `outputs` with the least squared error.
    pub fn least_squares(
        inputs: &[f32],
        input_dimension: usize,
        outputs: &[f32],
        output_dimension: usize,
    ) -> Self {
        // Keeps constant and repeated inputs solvable, and is below the rounding of an `f32`.
        const RIDGE: f64 = 1e-10;
        let (input_mean, output_mean) = (
            mean(inputs, input_dimension),
            mean(outputs, output_dimension),
        );
        let mut scatter = DMatrix::zeros(input_dimension, input_dimension);
        let mut cross = DMatrix::zeros(output_dimension, input_dimension);
        let output_blocks = outputs.chunks(BLOCK_ROWS * output_dimension);
        for (x, y) in inputs
            .chunks(BLOCK_ROWS * input_dimension)
            .zip(output_blocks)
        {
            let x = centred_columns(x, &input_mean);
            let transposed = x.transpose();
            scatter.gemm(1.0, &x, &transposed, 1.0);
            cross.gemm(1.0, &centred_columns(y, &output_mean), &transposed, 1.0);
        }
        scatter.set_diagonal(
            &scatter
                .diagonal()
                .map(|sum| if sum > 0.0 { sum * (1.0 + RIDGE) } else { 1.0 }),
        );
        let weights = match scatter.cholesky() {
            Some(factors) => (cross * factors.inverse()).cast(),
            None => DMatrix::zeros(output_dimension, input_dimension),
        };
        let narrow = |values: Vec<f64>| values.iter().map(|&value| value as f32).collect();
        Self {
            input_centre: narrow(input_mean),
            weights,
            output_centre: narrow(output_mean),
        }
    }

    /// The length of an input row.
    pub fn inputs(&self) -> usize {
        self.weights.ncols()
    }

    /// The length of an output row.
    pub fn outputs(&self) -> usize {
        self.weights.nrows()
    }

    /// The image of each row.
    pub fn apply(&self, rows: &[f32]) -> Vec<f32> {
        let input_centre = DVector::from_column_slice(&self.input_centre);
        let mut mapped = Vec::with_capacity(rows.len() / self.inputs() * self.outputs());
        for block in rows.chunks(BLOCK_ROWS * self.inputs()) {
            let mut points =
                DMatrixView::from_slice(block, self.inputs(), block.len() / self.inputs())
                    .into_owned();
            points
                .column_iter_mut()
                .for_each(|mut point| point -= &input_centre);
            for image in (&self.weights * points)
                .as_slice()
                .chunks_exact(self.outputs())
            {
                mapped.extend(
                    image
                        .iter()
                        .zip(&self.output_centre)
                        .map(|(y, centre)| y + centre),
                );
            }
        }
        mapped
    }

    /// The mean squared error per value between the images of `inputs` and `outputs`.
    pub fn mse(&self, inputs: &[f32], outputs: &[f32]) -> f32 {
        let blocks = inputs
            .chunks(BLOCK_ROWS * self.inputs())
            .zip(outputs.chunks(BLOCK_ROWS * self.outputs()));
        let sum: f64 = blocks
            .map(|(x, y)| f64::from(squared_distance(&self.apply(x), y)))
            .sum();
        (sum / outputs.len() as f64) as f32
    }

    /// The same centres with orthonormal rows, which span at least what these rows span.
    #[must_use]
    pub fn orthonormalised(&self) -> Self {
        let axes = self.weights.transpose().cast::<f64>().qr().q();
        Self {
            weights: axes.transpose().cast(),
            ..self.clone()
        }
    }

    /// The map back through the transposed matrix: the nearest preimage, if the rows are orthonormal.
    #[must_use]
    pub fn transposed(&self) -> Self {
        Self {
            input_centre: self.output_centre.clone(),
            weights: self.weights.transpose(),
            output_centre: self.input_centre.clone(),
        }
    }
}
