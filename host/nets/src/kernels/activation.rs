//! Activations and their slopes.

use std::{borrow::Cow, f32::consts::LOG2_E};

use pulp::{Arch, Simd, WithSimd};

use super::{
    Matrix, add_rows,
    threads::{self, ELEMENT_COST},
    vector::{MOST_LANES, Vector, vectorised},
};
use crate::Activation;

/// What an activation gave.
pub struct Output {
    pub values: Vec<f32>,
    /// The derivative at each value. Empty outside training, and for the identity.
    pub slopes: Vec<f32>,
}

impl Output {
    /// Builds `length` values in tasks of `part`. `run` gets a task's number, and its zeroed values
    /// and slopes to fill through [`apply`].
    pub(super) fn build(
        [length, part]: [usize; 2],
        activation: Activation,
        training: bool,
        cost: usize,
        run: impl Fn(usize, [&mut [f32]; 2]) + Sync,
    ) -> Self {
        let has_slopes = training && activation != Activation::None;
        let lengths = [length, if has_slopes { length } else { 0 }];
        let [values, slopes] = threads::build(lengths, [part; 2], cost, run);
        Self { values, slopes }
    }
}

/// Replaces `sums` by their activations, and writes the `slopes` there unless that is empty.
pub(super) fn apply(activation: Activation, sums: &mut [f32], slopes: &mut [f32]) {
    let arch = Arch::new();
    match activation {
        Activation::None => {}
        Activation::Relu => arch.dispatch(Pass(Relu, sums, slopes)),
        Activation::Elu => arch.dispatch(Pass(Elu, sums, slopes)),
        Activation::Gelu => arch.dispatch(Pass(Gelu, sums, slopes)),
    }
}

trait Function {
    fn value_and_slope<S: Simd>(x: Vector<S>) -> (Vector<S>, Vector<S>);
}

struct Relu;
struct Elu;
struct Gelu;

impl Function for Relu {
    #[inline(always)]
    fn value_and_slope<S: Simd>(x: Vector<S>) -> (Vector<S>, Vector<S>) {
        let (zero, one) = (x.splat(0.0), x.splat(1.0));
        (x.up_to(0.0, zero, x), x.up_to(0.0, zero, one))
    }
}

impl Function for Elu {
    #[inline(always)]
    fn value_and_slope<S: Simd>(x: Vector<S>) -> (Vector<S>, Vector<S>) {
        let (exponential, one) = ((x * x.splat(LOG2_E)).exp2(), x.splat(1.0));
        (
            x.up_to(0.0, exponential - one, x),
            x.up_to(0.0, exponential, one),
        )
    }
}

impl Function for Gelu {
    /// The normal tail is `½·p(|x|)⁻¹⁶` to within 2e-7: formula 26.2.19 of Abramowitz and Stegun.
    #[inline(always)]
    fn value_and_slope<S: Simd>(x: Vector<S>) -> (Vector<S>, Vector<S>) {
        const P: [f32; 7] = [
            5.383e-6,
            4.889_06e-5,
            3.800_36e-5,
            3.277_626_3e-3,
            2.114_100_6e-2,
            4.986_734_7e-2,
            1.0,
        ];
        const P_SLOPE: [f32; 6] = [
            6.0 * P[0],
            5.0 * P[1],
            4.0 * P[2],
            3.0 * P[3],
            2.0 * P[4],
            P[5],
        ];
        // Past this the tail is under 1e-9. It counts as zero, and never becomes denormal.
        const FAR: f32 = 6.0;
        let distance = x.abs().min(x.splat(FAR));
        let inverse =
            distance.up_to(FAR.next_down(), x.splat(1.0), x.splat(0.0)) / distance.polynomial(P);
        let eighth_power = inverse.square().square().square();
        let tails = eighth_power.square();
        // Written for negative x; the value at -x is x less, and the slopes add up to one.
        let dip = distance * x.splat(-0.5) * tails;
        let rise = distance.polynomial(P_SLOPE) * x.splat(16.0) * inverse;
        let slope = dip.mul_add(rise, tails * x.splat(0.5));
        (
            dip + x.up_to(0.0, x.splat(0.0), x),
            x.up_to(0.0, slope, x.splat(1.0) - slope),
        )
    }
}

struct Pass<'a, F>(F, &'a mut [f32], &'a mut [f32]);

impl<F: Function> WithSimd for Pass<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(_, sums, slopes) = self;
        let lanes = Vector::<S>::LANES;
        let whole = sums.len() / lanes * lanes;
        if slopes.is_empty() {
            for sums in sums.chunks_exact_mut(lanes) {
                F::value_and_slope(Vector::load(simd, sums)).0.store(sums);
            }
        }
        for (sums, slopes) in sums
            .chunks_exact_mut(lanes)
            .zip(slopes.chunks_exact_mut(lanes))
        {
            let (value, slope) = F::value_and_slope(Vector::load(simd, sums));
            value.store(sums);
            slope.store(slopes);
        }
        let rest = sums.len() - whole;
        if rest > 0 {
            let mut padded = [0.0; MOST_LANES];
            padded[..rest].copy_from_slice(&sums[whole..]);
            let (value, slope) = F::value_and_slope(Vector::load(simd, &padded));
            for (vector, target) in [(value, sums), (slope, slopes)] {
                if !target.is_empty() {
                    vector.store(&mut padded);
                    target[whole..].copy_from_slice(&padded[..rest]);
                }
            }
        }
    }
}

/// The gradient before an activation.
pub struct SumGradient<'a> {
    values: Cow<'a, [f32]>,
    /// The sum of each column.
    pub to_bias: Vec<f32>,
}

impl SumGradient<'_> {
    pub fn matrix(&self) -> Matrix<'_> {
        let columns = self.to_bias.len();
        Matrix {
            values: &self.values,
            rows: self.values.len() / columns,
            columns,
        }
    }
}

/// Takes the gradient of an [`Output`] back through its slopes, in their memory.
pub fn backward(gradient: Matrix<'_>, mut slopes: Vec<f32>) -> SumGradient<'_> {
    let columns = gradient.columns;
    let part = gradient.rows_per_task() * columns;
    let mut totals = vec![0.0; gradient.values.len().div_ceil(part) * columns];
    let mut slope_parts = slopes.chunks_mut(part);
    let tasks: Vec<_> = (gradient.values.chunks(part).zip(totals.chunks_mut(columns)))
        .map(|(gradient, total)| (gradient, slope_parts.next(), total))
        .collect();
    let cost = gradient.values.len() * ELEMENT_COST;
    threads::for_each(tasks.into_iter(), cost, |(mut gradient, slopes, total)| {
        vectorised(
            #[inline(always)]
            || {
                if let Some(slopes) = slopes {
                    for (slope, gradient) in slopes.iter_mut().zip(gradient) {
                        *slope *= gradient;
                    }
                    gradient = slopes;
                }
                add_rows(total, gradient);
            },
        );
    });
    let mut to_bias = vec![0.0; columns];
    add_rows(&mut to_bias, &totals);
    let values = if slopes.is_empty() {
        gradient.values.into()
    } else {
        slopes.into()
    };
    SumGradient { values, to_bias }
}
