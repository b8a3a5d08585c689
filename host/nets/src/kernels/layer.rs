//! A layer and its gradients, as sums of shifted matrix products.

use std::sync::{Arc, OnceLock};

use super::{
    Matrix,
    activation::{self, Output},
    arithmetic,
    factor::PANEL,
    margin,
    panels::Panels,
    product::Product,
    threads::{self, Blank},
    weight_gradient,
    words::Words,
};
use crate::{LayerSpec, Precision};

/// The most rows in a task, unless it needs more to pay for rounding the rows around them.
const TASK_ROWS: usize = 512;
const TASK_ROWS_PER_MARGIN: usize = 16;
/// Pairs pay for their rounding once each rounded value is used this often.
const FEWEST_USES_FOR_PAIRS: usize = 64;
/// Quads are for the gradients of layers with this many inputs and outputs.
const FEWEST_FEATURES_FOR_QUADS: usize = 96;

/// The weights as the product reads them, packed at first use.
pub type PackedWeights = Arc<OnceLock<Panels<'static>>>;

/// How one layer is computed.
#[derive(Debug)]
pub struct Plan {
    pub spec: LayerSpec,
    forward: Words,
    backward: Words,
}

impl Plan {
    pub fn new(spec: LayerSpec, precision: Precision) -> Self {
        let features = spec.inputs.min(spec.outputs);
        let pairs = precision != Precision::Single
            && features * spec.taps.len() >= FEWEST_USES_FOR_PAIRS
            && spec.inputs >= 2 * PANEL;
        let quads = precision == Precision::Coarse && features >= FEWEST_FEATURES_FOR_QUADS;
        let pick = |pays: bool, words| (pays && arithmetic::is_fast(words)).then_some(words);
        let forward = pick(pairs, Words::Pairs).unwrap_or(Words::Floats);
        let backward = pick(quads, Words::Quads).unwrap_or(forward);
        Self {
            spec,
            forward,
            backward,
        }
    }

    /// The layer's output, with the slopes that its gradients need if `training`.
    pub fn forward(
        &self,
        [input, weights, bias]: [Matrix; 3],
        packed: &PackedWeights,
        training: bool,
    ) -> Output {
        let spec = &self.spec;
        let weights = packed.get_or_init(|| self.forward.columns(weights, spec.inputs));
        let task_rows = self.task_rows(input.rows);
        Output::build(
            [input.rows, task_rows].map(|rows| rows * spec.outputs),
            spec.activation,
            training,
            self.cost(input.rows),
            |task, [sums, slopes]| {
                let (first, rows) = (task * task_rows, sums.len() / spec.outputs);
                let sums = multiply(
                    self.forward,
                    sums,
                    bias.values,
                    (input, first),
                    &spec.taps,
                    weights,
                );
                let residual = spec.residual.then(|| input.slice_rows(first..first + rows));
                activation::apply(spec.activation, sums, slopes, residual)
            },
        )
    }

    /// The gradient of the input, from those of the sums and of the output.
    pub fn input_gradient(&self, weights: Matrix, of_sums: Matrix, of_output: Matrix) -> Vec<f32> {
        let inputs = self.spec.inputs;
        let (words, taps) = (self.backward, self.spec.taps.iter());
        let taps: Vec<_> = taps.map(|tap| tap.saturating_neg()).collect();
        let transposed = words.transposed(weights, inputs);
        let (task_rows, zeros) = (self.task_rows(of_sums.rows), vec![0.0; inputs]);
        let (length, part) = (of_sums.rows * inputs, task_rows * inputs);
        let cost = self.cost(of_sums.rows);
        let [gradient] = threads::build([length], [part], cost, |task, [sums]| {
            let start = match self.spec.residual {
                true => &of_output.values[task * part..][..sums.len()],
                false => &zeros,
            };
            let source = (of_sums, task * task_rows);
            [multiply(words, sums, start, source, &taps, &transposed)]
        });
        gradient
    }

    /// The gradient of the weights, from that of the sums.
    pub fn weight_gradient(&self, input: Matrix, of_sums: Matrix) -> Vec<f32> {
        let cost = self.cost(input.rows);
        weight_gradient::sum(self.backward, input, of_sums, &self.spec.taps, cost)
    }

    fn task_rows(&self, total: usize) -> usize {
        let most = TASK_ROWS.max(TASK_ROWS_PER_MARGIN * margin(&self.spec.taps, total).len());
        threads::even_share(total, most, 4)
    }

    fn cost(&self, rows: usize) -> usize {
        let [depth, outputs] = self.spec.weight_shape();
        rows * (depth + threads::ELEMENT_COST) * outputs.next_multiple_of(PANEL)
    }
}

/// Writes `start + Σₜ source[row + taps[t]]·rightₜ` for the rows from `first` on. It rounds the rows
/// that it reads by itself, so that they stay on its core.
fn multiply<'a>(
    words: Words,
    target: Blank<'a>,
    start: &[f32],
    (source, first): (Matrix, usize),
    taps: &[isize],
    right: &Panels,
) -> &'a mut [f32] {
    let right = right.factor();
    let rows = first..first + target.len() / right.lines();
    let read = source.around(&rows, &margin(taps, source.rows));
    let shift = |tap: &isize| tap.saturating_add_unsigned(first - read.start);
    let source = words.rows(source.part(read.clone()));
    let product = Product {
        words,
        left: source.factor(),
        shifts: taps.iter().map(shift).collect(),
        right,
    };
    product.write(target, start)
}
