//! Products in 16-bit integers.

use super::*;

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

#[test]
fn mixed_precision_has_its_stated_error_and_learns_as_well() {
    let device = Device::flex().autodiff();
    let input = variable([64, 512], 1, &device).set_require_grad(false);
    let [(single, single_loss), (mixed, mixed_loss)] = PRECISIONS.map(|precision| {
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
    let power = |tensor: Tensor<2>| tensor.square().sum().into_scalar::<f32>();
    let error = (power(mixed - single.clone()) / power(single.clone())).sqrt();
    assert!(error < 3.2e-4, "{error}");
    assert!(single_loss < 0.2 * power(single - input));
    assert!((mixed_loss / single_loss - 1.0).abs() < 0.01);
}
