//! Trains the decoder's network behind an encoder that stays as it is.

use lenc_nets::Device;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use super::corpus::{Sample, Signal};
use super::descent;
use super::options::Phase;
use super::trace::{Keys, Products, Trace};
use super::variation::Variation;
use crate::Model;
use crate::network::{Network, StoredNetwork};
use crate::synthesis::{Synthesis, select};

/// Values in a batch, about.
const BATCH_VALUES: usize = 1 << 15;
/// Batches whose windows are encoded together.
const POOL_BATCHES: usize = 48;
/// How often the network is tried on validation data.
const CHECKS: usize = 8;

pub(super) struct Refinement<'a> {
    pub model: &'a Model,
    pub training: &'a Signal,
    pub validation: &'a Signal,
    pub effort: f64,
    /// The share of the usual learning rate.
    pub rate: f32,
    pub variation: Variation,
}

/// Windows, and what the network gets to see of them.
struct Pool {
    sample: Sample,
    inputs: Vec<f32>,
}

impl Refinement<'_> {
    /// The network at its best on validation data, if that is better than at its start.
    pub fn run(
        &self,
        mut network: Network,
        rng: &mut StdRng,
        phase: Phase,
    ) -> Option<StoredNetwork> {
        let params = self.model.params();
        let synthesis = Synthesis::new(&params, &self.model.inverses, &Device::flex());
        let batch = (BATCH_VALUES / params.values()).max(2);
        let steps = descent::steps(&network.shape, batch, self.training.values(), self.effort);
        let own_synthesis = network.synthesis.is_some();
        let pool = |sample: Sample| {
            let products = Products::new(&params, params.latents.len(), &sample);
            let latents = Trace::new(&params, &products, Keys::Restarts).decoded(&params);
            Pool {
                inputs: if own_synthesis {
                    latents
                } else {
                    synthesis.windows(&latents)
                },
                sample,
            }
        };

        let run = (batch / 4).clamp(2, 32);
        let unseen =
            self.validation
                .sample(params.rows(), run, batch * (steps / 20).clamp(2, 32), rng);
        let unseen = pool(unseen);
        let error = |network: &Network| -> f32 {
            // Without autodiff, which would keep every batch's graph.
            let network = &Network::from_stored(
                &network.to_stored(),
                &network.device.clone().without_autodiff(),
            );
            let runs: Vec<usize> = (0..unseen.runs(network)).collect();
            runs.chunks(4)
                .map(|runs| unseen.loss(network, runs, self.model).into_scalar::<f32>())
                .sum()
        };

        let start = error(&network);
        let (mut best, mut least, mut step) = (None, start, 0);
        while step < steps {
            let mut sample = self.training.sample(
                params.rows(),
                run,
                batch * POOL_BATCHES.min(steps - step),
                rng,
            );
            self.variation.apply(&mut sample, &params, rng);
            let pool = pool(sample);
            let mut runs: Vec<usize> = (0..pool.runs(&network)).collect();
            runs.shuffle(rng);
            for runs in runs
                .chunks(batch.div_ceil(pool.sample.run))
                .take(steps - step)
            {
                let mut gradients = pool.loss(&network, runs, self.model).backward();
                descent::learn(
                    &mut network,
                    &mut gradients,
                    self.rate * descent::rate_share(step, steps),
                );
                step += 1;
                phase.report(step, steps, "training the decoder");
                if step * CHECKS / steps == (step - 1) * CHECKS / steps {
                    continue;
                }
                let now = error(&network);
                if now < least {
                    (best, least) = (Some(network.to_stored()), now);
                }
                if self.rate >= 1.0 && step >= steps / 4 && least > 0.995 * start {
                    // A fresh network that has found nothing by now will not.
                    return None;
                }
            }
        }
        best
    }
}

impl Pool {
    fn runs(&self, network: &Network) -> usize {
        self.sample.values.len() / (self.sample.run * network.shape.values)
    }

    fn loss(&self, network: &Network, runs: &[usize], model: &Model) -> lenc_nets::Tensor<1> {
        let count = self.runs(network);
        let inputs = select(&self.inputs, self.inputs.len() / count, runs);
        let windows = select(&self.sample.values, self.sample.values.len() / count, runs);
        descent::loss(
            network,
            network.forward(network.input(inputs)),
            &windows,
            &model.params(),
        )
    }
}
