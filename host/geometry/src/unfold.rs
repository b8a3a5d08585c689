//! The search for a projection that does not fold the data.
//!
//! Gradient descent cannot move a projection through a fold, so many cheap candidates are put to
//! the injectivity test instead.

use nalgebra::DMatrix;
use rand::{SeedableRng, rngs::StdRng};
use rand_distr::{Distribution, StandardNormal};

use crate::rows::{gather, spread_indices};
use crate::{AffineMap, Injectivity, Pca};

const MOST_POINTS: usize = 4096;
/// Principal axes beyond the latent dimension that candidates may lean towards.
const SPARE_AXES: usize = 12;
/// In more dimensions a sample of points is too thin for the test to rank projections.
const MOST_LATENTS: usize = 4;
/// The share of the principal projection's error that a candidate must stay under to replace it.
const CLEAR_GAIN: f32 = 0.95;

/// The orthonormal projection of `rows` with the least irreducible error at `step` that the search
/// finds among `candidates` others, or the principal one if none is clearly better.
///
/// Candidates are drawn in the coordinates of `pca`, so turning the data turns the result with it.
pub fn least_folded_projection(
    rows: &[f32],
    pca: &Pca,
    latent_dimension: usize,
    step: f32,
    candidates: usize,
) -> AffineMap {
    let axes = pca.variances.len().min(latent_dimension + SPARE_AXES);
    if latent_dimension > MOST_LATENTS || latent_dimension >= axes {
        return pca.projection(latent_dimension);
    }
    let (basis, dimension) = (pca.projection(axes), pca.mean.len());
    let points = basis.apply(&gather(
        rows,
        dimension,
        &spread_indices(rows.len() / dimension, MOST_POINTS),
    ));
    let mixing = |weights| AffineMap {
        input_centre: vec![0.0; axes],
        weights,
        output_centre: vec![0.0; latent_dimension],
    };
    let judge = |weights: DMatrix<f32>| {
        let map = mixing(weights).orthonormalised();
        let test = Injectivity::measure(&points, axes, &map.apply(&points), latent_dimension, step);
        (test.at_most, map.weights)
    };
    let mut rng = StdRng::seed_from_u64(0);
    let mut near = |weights: &DMatrix<f32>, radius: f32| {
        let spread = radius / (axes as f32).sqrt();
        weights
            .map(|weight| weight + spread * Distribution::<f32>::sample(&StandardNormal, &mut rng))
    };

    let principal = judge(DMatrix::identity(latent_dimension, axes));
    let better = |best: (f32, _), other: (f32, _)| if other.0 < best.0 { other } else { best };
    // A weak axis in place of the last strong one, as a helix needs.
    let swaps = (latent_dimension..axes).map(|spare| {
        let mut weights = principal.1.clone();
        weights.swap_columns(latent_dimension - 1, spare);
        judge(weights)
    });
    let mut best = swaps.fold(principal.clone(), better);
    // Half of the rest explore, from slight shears to any direction, and half close in on the best.
    let half = candidates / 2;
    for radius in [0.5, 2.0, 20.0, 20.0].into_iter().cycle().take(half) {
        best = better(best, judge(near(&principal.1, radius)));
    }
    for round in 0..half {
        let candidate = near(&best.1, 0.4 * 0.1f32.powf(round as f32 / half as f32));
        best = better(best, judge(candidate));
    }
    let (error, mixture) = best;
    if error >= CLEAR_GAIN * principal.0 {
        return pca.projection(latent_dimension);
    }
    // Turning the axes within their span leaves the latents uncorrelated, and the widest first.
    let latents = mixing(mixture.clone()).apply(&points);
    let turn = Pca::fit(&latents, latent_dimension, latent_dimension).projection(latent_dimension);
    AffineMap {
        weights: turn.weights * mixture * &basis.weights,
        output_centre: vec![0.0; latent_dimension],
        ..basis
    }
}
