//! Views of a furnished room from a level camera that turns full circle.

use std::f32::consts::TAU;

use nalgebra::Vector3;

use crate::dataset::{Dataset, ImageShape, Layout};

const VIEWS: usize = 477;
/// Half of a view's width over its distance: a field of 70 degrees.
const HALF_FIELD: f32 = 0.7;
const CAMERA: Vector3<f32> = Vector3::new(0.2, -0.1, 1.3);
const LAMP: Vector3<f32> = Vector3::new(-0.3, 0.4, 2.3);

/// A box in metres, from one corner to the opposite one, with its colour.
type Block = ([f32; 3], [f32; 3], [f32; 3]);

const PLASTER: [f32; 3] = [0.88, 0.85, 0.78];
const OAK: [f32; 3] = [0.66, 0.45, 0.24];
const STEEL: [f32; 3] = [0.45, 0.48, 0.52];
const CHARCOAL: [f32; 3] = [0.12, 0.12, 0.14];

#[rustfmt::skip]
const FURNISHED_ROOM: &[Block] = &[
    // Floor, ceiling and walls.
    ([-3.0, -2.4, -0.1], [3.0, 2.4, 0.0], [0.35, 0.38, 0.48]),
    ([-3.0, -2.4, 2.6], [3.0, 2.4, 2.7], [1.0, 1.0, 1.0]),
    ([2.8, -2.4, 0.0], [3.0, 2.4, 2.6], PLASTER),
    ([-3.0, -2.4, 0.0], [-2.8, 2.4, 2.6], [0.55, 0.72, 0.66]),
    ([-3.0, 2.2, 0.0], [3.0, 2.4, 2.6], PLASTER),
    ([-3.0, -2.4, 0.0], [3.0, -2.2, 2.6], PLASTER),
    // Two windows over a radiator.
    ([2.78, -1.3, 1.0], [2.8, -0.1, 2.3], [0.75, 1.0, 1.4]),
    ([2.78, 0.1, 1.0], [2.8, 1.3, 2.3], [0.75, 1.0, 1.4]),
    ([2.65, -1.0, 0.2], [2.8, 1.0, 0.8], STEEL),
    // A desk with a screen and a chair, under a picture.
    ([-0.6, 1.3, 0.7], [1.5, 2.2, 0.76], OAK),
    ([-0.6, 1.3, 0.0], [-0.1, 2.2, 0.7], STEEL),
    ([1.44, 1.3, 0.0], [1.5, 2.2, 0.7], STEEL),
    ([0.1, 1.9, 0.9], [0.9, 1.95, 1.4], CHARCOAL),
    ([0.45, 1.92, 0.76], [0.55, 2.0, 0.9], CHARCOAL),
    ([0.6, 1.0, 0.4], [1.05, 1.08, 1.0], [0.75, 0.15, 0.12]),
    ([-1.7, 2.17, 1.4], [-0.7, 2.2, 2.1], [0.95, 0.65, 0.15]),
    // A bookcase, and a door.
    ([-2.8, 0.2, 0.0], [-2.45, 1.8, 2.0], OAK),
    ([-2.45, 0.3, 1.5], [-2.4, 1.2, 1.85], [0.15, 0.25, 0.65]),
    ([-2.45, 0.7, 0.95], [-2.4, 1.7, 1.3], [0.7, 0.12, 0.2]),
    ([-2.45, 0.3, 0.35], [-2.4, 1.5, 0.75], [0.9, 0.88, 0.8]),
    ([-2.8, -1.6, 0.0], [-2.76, -0.7, 2.1], [0.35, 0.2, 0.12]),
    // A whiteboard, a cabinet and a plant.
    ([-1.4, -2.2, 1.0], [0.4, -2.17, 2.0], [1.2, 1.2, 1.2]),
    ([-1.4, -2.2, 0.95], [0.4, -2.1, 1.0], CHARCOAL),
    ([0.9, -2.2, 0.0], [1.7, -1.7, 1.5], [0.2, 0.32, 0.5]),
    ([2.15, -1.85, 0.0], [2.45, -1.55, 0.6], [0.7, 0.35, 0.2]),
    ([2.0, -2.0, 0.6], [2.6, -1.4, 1.7], [0.15, 0.5, 0.18]),
];

