//! Estimates what an encoder costs on a device, before anything is built.
//!
//! Each figure is a sum of prices for what the model makes the encoder do. The prices come from
//! the cycle model, and `cargo xtask bench device` checks the sums against it.

use crate::matrix::take_run;
use crate::params::Params;

/// How busy a model's symbols are on data like its training data.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Activity {
    /// The share of the symbols that are not zero.
    pub nonzero_share: f32,
    /// Wire bytes for each window.
    pub bytes_per_window: f32,
    /// The share of the windows that have any [`sharp_samples`].
    pub sharp_share: f32,
    /// How many a window has on average.
    pub sharp_per_window: f32,
}

/// How many samples of a window, row after row, the guard must check against the matrix's rows.
pub fn sharp_samples(params: &Params, window: &[i16]) -> usize {
    let (stride, height) = (
        crate::guard::spike_line(params).1,
        params.header.spike_height,
    );
    let samples = window
        .iter()
        .enumerate()
        .filter(|_| !params.whitening.is_empty());
    samples
        .filter(|&(at, &here)| crate::spike::bends(window, at, here, stride, height))
        .count()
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

/// The encoder itself, and the stack while a packet leaves.
const FIXED_RAM_BYTES: u32 = 920;

impl Cost {
    /// The cost of these parameters.
    pub fn estimate(params: &Params, activity: &Activity) -> Self {
        let mut words = 0;
        params.write(|_| words += 1);
        let per_sample = |core: usize| {
            let steps = intake(params)
                .into_iter()
                .chain(matrix(params))
                .chain(guard(params, activity));
            let steps = steps.chain(symbols(params, activity));
            steps.map(|(count, price)| count * price[core]).sum::<f32>() / params.values() as f32
        };
        Self {
            flash_bytes: code_bytes(params) + 4 * words,
            ram_bytes: FIXED_RAM_BYTES + 4 * params.memory_words() as u32,
            m4_cycles_per_sample: per_sample(0),
            m0_cycles_per_sample: per_sample(1),
        }
    }
}

/// Firmware holds only the code that its model uses. A byte budget adds some more.
fn code_bytes(params: &Params) -> u32 {
    let parts = [
        (true, 5000),
        (!params.stages.is_empty(), 1200),
        (params.stages.len() > 1, 1100),
        (!params.whitening.is_empty(), 1600),
    ];
    parts
        .iter()
        .map(|&(used, bytes)| u32::from(used) * bytes)
        .sum()
}

/// How often a window takes a step, and that step's cycles on an M4 and on an M0+.
type Step = (f32, [f32; 2]);

fn intake(params: &Params) -> [Step; 2] {
    let paired = params.channels.len() == 1 || params.strides() == (2, 1);
    let sample = match (params.gains.is_empty(), paired) {
        (true, true) => [6.3, 12.3],
        (true, false) => [28.0, 55.0],
        (false, _) => [50.0, 110.0],
    };
    [(1.0, [1000.0, 1300.0]), (params.values() as f32, sample)]
}

fn matrix(params: &Params) -> [Step; 5] {
    let (mut calls, mut strips, mut first_columns, mut later_columns) = (0.0, 0.0, 0.0, 0.0);
    let mut scattered = if params.stages.is_empty() {
        params.values() as f32 / 2.0
    } else {
        0.0
    };
    let mut rest = params.strips;
    for (index, stage) in params.stages.iter().enumerate() {
        let mut own = rest.split_off(..stage.strips.into()).unwrap_or_default();
        let repeats = f32::from(stage.repeats);
        while let Some(columns) = own.first().map(|strip| repeats * f32::from(strip.columns))
            && let Some((count, rows)) = take_run(&mut own)
        {
            calls += repeats;
            strips += repeats * count as f32;
            first_columns += columns;
            later_columns += columns * (count - 1) as f32;
            if stage.repeats > 1 || index + 1 < params.stages.len() {
                scattered += repeats * rows as f32;
            }
        }
    }
    [
        (calls, [100.0, 170.0]),
        (strips, [38.0, 60.0]),
        (first_columns, [5.65, 17.0]),
        (later_columns, [5.0, 15.5]),
        (scattered, [18.0, 26.0]),
    ]
}

fn guard(params: &Params, activity: &Activity) -> [Step; 5] {
    let mut whitening = [0.0; 2];
    for (order, triangle) in params.triangles() {
        let (rows, entries) = (order as f32, triangle.len() as f32);
        // The M4 has a kernel for small blocks.
        whitening[0] += match order {
            5..=8 => 45.0 + 3.0 * rows + 2.4 * entries,
            _ => 70.0 + 17.0 * rows + 3.2 * entries,
        };
        whitening[1] += 50.0 + 150.0 * rows + 25.0 * entries;
    }
    // A window is searched for spikes more often, the less it must miss for that.
    let header = params.header;
    let searched = match header.spike_error {
        0 => 1.0,
        _ if params.whitening.is_empty() => 0.0,
        least => (header.mean_error as f32 / 16.0 / least as f32).min(1.0),
    };
    let search = if params.strides().0 == 2 { 3.2 } else { 4.5 };
    [
        (1.0, whitening),
        (searched * params.values() as f32, [search, 11.0]),
        (
            activity.sharp_share * params.whitening.len() as f32,
            [24.0, 85.0],
        ),
        (activity.sharp_share * params.values() as f32, [28.0, 45.0]),
        (
            activity.sharp_per_window * params.latents.len() as f32,
            [28.0, 45.0],
        ),
    ]
}

fn symbols(params: &Params, activity: &Activity) -> [Step; 9] {
    let (latents, hidden) = (params.latents.len() as f32, params.hidden() as f32);
    let nonzero = latents * activity.nonzero_share;
    let header = params.header;
    let key_links = (header.key_taps + header.key_neighbours) as f32;
    let links = match header.key_interval {
        1 => key_links,
        _ => (params.taps.len() + params.neighbours.len()) as f32 - key_links,
    };
    // The M4 has a kernel for the whole walk with a small hidden state.
    let (latent, link, unit) = match params.hidden() {
        0 => ([190.0, 380.0], 14.0, 0.0),
        8 | 16 => ([76.0, 230.0], 24.0, 3.3),
        _ => ([135.0, 230.0], 14.0, 6.0),
    };
    let restarts = header.restart_change < u32::MAX;
    [
        (latents, latent),
        (if restarts { latents } else { 0.0 }, [26.0, 75.0]),
        (links, [link, 17.0]),
        (latents * hidden, [unit, 10.5]),
        (hidden, [17.0, 25.0]),
        (
            hidden * hidden,
            [if hidden > 16.0 { 4.2 } else { 2.15 }, 5.2],
        ),
        (nonzero, [90.0, 150.0]),
        (nonzero * hidden, [7.0, 19.0]),
        (activity.bytes_per_window, [120.0, 140.0]),
    ]
}
