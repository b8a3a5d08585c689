//! Trains and measures every model of a plan.

use std::cmp::Reverse;

use lenc_geometry::{AffineMap, Pca, squared_distance};
use lenc_nets::Device;
use rand::{SeedableRng, rngs::StdRng};
use rayon::prelude::*;

use crate::start::{Start, Starts};
use crate::training::Trainer;
use crate::{
    Architecture, Autoencoder, Dataset, Error, NeighbourGraph, Plan, ProjectionTest, Suitability,
};

/// The principal components in which the UMAP loss finds neighbours, and the fewest that are kept.
const COMPONENTS: usize = 64;
/// Further components are kept while all of them together have at most this many values.
const COMPONENT_VALUES: usize = 1 << 21;

/// One trained model and its errors.
pub struct Row {
    /// The latent dimension.
    pub latent: usize,
    /// The architecture.
    pub architecture: Architecture,
    /// The mean squared error per value on the training points, in the data's units.
    pub train_mse: f32,
    /// The same on the held-out points.
    pub test_mse: f32,
    /// If the model is graded, the training and held-out errors from an ordinary projection.
    pub ungraded_mse: Option<[f32; 2]>,
    /// For Lenc-AE, the injectivity test of the encoder that it ended with.
    pub trained_projection: Option<ProjectionTest>,
    /// The model.
    pub model: Autoencoder,
}

/// The results of a plan.
pub struct Study {
    /// The models, by latent dimension and then architecture.
    pub rows: Vec<Row>,
    /// The injectivity test of the training points.
    pub suitability: Suitability,
    /// The training and held-out errors that are scaled to 1000.
    units: [f32; 2],
}

impl Study {
    /// Runs `plan` on all cores, and calls `progress` after each of its [`Plan::total_steps`].
    pub fn run(
        dataset: &Dataset,
        plan: &Plan,
        device: &Device,
        progress: &(dyn Fn() + Sync),
    ) -> Result<Self, Error> {
        let largest = plan.check(dataset)?;
        let (rows, dimension) = (dataset.train.values.as_slice(), dataset.dimension());
        let wanted = plan
            .latents
            .iter()
            .copied()
            .fold(COMPONENTS.max(COMPONENT_VALUES / dimension), usize::max);
        let components = wanted.min(largest);
        let starts = Starts::new(rows, dimension, &plan.pins, components);
        let suitability = Suitability::assess(dataset, plan, &starts, components);

        let graph = plan.umap.then(|| {
            let kept = components.min(COMPONENTS.max(plan.pins.len()));
            NeighbourGraph::new(&starts.principal(kept).orthonormalised().apply(rows), kept)
        });
        let trainer = Trainer {
            rows,
            schedule: plan.schedule,
            graph,
        };
        let learning = device.clone().autodiff();
        let train = |&(latent, architecture): &(usize, Architecture)| {
            // Each model has its own generator, so that it does not depend on which others are run.
            let mut rng = StdRng::seed_from_u64(
                plan.seed ^ ((latent as u64) << 32) ^ ((architecture as u64) << 56),
            );
            let start = match architecture {
                Architecture::Ae | Architecture::LencAe => {
                    suitability.trials[&latent].start.clone()
                }
                Architecture::Lae => starts.alternated(latent, &mut rng),
                Architecture::LdecAe | Architecture::Pca => starts.principal(latent),
            };
            let fit = |start, rng: &mut StdRng, progress: &dyn Fn()| {
                let mut model =
                    Autoencoder::new(architecture, start, &plan.pins, dataset, rng, &learning);
                trainer.train(&mut model, plan.steps(architecture), rng, progress);
                model.move_to(device);
                (model.mse(rows), model)
            };
            let (mut train_mse, mut model) = fit(Start::Free(start), &mut rng, progress);
            let mut ungraded_mse = None;
            // A graded line can be the worse one, so it has to win on the training points.
            if plan.graded
                && (architecture, latent, plan.umap) == (Architecture::LencAe, 1, false)
                && let Some(line) = starts.graded(&mut rng)
            {
                let rival = fit(Start::Graded(line), &mut rng, &|| ());
                if rival.0 < train_mse {
                    ungraded_mse = Some([train_mse, model.mse(&dataset.test.values)]);
                    (train_mse, model) = rival;
                }
            }
            if !train_mse.is_finite() {
                return Err(Error::Diverged {
                    architecture,
                    latent,
                });
            }
            let projection = (architecture == Architecture::LencAe)
                .then(|| model.projection())
                .flatten();
            let trained_projection =
                projection.map(|projection| suitability.test(dataset, &projection));
            Ok(Row {
                latent,
                architecture,
                train_mse,
                test_mse: model.mse(&dataset.test.values),
                ungraded_mse,
                trained_projection,
                model,
            })
        };

        // Threads take the longest models first, so that they finish together.
        let mut models = plan.models();
        models.sort_by_key(|&(latent, architecture)| {
            (!architecture.has_decoder_network(), Reverse(latent))
        });
        let mut trained = models
            .iter()
            .par_bridge()
            .map(train)
            .collect::<Result<Vec<_>, _>>()?;
        trained.sort_by_key(|row| (row.latent, row.architecture));

        let unit = if plan.pins.is_empty() {
            starts.principal(plan.unit_latent)
        } else {
            Pca::fit(rows, dimension, plan.unit_latent).projection(plan.unit_latent)
        };
        let units = [rows, &dataset.test.values].map(|rows| round_trip_mse(&unit, rows));
        Ok(Self {
            rows: trained,
            suitability,
            units,
        })
    }

    /// A row's training and held-out errors, where exact PCA at the plan's unit dimension has 1000 on each.
    pub fn scaled(&self, row: &Row) -> [f32; 2] {
        self.scale([row.train_mse, row.test_mse])
    }

    /// The same for any training and held-out error.
    pub fn scale(&self, errors: [f32; 2]) -> [f32; 2] {
        [0, 1].map(|split| 1000.0 * (errors[split] / self.units[split]))
    }
}

fn round_trip_mse(orthonormal: &AffineMap, rows: &[f32]) -> f32 {
    // An `f32` sum over many large images at once would be off in the fourth digit.
    let back = orthonormal.transposed();
    let error = |rows| {
        f64::from(squared_distance(
            rows,
            &back.apply(&orthonormal.apply(rows)),
        ))
    };
    let sum: f64 = rows.chunks(8 * orthonormal.inputs()).map(error).sum();
    (sum / rows.len() as f64) as f32
}
