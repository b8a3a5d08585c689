//! Whether a linear encoder suits the training points, and from which latent dimension on.

use std::collections::BTreeMap;

use lenc_geometry::{AffineMap, Injectivity, Verdict, variance};

use crate::start::Starts;
use crate::{Dataset, Plan};

/// A projection with orthonormal rows, and what the injectivity test made of it.
#[derive(Clone, Debug)]
pub struct ProjectionTest {
    /// The projection.
    pub projection: AffineMap,
    /// The test's findings; its folds are indices of training points.
    pub injectivity: Injectivity,
    /// The verdict at the error asked for.
    pub verdict: Verdict,
}

/// The tests at one latent dimension.
#[derive(Clone, Debug)]
pub struct Trial {
    /// PCA's projection.
    pub principal: ProjectionTest,
    /// The least folded projection that the search found, which may be the same.
    pub searched: ProjectionTest,
    /// That projection with its pins intact, for training to start from.
    pub(crate) start: AffineMap,
}

impl Trial {
    fn passes(&self) -> bool {
        [&self.principal, &self.searched]
            .iter()
            .any(|test| test.verdict == Verdict::Passes)
    }
}

/// The injectivity test over a range of latent dimensions.
#[derive(Clone, Debug)]
pub struct Suitability {
    /// The training points' variance per value.
    pub variance: f32,
    /// The error asked for, per value.
    pub target_mse: f32,
    /// The tests by latent dimension: those of the plan, and those on the way to the smallest.
    pub trials: BTreeMap<usize, Trial>,
}

impl Suitability {
    /// Tests the plan's dimensions, and looks for the smallest that passes, up to `most`.
    pub(crate) fn assess(dataset: &Dataset, plan: &Plan, starts: &Starts, most: usize) -> Self {
        let variance = variance(&dataset.train.values, dataset.dimension());
        let mut this = Self {
            variance,
            target_mse: plan.tolerance * variance,
            trials: BTreeMap::new(),
        };
        let mut passes = |latent: usize| {
            if !this.trials.contains_key(&latent) {
                this.trials
                    .insert(latent, this.trial(dataset, starts, latent, plan.candidates));
            }
            this.trials[&latent].passes()
        };
        for &latent in &plan.latents {
            passes(latent);
        }

        // Doubling, then halving the gap to within an eighth: the test is no sharper than that.
        let mut enough = plan.pins.len().max(1);
        let mut too_few = enough - 1;
        while !passes(enough) {
            if enough >= most {
                return this;
            }
            (too_few, enough) = (enough, most.min(2 * enough));
        }
        while enough - too_few > (enough / 8).max(1) {
            let middle = enough.midpoint(too_few);
            *(if passes(middle) {
                &mut enough
            } else {
                &mut too_few
            }) = middle;
        }
        this
    }

    /// The smallest latent dimension that was shown to reach the error asked for.
    pub fn smallest_sufficient(&self) -> Option<usize> {
        self.trials
            .iter()
            .find(|(_, trial)| trial.passes())
            .map(|(&latent, _)| latent)
    }

    /// Tests any projection of the training points, whatever the scale of its rows.
    pub(crate) fn test(&self, dataset: &Dataset, projection: &AffineMap) -> ProjectionTest {
        let (rows, projection) = (&dataset.train.values, projection.orthonormalised());
        let (dimension, latent) = (projection.inputs(), projection.outputs());
        let step = Injectivity::step_for(self.target_mse, dimension, latent);
        let injectivity =
            Injectivity::measure(rows, dimension, &projection.apply(rows), latent, step);
        ProjectionTest {
            projection,
            verdict: injectivity.verdict(self.target_mse),
            injectivity,
        }
    }

    fn trial(&self, dataset: &Dataset, starts: &Starts, latent: usize, candidates: usize) -> Trial {
        let principal_start = starts.principal(latent);
        let principal = self.test(dataset, &principal_start);
        let start = starts.unfolded(latent, principal.injectivity.step, candidates);
        let unchanged = start.weights == principal_start.weights;
        let searched = if unchanged {
            principal.clone()
        } else {
            self.test(dataset, &start)
        };
        Trial {
            principal,
            searched,
            start,
        }
    }
}
