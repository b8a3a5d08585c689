//! Exact principal component analysis.

use nalgebra::DMatrix;

use crate::AffineMap;
use crate::rows::{BLOCK_ROWS, centred_columns, mean};

/// The directions in which a set of points varies most.
#[derive(Clone, Debug)]
pub struct Pca {
    /// The mean row.
    pub mean: Vec<f32>,
    /// The variance along each axis, strongest first.
    pub variances: Vec<f32>,
    /// Orthonormal axes, `[components][dimension]`. The largest entry of each is positive.
    pub axes: Vec<f32>,
}

impl Pca {
    /// Finds the strongest `components` axes, or `dimension` of them if that is fewer.
    ///
    /// Axes beyond the rank of the data have no variance, and are still orthonormal. Time grows
    /// with the cube of the smaller of `dimension` and the number of rows.
    ///
    /// # Panics
    /// If there is no row, or a value is not finite.
    pub fn fit(rows: &[f32], dimension: usize, components: usize) -> Self {
        let count = rows.len() / dimension;
        let components = components.min(dimension);
        let mean = mean(rows, dimension);
        assert!(
            count > 0 && mean.iter().all(|m| m.is_finite()),
            "PCA needs rows of finite values"
        );

        let (energies, axes) = if count < dimension {
            // The rows' Gram matrix is the smaller one, and has the same nonzero eigenvalues.
            let points = centred_columns(rows, &mean);
            let gram = points.transpose() * &points;
            let (energies, mixtures) = strongest_eigenpairs(gram, components);
            (energies, (points * mixtures).qr().q())
        } else {
            strongest_eigenpairs(scatter(rows, &mean), components)
        };

        let signed = axes.column_iter().flat_map(|axis| {
            let sign = axis[axis.iamax()].signum();
            (0..dimension).map(move |index| (axis[index] * sign) as f32)
        });
        Self {
            axes: signed.collect(),
            variances: energies
                .iter()
                .map(|energy| (energy / count as f64) as f32)
                .collect(),
            mean: mean.iter().map(|&m| m as f32).collect(),
        }
    }

    /// The map from a row to its coordinates along the first `components` axes.
    pub fn projection(&self, components: usize) -> AffineMap {
        AffineMap::projection(&self.mean, &self.axes[..components * self.mean.len()])
    }
}

/// The lower triangle of the sum of the centred rows' outer products.
fn scatter(rows: &[f32], mean: &[f64]) -> DMatrix<f64> {
    const PANEL: usize = 128;
    let dimension = mean.len();
    let mut sum = DMatrix::zeros(dimension, dimension);
    for block in rows.chunks(BLOCK_ROWS * dimension) {
        let points = centred_columns(block, mean);
        let transposed = points.transpose();
        for first in (0..dimension).step_by(PANEL) {
            let (height, width) = (dimension - first, PANEL.min(dimension - first));
            let (left, right) = (points.rows(first, height), transposed.columns(first, width));
            sum.view_mut((first, first), (height, width))
                .gemm(1.0, &left, &right, 1.0);
        }
    }
    sum
}

/// The largest eigenvalues, and their vectors as columns, filled up with zeros to `count`.
fn strongest_eigenpairs(lower_triangle: DMatrix<f64>, count: usize) -> (Vec<f64>, DMatrix<f64>) {
    let size = lower_triangle.nrows();
    let eigen = lower_triangle.symmetric_eigen();
    let mut order: Vec<usize> = (0..size).collect();
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    let (mut values, mut vectors) = (vec![0.0; count], DMatrix::zeros(size, count));
    for (place, &index) in order.iter().take(count).enumerate() {
        values[place] = eigen.eigenvalues[index].max(0.0);
        vectors.set_column(place, &eigen.eigenvectors.column(index));
    }
    (values, vectors)
}
