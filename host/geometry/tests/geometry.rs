//! PCA, least squares and the injectivity test, against cases with known answers.

use lenc_geometry::{AffineMap, Injectivity, Pca, Verdict, least_folded_projection, variance};
use nalgebra::DMatrix;
use rand::{RngExt, SeedableRng, rngs::StdRng};

fn uniform(count: usize, seed: u64) -> Vec<f32> {
    let mut rng = StdRng::seed_from_u64(seed);
    (0..count).map(|_| rng.random_range(-1.0..1.0)).collect()
}

fn assert_near(found: f32, expected: f32, tolerance: f32) {
    assert!(
        (found - expected).abs() <= tolerance * expected.abs(),
        "{found} is not near {expected}"
    );
}

#[test]
fn pca_diagonalises_tall_wide_and_rank_deficient_data() {
    for (count, dimension) in [(700, 150), (20, 60), (2, 3), (300, 1)] {
        // Far from the origin, and with every fourth value constant.
        let spread = |index: usize| ((index % dimension + 1) % 4) as f32;
        let noise = uniform(count * dimension, 1);
        let rows: Vec<f32> = noise
            .iter()
            .enumerate()
            .map(|(index, x)| 100.0 + x * spread(index))
            .collect();
        let pca = Pca::fit(&rows, dimension, dimension);
        let projection = pca.projection(dimension);
        assert!((&projection.weights * projection.weights.transpose()).is_identity(1e-4));
        assert!(pca.variances.is_sorted_by(|a, b| a >= b));
        assert!(
            projection
                .weights
                .row_iter()
                .all(|axis| axis.max() >= -axis.min())
        );

        let scores = DMatrix::from_vec(dimension, count, projection.apply(&rows));
        let expected = DMatrix::from_diagonal(&pca.variances.clone().into());
        assert!((&scores * scores.transpose() / count as f32 - expected).amax() < 1e-3);
        assert_near(
            pca.variances.iter().sum(),
            variance(&rows, dimension) * dimension as f32,
            1e-4,
        );
    }
}

#[test]
fn pca_of_constant_rows_has_no_variance() {
    for count in [2, 10] {
        let pca = Pca::fit(&vec![3.0; count * 4], 4, 9);
        assert_eq!(pca.variances, [0.0; 4]);
        assert!(pca.projection(4).weights.is_orthogonal(1e-6));
    }
}

#[test]
fn least_squares_recovers_a_map_despite_constant_and_repeated_inputs() {
    let free = uniform(600, 2);
    let inputs: Vec<f32> = free
        .chunks(2)
        .flat_map(|x| [x[0], 7.0, x[1], x[0]])
        .collect();
    let outputs: Vec<f32> = free
        .chunks(2)
        .flat_map(|x| [2.0 * x[0] - x[1] + 5.0, x[1]])
        .collect();
    assert!(AffineMap::least_squares(&inputs, 4, &outputs, 2).mse(&inputs, &outputs) < 1e-9);
}

#[test]
fn an_injective_projection_leaves_only_the_quantisers_error() {
    let line = uniform(4000, 3);
    let test = Injectivity::measure(&line, 1, &line, 1, 0.05);
    assert_near(test.irreducible_mse.unwrap(), 0.05 * 0.05 / 12.0, 0.05);
    assert!(test.folds.is_empty());
}

#[test]
fn a_circle_folds_onto_its_diameter_at_any_size() {
    for count in [2000, 200_000] {
        let angles = uniform(count, 4)
            .into_iter()
            .map(|turn| turn * std::f32::consts::PI);
        let circle: Vec<f32> = angles
            .flat_map(|angle| [angle.cos(), angle.sin()])
            .collect();
        let shadow: Vec<f32> = circle.iter().copied().step_by(2).collect();
        let test = Injectivity::measure(&circle, 2, &shadow, 1, 0.02);
        assert_near(test.irreducible_mse.unwrap(), 0.25, 0.05);
        assert_eq!(
            (test.verdict(0.2), test.verdict(0.3)),
            (Verdict::Folded, Verdict::Passes)
        );
        let [a, b] = test.folds[0].rows;
        assert!(
            (shadow[a] - shadow[b]).abs() < 0.02
                && (circle[2 * a + 1] - circle[2 * b + 1]).abs() > 1.99
        );
    }
}

#[test]
fn thin_samples_in_many_dimensions_are_not_called_folded() {
    let latents = uniform(1000 * 24, 5);
    let curved: Vec<f32> = latents.iter().flat_map(|&x| [x, x * x]).collect();
    let test = Injectivity::measure(&curved, 48, &latents, 24, 0.01);
    assert_eq!(
        (test.irreducible_mse, test.verdict(0.001)),
        (None, Verdict::CannotTell)
    );
    assert!(test.folds.is_empty());
    let flat = Injectivity::measure(&latents, 24, &latents, 24, 0.01);
    assert_eq!(flat.verdict(0.001), Verdict::Passes);
}

#[test]
fn silence_does_not_vouch_for_the_rest_of_a_signal() {
    let mut data = uniform(1000 * 24, 6);
    data[..700 * 24].fill(0.0);
    let latents: Vec<f32> = data.chunks(24).flat_map(|row| row[..12].to_vec()).collect();
    let test = Injectivity::measure(&data, 24, &latents, 12, 0.01);
    assert_eq!(
        (test.irreducible_mse, test.verdict(0.001)),
        (None, Verdict::CannotTell)
    );
}

#[test]
fn one_point_tells_nothing_and_no_latent_leaves_the_variance() {
    assert_eq!(
        Injectivity::measure(&[1.0], 1, &[1.0], 1, 0.1).verdict(1.0),
        Verdict::CannotTell
    );
    assert_eq!(
        Injectivity::measure(&[1.0, 3.0], 1, &[], 0, 0.1).irreducible_mse,
        Some(1.0)
    );
}

#[test]
fn the_search_finds_the_weak_axis_of_a_wave() {
    let wave: Vec<f32> = uniform(1000, 7)
        .iter()
        .flat_map(|&x| [x, 1.5 * (4.0 * x).cos()])
        .collect();
    let pca = Pca::fit(&wave, 2, 2);
    let verdict =
        |map: AffineMap| Injectivity::measure(&wave, 2, &map.apply(&wave), 1, 0.02).verdict(0.01);
    assert_eq!(verdict(pca.projection(1)), Verdict::Folded);
    assert_eq!(
        verdict(least_folded_projection(&wave, &pca, 1, 0.02, 60)),
        Verdict::Passes
    );
}
