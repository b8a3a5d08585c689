//! From recordings to a model.
//!
//! Classical matrices are tried first. A learned matrix must then beat the best of them on
//! validation data, with real packets; if it does not, the classical one gets a network instead.

mod aim;
mod baselines;
mod bases;
mod classical;
mod columns;
mod context;
mod corpus;
mod descent;
mod design;
mod front;
mod integer;
mod joint;
mod learning;
mod neighbours;
mod options;
mod projection;
mod promise;
mod refine;
mod search;
mod shapes;
mod spikes;
mod starts;
mod tables;
mod taps;
mod trace;
mod variation;
mod workshop;

use lenc_recording::Recording;
use lenc_shared::cost::sharp_samples;
use lenc_shared::params::MAX_WINDOW_VALUES;
use rand::SeedableRng;
use rand::rngs::StdRng;

pub use baselines::{Baseline, RatePoint, baselines};
pub use corpus::MIN_TRAINING_ROWS;
pub use options::{Progress, Target, TrainOptions};
pub use starts::Family;

use crate::network::Network;
use crate::{Error, Model, TrainingRecord};
use corpus::{Corpus, Signal};
use front::Survey;
use options::Phase;
use workshop::{Trial, Workshop, try_model};

/// A learned matrix with this gain over the best classical one need not face that one with a network.
const CLEAR_GAIN: f64 = 1.5;

/// Trains a model. The recordings are separate: no window spans two, or a row with a NaN.
pub fn train(
    recordings: &[Recording],
    options: &TrainOptions,
    progress: &Progress,
) -> Result<Model, Error> {
    let device = options.backend.device()?.autodiff();
    let corpus = Corpus::new(recordings)?;
    check(&corpus, options)?;
    let (phase, rng) = (
        Phase::whole(progress),
        &mut StdRng::seed_from_u64(options.seed),
    );
    phase.report(0, 1, "trying classical transforms");

    let survey = Survey::new(&corpus, options.frames || corpus.layout.shape.len() > 1);
    let front = survey.front(&survey.rmse(&options.target)?, &[], options)?;
    let mut workshop = Workshop::new(&corpus, options, front);
    let mut classical = workshop.best_classical(rng)?;
    let mut learning = true;
    if options.target == Target::Bytes {
        (workshop, classical) = workshop.fill_cap(&survey, classical, 1.0, rng)?;
        // What learning saves can be spent on a smaller error.
        let early = workshop.learn(&classical, true, &device, rng, phase.part(0.05, 0.1))?;
        let gain = early.map_or(0.0, |(_, trial)| {
            classical.gain(&trial, workshop.front.unit_error)
        });
        learning = gain > 1.0;
        (workshop, _) = workshop.fill_cap(&survey, classical, gain.max(1.0), rng)?;
        classical = workshop.best_classical(rng)?;
    } else if workshop.front.rmse.len() > 1 {
        (workshop, classical) = workshop.balance(&survey, classical, rng)?;
    }

    let learned = if learning {
        workshop.learn(&classical, false, &device, rng, phase.part(0.1, 0.98))?
    } else {
        None
    };
    let gain = |trial: &Trial| classical.gain(trial, workshop.front.unit_error);
    let (learned_matrix, (mut candidate, unseen)) = match learned {
        Some(learned) if gain(&learned.1) > CLEAR_GAIN => (true, learned),
        _ => {
            let (refined, trial) =
                workshop.refine(&classical, &device, rng, phase.part(0.2, 0.9))?;
            match learned {
                Some(learned) if gain(&learned.1) > 1.03 * gain(&trial) => (true, learned),
                _ => {
                    phase.report(9, 10, "fitting the entropy coder");
                    (
                        false,
                        (
                            workshop.finish(classical.clone(), (refined, &trial), rng)?,
                            trial,
                        ),
                    )
                }
            }
        }
    };
    workshop.shorten_chains(&mut candidate)?;

    let mut model = workshop.model(&candidate);
    model.set_pacing(options.pacing, None)?;
    let trial = try_model(&model, &corpus.all)?;
    let params = model.params();
    let sample = workshop
        .training
        .sample(params.rows(), 1, 1 + (1 << 20) / params.values(), rng);
    let sharp: Vec<usize> = sample
        .values
        .chunks_exact(params.values())
        .map(|window| sharp_samples(&params, window))
        .collect();
    model.description.training = TrainingRecord {
        sharp_share: sharp.iter().filter(|&&count| count > 0).count() as f64 / sharp.len() as f64,
        sharp_per_window: sharp.iter().sum::<usize>() as f64 / sharp.len() as f64,
        start: candidate.name.clone(),
        learned_matrix,
        bytes_per_window: trial.bits / 8.0 * model.params().values() as f64,
        nonzero_share: workshop
            .trace(&candidate.draft, &workshop.training, 1 << 19, rng)
            .nonzero_share(),
        error_share: workshop
            .trial(&candidate, &corpus.validation)?
            .error()
            .sqrt(),
        gain_over_classical: gain(&unseen),
    };
    Ok(model)
}

