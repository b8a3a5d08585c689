//! Turns consecutive windows' latents into samples, and holds the network to its limits.

use std::collections::VecDeque;

use lenc_nets::{Device, values};
use lenc_shared::quantiser::STEP;

use crate::Model;
use crate::model::Hold;
use crate::network::Network;
use crate::synthesis::Synthesis;

/// About how many values go through the network at once.
const BATCH_VALUES: usize = 1 << 17;
/// And at most about how many a layer then reads.
const BATCH_FEATURES: usize = 1 << 24;
/// By how many windows at their limit the corrections may exceed their mean.
const CREDIT_WINDOWS: f32 = 3.0;

/// Past this share of surprising symbols the network is trusted less, and from twice it not at
/// all: on a signal unlike its training data it adds error, and the linear error is bounded.
const FAMILIAR_SURPRISE: f32 = 0.01;
/// About how many latents that share is taken over.
const SURPRISE_MEMORY: f32 = 2048.0;

/// Both reconstructions of some windows, in units.
pub(crate) struct Drafts {
    pub linear: Vec<f32>,
    pub refined: Option<Vec<f32>>,
}

/// The synthesis and the network of a model, on a device.
pub(crate) struct Networks {
    synthesis: Synthesis,
    network: Option<Network>,
    latents: usize,
    values: usize,
}

impl Networks {
    pub fn new(model: &Model, device: &Device) -> Self {
        let params = model.params();
        Self {
            synthesis: Synthesis::new(&params, &model.inverses, device),
            network: model
                .network
                .as_ref()
                .map(|stored| Network::from_stored(stored, device)),
            latents: params.latents.len(),
            values: params.values(),
        }
    }

    pub fn context(&self) -> usize {
        self.network
            .as_ref()
            .map_or(0, |network| network.shape.context())
    }

    /// Reconstructs all but the [`Self::context`] windows at either end of `latents`.
    pub fn drafts(&self, latents: &[f32]) -> Drafts {
        let margin = self.context() * self.values;
        let inner = |mut all: Vec<f32>| {
            all.truncate(all.len() - margin);
            all.drain(..margin);
            all
        };
        let linear = self.synthesis.windows(latents);
        let refined = self.network.as_ref().map(|network| {
            let input = if network.synthesis.is_some() {
                latents
            } else {
                &linear
            };
            let mut refined = inner(values(network.forward(network.input(input.to_vec()))));
            refined
                .iter_mut()
                .for_each(|value| *value *= network.shape.signal_scale);
            refined
        });
        Drafts {
            linear: inner(linear),
            refined,
        }
    }
}

/// Reconstructs a stretch of windows as they come.
pub(super) struct Reconstructor {
    networks: Networks,
    hold: Hold,
    /// Windows that go through the network at once.
    batch: usize,
    /// The range of each value of a window, which the encoder guarantees.
    lows: Vec<f32>,
    highs: Vec<f32>,
    /// In steps: the context before the first window not yet given out, and all after it.
    latents: Vec<f32>,
    /// By how much the recent corrections' mean squares exceeded the mean allowed.
    debt: f32,
    /// The recent share of the symbols that the entropy model held for unlikely.
    surprise: f32,
    /// For each window not yet given out, from 1 down to 0 for a signal unlike the training data.
    familiarities: VecDeque<f32>,
}

impl Reconstructor {
    pub fn new(model: &Model, device: &Device) -> Self {
        let params = model.params();
        let ranges = params.channels.iter().cycle().take(params.values());
        let features = (model.network.as_ref()).map_or(1, |network| network.shape.features());
        Self {
            networks: Networks::new(model, device),
            batch: (BATCH_VALUES / params.values()).min(BATCH_FEATURES / features),
            hold: model.description.hold,
            lows: ranges.clone().map(|channel| channel.low.into()).collect(),
            highs: ranges.map(|channel| channel.high.into()).collect(),
            latents: Vec::new(),
            debt: 0.0,
            surprise: 0.0,
            familiarities: VecDeque::new(),
        }
    }

    /// Takes a window, and tells whether a batch is ready.
    pub fn push(&mut self, latents: &[i32], surprises: u32) -> bool {
        let weight = (latents.len() as f32 / SURPRISE_MEMORY).min(0.25);
        self.surprise += weight * (surprises as f32 / latents.len() as f32 - self.surprise);
        self.familiarities
            .push_back((2.0 - self.surprise / FAMILIAR_SURPRISE).clamp(0.0, 1.0));

        // At either end of a stretch the outermost window stands in for its neighbours.
        let copies = if self.latents.is_empty() {
            1 + self.networks.context()
        } else {
            1
        };
        for _ in 0..copies {
            self.latents
                .extend(latents.iter().map(|&value| value as f32 / STEP as f32));
        }
        self.ready() >= self.batch
    }

    fn ready(&self) -> usize {
        (self.latents.len() / self.networks.latents).saturating_sub(2 * self.networks.context())
    }

    /// The windows whose context has come, in units; or all, if the stretch `ends` here.
    pub fn take(&mut self, ends: bool) -> Vec<f32> {
        let width = self.networks.latents;
        if ends && let Some(last) = self.latents.len().checked_sub(width) {
            for _ in 0..self.networks.context() {
                self.latents.extend_from_within(last..last + width);
            }
        }
        let ready = self.ready();
        if ready == 0 {
            return Vec::new();
        }
        let Drafts {
            mut linear,
            mut refined,
        } = self.networks.drafts(&self.latents);
        self.latents.drain(
            ..if ends {
                self.latents.len()
            } else {
                ready * width
            },
        );

        let size = self.networks.values;
        let mut refined = refined
            .iter_mut()
            .flat_map(|all| all.chunks_exact_mut(size));
        for window in linear.chunks_exact_mut(size) {
            self.confine(window);
            let familiarity = self.familiarities.pop_front().unwrap_or(0.0);
            if let Some(refined) = refined.next() {
                self.confine(refined);
                self.correct(window, refined, familiarity);
            }
        }
        linear
    }

    /// Moves values into their range, which can only bring them nearer to the truth.
    fn confine(&self, window: &mut [f32]) {
        for ((value, low), high) in window.iter_mut().zip(&self.lows).zip(&self.highs) {
            *value = value.max(*low).min(*high);
        }
    }

    /// Moves `window` towards `refined`, as far as the hold allows.
    fn correct(&mut self, window: &mut [f32], refined: &[f32], familiarity: f32) {
        let Hold {
            window: most, mean, ..
        } = self.hold;
        let trust = self.hold.trust * familiarity;
        let wanted =
            trust * trust * crate::sums::squared_distance(window, refined) / window.len() as f32;
        let credit = CREDIT_WINDOWS * most * most - self.debt;
        let allowed = wanted.min(most * most).min(mean * mean + credit);
        self.debt = (self.debt + allowed - mean * mean).max(0.0);
        let share = if allowed < wanted {
            trust * (allowed / wanted).sqrt()
        } else {
            trust
        };
        for (value, refined) in window.iter_mut().zip(refined) {
            *value += share * (refined - *value);
        }
    }
}
