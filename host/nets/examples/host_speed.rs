//! lenc's side of `cargo xtask bench host`: `host_speed FOLDER [NETWORK]`.
//!
//! Prints each network's layers and speed as JSON, and writes its weights, one batch and our results
//! for that batch to `FOLDER/NAME.f32`, so that the peers can show that they run the same network.

use std::{
    error::Error,
    path::Path,
    time::{Duration, Instant},
};

use lenc_nets::{
    Activation, Adam, AlignedAllocator, Device, Layer, LayerSpec, Precision, Tensor, squared_error,
    tensor, tune_allocator, values,
};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

#[global_allocator]
static ALLOCATOR: AlignedAllocator = AlignedAllocator;

const LEARNING_RATE: f32 = 1e-4;
/// The speed is that of the fastest of this many slices, which other load disturbs least.
const SLICES: usize = 7;
const SLICE: Duration = Duration::from_millis(40);

/// Name, rows in a batch, and layers: the decoders that `lenc train` picks for the benchmark sets.
fn networks() -> [(&'static str, usize, Vec<LayerSpec>); 4] {
    let dense = |layers: usize| vec![vec![0]; layers];
    let related = [vec![vec![-1, 0, 1]], dense(2)].concat();
    let dilated = [1, 1, 2, 4, 8, 16].map(|distance| vec![-distance, 0, distance]);
    let stencil = [1, 1, 2, 4].map(|frames| vec![-32 * frames, -2, -1, 0, 1, 2, 32 * frames]);
    [
        ("frames-wide", 256, decoder([96, 320, 784], &dense(5))),
        ("frames", 256, decoder([64, 128, 200], &related)),
        ("series", 2048, decoder([32, 64, 16], &dilated)),
        ("arrays", 4096, decoder([10, 48, 8], &stencil)),
    ]
}

/// Layers with the given taps, all but the first residual, and a linear layer.
fn decoder([inputs, width, outputs]: [usize; 3], taps: &[Vec<isize>]) -> Vec<LayerSpec> {
    let hidden = taps.iter().enumerate().map(|(layer, taps)| LayerSpec {
        inputs: if layer == 0 { inputs } else { width },
        outputs: width,
        taps: taps.clone(),
        activation: Activation::Gelu,
        residual: layer > 0,
    });
    let last = LayerSpec::dense(width, outputs, Activation::None);
    hidden.chain([last]).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    tune_allocator();
    let mut arguments = std::env::args().skip(1);
    let folder = arguments
        .next()
        .ok_or("usage: host_speed FOLDER [NETWORK]")?;
    let only = arguments.next();
    let mut reports = Vec::new();
    for (name, rows, specs) in networks() {
        if only.as_ref().is_none_or(|only| only == name) {
            reports.push(measure(name, rows, &specs, Path::new(&folder))?);
        }
    }
    println!("{}", Value::from(reports));
    Ok(())
}

fn measure(name: &str, rows: usize, specs: &[LayerSpec], folder: &Path) -> std::io::Result<Value> {
    let (inference, training) = (Device::flex(), Device::flex().autodiff());
    let mut bench = Bench::new(rows, specs, Precision::Single, &training);
    let given = bench
        .layers
        .iter()
        .flat_map(Layer::tensors)
        .chain([bench.input.clone(), bench.target.clone()]);
    let mut sample: Vec<f32> = given.chain([bench.forward()]).flat_map(values).collect();
    bench.train();
    sample.extend(values(bench.forward()));
    std::fs::write(
        folder.join(format!("{name}.f32")),
        bytemuck::cast_slice(&sample),
    )?;

    let mut timings = Vec::new();
    for precision in [Precision::Single, Precision::Mixed, Precision::Coarse] {
        let decoder = Bench::new(rows, specs, precision, &inference);
        let mut trainee = Bench::new(rows, specs, precision, &training);
        let speeds = [
            (
                "decoding",
                batches_per_second(|| drop(values(decoder.forward()))),
            ),
            ("training", batches_per_second(|| trainee.train())),
        ];
        timings.extend(speeds.map(|(task, speed)| {
            json!({
                "network": name,
                "task": task,
                "runner": format!("lenc {precision:?}"),
                "setting": "flex",
                "threads": rayon::current_num_threads(),
                "speed": speed * rows as f64,
            })
        }));
    }

    let describe = |spec: &LayerSpec| {
        json!({
            "inputs": spec.inputs,
            "outputs": spec.outputs,
            "taps": spec.taps,
            "activation": format!("{:?}", spec.activation),
            "residual": spec.residual,
        })
    };
    let adam = Adam::default();
    Ok(json!({
        "name": name,
        "rows": rows,
        "layers": specs.iter().map(describe).collect::<Value>(),
        "adam": { "lr": LEARNING_RATE, "betas": [adam.beta1, adam.beta2], "eps": adam.epsilon },
        "timings": timings,
    }))
}

/// A network and one batch.
struct Bench {
    layers: Vec<Layer>,
    input: Tensor<2>,
    target: Tensor<2>,
}

impl Bench {
    fn new(rows: usize, specs: &[LayerSpec], precision: Precision, device: &Device) -> Self {
        let mut rng = StdRng::seed_from_u64(0);
        let [input, target] = [specs[0].inputs, specs[specs.len() - 1].outputs].map(|columns| {
            let noise = (0..rows * columns).map(|_| rng.random_range(-1.0..1.0));
            tensor(noise.collect(), [rows, columns], device)
        });
        let layer = |spec| Layer::random(spec, 0.7, &mut rng, device).with_precision(precision);
        let layers = specs.iter().cloned().map(layer).collect();
        Self {
            layers,
            input,
            target,
        }
    }

    fn forward(&self) -> Tensor<2> {
        self.layers
            .iter()
            .fold(self.input.clone(), |rows, layer| layer.forward(rows))
    }

    fn train(&mut self) {
        let mut gradients = squared_error(self.forward(), self.target.clone(), None).backward();
        for parameter in self.layers.iter_mut().flat_map(Layer::parameters_mut) {
            Adam::default().step(parameter, &mut gradients, LEARNING_RATE);
        }
    }
}

fn batches_per_second(mut batch: impl FnMut()) -> f64 {
    let slice = |_| {
        let (start, mut batches) = (Instant::now(), 0);
        while start.elapsed() < SLICE {
            batch();
            batches += 1;
        }
        f64::from(batches) / start.elapsed().as_secs_f64()
    };
    (0..SLICES).map(slice).fold(0.0, f64::max)
}
