//! The loss and the optimiser.

use super::*;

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
    let train = |rows: usize, width: usize| {
        let device = Device::flex().autodiff();
        let mut layers = PRECISIONS.map(|precision| {
            Layer::random(stencil(width), 0.5, &mut rng(), &device).with_precision(precision)
        });
        let [input, target] =
            [1, 2].map(|seed| tensor(noise(rows * width, seed), [rows, width], &device));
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
    for (rows, width) in [(2500, 48), (250, 100)] {
        assert!(one_thread.install(|| train(rows, width)) == train(rows, width));
    }
}
