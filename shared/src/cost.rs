//! Estimates what an encoder costs on a device, before anything is built.
//!
//! Each figure is a sum of prices for what the model makes the encoder do. The prices come from
//! the cycle model, and `cargo xtask bench device` checks the sums against it.

use crate::params::Params;

/// How busy a model's symbols are on data like its training data.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Activity {
    /// The share of the symbols that are not zero.
    pub nonzero_share: f32,
    /// Wire bytes for each window.
    pub bytes_per_window: f32,
}

/// What the encoder takes, without the board's own program and queues.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    /// Code and parameters.
    pub flash_bytes: u32,
    /// Working memory, the encoder itself and its stack.
    pub ram_bytes: u32,
    /// Cycles on a Cortex-M4 for one value of one channel, pushed in blocks.
    pub m4_cycles_per_sample: f32,
    /// The same on a Cortex-M0+.
    pub m0_cycles_per_sample: f32,
}

/// The encoder's code, which varies a little with the core and with what the model uses.
const CODE_BYTES: u32 = 7500;
/// The encoder itself, and the stack while a packet leaves.
const FIXED_RAM_BYTES: u32 = 1200;

impl Cost {
    /// The cost of these parameters.
    pub fn estimate(params: &Params, activity: &Activity) -> Self {
        let mut words = 0;
        params.write(|_| words += 1);
        let per_sample = |core: usize| {
            let items = work(params, activity).map(|(count, price)| count * price[core]);
            items.iter().sum::<f32>() / params.values() as f32
        };
        Self {
            flash_bytes: CODE_BYTES + 4 * words,
            ram_bytes: FIXED_RAM_BYTES + 4 * params.memory_words() as u32,
            m4_cycles_per_sample: per_sample(0),
            m0_cycles_per_sample: per_sample(1),
        }
    }
}

/// How often a window takes each step, and that step's cycles on an M4 and on an M0+.
fn work(params: &Params, activity: &Activity) -> [(f32, [f32; 2]); 11] {
    let [values, latents, hidden, entries] = [
        params.values(),
        params.latents.len(),
        params.hidden(),
        params.whitening.len(),
    ]
    .map(|count| count as f32);
    let nonzero = latents * activity.nonzero_share;
    let (mut strips, mut calls, mut columns) = (params.strips, 0.0, 0.0);
    for stage in params.stages {
        for strip in strips.split_off(..stage.strips.into()).unwrap_or_default() {
            calls += f32::from(stage.repeats);
            columns += f32::from(stage.repeats) * f32::from(strip.columns);
        }
    }
    [
        (1.0, [500.0, 700.0]),
        (values, [9.5, 18.0]),
        (calls, [70.0, 110.0]),
        (columns, [5.4, 16.0]),
        (entries, [4.4, 30.0]),
        (latents, [110.0, 190.0]),
        (
            (params.taps.len() + params.neighbours.len()) as f32 / 2.0,
            [12.0, 15.0],
        ),
        ((latents + hidden / 2.0) * hidden, [4.4, 11.0]),
        (nonzero, [110.0, 140.0]),
        (nonzero * hidden, [6.0, 20.0]),
        (activity.bytes_per_window, [110.0, 130.0]),
    ]
}
