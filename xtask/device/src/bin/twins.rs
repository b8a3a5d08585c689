//! Holds each of this processor's kernels against its portable twin, on seeded inputs of every
//! alignment, from small ones to nothing but extremes.
#![no_std]
#![no_main]

use core::array::from_fn;
use cortex_m_semihosting::hprintln;
use fastrand::Rng;
use lenc_shared::kernel::{native, portable};
use lenc_shared::params::{Channel, MAX_HIDDEN};
use lenc_shared::predictor::Predictor;
use lenc_shared::{Level, Params, matrix, symbols};

/// The words of random models.
static MODELS: &[&[u32]] = include!(env!("LENC_JOB"));

const ROUNDS: u64 = 1500;

/// A round's random numbers.
struct Inputs {
    random: Rng,
    style: u64,
}

impl Inputs {
    /// A signed number of this many bits.
    fn number(&mut self, bits: u32) -> i32 {
        let word = match self.style {
            0 => i32::MIN,
            1 => i32::MAX,
            2 => -1,
            3 => [i32::MIN, i32::MAX, 0, -1][self.random.usize(..4)],
            4 => self.random.i32(..) >> self.random.u32(..bits),
            _ => self.random.i32(..),
        };
        word >> (32 - bits)
    }

    /// Numbers in a style of their own, so that every two styles meet.
    fn array<T, const N: usize>(&mut self, bits: u32, cast: fn(i32) -> T) -> [T; N] {
        self.style = self.random.u64(..7);
        from_fn(|_| cast(self.number(bits)))
    }

    /// Mostly short, sometimes up to `most`.
    fn length(&mut self, most: usize) -> usize {
        let most = if self.random.u8(..8) == 0 {
            most
        } else {
            most.min(9)
        };
        self.random.usize(..=most)
    }
}

type Test = fn(&mut Inputs) -> bool;

#[cortex_m_rt::entry]
fn main() -> ! {
    let tests: [(&str, Test); 10] = [
        ("take_pairs", take_pairs),
        ("strip_products", strip_products),
        ("has_bend", has_bend),
        ("whitened_energy", whitened_energy),
        ("arithmetic", arithmetic),
        ("rectified_dots", rectified_dots),
        ("add_weighted", add_weighted),
        ("choose", choose),
        ("damaged words", damaged_words),
        ("lengths that do not fit", unfit_lengths),
    ];
    for (name, test) in tests {
        for seed in 0..ROUNDS {
            let random = Rng::with_seed(seed);
            if !test(&mut Inputs { random, style: 0 }) {
                hprintln!("{} fails with seed {}", name, seed);
                panic!();
            }
        }
    }
    lenc_device_bench::finish()
}

fn take_pairs(inputs: &mut Inputs) -> bool {
    let channels: [Channel; 2] = from_fn(|_| {
        let ([offset], [a], [b]) = (
            inputs.array(31, |v| v),
            inputs.array(16, |v| v as i16),
            inputs.array(16, |v| v as i16),
        );
        let (low, high) = (a.min(b), a.max(b));
        Channel { offset, low, high }
    });
    let [wild] = inputs.array(32, |v| v);
    let samples: [i32; 48] = from_fn(|at| {
        let Channel { offset, low, high } = channels[at % 2];
        let (least, most) = (offset + i32::from(low), offset + i32::from(high));
        let choices = [least - 1, most + 1, least + 0x1_0000, wild, least, most];
        let choice = choices.get(inputs.random.usize(..120)).copied();
        choice.unwrap_or(inputs.random.i32(least..=most))
    });
    let samples = &samples[..inputs.random.usize(..=48)];
    let slots = inputs.random.usize(..2)..inputs.random.usize(2..=50);
    let (mut ours, mut theirs) = ([7; 52], [7; 52]);
    let (channels, mut energy) = (channels.each_ref(), [u64::from(wild as u32) << 3; 2]);
    let taken = native::take_pairs(samples, channels, &mut ours[slots.clone()], &mut energy[0]);
    taken == portable::take_pairs(samples, channels, &mut theirs[slots], &mut energy[1])
        && ours == theirs
        && energy[0] == energy[1]
}

