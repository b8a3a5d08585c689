//! Finds the best classical encoder, and a learned one if that is better.

use lenc_nets::Device;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rayon::prelude::*;

use super::classical::Classical;
use super::corpus::Signal;
use super::options::Phase;
use super::refine::Refinement;
use super::shapes;
use super::starts::{self, Start};
use super::tables::STEPS_PER_BIT;
use super::variation::Variation;
use super::workshop::{Candidate, Trial, Workshop};
use crate::Error;
use crate::network::Network;

/// Values that each start is fitted to at an effort of 1, and that the chosen one then is.
const TRYING_VALUES: f64 = 1.6e6;
const FITTING_VALUES: f64 = 6e6;
/// The effort of a network behind a classical matrix, beside that of a learned encoder.
const REFINING_EFFORT: f64 = 0.2;

/// A classical encoder, and how it did on validation data.
#[derive(Clone)]
pub(super) struct Tried {
    pub classical: Classical,
    pub candidate: Candidate,
    pub trial: Trial,
}

impl Tried {
    /// How many times fewer bits than this one `other` needs at equal error.
    pub fn gain(&self, other: &Trial, unit_error: f32) -> f64 {
        self.trial.bits / other.bits_at(&self.trial, self.elasticity(unit_error))
    }

    /// How the bits go with the squared error near this one's, from the slope that its step implies.
    pub fn elasticity(&self, unit_error: f32) -> f64 {
        let slope = STEPS_PER_BIT * (self.classical.step / f64::from(unit_error)).powi(2);
        (self.trial.error() / (slope * self.trial.bits)).clamp(0.1, 1.5)
    }
}