/// 477 colour views of `side` by `side` pixels, in the order of the turn. The held-out views lie
/// halfway between two of those, at every fourth gap.
pub fn office(side: usize) -> Dataset {
    let panorama = Panorama::render(side);
    let view = |turn: f32| (panorama.view(TAU * turn, side), turn);
    Dataset {
        layout: Layout::Image(ImageShape {
            channels: 3,
            height: side,
            width: side,
        }),
        train: (0..VIEWS)
            .map(|index| view(index as f32 / VIEWS as f32))
            .collect(),
        test: (0..VIEWS)
            .step_by(4)
            .map(|index| view((index as f32 + 0.5) / VIEWS as f32))
            .collect(),
        names: Vec::new(),
    }
}

/// The room on a cylinder around the camera. The camera only turns, so this holds every view.
struct Panorama {
    width: usize,
    height: usize,
    colours: Vec<Vector3<f32>>,
}

impl Panorama {
    fn render(side: usize) -> Self {
        let (width, height) = (5 * side, side);
        let colour = |index: usize| {
            // Four rays to a pixel smooth the edges.
            let rays = [
                (0.125, 0.625),
                (0.375, 0.125),
                (0.625, 0.875),
                (0.875, 0.375),
            ]
            .map(|(right, down)| {
                let (sin, cos) = (-TAU * ((index % width) as f32 + right) / width as f32).sin_cos();
                let rise =
                    HALF_FIELD * (1.0 - 2.0 * ((index / width) as f32 + down) / height as f32);
                trace(Vector3::new(cos, sin, rise))
            });
            rays.iter().sum::<Vector3<f32>>() / 4.0
        };
        Self {
            width,
            height,
            colours: (0..width * height).map(colour).collect(),
        }
    }

    fn view(&self, heading: f32, side: usize) -> Vec<f32> {
        let offset = |pixel: usize| HALF_FIELD * ((2 * pixel + 1) as f32 / side as f32 - 1.0);
        let column = |column: usize| {
            let bearing = offset(column).atan();
            (
                (1.0 + (heading + bearing) / TAU) * self.width as f32,
                bearing.cos(),
            )
        };
        let columns: Vec<_> = (0..side).map(column).collect();
        let mut pixels = Vec::with_capacity(3 * side * side);
        for row in 0..side {
            for &(x, shortening) in &columns {
                let y =
                    (1.0 + offset(row) * shortening / HALF_FIELD) / 2.0 * self.height as f32 - 0.5;
                pixels.extend_from_slice(self.between(x, y).as_slice());
            }
        }
        pixels
    }

    fn between(&self, x: f32, y: f32) -> Vector3<f32> {
        let (left, top) = (x as usize, y as usize);
        let at = |column: usize, row: usize| {
            self.colours[row.min(self.height - 1) * self.width + column % self.width]
        };
        let along = |row: usize| at(left, row).lerp(&at(left + 1, row), x - left as f32);
        along(top).lerp(&along(top + 1), y - top as f32)
    }
}

/// The colour, from 0 to 1, of the first surface that a ray from the camera meets.
fn trace(ray: Vector3<f32>) -> Vector3<f32> {
    let hits = FURNISHED_ROOM.iter().filter_map(|&(low, high, colour)| {
        let [low, high] =
            [low, high].map(|corner| (Vector3::from(corner) - CAMERA).component_div(&ray));
        let (axis, entry) = low.inf(&high).argmax();
        (entry > 0.0 && entry <= low.sup(&high).min()).then_some((entry, axis, colour))
    });
    hits.min_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(Vector3::zeros(), |(distance, axis, colour)| {
            let facing = (LAMP - CAMERA - ray * distance).normalize()[axis].abs();
            (Vector3::from(colour) * (0.5 + 0.5 * facing)).map(|value| value.min(1.0))
        })
}
