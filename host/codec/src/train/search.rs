//! Finds the best classical encoder, and a learned one if that is better.

use lenc_nets::Device;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rayon::prelude::*;

use super::classical::Classical;
use super::corpus::Signal;
use super::descent;
use super::joint::{Joint, Room};
use super::options::{Phase, debug, knob};
use super::refine::Refinement;
use super::starts::{self, Start};
use super::tables::{self, STEPS_PER_BIT};
use super::workshop::{Candidate, Trial, Workshop};
use crate::Error;
use crate::network::Network;

/// Values that each start is fitted to at an effort of 1, and that the chosen one then is.
const TRYING_VALUES: f64 = 1.6e6;
const FITTING_VALUES: f64 = 6e6;
/// The share of its steps after which a learned encoder must have caught up with the classical one.
const PROBATION: f64 = 0.1;

/// The gain that it must have by then: about what a network gives a classical one.
const PROMISING_GAIN: f64 = 1.15;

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
    fn values(&self, usual: f64) -> usize {
        (usual * self.options.effort.sqrt().min(1.5)).min(24.0 * self.training.values() as f64)
            as usize
    }

    fn longest_window(&self) -> Result<usize, Error> {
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
        debug!(
            "{:40} bits {:.4} error {:.3} plain {:.3} step {:.2} spikes {} restart {:.3} taps {} neigh {}",
            candidate.name,
            trial.bits,
            trial.error().sqrt(),
            trial.plain_share,
            classical.step / f64::from(self.front.unit_error),
            candidate.limits.spikes,
            classical.restart_share,
            candidate.draft.taps.len(),
            candidate.draft.neighbours.len()
        );
        Ok(Some(Tried {
            classical,
            candidate,
            trial,
        }))
    }

    /// Each of `starts` that fits the budgets, tried on validation data.
    pub fn try_starts(&self, starts: Vec<Start>, rng: &mut StdRng) -> Result<Vec<Tried>, Error> {
        let seeded: Vec<_> = starts
            .into_iter()
            .map(|start| (start, StdRng::from_rng(rng)))
            .collect();
        let tried = seeded
            .into_par_iter()
            .with_max_len(1)
            .map(
                |(start, mut rng)| match Classical::new(&self.front, start) {
                    Some(classical) => self.fit(
                        classical,
                        &self.training,
                        self.values(TRYING_VALUES),
                        1.0,
                        &mut rng,
                    ),
                    None => Ok(None),
                },
            );
        tried
            .collect::<Vec<_>>()
            .into_iter()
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
            if let Ok(only) = std::env::var("ONLY") {
                starts.retain(|s| s.name == only);
                return Ok(self.try_starts(starts, rng)?.remove(0));
            } // EXP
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

    /// A learned encoder, unless it shows early that it will not beat `rival`. With `brief` it
    /// stops there in any case.
    pub fn learn(
        &self,
        rival: &Tried,
        brief: bool,
        device: &Device,
        rng: &mut StdRng,
        phase: Phase,
    ) -> Result<Option<(Candidate, Trial)>, Error> {
        let room = Room {
            longest_window: self.longest_window()?,
            flash_bytes: self
                .spare_flash(&self.front.draft)
                .unwrap_or(0)
                .saturating_sub(tables::TABLES * 50),
        };
        let Some(mut joint) = Joint::new(
            &self.front,
            &self.training,
            &room,
            self.options.effort,
            device,
            rng,
        ) else {
            return Ok(None);
        };
        let probation = (PROBATION * joint.steps as f64) as usize;
        // A short probation shows less of what is to come.
        let needed = (PROMISING_GAIN + 0.08 * self.options.effort.min(1.0).ln()).max(0.8);
        let stages = [
            (probation, needed, phase.part(0.0, PROBATION)),
            (joint.steps, 1.0, phase.part(PROBATION, 1.0)),
        ];
        let mut outcome = None;
        for (until, needed, phase) in stages.into_iter().take(if brief { 1 } else { 2 }) {
            joint.train(&self.training, &self.validation, until, phase);
            let Some(mut learned) = joint
                .learned()
                .filter(|learned| self.spare_flash(&learned.draft).is_some())
            else {
                return Ok(None);
            };
            let trace = self.trace(
                &learned.draft,
                &self.training,
                4 * self.values(FITTING_VALUES),
                rng,
            );
            tables::fit_odds(&mut learned.draft.tables, &trace.tallies);
            let bits = self
                .trace(&learned.draft, &self.validation, 1 << 21, rng)
                .bits_per_window();
            let mut candidate = self.candidate("PCA", &learned.matrix, &learned.draft, 0.0, bits);
            self.attach(&mut candidate, learned.network, rng);
            let trial = self.trial(&candidate, &self.corpus.validation)?;
            let ratio = rival.gain(&trial, self.front.unit_error);
            debug!(
                "LEARNED ideal {:.4} bits {:.4} error {:.3} plain {:.4} ratio {ratio:.3}  latents {} taps {} gain {}",
                bits / learned.draft.params().values() as f64,
                trial.bits,
                trial.error().sqrt(),
                trial.plain_share,
                learned.draft.latents.len(),
                learned.draft.taps.len(),
                learned.draft.header.error_gain
            );
            {
                // EXP
                let mut free = candidate.clone();
                (
                    free.limits.window,
                    free.limits.mean,
                    free.limits.spikes,
                    free.hold.window,
                    free.hold.mean,
                ) = (50.0, 50.0, false, 1e4, 1e4);
                let t = self.trial(&free, &self.corpus.validation)?;
                let p = learned.draft.params();
                let moved: f64 = trace
                    .exact
                    .iter()
                    .zip(&trace.restored)
                    .zip(p.latents.iter().cycle())
                    .map(|((a, b), l)| {
                        f64::from(
                            (a - b) * (a - b) * 4096.0 * (l.error_weight as f32 + 1.0) / 256.0,
                        )
                    })
                    .sum::<f64>()
                    * p.header.error_gain as f64
                    / 65536.0
                    / trace.windows.len() as f64
                    / p.values() as f64;
                let cost = lenc_shared::cost::Cost::estimate(
                    &p,
                    &lenc_shared::cost::Activity {
                        nonzero_share: trace.nonzero_share() as f32,
                        bytes_per_window: bits as f32 / 8.0,
                    },
                );
                debug!(
                    "FREE bits {:.4} error {:.3} ratio {:.3} skew {:.2} movedbound {:.2} m4 {:.1} flash {} nz {:.2}",
                    t.bits,
                    t.error().sqrt(),
                    rival.trial.bits / t.bits_at(&rival.trial, knob("EL", 0.65).into()),
                    learned.matrix.skew,
                    moved.sqrt() / self.front.unit_error as f64,
                    cost.m4_cycles_per_sample,
                    cost.flash_bytes,
                    trace.nonzero_share()
                );
                if knob("FORCE", 0.0) > 0.0 {
                    if until == joint.steps {
                        self.model(&candidate).save(std::path::Path::new(
                            &std::env::var("OUT").unwrap_or("/work/x/last.lenc".into()),
                        ))?;
                        std::process::exit(0);
                    }
                    continue;
                }
            }
            if ratio < needed {
                return Ok(None);
            }
            outcome = Some((candidate, trial));
        }
        Ok(outcome)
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
        let shape = descent::shape_behind(model, &self.training, rng);
        let effort = f64::from(knob("REFFORT", 0.2)) * self.options.effort;
        let refinement = Refinement {
            model,
            training: &self.training,
            validation: &self.validation,
            effort,
            rate: 1.0,
        };
        if let Some(network) = refinement.run(Network::untrained(shape, rng, device), rng, phase) {
            self.attach(&mut candidate, network, rng);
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
        let linear = self.trial(&chosen.candidate, &self.corpus.all)?.error();
        let refined = trial.error() / chosen.trial.error().max(1e-9);
        let everything = Signal::new(&params, &self.corpus.all);
        let latent = self
            .trace(&first.draft, &everything, self.values(FITTING_VALUES), rng)
            .error()
            * (chosen.classical.step / f64::from(unit_error)).powi(2);
        let error = (latent / (linear * refined).max(1e-9)).clamp(0.5, 2.0);
        debug!("refined {refined:.3} latent {latent:.3} linear {linear:.3}");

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
