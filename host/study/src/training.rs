//! The training loop, which is the same for every architecture.

use lenc_geometry::gather;
use lenc_nets::{Adam, squared_error};
use rand::{rngs::StdRng, seq::SliceRandom};

use crate::{Autoencoder, NeighbourGraph, Schedule, umap_loss};

/// The share of the steps over which the learning rate rises.
const WARM_UP: f32 = 0.03;
/// The share of the steps for which an encoder's network waits. While the decoder is still nearly
/// linear, the network would fold the start back into the principal projection.
const DECODER_FIRST: f32 = 0.2;
/// The highest learning rate for a linear decoder, which starts next to its optimum.
const SETTLED_RATE: f32 = 3e-4;
/// The UMAP loss calls points near within a distance of 1, so it sees latents of this deviation.
const UMAP_SPREAD: f32 = 3.0;
/// The weight of the UMAP loss against a reconstruction loss that starts at 1.
const UMAP_WEIGHT: f32 = 10.0;

/// What all models of a study are trained on.
pub(crate) struct Trainer<'a> {
    pub rows: &'a [f32],
    pub schedule: Schedule,
    /// Present if the UMAP loss is added.
    pub graph: Option<NeighbourGraph>,
}

impl Trainer<'_> {
    /// Calls `progress` after each step.
    pub fn train(
        &self,
        model: &mut Autoencoder,
        steps: usize,
        rng: &mut StdRng,
        progress: &dyn Fn(),
    ) {
        let (dimension, latent) = (model.dimension(), model.latent());
        let started = model.started(self.rows);
        let mut order: Vec<usize> = (0..self.rows.len() / dimension).collect();
        let batch = self.schedule.batch.min(order.len());
        let batches = order.len() / batch;
        let adam = Adam::default();
        let decaying = Adam {
            weight_decay: self.schedule.decay,
            ..adam
        };
        let settled = model.decodes_linearly() && self.graph.is_none();
        let (peak, tilt_pace) = if settled {
            (SETTLED_RATE, 1.0)
        } else {
            (self.schedule.rate, self.schedule.tilt_pace)
        };
        for step in 0..steps {
            if step % batches == 0 {
                order.shuffle(rng);
            }
            let chosen = &order[step % batches * batch..][..batch];
            let rows = gather(self.rows, dimension, chosen);
            let latents = model.inner_latents(&rows, gather(&started, latent, chosen));
            let outputs = model.inner_outputs(latents.clone());
            let target = model.target(&rows, &outputs);
            let mut loss = squared_error(outputs, target, None) / rows.len() as f32;
            if let Some(graph) = &self.graph {
                let drawn = graph.draw(chosen, rng);
                let neighbours = model.inner_latents(
                    &gather(self.rows, dimension, &drawn),
                    gather(&started, latent, &drawn),
                );
                loss =
                    loss + umap_loss(latents * UMAP_SPREAD, neighbours * UMAP_SPREAD) * UMAP_WEIGHT;
            }
            let mut gradients = loss.backward();
            let done = (step as f32 + 0.5) / steps as f32;
            let rate = peak * (done / WARM_UP).min(1.0 - done);
            let waking = ((done - DECODER_FIRST) / (1.0 - DECODER_FIRST)).max(0.0);
            let paces = [
                (adam, tilt_pace),
                (adam, waking),
                (adam, 1.0),
                (decaying, 1.0),
            ];
            for (parameters, (adam, pace)) in model.parameters_mut().into_iter().zip(paces) {
                for parameter in parameters {
                    adam.step(parameter, &mut gradients, rate * pace);
                }
            }
            progress();
        }
    }
}
