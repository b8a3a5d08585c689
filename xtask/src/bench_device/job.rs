//! Writes a model, its input and the host's output as Rust source for the bare-metal programs.

use std::fmt::Write;

use anyhow::{Result, anyhow};
use lenc_shared::kernel::{STRIP_COLUMNS, STRIP_ROWS, pack, strip_words};
use lenc_shared::params::{Channel, Header, Latent, Stage, Strip};
use lenc_shared::{Encoder, Params, Settings, matrix};

#[allow(dead_code)]
#[path = "../../../shared/tests/any_model/generate.rs"]
mod generate;

/// Those of a model trained without limits on its link.
pub const SETTINGS: Settings = Settings {
    boot: 0,
    packet_bytes: u8::MAX,
    slot_windows: 0,
    slot_bytes: 0,
};

/// Samples for a new encoder, and how many to push at a time.
pub struct Run {
    pub block: usize,
    pub samples: Vec<i32>,
}

/// One product of a model's matrix with full-range noise, and then some runs.
pub struct Job {
    pub source: String,
    /// How many regions each run has.
    pub regions: Vec<usize>,
    pub model_bytes: u64,
}

pub fn parse(words: &[u32]) -> Result<Params<'_>> {
    Params::parse(words).map_err(|error| anyhow!("the model's parameters are damaged: {error:?}"))
}

impl Job {
    pub fn new(words: &[u32], runs: Vec<Run>) -> Result<Self> {
        let params = parse(words)?;
        let (values, latents) = (params.values(), params.latents.len());
        let mut random = fastrand::Rng::with_seed(0);
        let mut x: Vec<i16> = (0..values).map(|_| random.i16(..)).collect();
        x.resize(values + STRIP_COLUMNS, 0);
        let mut products = vec![0; latents + STRIP_COLUMNS];
        matrix::multiply(&params, &x, &mut vec![0; x.len()], &mut products);

        let (count, window, products) = (words.len(), &x[..values], &products[..latents]);
        let mut source = format!(
            "use lenc_shared::Settings;
            lenc_shared::built_in!(Model, words: WORDS, budget: false);
            pub static WORDS: [u32; {count}] = {words:?};
            pub static SETTINGS: Settings = {SETTINGS:?};
            pub static WINDOW: &[i16] = &{window:?};
            pub static PRODUCTS: &[i32] = &{products:?};
            pub static RUNS: &[(usize, &[i32], &[u8])] = &["
        );
        for Run { block, samples } in &runs {
            let stream = encode(params, samples)?;
            write!(source, "({block}, &{samples:?}, &{stream:?}),")?;
        }
        let regions = runs
            .iter()
            .map(|run| run.samples.len().div_ceil(values) + 1);
        Ok(Self {
            source: source + "];\n",
            regions: regions.collect(),
            model_bytes: size_of_val(words) as u64,
        })
    }

    /// Only a product, with a matrix of noise.
    pub fn dense(rows: usize, columns: u16) -> Result<Self> {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut weights, mut strips) = (Vec::new(), Vec::new());
        for index in 0..rows / STRIP_ROWS {
            let strip: Vec<_> = (0..columns)
                .map(|_| [0; STRIP_ROWS].map(|_| random.i8(..)))
                .collect();
            pack(&strip, |word| weights.push(word));
            strips.push(Strip {
                weights: (index * strip_words(columns.into())) as u32,
                start: 0,
                columns,
                rows: STRIP_ROWS as u32,
            });
        }
        let params = Params {
            header: &Header {
                rows: columns.into(),
                ..Header::default()
            },
            channels: &[Channel::default()],
            gains: &[],
            floats: &[],
            stages: &[Stage {
                columns,
                repeats: 1,
                strips: strips.len() as u16,
                shift: 0,
            }],
            strips: &strips,
            weights: &weights,
            whitening: &[],
            latents: &vec![Latent::default(); rows],
            rules: &[],
            taps: &[],
            neighbours: &[],
            hidden_start: &[],
            hidden_carry: &[],
            hidden_weights: &[],
            tables: &[],
        };
        let mut words = Vec::new();
        params.write(|word| words.push(word));
        Self::new(&words, Vec::new())
    }
}

/// The source of a list of seeded models, for the test of the kernels.
pub fn random_models() -> String {
    let words = |seed| generate::model(&mut fastrand::Rng::with_seed(seed)).0;
    let models: String = (0..100)
        .map(|seed| format!("&{:?},", words(seed)))
        .collect();
    format!("&[{models}]")
}

fn encode(params: Params, samples: &[i32]) -> Result<Vec<u8>> {
    let (mut memory, mut stream) = (vec![0; params.memory_words()], Vec::new());
    let encoder = Encoder::new(params, SETTINGS, &mut memory);
    let mut encoder = encoder.map_err(|error| anyhow!("cannot start the encoder: {error:?}"))?;
    let mut sink = |packet: &[u8]| {
        stream.extend(packet);
        true
    };
    encoder.push(samples, &mut sink);
    encoder.flush(&mut sink);
    Ok(stream)
}
