//! The fused operations against burn's stock ones, and every compiled backend against flex.

use lenc_nets::{
    Activation, Adam, Backend, Convolution, ConvolutionSpec, Device, Error, Layer, LayerSpec,
    Moments, Parameter, Precision, Tensor, TransposedConvolution, squared_error, stock, tensor,
    values,
};
use rand::{RngExt, SeedableRng, rngs::StdRng};

const ACTIVATIONS: [Activation; 4] = [
    Activation::None,
    Activation::Relu,
    Activation::Elu,
    Activation::Gelu,
];

const PRECISIONS: [Precision; 2] = [Precision::Single, Precision::Mixed];

/// The CPU backends of this build, with autodiff.
fn devices() -> impl Iterator<Item = Device> {
    let compiled = [Backend::Flex, Backend::NdArray].map(Backend::device);
    compiled.into_iter().flatten().map(Device::autodiff)
}

fn noise(count: usize, seed: u64) -> Vec<f32> {
    let mut rng = StdRng::seed_from_u64(seed);
    (0..count).map(|_| rng.random_range(-1.0..1.0)).collect()
}

fn variable(shape: [usize; 2], seed: u64, device: &Device) -> Tensor<2> {
    tensor(noise(shape[0] * shape[1], seed), shape, device).require_grad()
}

#[track_caller]
fn assert_close(actual: &[Vec<f32>], expected: &[Vec<f32>], case: &dyn std::fmt::Debug) {
    assert_within(Precision::Single, actual, expected, case);
}

#[track_caller]
fn assert_within(
    precision: Precision,
    actual: &[Vec<f32>],
    expected: &[Vec<f32>],
    case: &dyn std::fmt::Debug,
) {
    let tolerance = if precision == Precision::Single {
        2e-5
    } else {
        1e-3
    };
    assert_eq!(actual.len(), expected.len());
    for (part, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert_eq!(actual.len(), expected.len(), "part {part} of {case:?}");
        let scale = expected
            .iter()
            .fold(1.0_f32, |most, value| most.max(value.abs()));
        for (a, e) in actual.iter().zip(expected) {
            assert!(
                (a - e).abs() <= tolerance * scale,
                "{a} is not {e} in part {part} of {case:?}"
            );
        }
    }
}

/// The output, then the gradient of a random projection of it for each of the `variables`.
fn value_and_gradients(output: Tensor<2>, variables: &[Tensor<2>]) -> Vec<Vec<f32>> {
    let projection = variable(output.dims(), 99, &output.device()).set_require_grad(false);
    let gradients = (output.clone() * projection).sum().backward();
    let of_variables = variables
        .iter()
        .map(|variable| variable.grad(&gradients).unwrap());
    [output]
        .into_iter()
        .chain(of_variables)
        .map(values)
        .collect()
}

/// Holds `ours` on each backend against `reference` on flex. `ours` returns its weights and bias
/// beside its output.
fn compare(
    precision: Precision,
    input_shape: [usize; 2],
    ours: impl Fn(Tensor<2>) -> (Tensor<2>, [Tensor<2>; 2]),
    reference: impl Fn(Tensor<2>, Tensor<2>, Tensor<2>) -> Tensor<2>,
    case: &dyn std::fmt::Debug,
) {
    let flex = Device::flex().autodiff();
    for device in devices() {
        let input = variable(input_shape, 1, &device);
        let (output, [weights, bias]) = ours(input.clone());
        let variables = [input, weights, bias];
        let copies = variables
            .clone()
            .map(|t| tensor(values(t.clone()), t.dims(), &flex).require_grad());
        let [input, weights, bias] = copies.clone();
        let expected = value_and_gradients(reference(input, weights, bias), &copies);
        assert_within(
            precision,
            &value_and_gradients(output, &variables),
            &expected,
            case,
        );
    }
}

/// Gives the bias noise, and returns the weights and the bias.
fn with_bias<'a>(mut parameters: impl Iterator<Item = &'a mut Parameter>) -> [Tensor<2>; 2] {
    let [weights, bias] = [(); 2].map(|()| parameters.next().unwrap());
    assert!(parameters.next().is_none());
    bias.set(&noise(bias.values().len(), 2));
    [weights.tensor(), bias.tensor()]
}

fn rng() -> StdRng {
    StdRng::seed_from_u64(0)
}

