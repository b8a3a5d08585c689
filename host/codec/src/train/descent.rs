//! What all training of the decoder's network shares: its loss and its schedule.

use lenc_nets::{Adam, Gradients, Tensor, squared_error, tensor, values};
use lenc_shared::Params;

use crate::network::{Network, Shape};

// At an effort of 1, training ends with whichever of these comes first.
/// Multiplications in forward passes.
const MOST_WORK: f64 = 2.8e12;
/// Passes over the data.
const MOST_EPOCHS: f64 = 380.0;
const MOST_STEPS: f64 = 20_000.0;

const RATE: f32 = 3e-3;
/// The synthesis starts nearly right, and its noise goes straight to the output.
const SYNTHESIS_RATE: f32 = 1e-3;
const WEIGHT_DECAY: f32 = 0.05;

/// Steps on batches of `windows` that suit the network's size and the data's amount.
pub(super) fn steps(shape: &Shape, windows: usize, data_values: usize, effort: f64) -> usize {
    let by_work = MOST_WORK / (shape.work() * windows) as f64;
    let by_data = MOST_EPOCHS * data_values as f64 / (shape.values * windows) as f64;
    (effort * by_work.min(by_data).min(MOST_STEPS)).max(40.0) as usize
}

/// The share of the full learning rate at `step`: a short rise, a plateau, a long fall.
pub(super) fn rate_share(step: usize, steps: usize) -> f32 {
    let rise = (step + 1) as f32 / (steps as f32 / 20.0).min(200.0);
    rise.min(1.0).min(1.6 * (1.0 - step as f32 / steps as f32))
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
    let stack = Adam {
        weight_decay: WEIGHT_DECAY,
        ..Adam::default()
    };
    for parameter in network
        .synthesis
        .iter_mut()
        .flat_map(|layer| layer.parameters_mut())
    {
        Adam::default().step(parameter, gradients, share * SYNTHESIS_RATE);
    }
    for parameter in network
        .stack
        .iter_mut()
        .flat_map(|layer| layer.parameters_mut())
    {
        stack.step(parameter, gradients, share * RATE);
    }
}
