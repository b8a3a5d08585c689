//! Sums and samples over rows of values.

use nalgebra::DMatrix;
use rand::{SeedableRng, rngs::StdRng};

/// Rows that are converted to `f64` and multiplied at a time.
pub(crate) const BLOCK_ROWS: usize = 256;

/// The squared Euclidean distance between two rows.
#[inline]
pub fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    // Separate sums let the compiler use vector registers.
    const LANES: usize = 16;
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let rest: f32 = a_rest
        .iter()
        .zip(b_rest)
        .map(|(a, b)| (a - b).powi(2))
        .sum();
    if a_blocks.is_empty() {
        return rest;
    }
    let mut sums = [0.0; LANES];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..LANES {
            sums[lane] += (a[lane] - b[lane]).powi(2);
        }
    }
    rest + sums.iter().sum::<f32>()
}

/// The variance per value: the mean squared error of answering every row with the mean row.
pub fn variance(rows: &[f32], dimension: usize) -> f32 {
    let mean: Vec<f32> = mean(rows, dimension).iter().map(|&m| m as f32).collect();
    let distances = rows
        .chunks_exact(dimension)
        .map(|row| f64::from(squared_distance(row, &mean)));
    (distances.sum::<f64>() / rows.len().max(1) as f64) as f32
}

/// At most `limit` of the indices below `count`, ascending, and the same at every call.
///
/// They are drawn at random, because a regular stride can fall in step with a periodic signal.
pub fn spread_indices(count: usize, limit: usize) -> Vec<usize> {
    if count <= limit {
        return (0..count).collect();
    }
    let mut indices =
        rand::seq::index::sample(&mut StdRng::seed_from_u64(0), count, limit).into_vec();
    indices.sort_unstable();
    indices
}

/// A copy of the rows at `indices`.
pub fn gather(rows: &[f32], dimension: usize, indices: &[usize]) -> Vec<f32> {
    let mut gathered = Vec::with_capacity(indices.len() * dimension);
    for &index in indices {
        gathered.extend_from_slice(row(rows, dimension, index));
    }
    gathered
}

#[inline]
pub(crate) fn row(rows: &[f32], dimension: usize, index: usize) -> &[f32] {
    &rows[index * dimension..][..dimension]
}

pub(crate) fn mean(rows: &[f32], dimension: usize) -> Vec<f64> {
    let mut sums = vec![0.0; dimension];
    for row in rows.chunks_exact(dimension) {
        for (sum, &value) in sums.iter_mut().zip(row) {
            *sum += f64::from(value);
        }
    }
    let count = (rows.len() / dimension).max(1) as f64;
    sums.iter().map(|sum| sum / count).collect()
}

/// The rows less their mean, as the columns of a matrix.
pub(crate) fn centred_columns(rows: &[f32], mean: &[f64]) -> DMatrix<f64> {
    let mut values = Vec::with_capacity(rows.len());
    for row in rows.chunks_exact(mean.len()) {
        values.extend(
            row.iter()
                .zip(mean)
                .map(|(&value, mean)| f64::from(value) - mean),
        );
    }
    DMatrix::from_vec(mean.len(), rows.len() / mean.len(), values)
}
