//! A layer and its gradients, as sums of shifted matrix products.

use std::ops::Range;

use super::{
    Matrix,
    activation::{self, Output},
    add_rows, fill_rows,
    panels::{PANEL, Panels},
    product::{Left, accumulate},
    threads,
};
use crate::LayerSpec;

/// The rows in a task of the forward pass or the input gradient.
const TASK_ROWS: usize = 64;

/// The layer's output, with the slopes that its gradients need if `training`.
pub fn forward(
    spec: &LayerSpec,
    input: Matrix,
    weights: &Panels,
    bias: &[f32],
    training: bool,
) -> Output {
    let lengths = [input.rows, TASK_ROWS].map(|rows| rows * spec.outputs);
    let cost = cost(spec, input.rows);
    Output::build(
        lengths,
        spec.activation,
        training,
        cost,
        |task, [sums, slopes]| {
            let rows = task_rows(task, input.rows);
            fill_rows(sums, bias);
            add_taps(
                sums,
                rows.clone(),
                input,
                spec.taps.iter().copied(),
                weights,
            );
            activation::apply(spec.activation, sums, slopes);
            if spec.residual {
                add_rows(sums, input.slice_rows(rows));
            }
        },
    )
}

/// The gradient of the input, from those of the sums and of the output.
pub fn input_gradient(
    spec: &LayerSpec,
    weights: Matrix,
    of_sums: Matrix,
    of_output: Matrix,
) -> Vec<f32> {
    let transposed = Panels::transposed(weights, spec.taps.len());
    let [length, part] = [of_sums.rows, TASK_ROWS].map(|rows| rows * spec.inputs);
    let [gradient] = threads::build(
        [length],
        [part],
        cost(spec, of_sums.rows),
        |task, [sums]| {
            let rows = task_rows(task, of_sums.rows);
            if spec.residual {
                sums.copy_from_slice(of_output.slice_rows(rows.clone()));
            }
            let taps = spec.taps.iter().map(|tap| tap.saturating_neg());
            add_taps(sums, rows, of_sums, taps, &transposed);
        },
    );
    gradient
}

/// The gradient of the weights, from that of the sums.
pub fn weight_gradient(spec: &LayerSpec, input: Matrix, of_sums: Matrix) -> Vec<f32> {
    let rows = input.rows;
    let (input, of_sums) = (Panels::of(input), Panels::of(of_sums));
    let mut gradient = vec![0.0; spec.weight_shape().iter().product()];
    let mut tasks = Vec::new();
    for (&tap, block) in spec
        .taps
        .iter()
        .zip(gradient.chunks_mut(spec.inputs * spec.outputs))
    {
        let strips = block.chunks_mut(PANEL * spec.outputs).enumerate();
        tasks.extend(strips.map(|(panel, sums)| (tap, panel * PANEL, sums)));
    }
    threads::for_each(
        tasks.into_iter(),
        cost(spec, rows),
        |(tap, feature, sums)| {
            if let Some((reached, source)) = reach(0..rows, tap, rows) {
                let left = Left {
                    values: input.from(source, feature),
                    row_stride: 1,
                    depth_stride: input.row_stride,
                };
                accumulate(sums, left, &of_sums, reached);
            }
        },
    );
    gradient
}

/// Adds `Σₖ source[r + taps[k]]·weightsₖ` to `sums`, which holds these `rows`.
fn add_taps(
    sums: &mut [f32],
    rows: Range<usize>,
    source: Matrix,
    taps: impl Iterator<Item = isize>,
    weights: &Panels,
) {
    let (depth, width) = (source.columns, weights.columns);
    for (index, tap) in taps.enumerate() {
        if let Some((reached, first)) = reach(rows.clone(), tap, source.rows) {
            let left = Left {
                values: &source.values[first * depth..],
                row_stride: depth,
                depth_stride: 1,
            };
            let sums = &mut sums[(reached.start - rows.start) * width..][..reached.len() * width];
            accumulate(sums, left, weights, index * depth..(index + 1) * depth);
        }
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

fn cost(spec: &LayerSpec, rows: usize) -> usize {
    let [depth, outputs] = spec.weight_shape();
    rows * (depth + threads::ELEMENT_COST) * outputs.next_multiple_of(PANEL)
}
