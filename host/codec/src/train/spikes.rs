//! Decides whether the device must look for spikes.

use super::promise::SPIKE_HEIGHT;
use super::workshop::{Candidate, Trial, Workshop};
use crate::{Error, Model};

impl Workshop<'_> {
    /// Stops a square matrix's search for spikes if familiar data trip it and spikes survive anyway.
    pub fn relax_spikes(&self, candidate: &mut Candidate) -> Result<Trial, Error> {
        let strict = self.trial(candidate, &self.corpus.validation)?;
        let mut relaxed = candidate.clone();
        relaxed.limits.spikes = false;
        let tripped = || {
            Ok::<_, Error>(
                strict.plain_share > 0.002
                    || self.trial(candidate, &self.corpus.training)?.plain_share > 0.002,
            )
        };
        if !candidate.draft.whitening.is_empty()
            || !self.keeps_spikes(&self.model(&relaxed))?
            || !tripped()?
        {
            return Ok(strict);
        }
        *candidate = relaxed;
        self.trial(candidate, &self.corpus.validation)
    }

    /// Whether spikes all over the window keep well over half their height.
    fn keeps_spikes(&self, model: &Model) -> Result<bool, Error> {
        const SPIKES: usize = 96;
        let (size, channels) = (model.params().values(), self.corpus.channels());
        let longest = self
            .corpus
            .all
            .iter()
            .max_by_key(|stretch| stretch.len())
            .copied()
            .unwrap_or_default();
        let mut values: Vec<f64> = longest
            .chunks_exact(size)
            .cycle()
            .take(SPIKES)
            .flatten()
            .copied()
            .collect();
        let height = |at: usize| {
            let height = f64::from(SPIKE_HEIGHT) * model.rmse()[at % channels % model.rmse().len()];
            if model.params().floats.is_empty() {
                height.ceil()
            } else {
                height
            }
        };
        let places: Vec<usize> = (0..SPIKES)
            .map(|window| window * size + window * 7919 % size)
            .collect();
        places.iter().for_each(|&at| values[at] += height(at));
        let (decoded, _) = model.decode(&model.encode(&values)?)?;
        Ok(places
            .iter()
            .all(|&at| (decoded[at] - values[at]).abs() < 0.36 * height(at)))
    }
}
