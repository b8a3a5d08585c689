//! What all training of the decoder's network shares: its shapes, its loss and its schedule.

use lenc_nets::{Adam, Gradients, Tensor, squared_error, tensor, values};
use lenc_shared::Params;
use rand::RngExt;
use rand::rngs::StdRng;

use super::corpus::{Sample, Signal};
use super::options::knob;
use super::starts::MOST_SERIES_CHANNELS;
use crate::Model;
use crate::network::{MAX_CONTEXT, Network, Shape};

/// Multiplications that the longest training at an effort of 1 spends on forward passes.
const WORK: f64 = 3.2e12;

/// The network that suits `model`'s square matrix.
pub(super) fn shape_behind(model: &Model, signal: &Signal, rng: &mut StdRng) -> Shape {
    let (params, unit_error) = (model.params(), model.description.unit_error);
    let sample = signal
        .sample(1, 1, 1 + (1 << 18) / signal.channels, rng)
        .floats();
    let scale = (crate::sums::dot(&sample, &sample) / sample.len() as f32)
        .sqrt()
        .clamp(unit_error, knob("RSCALE", 4.0) * unit_error);
    match params.header.frames != 0 || signal.channels > MOST_SERIES_CHANNELS {
        true => array_shape(
            &params,
            model.layout().shape.last().copied().unwrap_or(1),
            scale,
            unit_error,
        ),
        false => series_shape(&params, 0, knob("RWIDTH", 64.0) as usize, scale, unit_error),
    }
}

/// The network for a series: dilated convolutions over patches of a few rows.
pub(super) fn series_shape(
    params: &Params,
    latents: usize,
    width: usize,
    signal_scale: f32,
    unit_error: f32,
) -> Shape {
    let (rows, channels) = (params.rows(), params.channels.len());
    let most_rows = (knob("PATCH", 16.0) as usize / channels).max(4);
    let patch_rows = (1..=most_rows)
        .rev()
        .find(|patch| rows.is_multiple_of(*patch))
        .unwrap_or(1);
    let tokens = rows / patch_rows;
    let dilations = [1, 1, 2, 4, 8, 16, 1]
        .into_iter()
        .take(knob("DEPTH", 6.0) as usize);
    let mut shape = Shape {
        latents,
        values: params.values(),
        patch: patch_rows * channels,
        positions: (1..=16)
            .rev()
            .find(|period| tokens.is_multiple_of(*period))
            .unwrap_or(1),
        width,
        taps: dilations.map(|d| vec![-d, 0, d]).collect(),
        signal_scale,
        correction_scale: correction_scale(signal_scale, unit_error),
    };
    // A short window is there for its latency, which looking far ahead would undo.
    while shape.context() > 2 && shape.taps.len() > 2 {
        shape.taps.pop();
    }
    shape
}

/// The network for frames from a square matrix: a stencil over space and neighbouring frames.
fn array_shape(params: &Params, line: usize, signal_scale: f32, unit_error: f32) -> Shape {
    let patch = (1..=8)
        .rev()
        .find(|patch| line.is_multiple_of(*patch))
        .unwrap_or(1);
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
    let shape = Shape {
        latents: 0,
        values: params.values(),
        patch,
        positions: if across <= 16 { across as usize } else { 0 },
        width: 48,
        taps: [1, 1, 2, 4].map(stencil).into(),
        signal_scale,
        correction_scale: correction_scale(signal_scale, unit_error),
    };
    debug_assert!(shape.context() <= MAX_CONTEXT);
    shape
}

/// The network for frames from a learned matrix: dense layers over each frame's latents, and
/// over its neighbours' if frames are `related`.
pub(super) fn frame_shape(
    values: usize,
    latents: usize,
    width: usize,
    related: bool,
    signal_scale: f32,
    unit_error: f32,
) -> Shape {
    let mut taps = vec![vec![0]; knob("DEPTH", 3.0) as usize];
    if related {
        taps[0] = vec![-1, 0, 1];
    }
    Shape {
        latents,
        values,
        patch: 0,
        positions: 0,
        width,
        taps,
        signal_scale,
        correction_scale: correction_scale(signal_scale, unit_error),
    }
}

