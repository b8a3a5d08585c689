//! The least-squares way back from latents to a window.

use lenc_nets::{Activation, Device, Layer, LayerSpec, tensor, values};
use lenc_shared::Params;

/// The pseudo-inverse of one stage, transposed: a vector of columns for each of its rows.
pub(crate) type Inverse = Vec<f32>;

/// The rows and columns of each stage.
pub(crate) fn stage_shapes(params: &Params) -> impl Iterator<Item = (usize, usize)> {
    let mut strips = params.strips.iter();
    params.stages.iter().map(move |stage| {
        let rows = strips
            .by_ref()
            .take(stage.strips.into())
            .map(|strip| strip.rows as usize);
        (rows.sum(), stage.columns.into())
    })
}

/// Undoes the encoder's scaling and each stage of its matrix.
pub(crate) struct Synthesis {
    /// Units of the product for each step, by source.
    scales: Vec<f32>,
    /// The last stage first, each with its repeats.
    stages: Vec<(Layer, usize)>,
    /// The rows of a window that the matrix sees channel after channel.
    planar_rows: Option<usize>,
    values: usize,
    device: Device,
}

impl Synthesis {
    pub fn new(params: &Params, inverses: &[Inverse], device: &Device) -> Self {
        let inner = &params.stages[..params.stages.len().saturating_sub(1)];
        let shifted: f64 = inner
            .iter()
            .map(|stage| f64::from(stage.shift).exp2())
            .product();
        let mut scales = vec![0.0; params.latents.len()];
        for latent in params.latents {
            scales[usize::from(latent.source)] =
                (shifted * f64::from(1 << 30) / f64::from(latent.gain)) as f32;
        }
        let stages = stage_shapes(params).zip(inverses).zip(params.stages);
        let mut stages: Vec<_> = stages
            .map(|(((rows, columns), inverse), stage)| {
                let spec = LayerSpec::dense(rows, columns, Activation::None);
                (
                    Layer::from_values(spec, inverse, &vec![0.0; columns], device),
                    stage.repeats.into(),
                )
            })
            .collect();
        stages.reverse();
        Self {
            scales,
            stages,
            planar_rows: (params.header.planar != 0).then_some(params.rows()),
            values: params.values(),
            device: device.clone(),
        }
    }

    /// Whole windows in units, row after row, from their latents in steps, by source.
    pub fn windows(&self, latents: &[f32]) -> Vec<f32> {
        let mut now = latents.to_vec();
        for window in now.chunks_exact_mut(self.scales.len()) {
            window
                .iter_mut()
                .zip(&self.scales)
                .for_each(|(v, scale)| *v *= scale);
        }
        for (layer, repeats) in &self.stages {
            let rows = layer.spec().inputs;
            let shape = [now.len() / rows, rows];
            now = values(layer.forward(tensor(
                transpose_each(now, rows, *repeats),
                shape,
                &self.device,
            )));
        }
        match self.planar_rows {
            Some(rows) => transpose_each(now, self.values / rows, rows),
            None => now,
        }
    }
}

/// Transposes each of the `rows` by `columns` matrices that lie end to end in `values`.
pub(crate) fn transpose_each<T: Copy + Default>(
    values: Vec<T>,
    rows: usize,
    columns: usize,
) -> Vec<T> {
    if rows == 1 || columns == 1 {
        return values;
    }
    let mut turned = vec![T::default(); values.len()];
    let size = rows * columns;
    for (from, to) in values.chunks_exact(size).zip(turned.chunks_exact_mut(size)) {
        for (column, to) in to.chunks_exact_mut(rows).enumerate() {
            for (to, from) in to.iter_mut().zip(from.chunks_exact(columns)) {
                *to = from[column];
            }
        }
    }
    turned
}

/// These chunks of `size` of `values`.
pub(crate) fn select<T: Copy>(values: &[T], size: usize, chunks: &[usize]) -> Vec<T> {
    chunks
        .iter()
        .flat_map(|chunk| &values[chunk * size..][..size])
        .copied()
        .collect()
}
