//! Activations and their slopes.

use std::{borrow::Cow, f32::consts::LOG2_E};

use pulp::{Arch, Simd, WithSimd};

use super::{
    Matrix, add_rows, padded,
    threads::{self, Blank, ELEMENT_COST},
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
    /// Builds `length` values in tasks of `part`. `run` gets a task's number, and its values and
    /// slopes to write through [`apply`].
    pub(super) fn build(
        [length, part]: [usize; 2],
        activation: Activation,
        training: bool,
        cost: usize,
        run: impl Fn(usize, [Blank; 2]) -> [&mut [f32]; 2] + Sync,
    ) -> Self {
        let has_slopes = training && activation != Activation::None;
        let lengths = [length, if has_slopes { length } else { 0 }];
        let [values, slopes] = threads::build(lengths, [part; 2], cost, run);
        Self { values, slopes }
    }
}

/// Replaces `sums` by their activations plus the `residual`, and writes the `slopes` there unless
/// that is empty.
pub(super) fn apply<'a>(
    activation: Activation,
    sums: &'a mut [f32],
    slopes: Blank<'a>,
    residual: Option<&[f32]>,
) -> [&'a mut [f32]; 2] {
    let arch = Arch::new();
    match activation {
        Activation::None if residual.is_none() => [sums, threads::zeroed(slopes)],
        Activation::None => arch.dispatch(Pass(Identity, sums, slopes, residual)),
        Activation::Relu => arch.dispatch(Pass(Relu, sums, slopes, residual)),
        Activation::Elu => arch.dispatch(Pass(Elu, sums, slopes, residual)),
        Activation::Gelu => arch.dispatch(Pass(Gelu, sums, slopes, residual)),
    }
}

trait Function {
    fn value_and_slope<S: Simd>(x: Vector<S>) -> (Vector<S>, Vector<S>);
}

struct Identity;
struct Relu;
struct Elu;
struct Gelu;

impl Function for Identity {
    #[inline(always)]
    fn value_and_slope<S: Simd>(x: Vector<S>) -> (Vector<S>, Vector<S>) {
        (x, x.splat(1.0))
    }
}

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
    /// The normal tail is `p(|x|)⁸`, with `p` a minimax fit: values are within 3e-6, and slopes 8e-6.
    #[inline(always)]
    fn value_and_slope<S: Simd>(x: Vector<S>) -> (Vector<S>, Vector<S>) {
        const P: [f32; 6] = [
            -1.902_175_6e-4,
            1.936_760_6e-3,
            -1.107_569_5e-3,
            -3.171_337_8e-2,
            -9.150_005e-2,
            0.917_005_7,
        ];
        // The slope at -d is `p⁷·(p + 8·d·p′)`, and those at d and -d add up to one.
        const SLOPE: [f32; 6] = [
            41.0 * P[0],
            33.0 * P[1],
            25.0 * P[2],
            17.0 * P[3],
            9.0 * P[4],
            P[5],
        ];
        // Past this the tail is under 1e-8. It stays there, and so never becomes denormal.
        const FAR: f32 = 5.5;
        let size = x.abs();
        let distance = size.at_most(FAR);
        let root = distance.polynomial(P);
        let square = root.square();
        let fourth = square.square();
        let slope = fourth * square * root * distance.polynomial(SLOPE);
        (
            ((x.splat(0.0) - distance) * fourth).mul_add(fourth, (x + size) * x.splat(0.5)),
            x.up_to(0.0, slope, x.splat(1.0) - slope),
        )
    }
}

/// A function, and the arguments of [`apply`].
struct Pass<'a, 'b, F>(F, &'a mut [f32], Blank<'a>, Option<&'b [f32]>);

impl<'a, F: Function> WithSimd for Pass<'a, '_, F> {
    type Output = [&'a mut [f32]; 2];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self(_, sums, slopes, residual) = self;
        assert!(slopes.is_empty() || slopes.len() == sums.len());
        let lanes = Vector::<S>::LANES;
        let whole = sums.len() / lanes * lanes;
        let mut residuals = residual.unwrap_or_default().chunks_exact(lanes);
        // Apart, so that decoding does not work out the slopes.
        if slopes.is_empty() {
            for sums in sums.chunks_exact_mut(lanes) {
                let (value, _) = F::value_and_slope(Vector::load(simd, sums));
                store(simd, sums, value, residuals.next());
            }
        }
        for (sums, slopes) in sums
            .chunks_exact_mut(lanes)
            .zip(slopes.chunks_exact_mut(lanes))
        {
            let (value, slope) = F::value_and_slope(Vector::load(simd, sums));
            slopes.write_copy_of_slice(slope.values());
            store(simd, sums, value, residuals.next());
        }
        let rest = sums.len() - whole;
        if rest > 0 {
            let last = |values: &[f32]| Vector::load(simd, &padded::<MOST_LANES>(&values[whole..]));
            let (mut value, slope) = F::value_and_slope(last(sums));
            if let Some(residual) = residual {
                value = value + last(residual);
            }
            sums[whole..].copy_from_slice(&value.values()[..rest]);
            if !slopes.is_empty() {
                slopes[whole..].write_copy_of_slice(&slope.values()[..rest]);
            }
        }
        // SAFETY: there are no slopes, or one was written for each sum.
        [sums, unsafe { slopes.assume_init_mut() }]
    }
}

#[inline(always)]
fn store<S: Simd>(simd: S, place: &mut [f32], mut value: Vector<S>, residual: Option<&[f32]>) {
    if let Some(residual) = residual {
        value = value + Vector::load(simd, residual);
    }
    place.copy_from_slice(value.values());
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
