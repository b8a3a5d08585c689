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
    Activation, Adam, Device, Layer, LayerSpec, Precision, Tensor, squared_error, tensor,
    tune_allocator, values,
};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

const PRECISION: Precision = Precision::Mixed;
const LEARNING_RATE: f32 = 1e-4;
/// The speed is that of the fastest of this many slices, which other load disturbs least.
const SLICES: usize = 8;
const SLICE: Duration = Duration::from_millis(50);

/// Name, rows in a batch, and layers.
fn networks() -> [(&'static str, usize, Vec<LayerSpec>); 4] {
    let dense = |_| vec![0];
    let dilated = |layer: usize| vec![-(1 << layer), 0, 1 << layer];
    let stencil = |_| vec![-256, -16, -1, 0, 1, 16, 256];
    [
        ("frames-wide", 256, decoder([96, 512, 784], 2, dense)),
        ("frames", 256, decoder([24, 256, 200], 1, dense)),
        ("series", 2048, decoder([24, 64, 16], 4, dilated)),
        ("arrays", 8192, decoder([8, 32, 4], 3, stencil)),
    ]
}

/// A dense layer, `middle` residual layers with the given taps, and a linear layer.
fn decoder(
    [inputs, width, outputs]: [usize; 3],
    middle: usize,
    taps: impl Fn(usize) -> Vec<isize>,
) -> Vec<LayerSpec> {
    let mut layers = vec![LayerSpec::dense(inputs, width, Activation::Gelu)];
    layers.extend((0..middle).map(|layer| LayerSpec {
        taps: taps(layer),
        residual: true,
        ..LayerSpec::dense(width, width, Activation::Gelu)
    }));
    layers.push(LayerSpec::dense(width, outputs, Activation::None));
    layers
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
    let build = |device: &Device| {
        let mut rng = StdRng::seed_from_u64(0);
        let layers: Vec<_> = specs
            .iter()
            .map(|spec| {
                Layer::random(spec.clone(), 0.7, &mut rng, device).with_precision(PRECISION)
            })
            .collect();
        let batch = [specs[0].inputs, specs[specs.len() - 1].outputs].map(|columns| {
            let noise = (0..rows * columns).map(|_| rng.random_range(-1.0..1.0));
            tensor(noise.collect(), [rows, columns], device)
        });
        (layers, batch)
    };

    let (layers, [input, target]) = build(&Device::flex());
    let decode = || values(forward(&layers, &input));
    let mut sample: Vec<f32> = layers
        .iter()
        .flat_map(Layer::tensors)
        .flat_map(values)
        .collect();
    sample.extend([values(input.clone()), values(target), decode()].concat());
    let decoding = batches_per_second(|| drop(decode()));

    let (mut layers, [input, target]) = build(&Device::flex().autodiff());
    train(&mut layers, &input, &target);
    sample.extend(values(forward(&layers, &input)));
    let training = batches_per_second(|| train(&mut layers, &input, &target));

    std::fs::write(
        folder.join(format!("{name}.f32")),
        bytemuck::cast_slice(&sample),
    )?;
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
        "training": training * rows as f64,
        "decoding": decoding * rows as f64,
    }))
}

fn forward(layers: &[Layer], input: &Tensor<2>) -> Tensor<2> {
    layers
        .iter()
        .fold(input.clone(), |rows, layer| layer.forward(rows))
}

fn train(layers: &mut [Layer], input: &Tensor<2>, target: &Tensor<2>) {
    let mut gradients = squared_error(forward(layers, input), target.clone(), None).backward();
    for parameter in layers.iter_mut().flat_map(Layer::parameters_mut) {
        Adam::default().step(parameter, &mut gradients, LEARNING_RATE);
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
