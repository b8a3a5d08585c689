//! The classical transforms that a model is compared with.

use lenc_recording::Recording;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rayon::prelude::*;
use serde::Serialize;

use super::corpus::{Corpus, MIN_TRAINING_ROWS};
use super::front::Survey;
use super::options::TrainOptions;
use super::starts::{Family, Start, with_mixed_channels};
use super::workshop::{Trial, Workshop};
use crate::{Error, Evaluation, Model};

/// With fewer of the model's windows than this, a fitted transform only memorises them.
const FEWEST_WINDOWS: usize = 16;
/// So does a PCA with fewer rows than this for each of its dimensions.
const ROWS_PER_DIMENSION: usize = 4;
/// Below this share of the error asked for, a reconstruction is as good as exact.
const LEAST_ERROR_SHARE: f64 = 0.01;

/// A classical transform with a linear decoder, sent through lenc's coder and packets.
#[derive(Clone, Debug, Serialize)]
pub struct Baseline {
    /// Its kind.
    pub family: Family,
    /// The best member of that kind, in words.
    pub name: String,
    /// Wire bits for each sample at the error compared at: those of the first point, moved along
    /// the slope there by as far as it misses that error.
    pub bits_per_sample: f64,
    /// What was measured on the whole recording.
    pub points: Vec<RatePoint>,
}

/// Bytes against error, for one setting of a quantiser.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct RatePoint {
    /// The RMS error, as a share of the one that the model was asked for.
    pub error_share: f64,
    /// Wire bits for each sample.
    pub bits_per_sample: f64,
}

/// What the best wavelet, DCT, PCA and identity need for `recording` in `model`'s packets, at
/// `error_share` of the error that it was asked for; the cheapest comes first. Each also gets a
/// point at each of the `further` multiples of that error.
///
/// They are fitted to the recording itself, which favours them. A recording so short that they
/// would memorise it gives [`Error::TooLittleData`], or no PCA.
pub fn baselines(
    model: &Model,
    recording: &Recording,
    error_share: f64,
    further: &[f64],
) -> Result<Vec<Baseline>, Error> {
    model.check_layout(&recording.layout)?;
    let needed = MIN_TRAINING_ROWS.max(FEWEST_WINDOWS * model.params().rows());
    let mut corpus = Corpus::new(std::slice::from_ref(recording)).map_err(|error| match error {
        Error::TooLittleData { rows, .. } => Error::TooLittleData { rows, needed },
        other => other,
    })?;
    let rows = corpus.all.iter().map(|part| part.len()).sum::<usize>() / corpus.channels();
    if rows < needed {
        return Err(Error::TooLittleData { rows, needed });
    }
    if error_share.is_nan() || error_share < LEAST_ERROR_SHARE {
        return Err(Error::Options("there is no error to compare at".into()));
    }
    corpus.layout = model.layout().clone();
    (corpus.training, corpus.validation) = (corpus.all.clone(), corpus.all.clone());
    let options = TrainOptions {
        link: model.params().link(),
        pacing: model.pacing(),
        flash_budget: usize::MAX,
        effort: 0.25,
        ..TrainOptions::default()
    };
    let survey = Survey::new(&corpus, model.params().header.frames != 0);
    let workshop_at = |share: f64| {
        let rmse: Vec<f64> = model.rmse().iter().map(|rmse| rmse * share).collect();
        Ok::<_, Error>(Workshop::new(
            &corpus,
            &options,
            survey.front(&rmse, &[], &options)?,
        ))
    };

    let (workshop, rng) = (workshop_at(error_share)?, &mut StdRng::seed_from_u64(0));
    let mut starts = workshop.starts(1, rng)?;
    starts.retain(|start| {
        start.family != Family::Pca || rows >= ROWS_PER_DIMENSION * start.factors[0].rows.ncols()
    });
    let mut tried = workshop.try_starts(starts, rng)?;
    let mixed = workshop
        .best(tried.clone())
        .and_then(|best| with_mixed_channels(&best.classical.start, &workshop.training, rng));
    tried.extend(workshop.try_starts(Vec::from_iter(mixed), rng)?);
    let families = [Family::Wavelet, Family::Dct, Family::Pca, Family::Identity];
    let best = families.into_iter().filter_map(|family| {
        let members = tried.iter().filter(|t| t.classical.start.family == family);
        workshop.best(members.cloned().collect())
    });
    let best: Vec<_> = best.collect();

    let measure = |classical: Model, share: f64| {
        Evaluation::new(&classical, recording).map(|measured| RatePoint {
            error_share: share * measured.error_share,
            bits_per_sample: measured.bits_per_sample,
        })
    };
    let baselines = best.par_iter().map(|best| {
        let point = measure(workshop.model(&best.candidate), error_share)?;
        let at = |share: f64| Trial {
            bits: point.bits_per_sample,
            errors: vec![(share / error_share).powi(2)],
            ..Trial::default()
        };
        let elasticity = best.elasticity(workshop.front.unit_error);
        Ok(Baseline {
            family: best.classical.start.family,
            name: best.candidate.name.clone(),
            bits_per_sample: at(point.error_share).bits_at(&at(error_share), elasticity),
            points: vec![point],
        })
    });
    let mut baselines = baselines.collect::<Result<Vec<_>, Error>>()?;

    let starts: Vec<Start> = best.into_iter().map(|best| best.classical.start).collect();
    for share in further.iter().map(|multiple| multiple * error_share) {
        let workshop = workshop_at(share)?;
        for tried in workshop.try_starts(starts.clone(), rng)? {
            let point = measure(workshop.model(&tried.candidate), share)?;
            let family = tried.classical.start.family;
            let same = baselines.iter_mut().filter(|b| b.family == family);
            same.for_each(|baseline| baseline.points.push(point));
        }
    }
    baselines.sort_by(|a, b| a.bits_per_sample.total_cmp(&b.bits_per_sample));
    Ok(baselines)
}