fn stencil(width: usize) -> LayerSpec {
    LayerSpec {
        taps: vec![-70, -3, 0, 1, 70],
        residual: true,
        ..LayerSpec::dense(width, width, Activation::Gelu)
    }
}

#[test]
fn layers_match_stock_operations() {
    let mut random = rng();
    let mut cases = vec![
        (700, stencil(32)),
        (130, LayerSpec::dense(300, 83, Activation::Elu)),
    ];
    for case in 0..48 {
        let (inputs, residual) = (random.random_range(1..50), case % 3 == 0);
        let spec = LayerSpec {
            inputs,
            outputs: if residual {
                inputs
            } else {
                random.random_range(1..50)
            },
            taps: random_taps(1 + case % 5, &mut random),
            activation: ACTIVATIONS[case % 4],
            residual,
        };
        cases.push((random.random_range(1..=3 * case + 1), spec));
    }
    for (rows, spec) in cases {
        compare_layer(Precision::Single, rows, &spec);
    }
}

#[test]
fn mixed_precision_stays_near_stock_operations() {
    let mut random = rng();
    compare_layer(Precision::Mixed, 1301, &stencil(32));
    compare_layer(
        Precision::Mixed,
        64,
        &LayerSpec::dense(601, 530, Activation::None),
    );
    for case in 0..30 {
        let spec = LayerSpec {
            inputs: random.random_range(32..90),
            outputs: random.random_range(32..90),
            taps: random_taps(2 + case % 3, &mut random),
            // Not Relu, whose slope jumps wherever rounding moves a sum across zero.
            activation: [Activation::None, Activation::Elu, Activation::Gelu][case / 10],
            residual: false,
        };
        compare_layer(Precision::Mixed, 1 + 3 * case, &spec);
    }
}

#[test]
fn mixed_precision_neither_overflows_nor_loses_quiet_rows() {
    let (device, width) = (Device::flex(), 512);
    // Equal values make the largest sum for their norm, and a lone value the largest element.
    let lone = (0..width).map(|k| f32::from(k == 7)).collect();
    for pattern in [vec![1.0; width], lone] {
        let weights: Vec<f32> = pattern.iter().flat_map(|&weight| [-weight; 64]).collect();
        let spec = LayerSpec::dense(width, 64, Activation::None);
        let layer = Layer::from_values(spec, &weights, &[0.0; 64], &device)
            .with_precision(Precision::Mixed);
        let levels = [1e12, -1.0, 1e-12, 0.0, f32::NAN];
        let input = levels
            .iter()
            .flat_map(|level| pattern.iter().map(move |value| value * level));
        let output = values(layer.forward(tensor(input.collect(), [levels.len(), width], &device)));
        for (level, row) in levels.iter().zip(output.chunks(64)) {
            let expected = -level * pattern.iter().sum::<f32>();
            let is_near = (row[9] - expected).abs() <= 1e-3 * expected.abs();
            assert!(
                is_near || (expected.is_nan() && row[9].is_nan()),
                "{} is not {expected}",
                row[9]
            );
        }
    }
}

fn random_taps(count: usize, random: &mut StdRng) -> Vec<isize> {
    (0..count)
        .map(|_| random.random_range(-12..=12_i32) as isize)
        .collect()
}

fn compare_layer(precision: Precision, rows: usize, spec: &LayerSpec) {
    let ours = |input: Tensor<2>| {
        let mut layer =
            Layer::random(spec.clone(), 1.5, &mut rng(), &input.device()).with_precision(precision);
        let parameters = with_bias(layer.parameters_mut());
        (layer.forward(input), parameters)
    };
    let reference = |input, weights, bias| stock::layer(spec, input, weights, bias);
    compare(
        precision,
        [rows, spec.inputs],
        ours,
        reference,
        &(rows, spec),
    );
}

