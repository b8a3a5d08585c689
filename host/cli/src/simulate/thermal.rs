//! A thermal array that looks at a room with a radiator, in which someone walks about.

use lenc_recording::{Layout, Recording};
use rand::rngs::StdRng;

use super::{Wander, bell, normal};

/// In counts, which are hundredths of a degree.
pub const NOISE: f64 = 10.0;
const RATE: f64 = 8.0;
const WIDTH: usize = 16;
const HEIGHT: usize = 12;
const ROOM: f64 = 2100.0;

pub fn record(seconds: f64, rng: &mut StdRng) -> Recording {
    let mut wanders = [1.5, 3.0, 60.0].map(|seconds| Wander::new(seconds * RATE, rng));
    let mut values = Vec::new();
    for _ in 0..(seconds * RATE) as usize {
        let [across, towards, warmth] = wanders.each_mut().map(|wander| wander.step(rng));
        let (middle, size) = (
            7.5 + 7.0 * (0.7 * across).tanh(),
            1.0 + 0.3 * towards.tanh(),
        );
        for pixel in 0..WIDTH * HEIGHT {
            let (x, y) = ((pixel % WIDTH) as f64, (pixel / WIDTH) as f64);
            let radiator = (500.0 + 40.0 * warmth) * bell(x - 13.0, 1.5) * bell(y - 9.0, 1.0);
            let room = ROOM + 15.0 * warmth - 8.0 * y + radiator;
            // The body hides the room, with an edge about as soft as the optics.
            let (right, down) = ((x - middle) / size, (y - 5.5) / size);
            let cover = |reach: f64| 1.0 / (1.0 + (3.0 * reach).exp());
            let trunk = cover(1.8 * ((right / 1.8).hypot((down - 1.5) / 3.6) - 1.0));
            let head = cover(right.hypot(down + 3.0) - 1.1);
            let clothed = room + trunk * (2800.0 - room);
            values.push((clothed + head * (3350.0 - clothed) + NOISE * normal(rng)).round());
        }
    }
    Recording {
        layout: Layout {
            shape: vec![HEIGHT, WIDTH],
            rate: Some(RATE),
            ..Layout::default()
        },
        values,
    }
}
