//! A slender cantilever of unit length under a force at its tip, with no limit on its rotation.

use nalgebra::Vector4;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::dataset::{Dataset, Layout, coordinate_names};

const NODES: usize = 10;
const STEPS_BETWEEN_NODES: usize = 2;
/// Each component of the load lies within this of zero. The beam buckles at π²/4.
const LARGEST_LOAD: f64 = 12.0;

/// The slope, the curvature, and the place relative to the tip.
type Section = Vector4<f64>;

/// Draws `count` training and `count` held-out displacement fields, uniform in the load.
pub fn beam(count: usize, seed: u64) -> Dataset {
    let mut rng = StdRng::seed_from_u64(seed);
    let mut draw = |_| {
        let [along, across] = [(); 2].map(|()| rng.random_range(-LARGEST_LOAD..LARGEST_LOAD));
        (
            beam_displacements(along, across),
            (0.5 + 0.5 * across / LARGEST_LOAD) as f32,
        )
    };
    let tip = 2 * (NODES - 1);
    let mut names = vec![("tip".to_owned(), vec![tip, tip + 1])];
    names.extend(coordinate_names("tip.", tip, 2));
    Dataset {
        layout: Layout::Wire {
            coordinates: 2,
            rest: (0..NODES)
                .flat_map(|node| [rest_place(node) as f32, 0.0])
                .collect(),
        },
        train: (0..count).map(&mut draw).collect(),
        test: (0..count).map(&mut draw).collect(),
        names,
    }
}

/// The x and y displacements of the ten free nodes, from the clamp to the tip.
///
/// The load is in units of EI/L², and holds for magnitudes up to 20, where a second shape appears.
pub fn beam_displacements(along: f64, across: f64) -> Vec<f32> {
    // The tip turns towards the load, and never past it. The right angle leaves the root level.
    let (mut too_little, mut too_much) = (0.0, across.atan2(along));
    let mut sections = [Section::zeros(); NODES + 1];
    for _ in 0..30 {
        let tip_slope = f64::midpoint(too_little, too_much);
        sections = shoot_from_tip(tip_slope, along, across);
        if sections[0].x * tip_slope > 0.0 {
            too_much = tip_slope;
        } else {
            too_little = tip_slope;
        }
    }
    let displacement = |node: usize| {
        let from_root = sections[node + 1] - sections[0];
        [(from_root.z - rest_place(node)) as f32, from_root.w as f32]
    };
    (0..NODES).flat_map(displacement).collect()
}

fn rest_place(node: usize) -> f64 {
    (node + 1) as f64 / NODES as f64
}

/// Integrates the beam's equilibrium from the tip, which bears no moment, back to the root.
fn shoot_from_tip(tip_slope: f64, along: f64, across: f64) -> [Section; NODES + 1] {
    let rate = |section: Section| {
        let (sin, cos) = section.x.sin_cos();
        Section::new(section.y, along * sin - across * cos, cos, sin)
    };
    let step = -1.0 / (NODES * STEPS_BETWEEN_NODES) as f64;
    let mut section = Section::new(tip_slope, 0.0, 0.0, 0.0);
    let mut sections = [section; NODES + 1];
    for node in (0..NODES).rev() {
        for _ in 0..STEPS_BETWEEN_NODES {
            // The classical Runge-Kutta step.
            let first = rate(section);
            let second = rate(section + first * (step / 2.0));
            let third = rate(section + second * (step / 2.0));
            let fourth = rate(section + third * step);
            section += (first + 2.0 * (second + third) + fourth) * (step / 6.0);
        }
        sections[node] = section;
    }
    sections
}
