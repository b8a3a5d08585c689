//! Products in integers.

use super::*;

#[test]
fn mixed_precision_stays_near_stock_operations() {
    let mut random = rng();
    compare_layer(Precision::Mixed, 1301, &stencil(32));
    compare_layer(Precision::Mixed, 333, &stencil(32));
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

#[test]
fn integers_have_their_stated_error_and_learn_as_well() {
    let device = Device::flex().autodiff();
    let input = variable([64, 512], 1, &device).set_require_grad(false);
    let [
        (single, single_loss),
        (mixed, mixed_loss),
        (coarse, coarse_loss),
    ] = PRECISIONS.map(|precision| {
        let spec = LayerSpec::dense(512, 512, Activation::None);
        let mut layer = Layer::random(spec, 1.0, &mut rng(), &device).with_precision(precision);
        let (start, mut loss) = (layer.forward(input.clone()).detach(), 0.0);
        for _ in 0..8 {
            let error = squared_error(layer.forward(input.clone()), input.clone(), None);
            let mut gradients = error.backward();
            for parameter in layer.parameters_mut() {
                Adam::default().step(parameter, &mut gradients, 0.003);
            }
            loss = error.into_scalar::<f32>();
        }
        (start, loss)
    });
    assert_eq!(values(coarse), values(mixed.clone()));
    let power = |tensor: Tensor<2>| tensor.square().sum().into_scalar::<f32>();
    let error = (power(mixed - single.clone()) / power(single.clone())).sqrt();
    assert!(error < 3.2e-4, "{error}");
    assert!(single_loss < 0.2 * power(single - input));
    for loss in [mixed_loss, coarse_loss] {
        assert!(
            (loss / single_loss - 1.0).abs() < 0.01,
            "{loss} {single_loss}"
        );
    }
}

#[test]
fn coarse_gradients_stay_near_stock_operations() {
    let (device, mut random) = (Device::flex().autodiff(), rng());
    for rows in [1, 7, 130, 256, 1100] {
        let spec = LayerSpec {
            taps: [vec![0], random_taps(rows % 3, &mut random)].concat(),
            ..LayerSpec::dense(
                random.random_range(96..200),
                random.random_range(96..200),
                Activation::Gelu,
            )
        };
        let layer =
            Layer::random(spec.clone(), 1.0, &mut rng(), &device).with_precision(Precision::Coarse);
        let [weights, bias] = layer.tensors();
        let input = variable([rows, spec.inputs], 1, &device);
        let variables = [input.clone(), weights.clone(), bias.clone()];
        let expected = value_and_gradients(
            stock::layer(&spec, input.clone(), weights, bias),
            &variables,
        );
        let actual = value_and_gradients(layer.forward(input), &variables);
        for (part, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
            let pairs = actual.iter().zip(expected);
            let error: f32 = pairs.map(|(a, e)| (a - e).powi(2)).sum();
            let size: f32 = expected.iter().map(|e| e * e).sum();
            assert!(
                error < 0.035_f32.powi(2) * size,
                "part {part} of {rows} rows and {spec:?}: {error} of {size}"
            );
        }
    }
}

#[test]
fn coarse_gradients_neither_overflow_nor_hide_nan() {
    let (device, side) = (Device::flex().autodiff(), 2048);
    // Equal values all round to the limit, and so make the largest sums.
    for level in [1e6, -1e-6, f32::NAN] {
        let spec = LayerSpec::dense(96, side, Activation::None);
        let layer = Layer::from_values(spec, &vec![-2.0; 96 * side], &vec![0.0; side], &device)
            .with_precision(Precision::Coarse);
        let input = tensor(vec![3.0; 40 * 96], [40, 96], &device).require_grad();
        let gradients = (layer.forward(input.clone()) * level).sum().backward();
        let [weights, _] = layer.tensors();
        for (variable, expected) in [(input, -2.0 * side as f32), (weights, 3.0 * 40.0)] {
            for value in values(variable.grad(&gradients).unwrap()) {
                let is_near = (value / (level * expected) - 1.0).abs() < 1e-3;
                assert!(is_near || (level.is_nan() && value.is_nan()), "{value}");
            }
        }
    }
}
