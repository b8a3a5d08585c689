//! An elastoplastic wire, bent into a paperclip and worked by two hands at its ends.
//!
//! The hands' wrenches balance, so the moment in every section follows from the shape between it
//! and one end, and a single walk along the wire finds the equilibrium at any rotation. Lengths
//! are in millimetres, and moments in units of the one at which the wire yields.

use std::f32::consts::PI;

use nalgebra::{UnitQuaternion, Vector3};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use rand_distr::StandardNormal;

use crate::dataset::{Dataset, Layout, Samples};

const NODES: usize = 192;
/// The length of each straight leg, and the radius of the half turn that follows it.
const LEGS: [(f32, f32); 4] = [(15.0, 2.6), (19.0, 3.3), (25.0, 4.0), (20.0, 0.0)];
/// The twist and the two curvatures that a unit moment gives an elastic wire, per millimetre.
const COMPLIANCE: Vector3<f32> = Vector3::new(0.0052, 0.004, 0.004);
/// The plastic curvature for each unit of moment beyond the yield surface.
const PLASTIC_COMPLIANCE: f32 = 0.03;
const STEPS: usize = 60;
const STEPS_BETWEEN_SAMPLES: usize = 10;

/// A paperclip, and what it remembers of the loads that it has borne.
#[derive(Clone, Debug)]
pub struct Paperclip {
    spacing: f32,
    rest_turns: Vec<f32>,
    /// The centre of each section's yield surface, which moves with its plastic curvature.
    back_moments: Vec<Vector3<f32>>,
}

impl Default for Paperclip {
    fn default() -> Self {
        let spacing = LEGS
            .iter()
            .map(|(leg, radius)| leg + PI * radius)
            .sum::<f32>()
            / NODES as f32;
        let turn = |node: usize| {
            rest_heading(spacing * (node + 1) as f32) - rest_heading(spacing * node as f32)
        };
        Self {
            spacing,
            rest_turns: (0..NODES).map(turn).collect(),
            back_moments: vec![Vector3::zeros(); NODES],
        }
    }
}

impl Paperclip {
    /// Applies a force and a moment at the first end, in that end's own axes, and returns the x, y
    /// and z of all 192 nodes as seen from the middle one.
    pub fn load(&mut self, force: [f32; 3], moment: [f32; 3]) -> Vec<f32> {
        let (mut place, mut attitude) = (Vector3::zeros(), UnitQuaternion::identity());
        let mut sections = Vec::with_capacity(NODES);
        for (back_moment, rest_turn) in self.back_moments.iter_mut().zip(&self.rest_turns) {
            let borne =
                attitude.inverse() * (Vector3::from(moment) - place.cross(&Vector3::from(force)));
            let overstress = borne - *back_moment;
            *back_moment += overstress - overstress.cap_magnitude(1.0);
            let curvature = borne.component_mul(&COMPLIANCE) + *back_moment * PLASTIC_COMPLIANCE;
            attitude *= UnitQuaternion::from_scaled_axis(
                Vector3::z() * *rest_turn - curvature * self.spacing,
            );
            place += attitude * Vector3::x() * self.spacing;
            sections.push((place, attitude));
        }
        let (middle, view) = (sections[NODES / 2].0, sections[NODES / 2].1.inverse());
        sections
            .iter()
            .flat_map(|(place, _)| <[f32; 3]>::from(view * (place - middle)))
            .collect()
    }
}

/// How far the unloaded wire has turned after `distance` along it.
fn rest_heading(mut distance: f32) -> f32 {
    let turned = LEGS
        .iter()
        .filter(|(_, radius)| *radius > 0.0)
        .map(|(leg, radius)| {
            let angle = ((distance - leg) / radius).clamp(0.0, PI);
            distance -= leg + PI * radius;
            angle
        });
    turned.sum()
}

/// Displacement fields from `histories` random load histories, and held-out ones from a quarter as many more.
pub fn paperclip(histories: usize, seed: u64) -> Dataset {
    let mut rng = StdRng::seed_from_u64(seed);
    let rest = Paperclip::default().load([0.0; 3], [0.0; 3]);
    let mut draw =
        |count: usize| -> Samples { (0..count).flat_map(|_| history(&rest, &mut rng)).collect() };
    let (train, test) = (draw(histories), draw(histories.div_ceil(4)));
    Dataset {
        layout: Layout::Wire {
            coordinates: 3,
            rest,
        },
        train,
        test,
        names: Vec::new(),
    }
}

/// The displacements at some steps of one smooth random walk of the wrench, shaded by time.
fn history(rest: &[f32], rng: &mut StdRng) -> Vec<(Vec<f32>, f32)> {
    let mut clip = Paperclip::default();
    let (mut wrench, mut drift) = ([0.0f32; 6], [0.0f32; 6]);
    let mut samples = Vec::new();
    for step in 1..=STEPS {
        for (load, drift) in wrench.iter_mut().zip(&mut drift) {
            *drift = 0.8 * *drift - 0.05 * *load + 0.06 * rng.sample::<f32, _>(StandardNormal);
            *load += *drift;
        }
        // Forces act over levers of about 15 mm.
        let places = clip.load(
            [0, 1, 2].map(|axis| wrench[axis] / 15.0),
            [3, 4, 5].map(|axis| wrench[axis]),
        );
        if step % STEPS_BETWEEN_SAMPLES == 0 {
            let displacements = places
                .iter()
                .zip(rest)
                .map(|(place, rest)| place - rest)
                .collect();
            samples.push((displacements, step as f32 / STEPS as f32));
        }
    }
    samples
}
