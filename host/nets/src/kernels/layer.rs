//! A layer and its gradients, as sums of shifted matrix products.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use super::{
    Matrix, Rows,
    activation::{self, Output},
    add_rows, arithmetic, fill_rows, pairs,
    panels::{PANEL, Panels},
    product::{Left, accumulate},
    threads,
    vector::vectorised,
};
use crate::{LayerSpec, Precision};

/// The rows in a task of the forward pass or the input gradient.
const TASK_ROWS: usize = 64;
/// Pairs pay for their rounding once each rounded value is used this often.
const FEWEST_USES_FOR_PAIRS: usize = 64;

/// Each tap's weights as the product reads them, packed at first use.
pub type PackedWeights = Arc<OnceLock<Vec<Panels<'static>>>>;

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
        let pack = |block| {
            if self.paired {
                pairs::of_columns(block, 0..0)
            } else {
                Panels::packed(block)
            }
        };
        let weights = packed.get_or_init(|| self.blocks(weights).map(pack).collect());
        let source = self.rows(input);
        let lengths = [input.rows, TASK_ROWS].map(|rows| rows * spec.outputs);
        let cost = self.cost(input.rows);
        Output::build(
            lengths,
            spec.activation,
            training,
            cost,
            |task, [sums, slopes]| {
                let rows = task_rows(task, input.rows);
                fill_rows(sums, bias.values);
                for (&tap, weights) in spec.taps.iter().zip(weights) {
                    add_tap(sums, rows.clone(), &source, tap, weights);
                }
                activation::apply(spec.activation, sums, slopes);
                if spec.residual {
                    vectorised(
                        #[inline(always)]
                        || add_rows(sums, input.slice_rows(rows)),
                    );
                }
            },
        )
    }

    /// The gradient of the input, from those of the sums and of the output.
    pub fn input_gradient(&self, weights: Matrix, of_sums: Matrix, of_output: Matrix) -> Vec<f32> {
        let transpose = |block| Panels::transposed(&self.rows(block));
        let transposed: Vec<_> = self.blocks(weights).map(transpose).collect();
        let source = self.rows(of_sums);
        let [length, part] = [of_sums.rows, TASK_ROWS].map(|rows| rows * self.spec.inputs);
        let [gradient] =
            threads::build([length], [part], self.cost(of_sums.rows), |task, [sums]| {
                let rows = task_rows(task, of_sums.rows);
                if self.spec.residual {
                    sums.copy_from_slice(of_output.slice_rows(rows.clone()));
                }
                for (tap, weights) in self.spec.taps.iter().zip(&transposed) {
                    add_tap(sums, rows.clone(), &source, tap.saturating_neg(), weights);
                }
            });
        gradient
    }

    /// The gradient of the weights, from that of the sums.
    pub fn weight_gradient(&self, input: Matrix, of_sums: Matrix) -> Vec<f32> {
        let (spec, rows) = (&self.spec, input.rows);
        let mut gradient = vec![0.0; spec.weight_shape().iter().product()];
        let (mut tasks, mut margin) = (Vec::new(), 0..0);
        for (&tap, block) in spec
            .taps
            .iter()
            .zip(gradient.chunks_mut(spec.inputs * spec.outputs))
        {
            if let Some(reach) = reach(0..rows, tap, rows) {
                margin = margin.start.min(tap)..margin.end.max(tap);
                let strips = block.chunks_mut(PANEL * spec.outputs).enumerate();
                tasks.extend(strips.map(|(panel, sums)| (tap, reach.clone(), panel * PANEL, sums)));
            }
        }
        let (input, of_sums) = if self.paired && rows > 0 {
            (
                pairs::of_columns(input, margin.clone()),
                pairs::of_columns(of_sums, 0..0),
            )
        } else {
            (Panels::of(input), Panels::of(of_sums))
        };
        threads::for_each(
            tasks.into_iter(),
            self.cost(rows),
            |(tap, reach, feature, sums)| {
                // Pairs carry zeros in their margin, so every tap reaches all of them.
                let (reached, source) = if self.paired {
                    (0..of_sums.rows, tap.abs_diff(margin.start))
                } else {
                    reach
                };
                let left = Left {
                    words: input.from(source, feature),
                    row_stride: 1,
                    depth_stride: input.row_stride,
                    scales: input.scales.as_ref().map(|scales| &scales[feature..]),
                };
                accumulate(sums, left, &of_sums, reached);
            },
        );
        gradient
    }

    /// Each tap's matrix.
    fn blocks<'a>(&self, weights: Matrix<'a>) -> impl Iterator<Item = Matrix<'a>> {
        let rows = self.spec.inputs;
        let blocks = weights.values.chunks_exact(rows * weights.columns);
        blocks.map(move |values| Matrix {
            values,
            rows,
            ..weights
        })
    }

    fn rows<'a>(&self, matrix: Matrix<'a>) -> Rows<'a> {
        if self.paired {
            return pairs::of_rows(matrix);
        }
        Rows {
            words: matrix.values.into(),
            width: matrix.columns,
            scales: None,
        }
    }

    fn cost(&self, rows: usize) -> usize {
        let [depth, outputs] = self.spec.weight_shape();
        rows * (depth + threads::ELEMENT_COST) * outputs.next_multiple_of(PANEL)
    }
}

/// Adds `source[r + tap]·weights` to `sums`, which holds these `rows`.
fn add_tap(sums: &mut [f32], rows: Range<usize>, source: &Rows, tap: isize, weights: &Panels) {
    let (depth, width) = (source.width, weights.columns);
    if let Some((reached, first)) = reach(rows.clone(), tap, source.words.len() / depth) {
        let left = Left {
            words: &source.words[first * depth..],
            row_stride: depth,
            depth_stride: 1,
            scales: source.scales.as_ref().map(|scales| &scales[first..]),
        };
        let sums = &mut sums[(reached.start - rows.start) * width..][..reached.len() * width];
        accumulate(sums, left, weights, 0..depth);
    }
}

/// Those of `rows` whose `tap` falls within `0..total`, and where the first one's falls.
fn reach(rows: Range<usize>, tap: isize, total: usize) -> Option<(Range<usize>, usize)> {
    let start = rows.start.max(0_usize.saturating_sub_signed(tap));
    let end = rows.end.min(total.saturating_sub_signed(tap));
    (start < end).then(|| (start..end, start.wrapping_add_signed(tap)))
}

fn task_rows(task: usize, total: usize) -> Range<usize> {
    task * TASK_ROWS..total.min((task + 1) * TASK_ROWS)
}