fn correction_scale(signal_scale: f32, unit_error: f32) -> f32 {
    (knob("CORR", 3.0) * unit_error / signal_scale).min(1.0)
}

/// Steps on batches of `windows` that suit the network's size and the data's amount.
pub(super) fn steps(shape: &Shape, windows: usize, data_values: usize, effort: f64) -> usize {
    let by_work = WORK / (shape.work() * windows) as f64;
    let by_data =
        f64::from(knob("EPOCHS", 700.0)) * data_values as f64 / (shape.values * windows) as f64;
    (effort * by_work.min(by_data).min(24_000.0)).max(40.0) as usize
}

/// The share of the full learning rate at `step`: a short rise, a plateau, a long fall.
pub(super) fn rate_share(step: usize, steps: usize) -> f32 {
    let rise = (step + 1) as f32 / (steps as f32 / 20.0).min(200.0);
    rise.min(1.0).min(1.6 * (1.0 - step as f32 / steps as f32))
}

/// A sample of a series, with each run's channels moved by up to `offset` and scaled by up to
/// `gain`, as another sitting would have them.
pub(super) fn vary(sample: &mut Sample, params: &Params, offset: f32, gain: f32, rng: &mut StdRng) {
    for run in sample.values.chunks_exact_mut(sample.run * params.values()) {
        let gain = (gain * rng.random_range(-1.0..1.0f32)).exp();
        let gains: Vec<f32> = params
            .channels
            .iter()
            .map(|_| {
                gain * (knob("CGAIN", 0.0) * rng.random_range(-1.0..1.0f32)).exp()
                    * if rng.random::<f32>() < knob("FLIP", 0.0) {
                        -1.0
                    } else {
                        1.0
                    }
            })
            .collect();
        if rng.random::<f32>() < knob("REVERSE", 0.0) {
            run.reverse();
            if params.channels.len() > 2 {
                run.chunks_exact_mut(params.channels.len())
                    .for_each(<[i16]>::reverse);
            }
        }
        let offsets: Vec<f32> = params
            .channels
            .iter()
            .map(|_| (offset * rng.random_range(-1.0..1.0f32)).round())
            .collect();
        for row in run.chunks_exact_mut(offsets.len()) {
            for (((value, offset), range), gain) in row
                .iter_mut()
                .zip(&offsets)
                .zip(params.channels)
                .zip(&gains)
            {
                *value = ((f32::from(*value) * gain + offset).round_ties_even() as i16)
                    .clamp(range.low, range.high);
            }
        }
    }
}

/// The squared error of `output` against `windows`, in the network's units. An output beyond the
/// rail that its sample sits on has none, since the decoder confines it.
pub(super) fn loss(
    network: &Network,
    output: Tensor<2>,
    windows: &[i16],
    params: &Params,
) -> Tensor<1> {
    let scale = network.shape.signal_scale.recip();
    let mut targets = values(output.clone());
    let channels = params.channels.len();
    for (targets, row) in targets
        .chunks_exact_mut(channels)
        .zip(windows.chunks_exact(channels))
    {
        for ((target, &value), range) in targets.iter_mut().zip(row).zip(params.channels) {
            let exact = f32::from(value) * scale;
            let low = if value == range.low { f32::MIN } else { exact };
            let high = if value == range.high { f32::MAX } else { exact };
            *target = target.max(low).min(high);
        }
    }
    let targets = tensor(targets, output.dims(), &network.device);
    squared_error(output, targets, None)
}

/// One optimiser step on the network, at this share of the full learning rate.
pub(super) fn learn(network: &mut Network, gradients: &mut Gradients, share: f32) {
    let rate = share * knob("LR", 4e-3);
    let stack = Adam {
        weight_decay: knob("DECAY", 0.05),
        ..Adam::default()
    };
    for parameter in network
        .synthesis
        .iter_mut()
        .flat_map(|layer| layer.parameters_mut())
    {
        Adam::default().step(parameter, gradients, rate * knob("SLR", 0.3));
    }
    for parameter in network
        .stack
        .iter_mut()
        .flat_map(|layer| layer.parameters_mut())
    {
        stack.step(parameter, gradients, rate);
    }
}
