//! The simulators against known mechanics, and the study's promises on small runs.

use std::f64::consts::PI;

use lenc_geometry::Verdict::{Folded, Passes};
use lenc_geometry::{squared_distance, variance};
use lenc_nets::{Backend, Device, tensor, values};
use lenc_study::cases::{Case, Manifold, Paperclip, beam, beam_displacements, office, paperclip};
use lenc_study::{
    Architecture, Dataset, Layout, LoopShape, NeighbourGraph, Plan, Study, umap_loss,
};
use rand::{RngExt, SeedableRng, rngs::StdRng};

fn device() -> Device {
    Backend::Flex.device().unwrap()
}

fn plan(case: &str, latents: &[usize], effort: f32) -> Plan {
    Plan {
        latents: latents.to_vec(),
        effort,
        ..Case::named(case).unwrap().plan()
    }
}

fn run(dataset: &Dataset, plan: &Plan) -> Study {
    Study::run(dataset, plan, &device(), &|| ()).unwrap()
}

/// The arithmetic-geometric mean gives the complete elliptic integrals K and E of a modulus.
fn elliptic_integrals(modulus: f64) -> (f64, f64) {
    let (mut a, mut b, mut loss) = (
        1.0,
        (1.0 - modulus * modulus).sqrt(),
        modulus * modulus / 2.0,
    );
    for round in 0..8 {
        loss += 2f64.powi(round) * ((a - b) / 2.0).powi(2);
        (a, b) = (f64::midpoint(a, b), (a * b).sqrt());
    }
    (PI / (2.0 * a), PI / (2.0 * a) * (1.0 - loss))
}

fn assert_tip(load: [f64; 2], expected: [f64; 2]) {
    let tip = &beam_displacements(load[0], load[1])[18..];
    let close = tip
        .iter()
        .zip(expected)
        .all(|(&found, expected)| (f64::from(found) - expected).abs() < 1e-4);
    assert!(
        close,
        "under {load:?} the tip moves by {tip:?}, not {expected:?}"
    );
}

#[test]
fn the_beam_bends_as_the_elastica_does() {
    // The elliptic-integral solution for a transverse load.
    for (load, shortening, deflection) in [
        (1.0, 0.05643, 0.30172),
        (5.0, 0.38763, 0.71379),
        (10.0, 0.55500, 0.81061),
    ] {
        assert_tip([0.0, load], [-shortening, deflection]);
        assert_tip([0.0, -load], [-shortening, -deflection]);
    }
}

#[test]
fn the_beam_buckles_as_eulers_column_does() {
    assert_tip([-2.4, 1e-9], [0.0, 0.0]);
    for tip_angle in [PI / 3.0, PI / 2.0, 0.9 * PI] {
        let modulus = (tip_angle / 2.0).sin();
        let (k, e) = elliptic_integrals(modulus);
        assert_tip([-k * k, 1e-9], [2.0 * e / k - 2.0, 2.0 * modulus / k]);
    }
}

#[test]
fn the_paperclip_springs_back_until_it_yields() {
    let rest = Paperclip::default().load([0.0; 3], [0.0; 3]);
    assert_eq!(rest.len(), 576);
    let moved_and_set = |moment: f32| {
        let mut clip = Paperclip::default();
        [moment, 0.0]
            .map(|moment| squared_distance(&clip.load([0.0; 3], [0.0, 0.0, moment]), &rest).sqrt())
    };
    let ([elastic, none], [plastic, set]) = (moved_and_set(0.9), moved_and_set(1.5));
    assert!(elastic > 10.0 && none == 0.0, "{elastic} {none}");
    assert!(set > elastic && set < plastic, "{plastic} {set}");
}

/// Turns every row in each plane of two neighbouring axes, and scales it.
fn turn_and_scale(dataset: &mut Dataset, angle: f32, scale: f32) {
    let (dimension, (sin, cos)) = (dataset.dimension(), angle.sin_cos());
    for row in dataset.train.values.chunks_exact_mut(dimension) {
        for axis in 1..dimension {
            let (x, y) = (row[axis - 1], row[axis]);
            (row[axis - 1], row[axis]) = (cos * x - sin * y, sin * x + cos * y);
        }
        row.iter_mut().for_each(|value| *value *= scale);
    }
}

#[test]
fn injectivity_verdicts_survive_rotation_scaling_and_ten_times_the_points() {
    for (count, angle, scale) in [(4000, 0.0, 1.0), (4000, 0.9, 1e-3), (40_000, 2.2, 250.0)] {
        for (mut dataset, latent, candidates, expected) in [
            (Manifold::Helix.sample(count, 1), 1, 200, [Folded, Passes]),
            (Manifold::Circle.sample(count, 1), 1, 10, [Folded, Folded]),
            (Manifold::Knot.sample(count, 1), 1, 10, [Folded, Folded]),
            (
                Manifold::SwissRoll.sample(count, 1),
                2,
                10,
                [Folded, Passes],
            ),
            (beam(count, 1), 2, 0, [Passes, Passes]),
        ] {
            turn_and_scale(&mut dataset, angle, scale);
            let plan = Plan {
                architectures: Vec::new(),
                candidates,
                ..plan("helix", &[latent], 1.0)
            };
            let trial = &run(&dataset, &plan).suitability.trials[&latent];
            assert_eq!(
                [trial.principal.verdict, trial.searched.verdict],
                expected,
                "{count} points, turned by {angle}"
            );
        }
    }
}