impl Workshop<'_> {
    pub fn values(&self, usual: f64) -> usize {
        (usual * self.options.effort.sqrt().min(1.5)).min(24.0 * self.training.values() as f64)
            as usize
    }

    pub fn longest_window(&self) -> Result<usize, Error> {
        let wait = self
            .options
            .pacing
            .longest_wait(self.corpus.layout.rate)?
            .unwrap_or(usize::MAX);
        // Under a byte cap, a few windows must share each stretch that the cap holds for.
        let wait = match (
            self.options.pacing.bytes_per_second,
            self.corpus.layout.rate,
        ) {
            (Some(_), Some(rate)) => wait.min((rate * 5.0 / 3.0) as usize).max(1),
            _ => wait,
        };
        Ok(wait.min(self.corpus.longest_window()))
    }

    /// The classical starts for windows that the RAM budget has room for.
    pub fn starts(&self, shrink: usize, rng: &mut StdRng) -> Result<Vec<Start>, Error> {
        let most_values = (self.options.ram_budget.saturating_sub(2048) / 11).min(4096) / shrink;
        let longest = self
            .longest_window()?
            .min((most_values / self.corpus.channels()).max(1));
        let frames = self.front.draft.header.frames != 0;
        Ok(starts::starts(
            &self.training,
            &self.corpus.layout.shape,
            frames,
            longest,
            5.0 * self.front.unit_error,
            rng,
        ))
    }

    /// Fits `classical` and tries it. `None` if it does not fit the budgets.
    pub fn fit(
        &self,
        mut classical: Classical,
        signal: &Signal,
        values: usize,
        error: f64,
        rng: &mut StdRng,
    ) -> Result<Option<Tried>, Error> {
        let mut bare = classical.draft.clone();
        (bare.taps, bare.neighbours) = Default::default();
        let Some(spare) = self.spare_flash(&bare) else {
            return Ok(None);
        };
        classical.fit(signal, values, error, spare.saturating_sub(16), rng);
        let bits = self
            .trace(&classical.draft, signal, values / 8, rng)
            .bits_per_window();
        let mut candidate = self.candidate(
            &classical.start.name,
            &classical.matrix,
            &classical.draft,
            classical.restart_share,
            bits,
        );
        let trial = self.relax_spikes(&mut candidate)?;
        Ok(Some(Tried {
            classical,
            candidate,
            trial,
        }))
    }

    /// Each of `starts` that fits the budgets, tried on validation data.
    pub fn try_starts(&self, starts: Vec<Start>, rng: &mut StdRng) -> Result<Vec<Tried>, Error> {
        // Two at a time, as each takes much memory and spreads its own work over the threads.
        let lane_length = starts.len().div_ceil(2).max(1);
        let mut seeded: Vec<_> = starts
            .into_iter()
            .map(|start| (start, StdRng::from_rng(rng)))
            .collect();
        let attempt =
            |(start, rng): &mut (Start, StdRng)| match Classical::new(&self.front, start.clone()) {
                Some(classical) => self.fit(
                    classical,
                    &self.training,
                    self.values(TRYING_VALUES),
                    1.0,
                    rng,
                ),
                None => Ok(None),
            };
        let lanes = seeded
            .par_chunks_mut(lane_length)
            .map(|lane| lane.iter_mut().map(attempt).collect::<Vec<_>>());
        lanes
            .collect::<Vec<_>>()
            .into_iter()
            .flatten()
            .filter_map(Result::transpose)
            .collect()
    }

    /// The one of `tried` that needs the fewest bits at equal error.
    pub fn best(&self, tried: Vec<Tried>) -> Option<Tried> {
        let reference = tried
            .iter()
            .min_by(|a, b| a.trial.bits.total_cmp(&b.trial.bits))?;
        let (elasticity, reference) = (
            reference.elasticity(self.front.unit_error),
            reference.trial.clone(),
        );
        let bits = |tried: &Tried| tried.trial.bits_at(&reference, elasticity);
        tried.into_iter().min_by(|a, b| bits(a).total_cmp(&bits(b)))
    }

    /// The best classical encoder. Windows shrink until one fits the budgets.
    pub fn best_classical(&self, rng: &mut StdRng) -> Result<Tried, Error> {
        for shrink in [1, 2, 4, 16, 64, 256] {
            let mut starts = self.starts(shrink, rng)?;
            let all = starts.len();
            let mut tried = self.try_starts(starts, rng)?;
            let Some(best) = self.best(tried.clone()) else {
                continue;
            };
            starts = starts::with_mixed_channels(&best.classical.start, &self.training, rng)
                .into_iter()
                .collect();
            if 2 * tried.len() < all {
                starts.extend(self.starts(2 * shrink, rng)?);
            }
            tried.extend(self.try_starts(starts, rng)?);
            return Ok(self.best(tried).unwrap_or(best));
        }
        let (flash, ram, channels) = (
            self.options.flash_budget,
            self.options.ram_budget,
            self.corpus.channels(),
        );
        Err(Error::Options(format!(
            "no encoder for rows of {channels} values fits {flash} bytes of flash and {ram} bytes of RAM; raise --flash-budget or --ram-budget"
        )))
    }

    /// `chosen` with a network, if one helps on validation data.
    pub fn refine(
        &self,
        chosen: &Tried,
        device: &Device,
        rng: &mut StdRng,
        phase: Phase,
    ) -> Result<(Candidate, Trial), Error> {
        let mut candidate = chosen.candidate.clone();
        let model = &self.model(&candidate);
        let shape = shapes::behind_classical(model, &self.training, rng);
        let first = Refinement {
            model,
            training: &self.training,
            validation: &self.validation,
            effort: REFINING_EFFORT * self.options.effort,
            rate: 1.0,
            variation: Variation::STRONG,
        };
        if let Some(general) = first.run(
            Network::untrained(shape, rng, device),
            rng,
            phase.part(0.0, 0.7),
        ) {
            // The data's own habits may be worth learning too; validation tells.
            let second = Refinement {
                effort: 0.4 * first.effort,
                rate: 0.5,
                variation: Variation::SLIGHT,
                ..first
            };
            let particular = second.run(
                Network::from_stored(&general, device),
                rng,
                phase.part(0.7, 1.0),
            );
            self.attach(&mut candidate, particular.unwrap_or(general), rng);
        }
        let trial = self.trial(&candidate, &self.corpus.validation)?;
        Ok((candidate, trial))
    }

    /// Fits the chosen classical encoder to all of the data. The error that its network removes,
    /// and the difference between the latents' error and the samples', leave room for a wider step.
    pub fn finish(
        &self,
        chosen: Tried,
        (first, trial): (Candidate, &Trial),
        rng: &mut StdRng,
    ) -> Result<Candidate, Error> {
        let (params, unit_error) = (chosen.candidate.draft.params(), self.front.unit_error);
        // Unseen data lie between the whole and its end, and gain less from a network chosen on the end.
        let whole = self.trial(&chosen.candidate, &self.corpus.all)?.error();
        let linear = (2.0 * whole + chosen.trial.error()) / 3.0;
        let refined = (trial.error() / chosen.trial.error().max(1e-9)).powf(0.75);
        let everything = Signal::new(&params, &self.corpus.all);
        let latent = self
            .trace(&first.draft, &everything, self.values(FITTING_VALUES), rng)
            .error()
            * (chosen.classical.step / f64::from(unit_error)).powi(2);
        let error = (latent / (linear * refined).max(1e-9)).clamp(0.5, 2.0);

        let Some(Tried { mut candidate, .. }) = self.fit(
            chosen.classical,
            &everything,
            self.values(FITTING_VALUES),
            error,
            rng,
        )?
        else {
            return Ok(first);
        };
        if let Some(network) = first.network {
            self.attach(&mut candidate, network, rng);
        }
        Ok(candidate)
    }
}