fn check(corpus: &Corpus, options: &TrainOptions) -> Result<(), Error> {
    let channels = corpus.channels();
    let problem = if channels > MAX_WINDOW_VALUES {
        format!("a row has {channels} values, and a window holds at most {MAX_WINDOW_VALUES}")
    } else if options.target == Target::Bytes && options.pacing.bytes_per_second.is_none() {
        "a byte target needs --bytes-per-second".to_owned()
    } else if !(0.001..=100.0).contains(&options.effort) {
        "--effort must lie between 0.001 and 100".to_owned()
    } else {
        return crate::Pacing {
            bytes_per_second: None,
            ..options.pacing
        }
        .settings(1, corpus.layout.rate, options.link)
        .and(options.pacing.longest_wait(corpus.layout.rate))
        .map(drop);
    };
    Err(Error::Options(problem))
}

/// Trains `model`'s decoder further on `recordings`, with the effort, seed and backend of
/// `options`. The encoder and its id stay as they are, and so does the decoder unless the new one
/// is better on the recordings' end. Also gives the new RMS error there, as a share of the old.
pub fn improve_decoder(
    model: &Model,
    recordings: &[Recording],
    options: &TrainOptions,
    progress: &Progress,
) -> Result<(Model, f64), Error> {
    let device = options.backend.device()?.autodiff();
    let corpus = Corpus::new(recordings)?;
    model.check_layout(&corpus.layout)?;
    check(&corpus, options)?;
    let params = model.params();
    if corpus.longest_window() < params.rows() {
        let rows = corpus
            .all
            .iter()
            .map(|stretch| stretch.len() / corpus.channels())
            .max()
            .unwrap_or(0);
        return Err(Error::TooLittleData {
            rows,
            needed: 21 * params.rows(),
        });
    }
    let rng = &mut StdRng::seed_from_u64(options.seed);
    let [training, validation] =
        [&corpus.training, &corpus.validation].map(|part| Signal::new(&params, part));
    let (network, rate) = match &model.network {
        Some(stored) => (Network::from_stored(stored, &device), 0.3),
        None => (
            Network::untrained(
                shapes::behind_classical(model, &training, rng),
                rng,
                &device,
            ),
            1.0,
        ),
    };
    let refinement = refine::Refinement {
        model,
        training: &training,
        validation: &validation,
        effort: 0.5 * options.effort,
        variation: variation::Variation::SLIGHT,
        rate,
    };
    let mut improved = model.clone();
    improved.network = refinement.run(network, rng, Phase::whole(progress));
    improved.description.hold = promise::fit_hold(&improved, &validation, rng);
    let share = try_model(&improved, &corpus.validation)?.error()
        / try_model(model, &corpus.validation)?.error();
    Ok(if share < 1.0 {
        (improved, share.sqrt())
    } else {
        (model.clone(), 1.0)
    })
}