#[test]
fn convolutions_match_stock_operations() {
    let shapes = [
        (4, [8, 6]),
        (4, [7, 5]),
        (3, [8, 6]),
        (3, [7, 1]),
        (4, [2, 2]),
    ];
    for (case, (kernel, large)) in shapes.into_iter().enumerate() {
        let (inputs, outputs, activation) = (1 + 4 * case, 17 - 4 * case, ACTIVATIONS[case % 4]);
        let spec = ConvolutionSpec {
            inputs,
            outputs,
            kernel,
            large,
            activation,
        };
        let batch = |[height, width]: [usize; 2]| [3 * height * width, inputs];
        let down = |input: Tensor<2>| {
            let mut layer = Convolution::random(spec, 1.0, &mut rng(), &input.device());
            let parameters = with_bias(layer.parameters_mut());
            (layer.forward(input), parameters)
        };
        compare(
            Precision::Single,
            batch(large),
            down,
            |x, w, b| stock::convolution(spec, x, w, b),
            &spec,
        );
        let up = |input: Tensor<2>| {
            let mut layer = TransposedConvolution::random(spec, 1.0, &mut rng(), &input.device());
            let parameters = with_bias(layer.parameters_mut());
            (layer.forward(input), parameters)
        };
        compare(
            Precision::Single,
            batch(spec.small()),
            up,
            |x, w, b| stock::transposed_convolution(spec, x, w, b),
            &spec,
        );
    }
}

#[test]
fn taps_read_the_rows_that_they_name() {
    let spec = LayerSpec {
        taps: vec![-1, 2, isize::MIN, isize::MAX],
        ..LayerSpec::dense(1, 1, Activation::None)
    };
    for device in devices() {
        let layer = Layer::from_values(spec.clone(), &[10.0, 100.0, 7.0, 7.0], &[0.5], &device);
        let output = layer.forward(tensor(vec![1.0, 2.0, 3.0], [3, 1], &device));
        assert_eq!(values(output), [300.5, 10.5, 20.5]);
    }
}

#[test]
fn activations_hold_far_from_zero() {
    let inputs = [
        -1e15, -200.0, -20.0, -5.0, -1e-3, 0.0, 1e-3, 5.0, 20.0, 200.0, 1e15,
    ];
    let device = Device::flex().autodiff();
    for activation in ACTIVATIONS {
        let layer = Layer::from_values(LayerSpec::dense(1, 1, activation), &[1.0], &[0.0], &device);
        for value in inputs {
            let input = [tensor(vec![value], [1, 1], &device).require_grad()];
            let [weights, bias] = layer.tensors();
            let expected = value_and_gradients(
                stock::layer(layer.spec(), input[0].clone(), weights, bias),
                &input,
            );
            let actual = value_and_gradients(layer.forward(input[0].clone()), &input);
            assert_close(&actual, &expected, &(activation, value));
            assert!(!actual.concat().into_iter().any(f32::is_subnormal));
        }
        assert!(values(layer.forward(tensor(vec![f32::NAN], [1, 1], &device)))[0].is_nan());
    }
}

#[test]
fn squared_error_matches_stock_operations() {
    let device = Device::flex().autodiff();
    for shape @ [rows, _] in [[1, 1], [37, 5], [700, 131]] {
        let mask = (0..rows).map(|row| (row / 9 % 3) as f32).collect();
        for weights in [None, Some(mask), Some(noise(rows, 5))] {
            let weights = weights.map(|weights| tensor(weights, [rows, 1], &device));
            let pair = [3, 4].map(|seed| variable(shape, seed, &device));
            let [actual, expected] = [squared_error, stock::squared_error].map(|loss| {
                let sum = loss(pair[0].clone(), pair[1].clone(), weights.clone());
                value_and_gradients(sum.unsqueeze(), &pair)
            });
            assert_close(&actual, &expected, &shape);
        }
    }
}

#[test]
fn adam_follows_its_definition() {
    let adam = Adam {
        epsilon: 1e-2,
        weight_decay: 0.1,
        ..Adam::default()
    };
    let (shape, count, rate) = ([300, 131], 300 * 131, 0.05);
    for device in devices() {
        let mut expected = noise(count, 0);
        let (mut slice, mut moments) = (expected.clone(), Moments::new(count));
        let mut parameter = Parameter::new(&expected, shape, &device);
        let (before, mut unused) = (parameter.clone(), Parameter::new(&[1.0], [1, 1], &device));
        let mut state = vec![(0.0, 0.0); count];
        for step in 1..=4 {
            let gradient = noise(count, step as u64);
            for ((value, (mean, square)), g) in expected.iter_mut().zip(&mut state).zip(&gradient) {
                (*mean, *square) = (0.9 * *mean + 0.1 * g, 0.99 * *square + 0.01 * g * g);
                let root = (*square / (1.0 - 0.99_f32.powi(step))).sqrt();
                *value -=
                    rate * (0.1 * *value + *mean / (1.0 - 0.9_f32.powi(step)) / (root + 1e-2));
            }
            adam.step_slice(&mut moments, &mut slice, &gradient, rate);
            let mut gradients = (parameter.tensor() * tensor(gradient, shape, &device))
                .sum()
                .backward();
            adam.step(&mut parameter, &mut gradients, rate);
            adam.step(&mut unused, &mut gradients, rate);
        }
        assert_close(
            &[parameter.values(), slice],
            &[expected.clone(), expected],
            &device,
        );
        assert_eq!(
            (before.values(), unused.values()),
            (noise(count, 0), vec![1.0])
        );
    }
}

