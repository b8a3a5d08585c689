//! Gives a learned matrix its chance against the best classical one.

use lenc_nets::Device;
use lenc_shared::params::Table;
use rand::rngs::StdRng;

use super::design::Room;
use super::joint::Joint;
use super::options::Phase;
use super::search::Tried;
use super::tables;
use super::workshop::{Candidate, Trial, Workshop};
use crate::Error;

/// The shares of its steps after which a learned encoder is tried. The first ends its probation.
const STAGES: [f64; 7] = [0.1, 0.28, 0.5, 0.7, 0.85, 0.94, 1.0];
/// The gain that it must keep up: about what a network gives a classical one.
const PROMISING_GAIN: f64 = 1.08;
/// Values that its tables are fitted to at an effort of 1.
const FITTING_VALUES: f64 = 2.4e7;

impl Workshop<'_> {
    /// A learned encoder, unless it shows that it will not beat `rival`. With `brief`, training
    /// ends with the probation.
    pub fn learn(
        &self,
        rival: &Tried,
        brief: bool,
        device: &Device,
        rng: &mut StdRng,
        phase: Phase,
    ) -> Result<Option<(Candidate, Trial)>, Error> {
        let flash = self.spare_flash(&self.front.draft).unwrap_or(0);
        let room = Room {
            longest_window: self.longest_window()?,
            flash_bytes: flash.saturating_sub(tables::TABLES * size_of::<Table>()),
            spare_cycles: self.options.spare_cycles,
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
        // A short probation shows less of what is to come.
        let promising =
            (PROMISING_GAIN + 0.1 * (joint.steps as f64 / 15_000.0).min(1.0).ln()).max(0.6);
        let (mut outcome, mut from) = (None, 0.0);
        for to in STAGES
            .into_iter()
            .take(if brief { 1 } else { STAGES.len() })
        {
            joint.train(
                &self.training,
                (to * joint.steps as f64) as usize,
                phase.part(from, to),
            );
            // The tables of all but the last need only be roughly right.
            let values = self.values(FITTING_VALUES) / if to < 1.0 { 8 } else { 1 };
            outcome = self.try_learned(&joint, values, rng)?;
            let needed = if to < 0.5 {
                promising
            } else {
                promising.max(to)
            };
            match &outcome {
                Some((_, trial)) if rival.gain(trial, self.front.unit_error) >= needed => {
                    // Early on, the error is still far from where it settles.
                    if from > 0.0 {
                        joint.heed(trial);
                    }
                }
                _ => return Ok(None),
            }
            from = to;
        }
        Ok(outcome)
    }

    /// The encoder as it stands, tried on validation data, unless it breaks a budget.
    fn try_learned(
        &self,
        joint: &Joint,
        values: usize,
        rng: &mut StdRng,
    ) -> Result<Option<(Candidate, Trial)>, Error> {
        let Some(mut learned) = joint
            .learned()
            .filter(|learned| self.spare_flash(&learned.draft).is_some())
        else {
            return Ok(None);
        };
        let trace = self.trace(&learned.draft, &self.training, values, rng);
        tables::fit_odds(&mut learned.draft.tables, &trace.tallies);
        let bits = self
            .trace(&learned.draft, &self.validation, 1 << 21, rng)
            .bits_per_window();
        let mut candidate = self.candidate("PCA", &learned.matrix, &learned.draft, 0.0, bits);
        self.attach(&mut candidate, learned.network, rng);
        let trial = self.trial(&candidate, &self.corpus.validation)?;
        Ok(Some((candidate, trial)))
    }
}
