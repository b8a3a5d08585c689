//! Curves and surfaces with known formulas.

use std::f32::consts::{PI, TAU};

use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::dataset::{Dataset, Layout, coordinate_names};

/// A curve or surface, as a function of two parameters from 0 to 1. Curves use only the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manifold {
    /// `(sin 5x, cos 5x, x)` for x from -1 to 1.
    Helix,
    /// The trefoil `(cos t + 2 cos 2t, sin t - 2 sin 2t, 2 sin 3t)`.
    Knot,
    /// `(sin x, 2y, sign x (cos x - 1))` for x within 3π/2 of zero and y from 0 to 1.
    SCurve,
    /// `(x cos x, x sin x, y)` for x from 0 to 3π and y from -1 to 1.
    SwissRoll,
    /// The unit circle.
    Circle,
}

impl Manifold {
    /// Draws `count` training and `count` held-out points, uniform in their parameters.
    pub fn sample(self, count: usize, seed: u64) -> Dataset {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut draw = |_| {
            let (along, across) = rng.random();
            (self.point(along, across), along)
        };
        let coordinates = self.point(0.0, 0.0).len();
        Dataset {
            layout: Layout::Point { coordinates },
            train: (0..count).map(&mut draw).collect(),
            test: (0..count).map(&mut draw).collect(),
            names: coordinate_names("", 0, coordinates),
        }
    }

    fn point(self, along: f32, across: f32) -> Vec<f32> {
        let (signed, angle) = (2.0 * along - 1.0, TAU * along);
        match self {
            Self::Helix => vec![(5.0 * signed).sin(), (5.0 * signed).cos(), signed],
            Self::Knot => {
                let [once, twice, thrice] = [1.0, 2.0, 3.0].map(|turns| (turns * angle).sin_cos());
                vec![
                    once.1 + 2.0 * twice.1,
                    once.0 - 2.0 * twice.0,
                    2.0 * thrice.0,
                ]
            }
            Self::SCurve => {
                let x = 1.5 * PI * signed;
                vec![x.sin(), 2.0 * across, x.signum() * (x.cos() - 1.0)]
            }
            Self::SwissRoll => {
                let x = 3.0 * PI * along;
                vec![x * x.cos(), x * x.sin(), 2.0 * across - 1.0]
            }
            Self::Circle => vec![angle.cos(), angle.sin()],
        }
    }
}
