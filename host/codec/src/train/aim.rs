//! Finds the front that meets targets which are not one plain error.

use rand::rngs::StdRng;

use super::classical::Classical;
use super::front::Survey;
use super::search::Tried;
use super::workshop::{IDLE_ERROR, Trial, Workshop};
use crate::Error;

/// The share of a byte cap that usual data should take, so that bursts seldom coarsen the step.
const USUAL_SHARE_OF_CAP: f64 = 0.88;
/// How much finer or coarser than its target a channel may be quantised.
const WEIGHT_RANGE: f64 = 1.6;

impl<'a> Workshop<'a> {
    /// This workshop with another front, and `tried`'s start fitted to it.
    fn refit(
        &self,
        survey: &Survey,
        rmse: &[f64],
        weights: &[f64],
        tried: &Tried,
        rng: &mut StdRng,
    ) -> Result<Option<(Self, Tried)>, Error> {
        let workshop = Workshop::new(
            self.corpus,
            self.options,
            survey.front(rmse, weights, self.options)?,
        );
        let Some(classical) = Classical::new(&workshop.front, tried.classical.start.clone()) else {
            return Ok(None);
        };
        let values = (1 << 20).min(16 * workshop.training.values());
        let tried = workshop.fit(classical, &workshop.training, values, 1.0, rng)?;
        Ok(tried.map(|tried| (workshop, tried)))
    }

    /// Weighs the channels so that each meets its own error, and not only their mean.
    pub fn balance(
        mut self,
        survey: &Survey,
        mut tried: Tried,
        rng: &mut StdRng,
    ) -> Result<(Self, Tried), Error> {
        let rmse = self.front.rmse.clone();
        let mut weights = vec![1.0; rmse.len()];
        for _ in 0..3 {
            let Trial {
                errors,
                plain_share,
                ..
            } = self.trial(&tried.candidate, &self.corpus.all)?;
            // A channel that is nearly exact, such as a constant one, has nothing to give.
            let live = || errors.iter().filter(|&&error| error > IDLE_ERROR);
            let mean = live().sum::<f64>() / live().count().max(1) as f64;
            if live().all(|error| (error / mean).ln().abs() < 0.08) {
                break;
            }
            for (weight, &error) in weights.iter_mut().zip(&errors) {
                if error > IDLE_ERROR {
                    *weight = (*weight * (error / mean).powf(0.7))
                        .clamp(WEIGHT_RANGE.recip(), WEIGHT_RANGE);
                }
            }
            match self.refit(survey, &rmse, &weights, &tried, rng)? {
                // Weights also tighten the guard, which is not worth familiar windows on the plain path.
                Some(next)
                    if next
                        .0
                        .trial(&next.1.candidate, &self.corpus.all)?
                        .plain_share
                        <= plain_share + 0.005 =>
                {
                    (self, tried) = next
                }
                _ => break,
            }
        }
        Ok((self, tried))
    }

    /// Scales the errors until the classical encoder takes `gain` times the bytes that the cap allows.
    pub fn fill_cap(
        mut self,
        survey: &Survey,
        mut tried: Tried,
        gain: f64,
        rng: &mut StdRng,
    ) -> Result<(Self, Tried), Error> {
        let (pacing, rate) = (self.options.pacing, self.corpus.layout.rate);
        for _ in 0..7 {
            let params = tried.candidate.draft.params();
            let settings = pacing.settings(params.rows(), rate, self.options.link)?;
            let payload = |bytes: f64| {
                bytes
                    - (bytes / f64::from(pacing.packet_bytes)).ceil()
                        * self.options.link.overhead() as f64
            };
            let allowed =
                8.0 * payload(settings.slot_bytes.into()) / f64::from(settings.slot_windows);
            let needed = self
                .trace(&tried.candidate.draft, &self.training, 1 << 20, rng)
                .bits_per_window();
            let excess = (needed + 1.0) / (gain * USUAL_SHARE_OF_CAP * allowed);
            if excess.ln().abs() < 0.03 {
                break;
            }
            let factor = excess
                .powf(0.5 / tried.elasticity(self.front.unit_error))
                .clamp(0.25, 4.0);
            let (finest, coarsest) = (survey.rmse_for_snr(60.0), survey.rmse_for_snr(0.0));
            let bounds = finest.iter().zip(&coarsest);
            let rmse: Vec<f64> = self
                .front
                .rmse
                .iter()
                .zip(bounds)
                .map(|(e, (low, high))| (e * factor).min(*high).max(*low))
                .collect();
            match self.refit(survey, &rmse, &[], &tried, rng)? {
                Some(next) if rmse != self.front.rmse => (self, tried) = next,
                _ => break,
            }
        }
        Ok((self, tried))
    }
}
