//! Layers and convolutions.

use super::*;

#[test]
fn layers_match_stock_operations() {
    let mut random = rng();
    let mut cases = vec![
        (700, stencil(32)),
        // Tall enough to be summed in four blocks.
        (2051, stencil(16)),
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
