//! The encoder's matrix while it is being learned.
//!
//! Its rows are mixtures of the data's principal axes, each scaled by the data's spread along it.
//! An optimiser's step then moves a latent about as far in every direction, and noise in the
//! weights does not let a strong offset swamp a weak latent.

use std::ops::Range;

use lenc_nets::{Activation, Device, Layer, LayerSpec, Tensor};
use nalgebra::DMatrix;

use super::design::{Design, pca_of};
use crate::sums::{add_scaled, dot};
use crate::synthesis::{select, transpose_each};

#[derive(Clone)]
pub(super) struct Projection {
    /// The mean window, which is subtracted first.
    pub mean: Vec<f32>,
    /// The scaled axes, `[axes][values]`, and the same as a layer.
    axes: Vec<f32>,
    to_axes: Layer,
    /// The axes' products with each other.
    overlaps: DMatrix<f32>,
    pub mixing: Layer,
    /// For each latent, the axes that it may mix.
    own_axes: Vec<Range<usize>>,
}

/// A batch of windows on its way through the matrix.
pub(super) struct Projected {
    pub latents: Tensor<2>,
    along: Vec<f32>,
    energies: Vec<f32>,
}

pub(super) struct Exposure {
    /// Each window's error energy, in squared units.
    pub energies: Vec<f32>,
    /// The cost's gradient with respect to the mixing layer's weights.
    pub slopes: Vec<f32>,
}

impl Projection {
    /// Starts from each group's strongest principal axes.
    pub fn new(design: &Design, device: &Device) -> Self {
        let (size, step) = (design.values(), design.step);
        let mean = design
            .groups
            .iter()
            .flat_map(|group| group.pca.mean.clone())
            .collect();
        let (mut axes, mut own_axes, mut mixtures) = (Vec::new(), Vec::new(), Vec::new());
        for group in &design.groups {
            let (wide, kept) = match group.span == group.core {
                true => (group.pca.clone(), (3 * group.rows).max(128)),
                false => (pca_of(&design.windows, size, &group.span), usize::MAX),
            };
            let first = axes.len() / size;
            // Axes much weaker than a step are not amplified to match the others.
            let spreads: Vec<f32> = wide
                .variances
                .iter()
                .take(kept)
                .map(|v| (v.max(0.0) + step * step).sqrt())
                .collect();
            let wide_axes = || wide.axes.chunks_exact(group.span.len()).zip(&spreads);
            for (axis, spread) in wide_axes() {
                let at = axes.len();
                axes.resize(at + size, 0.0);
                add_scaled(&mut axes[at + group.span.start..], spread.recip(), axis);
            }
            for row in group.axes().take(group.rows) {
                let inside = group.core.start - group.span.start..group.core.end - group.span.start;
                mixtures.push(
                    wide_axes()
                        .map(|(axis, spread)| dot(&axis[inside.clone()], row) * spread / step)
                        .collect::<Vec<_>>(),
                );
                own_axes.push(first..first + spreads.len());
            }
        }
        let count = axes.len() / size;
        let mut mixing = vec![0.0; own_axes.len() * count];
        for ((row, own), mixture) in mixing.chunks_exact_mut(count).zip(&own_axes).zip(mixtures) {
            row[own.clone()].copy_from_slice(&mixture);
        }
        let columns = DMatrix::from_column_slice(size, count, &axes);
        Self {
            overlaps: columns.transpose() * columns,
            to_axes: layer(&axes, size, &device.clone().without_autodiff()),
            mixing: layer(&mixing, count, device),
            mean,
            axes,
            own_axes,
        }
    }

    pub fn latents(&self) -> usize {
        self.own_axes.len()
    }

    /// The latents, in steps, of windows from which the mean has been subtracted.
    pub fn forward(&self, centred: Vec<f32>) -> Projected {
        let device = self.mixing.tensors()[0].device();
        let energies: Vec<f32> = centred
            .chunks_exact(self.mean.len())
            .map(|window| dot(window, window))
            .collect();
        let shape = [energies.len(), self.mean.len()];
        let along = self.to_axes.forward(lenc_nets::tensor(
            centred,
            shape,
            &device.clone().without_autodiff(),
        ));
        let latents = self.mixing.forward(if device.is_autodiff() {
            along.clone().autodiff()
        } else {
            along.clone()
        });
        Projected {
            latents,
            along: lenc_nets::values(along),
            energies,
        }
    }

