//! The classical transforms that a model is compared with.

use lenc_recording::Recording;
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::corpus::Corpus;
use super::front::Survey;
use super::options::TrainOptions;
use super::starts::Family;
use super::workshop::{Trial, Workshop};
use crate::{Error, Model};

/// A classical transform with a linear decoder, sent through lenc's coder and packets.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Baseline {
    /// Its kind.
    pub family: Family,
    /// The best member of that kind, in words.
    pub name: String,
    /// Wire bits for each sample, at the error that it was compared at.
    pub bits_per_sample: f64,
}

/// What the best wavelet, DCT, PCA and identity need for `recording`, under `model`'s limits on
/// packets, at `error` times the model's RMS error. They are fitted to the recording itself,
/// which favours them.
pub fn baselines(model: &Model, recording: &Recording, error: f64) -> Result<Vec<Baseline>, Error> {
    let mut corpus = Corpus::new(std::slice::from_ref(recording))?;
    corpus.layout = model.layout().clone();
    (corpus.training, corpus.validation) = (corpus.all.clone(), corpus.all.clone());
    let options = TrainOptions {
        link: model.params().link(),
        pacing: model.pacing(),
        flash_budget: usize::MAX,
        effort: 0.5,
        ..TrainOptions::default()
    };
    let survey = Survey::new(&corpus, model.params().header.frames != 0);
    let rmse: Vec<f64> = model.rmse().iter().map(|rmse| rmse * error).collect();
    let workshop = Workshop::new(&corpus, &options, survey.front(&rmse, &[], &options)?);
    let rng = &mut StdRng::seed_from_u64(0);
    let tried = workshop.try_starts(workshop.starts(1, rng)?, rng)?;
    let on_target = Trial {
        errors: vec![1.0],
        ..Trial::default()
    };
    let families = [Family::Wavelet, Family::Dct, Family::Pca, Family::Identity]
        .into_iter()
        .filter_map(|family| {
            let best = workshop.best(
                tried
                    .iter()
                    .filter(|t| t.classical.start.family == family)
                    .cloned()
                    .collect(),
            )?;
            Some(Baseline {
                family,
                bits_per_sample: best
                    .trial
                    .bits_at(&on_target, best.elasticity(workshop.front.unit_error)),
                name: best.candidate.name,
            })
        });
    Ok(families.collect())
}
