//! A layer and its gradients, as sums of shifted matrix products.

use std::sync::{Arc, OnceLock};

use super::{
    Matrix, Rows,
    activation::{self, Output},
    arithmetic,
    factor::PANEL,
    margin, pairs,
    panels::Panels,
    product::Product,
    threads::{self, Blank},
    weight_gradient,
};
use crate::{LayerSpec, Precision};

/// The most rows in a task, unless it needs more to pay for rounding the rows around them.
const TASK_ROWS: usize = 128;
const TASK_ROWS_PER_MARGIN: usize = 8;
/// Pairs pay for their rounding once each rounded value is used this often.
const FEWEST_USES_FOR_PAIRS: usize = 64;

/// The weights as the product reads them, packed at first use.
pub type PackedWeights = Arc<OnceLock<Panels<'static>>>;

/// How one layer is computed.
#[derive(Debug)]
pub struct Plan {
    pub spec: LayerSpec,
    paired: bool,
}

impl Plan {
    pub fn new(spec: LayerSpec, precision: Precision) -> Self {
        let uses = spec.inputs.min(spec.outputs) * spec.taps.len();
        let pays = uses >= FEWEST_USES_FOR_PAIRS && spec.inputs >= 2 * PANEL;
        let paired = precision == Precision::Mixed && pays && arithmetic::has_pairs();
        Self { spec, paired }
    }

    /// The layer's output, with the slopes that its gradients need if `training`.
    pub fn forward(
        &self,
        [input, weights, bias]: [Matrix; 3],
        packed: &PackedWeights,
        training: bool,
    ) -> Output {
        let spec = &self.spec;
        let weights = packed.get_or_init(|| match self.paired {
            true => pairs::of_columns(weights, spec.inputs),
            false => Panels::packed(weights),
        });
        let task_rows = self.task_rows(input.rows);
        Output::build(
            [input.rows, task_rows].map(|rows| rows * spec.outputs),
            spec.activation,
            training,
            self.cost(input.rows),
            |task, [sums, slopes]| {
                let (first, rows) = (task * task_rows, sums.len() / spec.outputs);
                let sums = self.multiply(sums, bias.values, input, first, &spec.taps, weights);
                let residual = spec.residual.then(|| input.slice_rows(first..first + rows));
                activation::apply(spec.activation, sums, slopes, residual)
            },
        )
    }

    /// The gradient of the input, from those of the sums and of the output.
    pub fn input_gradient(&self, weights: Matrix, of_sums: Matrix, of_output: Matrix) -> Vec<f32> {
        let inputs = self.spec.inputs;
        let transposed = match self.paired {
            true => pairs::transposed(weights, inputs),
            false => Panels::transposed(weights, inputs),
        };
        let taps: Vec<_> = self
            .spec
            .taps
            .iter()
            .map(|tap| tap.saturating_neg())
            .collect();
        let (task_rows, zeros) = (self.task_rows(of_sums.rows), vec![0.0; inputs]);
        let (length, part) = (of_sums.rows * inputs, task_rows * inputs);
        let cost = self.cost(of_sums.rows);
        let [gradient] = threads::build([length], [part], cost, |task, [sums]| {
            let start = match self.spec.residual {
                true => &of_output.values[task * part..][..sums.len()],
                false => &zeros,
            };
            [self.multiply(sums, start, of_sums, task * task_rows, &taps, &transposed)]
        });
        gradient
    }

    /// The gradient of the weights, from that of the sums.
    pub fn weight_gradient(&self, input: Matrix, of_sums: Matrix) -> Vec<f32> {
        let (paired, cost) = (self.paired && input.rows > 0, self.cost(input.rows));
        weight_gradient::sum(input, of_sums, &self.spec.taps, paired, cost)
    }

    /// Writes `start + Σₜ source[row + taps[t]]·rightₜ` for the rows from `first` on. It rounds the
    /// rows that it reads by itself, so that they stay on its core.
    fn multiply<'a>(
        &self,
        target: Blank<'a>,
        start: &[f32],
        source: Matrix,
        first: usize,
        taps: &[isize],
        right: &Panels,
    ) -> &'a mut [f32] {
        let right = right.factor();
        let rows = first..first + target.len() / right.lines();
        let read = source.around(&rows, &margin(taps, source.rows));
        let shifts = taps
            .iter()
            .map(|tap| tap.saturating_add_unsigned(first - read.start))
            .collect();
        let source = match (self.paired, source.part(read)) {
            (true, matrix) => pairs::of_rows(matrix),
            (false, matrix) => Rows::of(matrix),
        };
        Product {
            left: source.factor(),
            shifts,
            right,
        }
        .write(target, start)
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