    /// What the guard would see of `batch`, quantised with these `errors`, and how to lessen it.
    ///
    /// The decoder can rebuild much that the rows miss, but the device cannot vouch for that. So
    /// each window costs `weigh` of its least-squares error energy for each further unit of it,
    /// and each squared cosine between two rows, which loosens the guard's bound, costs `leaning`.
    pub fn exposure(
        &self,
        batch: &Projected,
        errors: &[f32],
        leaning: f32,
        weigh: impl Fn(f32) -> f32,
    ) -> Option<Exposure> {
        let (axes, latents, windows) = (
            self.mixing.spec().inputs,
            self.latents(),
            batch.energies.len(),
        );
        // nalgebra's columns are the tensors' rows.
        let mixtures = DMatrix::from_vec(latents, axes, self.mixing.values().0);
        let exact = DMatrix::from_vec(latents, windows, lenc_nets::values(batch.latents.clone()));
        let spread = &mixtures * &self.overlaps;
        let gram = &spread * mixtures.transpose();
        let lengths = gram.diagonal();
        let shares = gram.clone().cholesky()?.inverse() * &exact;

        let (mut weighted, mut moved, mut energies) =
            (shares.clone(), vec![0.0; latents], Vec::new());
        for (window, errors) in errors.chunks_exact(latents).enumerate() {
            let moves = errors
                .iter()
                .zip(&lengths)
                .map(|(error, length)| error * error / length);
            let energy = batch.energies[window] - shares.column(window).dot(&exact.column(window))
                + moves.clone().sum::<f32>();
            let weight = weigh(energy.max(0.0));
            weighted.column_mut(window).scale_mut(weight);
            moved
                .iter_mut()
                .zip(moves)
                .for_each(|(sum, moved)| *sum += weight * moved);
            energies.push(energy);
        }
        let leaning = leaning * windows as f32;
        let mut pulls = DMatrix::from_fn(latents, latents, |a, b| {
            if a == b {
                0.0
            } else {
                leaning * gram[(a, b)] / (lengths[a] * lengths[b])
            }
        });
        for row in 0..latents {
            pulls[(row, row)] = -(pulls.row(row).dot(&gram.row(row)) + moved[row]) / lengths[row];
        }
        pulls += &weighted * shares.transpose();
        let along = DMatrix::from_row_slice(windows, axes, &batch.along);
        Some(Exposure {
            energies,
            slopes: ((pulls * spread - weighted * along) * 2.0).data.into(),
        })
    }

    /// Keeps each row inside its span after an optimiser's step.
    pub fn confine(&mut self) {
        if self.own_axes.iter().all(|own| *own == self.own_axes[0]) {
            return;
        }
        let parameter = self
            .mixing
            .parameters_mut()
            .next()
            .expect("a layer has weights");
        let mut weights = parameter.values();
        for (axis, row) in weights.chunks_exact_mut(self.own_axes.len()).enumerate() {
            row.iter_mut()
                .zip(&self.own_axes)
                .filter(|(_, own)| !own.contains(&axis))
                .for_each(|(weight, _)| *weight = 0.0);
        }
        parameter.set(&weights);
    }

    fn mixtures(&self) -> Vec<f32> {
        transpose_each(
            self.mixing.values().0,
            self.mixing.spec().inputs,
            self.latents(),
        )
    }

    /// Ends its learning. Autodiff would keep the graph of every batch that is not differentiated.
    pub fn freeze(&mut self, device: &Device) {
        self.keep(
            &(0..self.latents()).collect::<Vec<_>>(),
            &device.clone().without_autodiff(),
        );
    }

    pub fn keep(&mut self, kept: &[usize], device: &Device) {
        let axes = self.mixing.spec().inputs;
        self.mixing = layer(&select(&self.mixtures(), axes, kept), axes, device);
        self.own_axes = kept
            .iter()
            .map(|&latent| self.own_axes[latent].clone())
            .collect();
    }

    /// The matrix, in steps for each unit.
    pub fn matrix(&self) -> DMatrix<f64> {
        let axes = self.mixing.spec().inputs;
        let product = DMatrix::from_row_slice(self.latents(), axes, &self.mixtures())
            * DMatrix::from_row_slice(axes, self.mean.len(), &self.axes);
        product.cast()
    }
}

/// A linear layer from its rows of `inputs` weights.
fn layer(rows: &[f32], inputs: usize, device: &Device) -> Layer {
    let outputs = rows.len() / inputs;
    let spec = LayerSpec::dense(inputs, outputs, Activation::None);
    Layer::from_values(
        spec,
        &transpose_each(rows.to_vec(), outputs, inputs),
        &vec![0.0; outputs],
        device,
    )
}