fn strip_products(inputs: &mut Inputs) -> bool {
    let (groups, strips) = (inputs.length(100), inputs.random.usize(..=3));
    // Words of equal bytes are the extreme weights.
    let bytes: [u8; 9600] = inputs.array(8, |v| v as u8);
    let flip = [0, 0x0080_0080][inputs.random.usize(..2)];
    let weights: [u32; 2400] = from_fn(|at| u32::from_le_bytes(bytes.as_chunks().0[at]) ^ flip);
    let weights = &weights.as_chunks().0[..groups * strips];
    let x: [i16; 801] = inputs.array(16, |v| v as i16);
    let x = &x[inputs.random.usize(..2)..].as_chunks().0[..groups];
    let (mut ours, mut theirs) = ([[0; 4]; 4], [[0; 4]; 4]);
    native::strip_products(weights, x, &mut ours[..strips]);
    portable::strip_products(weights, x, &mut theirs[..strips]);
    ours == theirs
}

/// A calm line with one bend, at heights on both sides of the largest.
fn has_bend(inputs: &mut Inputs) -> bool {
    let (bits, stride) = (inputs.random.u32(1..=16), inputs.random.usize(1..=4));
    let (mut x, [bend]): ([i16; 100], _) = (
        inputs.array(bits, |v| v as i16),
        inputs.array(16, |v| v as i16),
    );
    x[inputs.random.usize(..100)] = bend;
    let x = &x[inputs.random.usize(..100)..];
    let bends = x
        .windows(2 * stride + 1)
        .map(|x| (i32::from(x[0]) + i32::from(x[2 * stride])).abs_diff(2 * i32::from(x[stride])));
    let largest = bends.max().unwrap_or(0);
    [
        0,
        largest.saturating_sub(1),
        largest,
        largest + 1,
        4 * largest,
        u32::MAX,
    ]
    .iter()
    .all(|&height| {
        let found = [native::has_bend, portable::has_bend].map(|kernel| kernel(x, stride, height));
        found == [largest > height; 2]
    })
}

/// Up to three blocks, with or without room after `x`, by the kernel for few rows and that for many.
fn whitened_energy(inputs: &mut Inputs) -> bool {
    let (entries, x): ([i32; 61], [i32; 409]) = (inputs.array(32, |v| v), inputs.array(32, |v| v));
    let (mut blocks, mut length, mut rows) = ([0; 3 * (1 + 130 * 131 / 2)], 0, 0);
    for _ in 0..inputs.random.usize(..=3) {
        let order = inputs.length(130);
        let block = &mut blocks[length..][..1 + order * (order + 1) / 2];
        for (slot, &entry) in block.iter_mut().zip(entries.iter().cycle()) {
            *slot = entry;
        }
        (block[0], length, rows) = (order as i32, length + block.len(), rows + order);
    }
    let (blocks, x) = (&blocks[..length], &x[..rows + inputs.random.usize(..9)]);
    let expected = portable::whitened_energy(blocks, rows, x);
    [0, length]
        .iter()
        .all(|&rows| native::whitened_energy(blocks, rows, x) == expected)
        && native::wide_dot(blocks, x) == portable::wide_dot(blocks, x)
}

fn arithmetic(inputs: &mut Inputs) -> bool {
    let ([a], [b]) = (inputs.array(32, |v| v), inputs.array(32, |v| v));
    let (c, d) = (a as u32, b as u32);
    native::wide_product(a, b) == portable::wide_product(a, b)
        && native::unsigned_product(c, d) == portable::unsigned_product(c, d)
        && native::quotient(c, d) == portable::quotient(c, d)
}

/// Room for any of the models' lists.
const ROOM: usize = 512;

/// With a level, `choose` is portable.
fn choose(inputs: &mut Inputs) -> bool {
    let params = Params::parse(MODELS[inputs.random.usize(..MODELS.len())]).unwrap();
    let mut memory = [[0; ROOM]; 2];
    (0..4).all(|window| {
        let bits = inputs.random.u32(1..=32);
        let products: [i32; ROOM / 2] = inputs.array(bits, |v| v);
        let [ours, theirs] = [(0, None), (1, Some(Level::FINEST))].map(|(twin, level)| {
            let mut predictor = Predictor::new(&params, &mut memory[twin]).unwrap();
            let mut words = products;
            (
                symbols::choose(&params, &mut predictor, &mut words, window % 3 == 0, level),
                words,
            )
        });
        ours == theirs && memory[0] == memory[1]
    })
}