#[test]
fn nonlinear_decoders_win_and_lae_finds_pca() {
    let cases = [
        (Manifold::Helix.sample(500, 0), plan("helix", &[1], 0.04)),
        (paperclip(150, 0), plan("paperclip", &[8], 0.15)),
        (office(16), plan("office", &[3], 0.3)),
    ];
    for (dataset, plan) in cases {
        let study = run(
            &dataset,
            &Plan {
                candidates: 10,
                ..plan
            },
        );
        let errors: Vec<f32> = study.rows.iter().map(|row| row.test_mse).collect();
        let [ae, lenc, ldec, lae, pca] = errors[..] else {
            panic!("{errors:?}")
        };
        assert!(ae.max(lenc) < 0.9 * ldec.min(lae), "{errors:?}");
        assert!((lae / pca - 1.0).abs() < 0.01, "{errors:?}");
    }
}

/// Each point has one of its inputs lit, at any brightness within a factor of four.
fn one_lit_input(count: usize) -> Dataset {
    const INPUTS: usize = 8;
    let mut rng = StdRng::seed_from_u64(0);
    let mut point = |_| {
        let mut values = [0.0; INPUTS];
        values[rng.random_range(0..INPUTS)] = rng.random_range(1.0..4.0);
        (values, 0.0)
    };
    Dataset {
        layout: Layout::Window {
            rows: INPUTS,
            channels: 1,
        },
        train: (0..count).map(&mut point).collect(),
        test: (0..500).map(&mut point).collect(),
        names: Vec::new(),
    }
}

#[test]
fn a_graded_line_sorts_sparse_points_and_stays_linear() {
    let plan = Plan {
        architectures: vec![Architecture::LencAe],
        candidates: 10,
        ..plan("beam", &[1], 0.3)
    };
    let dataset = one_lit_input(4096);
    let graded = run(&dataset, &plan).rows.remove(0);
    let [_, ordinary] = graded.ungraded_mse.unwrap();
    assert!(
        graded.test_mse < 0.5 * ordinary,
        "{} {ordinary}",
        graded.test_mse
    );
    // A recording is studied for the codec, which could not use the line.
    assert!(!lenc_study::cases::recording_plan(&dataset).graded);

    let weights = graded.trained_projection.unwrap().projection.weights;
    let point: Vec<f32> = weights.iter().map(|weight| weight.signum()).collect();
    let parts = (0..point.len()).map(|input| {
        let mut part = vec![0.0; point.len()];
        part[input] = point[input] / 2.0;
        2.0 * graded.model.encode(&part)[0]
    });
    assert!((parts.sum::<f32>() / graded.model.encode(&point)[0] - 1.0).abs() < 1e-5);
}

#[test]
fn pins_enter_the_latents_and_come_back_exactly() {
    let dataset = beam(300, 0);
    let mut plan = plan("beam", &[1, 2, 3], 0.02);
    plan.pin(&dataset, &["tip.y".into(), "tip".into()]).unwrap();
    assert_eq!(
        (plan.pins.as_slice(), plan.latents.as_slice()),
        (&[19, 18][..], &[2, 3][..])
    );
    let study = run(&dataset, &plan);
    for row in &study.rows {
        let point = &dataset.test.values[..20];
        let latents = row.model.encode(point);
        assert_eq!(latents[..2], [point[19], point[18]]);
        assert_eq!(row.model.decode(&latents)[18..], point[18..]);
        assert!(
            study.scaled(row)[1] < 100.0,
            "{} at {}",
            row.architecture,
            row.latent
        );
    }
}

#[test]
fn the_umap_loss_follows_its_equations() {
    let latents = tensor(vec![0.0, 2.0], [2, 1], &device());
    let neighbours = tensor(vec![1.0, 2.0], [2, 1], &device());
    let expected = -(0.5f32.ln() + 1f32.ln()) / 2.0 - (1.0f32 - 1.0 / 5.0).ln();
    assert!((values(umap_loss(latents, neighbours).reshape([1, 1]))[0] - expected).abs() < 1e-3);

    let line: Vec<f32> = (0..100u8).map(f32::from).collect();
    let mut nearest = NeighbourGraph::new(&line, 1).of(50).to_vec();
    nearest.sort_unstable();
    assert_eq!(nearest, [45, 46, 47, 48, 49, 51, 52, 53, 54, 55]);
}

#[test]
fn the_umap_loss_draws_the_views_into_a_smooth_simple_loop() {
    let dataset = office(16);
    let shape = |umap: bool| {
        let architectures = vec![Architecture::LencAe];
        let plan = Plan {
            umap,
            architectures,
            candidates: 10,
            ..plan("office", &[3], 0.3)
        };
        let latents = run(&dataset, &plan).rows[0]
            .model
            .encode(&dataset.train.values);
        let roughness =
            squared_distance(&latents[3..], &latents[..latents.len() - 3]) / variance(&latents, 3);
        (LoopShape::measure(&latents, 3), roughness)
    };
    let ((with, rough_with), (_, rough_without)) = (shape(true), shape(false));
    assert!(with.is_closed() && with.keeps_clear(), "{with:?}");
    assert!(
        rough_with < 0.6 * rough_without,
        "{rough_with} {rough_without}"
    );
}

#[test]
fn a_loop_is_told_from_an_eight_and_from_an_arc() {
    let shape = |turn: f32, lobes: f32| {
        let angles = (0..200u8).map(|index| turn * f32::from(index) / 200.0);
        let shape = LoopShape::measure(
            &angles
                .flat_map(|t| [t.cos(), (lobes * t).sin()])
                .collect::<Vec<_>>(),
            2,
        );
        shape.is_closed().then(|| shape.keeps_clear())
    };
    let turn = std::f32::consts::TAU;
    assert_eq!(
        [shape(turn, 1.0), shape(turn, 2.0), shape(5.0, 1.0)],
        [Some(true), Some(false), None]
    );
}
