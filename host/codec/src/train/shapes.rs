//! The decoder network that suits each kind of encoder.

use lenc_shared::Params;
use rand::rngs::StdRng;

use super::corpus::Signal;
use super::starts::MOST_SERIES_CHANNELS;
use crate::Model;
use crate::network::Shape;
use crate::sums::{add_scaled, dot, squared_distance};

/// Values in a series' token, about.
const SERIES_PATCH: usize = 16;
/// The most windows that a series' network looks ahead, each of which adds to the latency.
const SERIES_CONTEXT: usize = 2;
/// The usual size of a correction, as a multiple of the error asked for.
const CORRECTION: f32 = 3.0;
/// Frames of more values than this in all can feed a wide network.
const MUCH_DATA: usize = 1 << 23;

/// Whether rows are moments of a few channels, and not frames.
pub(super) fn is_series(params: &Params) -> bool {
    params.header.frames == 0 && params.channels.len() <= MOST_SERIES_CHANNELS
}

/// The network behind `model`'s square matrix.
pub(super) fn behind_classical(model: &Model, signal: &Signal, rng: &mut StdRng) -> Shape {
    let (params, unit_error) = (model.params(), model.description.unit_error);
    let sample = signal
        .sample(1, 1, 1 + (1 << 18) / signal.channels, rng)
        .floats();
    // What is left to correct are details, so the network's unit stays near the error.
    let scale = (dot(&sample, &sample) / sample.len() as f32)
        .sqrt()
        .clamp(unit_error, 4.0 * unit_error);
    let blank = blank(&params, 0, scale, unit_error);
    match is_series(&params) {
        true => series(&params, blank),
        false => array(
            &params,
            model.layout().shape.last().copied().unwrap_or(1),
            blank,
        ),
    }
}

/// The network behind a learned matrix with so many `latents`, for a signal of this `scale`.
pub(super) fn behind_learned(
    params: &Params,
    latents: usize,
    scale: f32,
    unit_error: f32,
    signal: &Signal,
    rng: &mut StdRng,
) -> Shape {
    let blank = blank(params, latents, scale, unit_error);
    if is_series(params) {
        return series(params, blank);
    }
    // Dense layers over each frame's latents, and over its neighbours' if they tell of it.
    let (depth, width) = if signal.values() > MUCH_DATA {
        (5, 320)
    } else {
        (3, 128)
    };
    let mut taps = vec![vec![0]; depth];
    if frames_are_related(signal, rng) {
        taps[0] = vec![-1, 0, 1];
    }
    Shape {
        width,
        taps,
        ..blank
    }
}

fn blank(params: &Params, latents: usize, signal_scale: f32, unit_error: f32) -> Shape {
    Shape {
        latents,
        values: params.values(),
        patch: 0,
        positions: 0,
        width: 0,
        taps: Vec::new(),
        signal_scale,
        correction_scale: (CORRECTION * unit_error / signal_scale).min(1.0),
    }
}

/// Dilated convolutions over patches of a few rows.
fn series(params: &Params, blank: Shape) -> Shape {
    let (rows, channels) = (params.rows(), params.channels.len());
    let patch_rows = largest_divisor(rows, (SERIES_PATCH / channels).max(4));
    let mut shape = Shape {
        patch: patch_rows * channels,
        positions: largest_divisor(rows / patch_rows, 16),
        width: 64,
        taps: [1, 1, 2, 4, 8, 16]
            .map(|distance| vec![-distance, 0, distance])
            .into(),
        ..blank
    };
    while shape.context() > SERIES_CONTEXT && shape.taps.len() > 2 {
        shape.taps.pop();
    }
    shape
}

/// A stencil over space and neighbouring frames, whose lines have this many values.
fn array(params: &Params, line: usize, blank: Shape) -> Shape {
    let patch = largest_divisor(line, 8);
    let (across, frame) = (
        (line / patch) as isize,
        (params.channels.len() / patch) as isize,
    );
    let stencil = |frames: isize| {
        let mut taps = vec![-frames * frame, -across, -1, 0, 1, across, frames * frame];
        taps.sort_unstable();
        taps.dedup();
        taps
    };
    Shape {
        patch,
        positions: if across <= 16 { across as usize } else { 0 },
        width: 48,
        taps: [1, 1, 2, 4].map(stencil).into(),
        ..blank
    }
}

fn largest_divisor(of: usize, at_most: usize) -> usize {
    (1..=at_most)
        .rev()
        .find(|divisor| of.is_multiple_of(*divisor))
        .unwrap_or(1)
}

/// Whether a frame is clearly more like the one before it than like any other.
fn frames_are_related(signal: &Signal, rng: &mut StdRng) -> bool {
    let sample = signal.sample(1, 2, 1024, rng);
    let (frames, size) = (sample.floats(), signal.channels);
    let mut mean = vec![0.0; size];
    for frame in frames.chunks_exact(size) {
        add_scaled(&mut mean, size as f32 / frames.len() as f32, frame);
    }
    let pairs = frames
        .chunks_exact(2 * size)
        .map(|pair| pair.split_at(size));
    let excess = pairs.map(|(a, b)| squared_distance(a, b) - 1.5 * squared_distance(b, &mean));
    sample.run == 2 && excess.sum::<f32>() < 0.0
}