#[test]
fn training_gives_the_same_bits_on_one_thread_as_on_all() {
    let train = || {
        let device = Device::flex().autodiff();
        let mut layers = PRECISIONS.map(|precision| {
            Layer::random(stencil(48), 0.5, &mut rng(), &device).with_precision(precision)
        });
        let [input, target] =
            [1, 2].map(|seed| tensor(noise(1500 * 48, seed), [1500, 48], &device));
        let mut losses = Vec::new();
        for _ in 0..4 {
            let output = layers
                .iter()
                .fold(input.clone(), |x, layer| layer.forward(x));
            let loss = squared_error(output, target.clone(), None);
            let mut gradients = loss.backward();
            for parameter in layers.iter_mut().flat_map(Layer::parameters_mut) {
                Adam::default().step(parameter, &mut gradients, 0.003);
            }
            losses.push(loss.into_scalar::<f32>());
        }
        assert!(
            losses.is_sorted_by(|earlier, later| later < earlier),
            "{losses:?}"
        );
        (losses, layers.map(|layer| layer.values()))
    };
    let one_thread = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .unwrap();
    assert!(one_thread.install(train) == train());
}

#[test]
fn a_row_does_not_depend_on_its_batch_or_on_autodiff() {
    let spec = LayerSpec::dense(270, 77, Activation::Gelu);
    let input = noise(150 * 270, 1);
    let run = |rows: std::ops::Range<usize>, device: Device, precision| {
        let batch = input[rows.start * 270..rows.end * 270].to_vec();
        let layer = Layer::random(spec.clone(), 1.0, &mut rng(), &device).with_precision(precision);
        values(layer.forward(tensor(batch, [rows.len(), 270], &device)))
    };
    for precision in PRECISIONS {
        let whole = run(0..150, Device::flex().autodiff(), precision);
        for rows in [0..0, 0..1, 5..12, 63..150, 149..150] {
            assert_eq!(
                run(rows.clone(), Device::flex(), precision),
                whole[rows.start * 77..rows.end * 77]
            );
        }
    }
}

#[test]
fn views_are_read_as_their_values() {
    let device = Device::flex().autodiff();
    let layer = Layer::random(stencil(16), 1.0, &mut rng(), &device);
    let source = [variable([20, 90], 1, &device)];
    let view = || source[0].clone().narrow(0, 3, 16).transpose();
    let [weights, bias] = layer.tensors();
    let expected = value_and_gradients(
        stock::layer(layer.spec(), view(), weights, bias).transpose(),
        &source,
    );
    assert_close(
        &value_and_gradients(layer.forward(view()).transpose(), &source),
        &expected,
        &"view",
    );
}

#[test]
fn random_layers_keep_the_scale_of_their_input() {
    let device = Device::flex();
    let input = tensor(noise(200 * 64, 1), [200, 64], &device) * 3_f32.sqrt();
    for activation in ACTIVATIONS {
        let power = |gain| {
            let layer = Layer::random(
                LayerSpec::dense(64, 64, activation),
                gain,
                &mut rng(),
                &device,
            );
            layer
                .forward(input.clone())
                .square()
                .mean()
                .into_scalar::<f32>()
        };
        assert!((0.85..1.15).contains(&power(1.0)), "{activation:?}");
        assert_eq!(power(0.0), 0.0);
    }
}

#[test]
fn backends_are_named_and_missing_ones_name_their_feature() {
    for backend in Backend::ALL {
        assert_eq!(backend.to_string().parse(), Ok(backend));
    }
    assert_eq!(
        "cuda".parse::<Backend>(),
        Err(Error::UnknownBackend("cuda".into()))
    );
    let missing = Backend::NdArray
        .device()
        .err()
        .map(|error| error.to_string());
    let names_feature = missing.map(|message| message.contains("--features ndarray"));
    assert_eq!(names_feature, (!cfg!(feature = "ndarray")).then_some(true));
}
