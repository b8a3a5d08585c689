//! The UMAP loss, which keeps neighbours in the data together in the latent space.

use lenc_geometry::{gather, spread_indices, squared_distance};
use lenc_nets::Tensor;
use rand::{rngs::StdRng, seq::IndexedRandom};
use rayon::prelude::*;

const NEIGHBOURS: usize = 10;
const NEGATIVES: usize = 5;
const EPSILON: f32 = 1e-4;
/// Neighbours are sought among this many points, which keeps the time linear in the data.
const MOST_CANDIDATES: usize = 8192;

/// Each point's nearest neighbours.
pub struct NeighbourGraph(Vec<Vec<usize>>);

impl NeighbourGraph {
    /// Finds the ten nearest other rows of each of at least two rows.
    pub fn new(rows: &[f32], dimension: usize) -> Self {
        let candidates = spread_indices(rows.len() / dimension, MOST_CANDIDATES);
        let candidate_rows = gather(rows, dimension, &candidates);
        let nearest = |(index, row): (usize, &[f32])| {
            let others = candidate_rows
                .chunks_exact(dimension)
                .zip(&candidates)
                .filter(|(_, other)| **other != index);
            let mut others: Vec<_> = others
                .map(|(values, &other)| (squared_distance(row, values), other))
                .collect();
            let count = NEIGHBOURS.min(others.len());
            others.select_nth_unstable_by(count - 1, |a, b| a.0.total_cmp(&b.0));
            others[..count].iter().map(|&(_, other)| other).collect()
        };
        Self(
            rows.par_chunks_exact(dimension)
                .enumerate()
                .map(nearest)
                .collect(),
        )
    }

    /// The neighbours of a row, in no order.
    pub fn of(&self, row: usize) -> &[usize] {
        &self.0[row]
    }

    /// One neighbour at random for each row: over many batches, the mean over all of them.
    pub(crate) fn draw(&self, rows: &[usize], rng: &mut StdRng) -> Vec<usize> {
        rows.iter()
            .map(|&row| *self.of(row).choose(rng).unwrap_or(&row))
            .collect()
    }
}

/// The loss of a shuffled batch of at least two `latents`, each beside one of its `neighbours`.
///
/// With `q = 1 / (1 + distance²)` it is the mean of `-log(q + ε)` over neighbours plus the mean of
/// `-log(1 - q + ε)` over random pairs, for which the next five rows of the batch serve.
pub fn umap_loss(latents: Tensor<2>, neighbours: Tensor<2>) -> Tensor<1> {
    let similarity =
        |others: Tensor<2>| ((latents.clone() - others).square().sum_dim(1) + 1.0).recip();
    let count = latents.dims()[0];
    let twice = Tensor::cat(vec![latents.clone(); 2], 0);
    let shifts = 1..=NEGATIVES.min(count - 1);
    let strangers = Tensor::cat(
        shifts
            .map(|shift| similarity(twice.clone().narrow(0, shift, count)))
            .collect(),
        0,
    );
    -(similarity(neighbours) + EPSILON).log().mean() - (-strangers + (1.0 + EPSILON)).log().mean()
}
