//! Both ways back from latents to windows: the least-squares synthesis, and the network.

use lenc_nets::{Device, values};

use crate::Model;
use crate::network::Network;
use crate::synthesis::Synthesis;

/// Both reconstructions of some windows, in units.
pub(crate) struct Drafts {
    pub linear: Vec<f32>,
    pub refined: Option<Vec<f32>>,
}

/// The synthesis and the network of a model, on a device.
pub(crate) struct Networks {
    synthesis: Synthesis,
    network: Option<Network>,
    context: usize,
    /// The range of each value of a window, which the encoder guarantees.
    lows: Vec<f32>,
    highs: Vec<f32>,
}

impl Networks {
    pub fn new(model: &Model, device: &Device) -> Self {
        let params = model.params();
        let ranges = params.channels.iter().cycle().take(params.values());
        Self {
            synthesis: Synthesis::new(&params, &model.inverses, device),
            network: model
                .network
                .as_ref()
                .map(|stored| Network::from_stored(stored, device)),
            context: (model.network.as_ref()).map_or(0, |stored| stored.shape.context()),
            lows: ranges.clone().map(|channel| channel.low.into()).collect(),
            highs: ranges.map(|channel| channel.high.into()).collect(),
        }
    }

    /// Windows on either side that a window's drafts depend on.
    pub fn context(&self) -> usize {
        self.context
    }

    /// Reconstructs all but the [`Self::context`] windows at either end of `latents`.
    pub fn drafts(&self, latents: &[f32]) -> Drafts {
        let linear = self.synthesis.windows(latents);
        let refined = self.network.as_ref().map(|network| {
            let input = if network.synthesis.is_some() {
                latents
            } else {
                &linear
            };
            let output = values(network.forward(network.input(input.to_vec())));
            self.confined(output, network.shape.signal_scale)
        });
        Drafts {
            linear: self.confined(linear, 1.0),
            refined,
        }
    }

    /// The inner windows, scaled and moved into their range, which can only bring them nearer to
    /// the truth.
    fn confined(&self, mut windows: Vec<f32>, scale: f32) -> Vec<f32> {
        let margin = self.context() * self.lows.len();
        windows.truncate(windows.len() - margin);
        windows.drain(..margin);
        for window in windows.chunks_exact_mut(self.lows.len()) {
            for ((value, &low), &high) in window.iter_mut().zip(&self.lows).zip(&self.highs) {
                // Each comparison is one vector instruction, and NaN ends up as `low`.
                let raised = if *value * scale > low {
                    *value * scale
                } else {
                    low
                };
                *value = if raised < high { raised } else { high };
            }
        }
        windows
    }
}
