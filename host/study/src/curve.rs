//! Whether points in a known order form a closed curve that does not cross itself.

use lenc_geometry::squared_distance;

/// Points this close in the order belong to one stretch of the curve, and may be close in space.
const SAME_STRETCH: usize = 10;

/// The shape of the polygon through a sequence of latents.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub struct LoopShape {
    /// The step from the last point back to the first, over the longest other step.
    pub closing_step: f32,
    /// The least distance between two stretches, over the mean length of their steps there.
    /// Above 1, the stretches cannot touch.
    pub clearance: f32,
}

impl LoopShape {
    /// Measures rows of `dimension` values, in their order along the curve.
    pub fn measure(latents: &[f32], dimension: usize) -> Self {
        let points: Vec<&[f32]> = latents.chunks_exact(dimension).collect();
        let count = points.len();
        let distance = |a: usize, b: usize| squared_distance(points[a], points[b % count]).sqrt();
        let steps: Vec<f32> = (0..count).map(|index| distance(index, index + 1)).collect();
        let reach = |index: usize| steps[index].max(steps[(index + count - 1) % count]) / 2.0;
        let pairs = (0..count).flat_map(|a| (a + SAME_STRETCH + 1..count).map(move |b| (a, b)));
        let apart = pairs.filter(|(a, b)| a + count - b > SAME_STRETCH);
        Self {
            closing_step: steps[count - 1] / steps[..count - 1].iter().copied().fold(0.0, f32::max),
            clearance: apart
                .map(|(a, b)| distance(a, b) / (reach(a) + reach(b)))
                .fold(f32::INFINITY, f32::min),
        }
    }

    /// Whether the curve closes with a step like its others.
    pub fn is_closed(&self) -> bool {
        self.closing_step < 1.5
    }

    /// Whether no two stretches of the curve touch.
    pub fn keeps_clear(&self) -> bool {
        self.clearance > 1.0
    }
}
