//! What a study is to do.

use crate::{Architecture, Dataset, Error};

/// PCA takes time with the cube of the smaller of the numbers of points and of their values.
const LARGEST_RANK: usize = 2048;
const LARGEST_LATENT: usize = 512;
const FEWEST_POINTS: usize = 16;
/// Squares of larger values, summed, overflow an `f32`.
const LARGEST_VALUE: f32 = 1e12;

/// How long and how fast Lenc-AE trains. The other architectures take a share of its steps.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// Optimiser steps.
    pub steps: usize,
    /// Points to a step.
    pub batch: usize,
    /// The highest learning rate.
    pub rate: f32,
    /// A factor on that rate for the encoder's linear map, which has far to go if the start is poor.
    pub tilt_pace: f32,
    /// The weight decay of the decoder's network. It keeps the network from learning rare points by
    /// heart, but costs precision where the points lie densely.
    pub decay: f32,
}

/// What a study is to do.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The latent dimensions, pins included.
    pub latents: Vec<usize>,
    /// The dimension at which exact PCA's error is scaled to 1000.
    pub unit_latent: usize,
    /// The models to train at each dimension.
    pub architectures: Vec<Architecture>,
    /// Places in a row that enter the latent vector as they are, and come back exactly.
    pub pins: Vec<usize>,
    /// Whether the UMAP loss is added to the reconstruction loss.
    pub umap: bool,
    /// Whether Lenc-AE at d=1 may take a graded line. That answers the paper's question, but not the
    /// codec's, whose latents are quantised.
    pub graded: bool,
    /// The training schedule.
    pub schedule: Schedule,
    /// A factor on the schedule's steps.
    pub effort: f32,
    /// The share of the variance that the injectivity test allows as error.
    pub tolerance: f32,
    /// The projections that the search for a start tries at each latent dimension up to 4.
    pub candidates: usize,
    /// The seed of the networks and their batches.
    pub seed: u64,
}

impl Plan {
    /// Every architecture at `latents`, without pins, tested at 1% of the variance.
    pub fn new(latents: &[usize], schedule: Schedule) -> Self {
        Self {
            latents: latents.to_vec(),
            unit_latent: latents.iter().copied().min().unwrap_or(1),
            architectures: Architecture::ALL.to_vec(),
            pins: Vec::new(),
            umap: false,
            graded: false,
            schedule,
            effort: 1.0,
            tolerance: 0.01,
            candidates: 200,
            seed: 0,
        }
    }

    /// Pins the inputs with these names or numbers (from 1), and drops the dimensions that cannot hold them.
    pub fn pin(&mut self, dataset: &Dataset, names: &[String]) -> Result<(), Error> {
        for name in names {
            let named = dataset
                .names
                .iter()
                .find(|(known, _)| known == name)
                .map(|(_, places)| places.clone());
            let number = name
                .parse()
                .ok()
                .filter(|number| (1..=dataset.dimension()).contains(number));
            let places = named
                .or(number.map(|number: usize| vec![number - 1]))
                .ok_or_else(|| Error::Pin {
                    name: name.clone(),
                    inputs: dataset.dimension(),
                    examples: dataset
                        .names
                        .iter()
                        .take(3)
                        .map(|(name, _)| name.clone())
                        .collect(),
                })?;
            for place in places {
                if !self.pins.contains(&place) {
                    self.pins.push(place);
                }
            }
        }
        self.latents.retain(|&latent| latent >= self.pins.len());
        if self.latents.is_empty() {
            self.latents.push(self.pins.len());
        }
        Ok(())
    }

    /// The optimiser steps of one model.
    pub fn steps(&self, architecture: Architecture) -> usize {
        (self.schedule.steps as f32 * self.effort * architecture.share_of_steps(self.umap)).ceil()
            as usize
    }

    /// Every model to train, in the order of the table.
    pub(crate) fn models(&self) -> Vec<(usize, Architecture)> {
        let at = |&latent: &usize| {
            self.architectures
                .iter()
                .map(move |&architecture| (latent, architecture))
        };
        let mut models: Vec<_> = self.latents.iter().flat_map(at).collect();
        models.sort();
        models.dedup();
        models
    }

    /// The optimiser steps of all models.
    pub fn total_steps(&self) -> u64 {
        let steps = self
            .models()
            .into_iter()
            .map(|(_, architecture)| self.steps(architecture) as u64);
        steps.fold(0, u64::saturating_add)
    }

    /// The largest latent dimension that `dataset` allows, if the plan can be run on it.
    pub(crate) fn check(&self, dataset: &Dataset) -> Result<usize, Error> {
        let (count, held_out, dimension) = (
            dataset.train.count(),
            dataset.test.count(),
            dataset.dimension(),
        );
        let mut values = dataset.train.values.iter().chain(&dataset.test.values);
        let problem = if count < FEWEST_POINTS || held_out == 0 {
            format!(
                "a study needs {FEWEST_POINTS} complete windows or frames to train on and one to hold out, but has \
                 {count} and {held_out}; record more, or shorten --window"
            )
        } else if dimension < 2 {
            "a single value cannot be reduced; use a --window of 2 or more".to_owned()
        } else if count.min(dimension) > LARGEST_RANK {
            format!(
                "{count} points of {dimension} values are too many for exact PCA: one of the two must be at most \
                 {LARGEST_RANK}; shorten --window, or pick --columns"
            )
        } else if !values.all(|value| value.abs() <= LARGEST_VALUE) {
            format!(
                "values beyond {LARGEST_VALUE:e} cannot be studied; rescale them, or mark them with --missing"
            )
        } else if lenc_geometry::variance(&dataset.train.values, dimension) < f32::MIN_POSITIVE {
            "the training points are all the same, so there is nothing to learn".to_owned()
        } else {
            let (least, most) = (
                self.pins.len().max(1),
                count.min(dimension).min(LARGEST_LATENT),
            );
            return match self
                .latents
                .iter()
                .find(|latent| !(least..=most).contains(latent))
            {
                Some(&latent) => Err(Error::Latent {
                    latent,
                    least,
                    most,
                }),
                None => Ok(most),
            };
        };
        Err(Error::Unsuitable(problem))
    }
}
