//! Random parameters that pass their check, and samples for them.

use fastrand::Rng;
use lenc_shared::kernel::{STRIP_COLUMNS, STRIP_ROWS, pack};
use lenc_shared::params::{Channel, Header, Latent, Neighbour, Rule, Stage, Strip, Table, Tap};
use lenc_shared::{Params, Settings};

/// A matrix as rows of weights.
pub type Dense = Vec<Vec<i8>>;

/// A number of any size up to `bits` with its sign, and often an extreme one.
fn number(random: &mut Rng, bits: u32) -> i32 {
    match random.u8(..16) {
        0 => i32::MIN >> (32 - bits),
        1 => i32::MAX >> (32 - bits),
        _ => random.i32(..) >> random.u32(32 - bits..32),
    }
}

fn list<T>(count: usize, make: impl FnMut() -> T) -> Vec<T> {
    std::iter::repeat_with(make).take(count).collect()
}

fn odds<const N: usize>(random: &mut Rng) -> [u16; N] {
    let mut above = 1 << 16;
    std::array::from_fn(|class| {
        let later = (N - 1 - class) as u32;
        above = random.u32(later..above).min(later << 16);
        above as u16
    })
}

/// Appends a stage's strips and their weights, and returns the same matrix as rows.
fn stage(
    random: &mut Rng,
    (rows, columns): (usize, usize),
    strips: &mut Vec<Strip>,
    weights: &mut Vec<u32>,
) -> Dense {
    let (mut dense, mut span) = (Dense::new(), 0..columns);
    while dense.len() < rows {
        if random.bool() {
            let start = random.usize(..columns);
            span = start..random.usize(start + 1..=columns);
        }
        let live = random.usize(1..12).min(STRIP_ROWS).min(rows - dense.len());
        let mut strip = vec![[0; STRIP_ROWS]; span.len().next_multiple_of(STRIP_COLUMNS)];
        for row in 0..live {
            let mut whole = vec![0; columns];
            for (weight, column) in whole[span.clone()].iter_mut().zip(&mut strip) {
                *weight = number(random, 8) as i8;
                column[row] = *weight;
            }
            dense.push(whole);
        }
        strips.push(Strip {
            weights: weights.len() as u32,
            start: span.start as u16,
            columns: strip.len() as u16,
            rows: live as u32,
        });
        pack(&strip, |word| weights.push(word));
    }
    dense
}

