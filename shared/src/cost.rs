//! Estimates what an encoder costs on a device, before anything is built.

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

impl Cost {
    /// The cost of these parameters.
    pub fn estimate(params: &Params, activity: &Activity) -> Self {
        let mut words = 0;
        params.write(|_| words += 1);
        let n = params.latents.len() as f32;
        let columns: f32 = params.strips.iter().map(|s| f32::from(s.columns)).sum();
        let hidden = params.hidden() as f32;
        let m4 = 700.0
            + 9.0 * params.values() as f32
            + 5.5 * columns
            + 4.0 * params.whitening.len() as f32
            + n * (150.0 + 6.0 * hidden)
            + 60.0 * activity.bytes_per_window;
        let m4 = m4 / params.values() as f32;
        Self {
            flash_bytes: 8000 + 4 * words,
            ram_bytes: 1100 + 4 * params.memory_words() as u32,
            m4_cycles_per_sample: m4,
            m0_cycles_per_sample: 3.0 * m4,
        }
    }
}
