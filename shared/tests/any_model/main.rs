//! Properties of the encoder that hold for any parameters that pass their check.

mod generate;

use fastrand::Rng;
use lenc_shared::kernel::STRIP_COLUMNS;
use lenc_shared::{Encoder, Params, Settings, SetupError, Source, matrix};

const MODELS: u64 = 400;

fn stream(
    source: impl Source,
    settings: Settings,
    memory: &mut [u32],
    blocks: std::slice::Chunks<i32>,
) -> Result<Vec<u8>, SetupError> {
    let (mut encoder, mut stream) = (Encoder::new(source, settings, memory)?, Vec::new());
    let mut sink = |packet: &[u8]| {
        assert!(packet.len() <= settings.packet_bytes.into());
        stream.extend(packet);
        true
    };
    blocks.for_each(|block| encoder.push(block, &mut sink));
    encoder.flush(&mut sink);
    Ok(stream)
}

#[test]
fn strips_multiply_as_the_matrices_they_were_packed_from() {
    for seed in 0..MODELS {
        let random = &mut Rng::with_seed(seed);
        let (words, matrices) = generate::model(random);
        let params = Params::parse(&words).unwrap();
        let mut x: Vec<i16> = (0..params.values()).map(|_| random.i16(..)).collect();

        let mut expected: Vec<i32> = x.iter().map(|&x| x.into()).collect();
        for (index, (rows, stage)) in matrices.iter().zip(params.stages).enumerate() {
            let output = |row: &[i8], vector: &[i32]| {
                let sum: i32 = row.iter().zip(vector).map(|(&w, x)| i32::from(w) * x).sum();
                match index + 1 < matrices.len() {
                    true => ((sum + (1 << stage.shift) / 2) >> stage.shift).clamp(-32768, 32767),
                    false => sum,
                }
            };
            let outputs = |row| {
                expected
                    .chunks(stage.columns.into())
                    .map(move |v| output(row, v))
            };
            expected = rows.iter().flat_map(|row| outputs(row)).collect();
        }

        x.extend([0; STRIP_COLUMNS]);
        let mut spare = vec![0; x.len()];
        let mut products = vec![-1; expected.len() + STRIP_COLUMNS / 2];
        matrix::multiply(&params, &x, &mut spare, &mut products);
        assert_eq!(products[..expected.len()], expected, "seed {seed}");
        assert!(spare.iter().all(|&half| half == 0), "seed {seed}");
    }
}

#[test]
fn the_stream_does_not_depend_on_how_samples_are_pushed() {
    for seed in 0..MODELS {
        let random = &mut Rng::with_seed(seed);
        let (words, _) = generate::model(random);
        let params = Params::parse(&words).unwrap();
        params.check().unwrap();
        let (settings, samples) = (
            generate::settings(random),
            generate::samples(random, &params),
        );
        let memory = &mut vec![u32::MAX; params.memory_words()];
        let [single, blocks] = [1, random.usize(2..300)]
            .map(|block| stream(params, settings, memory, samples.chunks(block)).unwrap());
        assert_eq!(single, blocks, "seed {seed}");
    }
}

#[test]
fn a_source_without_a_budget_refuses_one_and_otherwise_sends_the_same() {
    struct Unbudgeted<'a>(Params<'a>);
    impl Source for Unbudgeted<'_> {
        const BUDGET: bool = false;

        fn params(&self) -> &Params<'_> {
            &self.0
        }
    }
    for seed in 0..MODELS / 4 {
        let random = &mut Rng::with_seed(seed);
        let (words, _) = generate::model(random);
        let params = Params::parse(&words).unwrap();
        let (settings, samples) = (
            generate::settings(random),
            generate::samples(random, &params),
        );
        let memory = &mut vec![0; params.memory_words()];
        let expected = match settings.slot_bytes {
            0 => stream(params, settings, memory, samples.chunks(64)),
            _ => Err(SetupError::Settings),
        };
        let found = stream(Unbudgeted(params), settings, memory, samples.chunks(64));
        assert_eq!(found, expected, "seed {seed}");
    }
}