/// Words that would fail their check must not make a kernel write beyond its memory, or fault.
fn damaged_words(inputs: &mut Inputs) -> bool {
    let model = MODELS[inputs.random.usize(..MODELS.len())];
    let mut words = [0; 16 << 10];
    let words = &mut words[..model.len()];
    words.copy_from_slice(model);
    for _ in 0..model.len() / 100 {
        words[inputs.random.usize(20..model.len())] ^= 0xff << inputs.random.u32(..32);
    }
    let Ok(params) = Params::parse(words) else {
        return true;
    };
    let (mut memory, mut products) = ([7; ROOM], [7; ROOM]);
    let (state, count) = (params.predictor_words(), params.latents.len() + 4);
    let x: [i16; ROOM / 2] = inputs.array(16, |v| v as i16);
    matrix::multiply(&params, &x, &mut [0; ROOM / 2], &mut products[..count]);
    let mut predictor = Predictor::new(&params, &mut memory[..state]).unwrap();
    symbols::choose(
        &params,
        &mut predictor,
        &mut products[..count],
        inputs.random.bool(),
        None,
    );
    memory[state..].iter().all(|&word| word == 7) && products[count..].iter().all(|&word| word == 7)
}

/// Two vectors, a hidden state, that state as the native kernels hold it, and how many units count.
fn hidden_state(inputs: &mut Inputs) -> ([i8; 2 * MAX_HIDDEN + 3], [[i16; MAX_HIDDEN]; 2], usize) {
    let hidden: [i16; MAX_HIDDEN] = inputs.array(16, |v| v as i16);
    let held = from_fn(|slot| hidden[native::hidden_slot(slot)]);
    let units = 8 * inputs.random.usize(..=MAX_HIDDEN / 8);
    (inputs.array(8, |v| v as i8), [hidden, held], units)
}

fn rectified_dots(inputs: &mut Inputs) -> bool {
    let (vectors, [hidden, held], units) = hidden_state(inputs);
    let vectors = &vectors[inputs.random.usize(..4)..];
    native::rectified_dots(vectors, &held[..units])
        == portable::rectified_dots(vectors, &hidden[..units])
}

fn add_weighted(inputs: &mut Inputs) -> bool {
    let (vectors, [mut hidden, mut held], units) = hidden_state(inputs);
    let vectors = &vectors[inputs.random.usize(..4)..];
    let ([a], [b]) = (
        inputs.array(8, |v| v as i8),
        inputs.array(7, |v| v as i8 + 64),
    );
    native::add_weighted(&mut held[..units], vectors, a.max(-127), b);
    portable::add_weighted(&mut hidden[..units], vectors, a.max(-127), b);
    (0..MAX_HIDDEN).all(|unit| held[native::hidden_slot(unit)] == hidden[unit])
}

/// What lies beyond a slice must neither change nor count, whatever the other slices' lengths.
fn unfit_lengths(inputs: &mut Inputs) -> bool {
    let [a, b, c] = from_fn(|_| inputs.random.usize(..=24));
    let run = |beyond: i8| {
        let fill =
            |length: usize| -> [i8; 256] { from_fn(|at| if at < length { 3 } else { beyond }) };
        let (vectors, mut hidden) = (fill(a), fill(b).map(i16::from));
        let dots = native::rectified_dots(&vectors[..a], &hidden[..b]);
        native::add_weighted(&mut hidden[..b], &vectors[..a], 1, 1);
        let (mut blocks, x) = (
            fill(a).map(|v| i32::from(v) << 20),
            fill(b / 3).map(i32::from),
        );
        blocks[0] = c as i32 / 3;
        let energy = [0, a].map(|rows| native::whitened_energy(&blocks[..a], rows, &x[..b / 3]));
        let (weights, x) = (
            fill(8 * a).map(|v| v as u32),
            fill(8 * (b / 4)).map(i16::from),
        );
        let mut sums = [[0; 4]; 8];
        let (weights, x) = (&weights.as_chunks().0[..a], &x.as_chunks().0[..b / 4]);
        native::strip_products(weights, x, &mut sums[..c / 4]);
        let kept = hidden[b..].iter().all(|&h| h == beyond.into())
            && sums[c / 4..].iter().all(|s| *s == [0; 4]);
        hidden[b..].fill(0);
        kept.then_some((dots, hidden, energy, sums))
    };
    run(50).is_some_and(|result| Some(result) == run(-70))
}