/// A model's words, and the matrix of each of its stages.
pub fn model(random: &mut Rng) -> (Vec<u32>, Vec<Dense>) {
    let (rows, channels) = (random.usize(1..40), random.usize(1..5));
    let values = rows * channels;
    let shapes = match random.u8(..6) {
        0 => vec![],
        1 => vec![(rows, rows), (channels, channels)],
        2 => vec![(channels, channels), (rows, rows), (channels, channels)],
        _ => vec![(random.usize(1..=values), values)],
    };
    let (mut stages, mut strips, mut weights, mut matrices) = (vec![], vec![], vec![], vec![]);
    let mut count = values;
    for shape in shapes {
        let before = strips.len();
        matrices.push(stage(random, shape, &mut strips, &mut weights));
        stages.push(Stage {
            columns: shape.1 as u16,
            repeats: (values / shape.1) as u16,
            strips: (strips.len() - before) as u16,
            shift: random.u16(..12),
        });
        count = values / shape.1 * shape.0;
    }
    let mut sources: Vec<u16> = (0..count as u16).collect();
    random.shuffle(&mut sources);
    let rules = list(2 * count, || Rule {
        centre: number(random, 16) as i16,
        base: random.u8(..),
        activity: random.u8(..),
        taps: random.u8(..4),
        neighbours: random.u8(..4),
    });
    let total = |rules: &[Rule], part: fn(&Rule) -> u8| -> usize {
        rules.iter().map(|rule| usize::from(part(rule))).sum()
    };
    let mut limit = || [u32::MAX, u32::MAX, number(random, 32) as u32][random.usize(..3)];
    let [window_error, mean_error, error_credit, restart_change] = [(); 4].map(|()| limit());
    let header = Header {
        rows: rows as u32,
        plain_step: 1 << random.u32(..15),
        window_error,
        mean_error,
        error_credit,
        error_gain: number(random, 32).unsigned_abs(),
        spike_error: number(random, 32).unsigned_abs(),
        spike_height: number(random, 19).unsigned_abs(),
        restart_change,
        key_taps: total(&rules[..count], |rule| rule.taps) as u32,
        key_neighbours: total(&rules[..count], |rule| rule.neighbours) as u32,
        modes: odds(random),
        planar: random.u8(..2),
        frames: random.u8(..2),
        key_interval: random.u8(1..=16),
        packet_link: random.u8(..2),
        ..Header::default()
    };
    let hidden = 8 * random.usize(..3);
    let mut whitening = Vec::new();
    let mut left = if count < values { count } else { 0 };
    while left > 0 {
        let order = random.usize(1..=left);
        whitening.push(order as i32);
        whitening.extend(list(order * (order + 1) / 2, || number(random, 32)));
        left -= order;
    }
    let params = Params {
        header: &header,
        channels: &list(channels, || Channel {
            offset: number(random, 31),
            low: number(random, 15) as i16 - 0x4000,
            high: number(random, 15) as i16 + 0x4000,
        }),
        gains: &list(channels * random.usize(..2), || {
            number(random, 32) as u32 | 1
        }),
        floats: &[],
        stages: &stages,
        strips: &strips,
        weights: &weights,
        whitening: &whitening,
        latents: &list(count, || Latent {
            gain: number(random, 32).saturating_abs().max(1),
            source: sources.pop().unwrap(),
            mean_shift: random.u8(..32),
            error_weight: random.u8(..),
        }),
        rules: &rules,
        taps: &list(total(&rules, |rule| rule.taps), || Tap {
            latent: random.u16(..count as u16),
            weight: number(random, 16) as i16,
        }),
        neighbours: &list(total(&rules, |rule| rule.neighbours), || {
            Neighbour::new(random.u16(..count as u16), random.u8(..))
        }),
        hidden_start: &list(2 * hidden, || number(random, 16) as i16),
        hidden_carry: &list(hidden * hidden, || number(random, 8) as i8),
        hidden_weights: &list(4 * hidden * count, || number(random, 8) as i8),
        tables: &list(random.usize(1..60), || Table {
            above: odds(random),
            dead_zone: random.u8(..),
            first: random.u8(..),
        }),
    };
    let mut words = Vec::new();
    params.write(|word| words.push(word));
    (words, matrices)
}

/// Any packet size, with or without slots and a byte budget.
pub fn settings(random: &mut Rng) -> Settings {
    let slot_windows = random.u32(..2) * random.u32(1..20);
    Settings {
        boot: random.u8(..),
        packet_bytes: random.u8(16..),
        slot_windows,
        slot_bytes: random.u32(..2) * slot_windows * random.u32(..200),
    }
}

/// Thirty windows and a bit: each of noise of some size around the offsets, a few with an outlier.
pub fn samples(random: &mut Rng, params: &Params) -> Vec<i32> {
    let mut offsets = params.channels.iter().map(|channel| channel.offset).cycle();
    let mut samples = Vec::new();
    for _ in 0..31 {
        let shift = random.u32(16..32);
        let noise = list(params.values(), || random.i32(..) >> shift);
        samples.extend(
            noise
                .iter()
                .zip(&mut offsets)
                .map(|(noise, offset)| noise + offset),
        );
        if random.u8(..8) == 0 {
            let at = samples.len() - random.usize(1..=params.values());
            samples[at] = number(random, 32);
        }
    }
    samples.truncate(samples.len() - random.usize(..params.values()));
    samples
}
