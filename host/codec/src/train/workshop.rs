//! Turns drafts into models, and tries them on data with real packets.

use lenc_shared::cost::{Activity, Cost};
use lenc_shared::params::MAX_KEY_INTERVAL;
use rand::rngs::StdRng;

use super::corpus::{Corpus, Signal, Stretches};
use super::front::Front;
use super::integer::IntegerMatrix;
use super::options::TrainOptions;
use super::promise::{self, Limits, WINDOW_BOUND};
use super::tables;
use super::trace::{Keys, Products, Trace};
use crate::draft::Draft;
use crate::model::{Description, Hold};
use crate::network::StoredNetwork;
use crate::{Error, Model, Pacing, TrainingRecord};

/// The most values that one trial encodes.
const TRIAL_VALUES: usize = 1 << 21;

/// A channel with less than this share of its squared error has nothing to give.
pub(super) const IDLE_ERROR: f64 = 0.05;

/// The data and the limits that all candidates share.
pub(super) struct Workshop<'a> {
    pub corpus: &'a Corpus<'a>,
    pub options: &'a TrainOptions,
    pub front: Front,
    pub training: Signal,
    pub validation: Signal,
}

/// An encoder and a decoder that are not yet a model.
#[derive(Clone)]
pub(super) struct Candidate {
    pub name: String,
    pub matrix: IntegerMatrix,
    pub draft: Draft,
    pub limits: Limits,
    pub network: Option<StoredNetwork>,
    pub hold: Hold,
}

/// How a model did on some data.
#[derive(Clone, Default)]
pub(super) struct Trial {
    /// Wire bits for each value.
    pub bits: f64,
    /// Each channel's mean squared error, as a share of the square of the one asked for.
    pub errors: Vec<f64>,
    /// Channels with a target of their own that they come nowhere near, such as constant ones.
    pub idle_channels: usize,
    pub plain_share: f64,
}

impl Trial {
    pub fn error(&self) -> f64 {
        self.errors.iter().sum::<f64>() / (self.errors.len() - self.idle_channels).max(1) as f64
    }

    /// The bits at the error of `other`, where they go with this power of the squared error.
    pub fn bits_at(&self, other: &Self, elasticity: f64) -> f64 {
        // Far below the target, a smaller error is worth nothing.
        self.bits * (self.error().max(0.2) / other.error().max(0.2)).powf(elasticity)
    }
}

impl<'a> Workshop<'a> {
    pub fn new(corpus: &'a Corpus<'a>, options: &'a TrainOptions, front: Front) -> Self {
        let signal = |part: &Stretches| Signal::new(&front.draft.params(), part);
        Self {
            training: signal(&corpus.training),
            validation: signal(&corpus.validation),
            corpus,
            options,
            front,
        }
    }

    /// The flash that is left beside `draft`, unless it breaks the budget for flash or RAM.
    pub fn spare_flash(&self, draft: &Draft) -> Option<usize> {
        let cost = Cost::estimate(&draft.params(), &Activity::default());
        let flash = self
            .options
            .flash_budget
            .checked_sub(cost.flash_bytes as usize);
        flash.filter(|_| cost.ram_bytes as usize <= self.options.ram_budget)
    }

    /// A candidate with a linear decoder, from a draft that has its rules and tables.
    pub fn candidate(
        &self,
        name: &str,
        matrix: &IntegerMatrix,
        draft: &Draft,
        restart_share: f64,
        bits_per_window: f64,
    ) -> Candidate {
        let mut draft = draft.clone();
        let payload =
            f64::from(self.options.pacing.packet_bytes) - self.options.link.overhead() as f64;
        let slot = self.uncapped().settings(
            draft.params().rows(),
            self.corpus.layout.rate,
            self.options.link,
        );
        let slot = slot
            .ok()
            .map(|settings| settings.slot_windows)
            .filter(|&windows| windows > 0);
        let end = (bits_per_window / (8.0 * payload))
            .min(1.0 / MAX_KEY_INTERVAL as f64)
            .max(slot.map_or(0.002, |w| 1.0 / f64::from(w)));
        let level = if self.options.pacing.bytes_per_second.is_some() {
            0.01
        } else {
            0.001
        };
        draft.header.modes = tables::odds([
            (1.0 - end).max(0.1),
            restart_share + 0.001,
            0.003,
            0.0005,
            level,
            end,
        ]);
        draft.header.key_interval = MAX_KEY_INTERVAL as u8;
        let limits = Limits::new(matrix);
        let window = limits.room(self.front.promised_error, matrix.rounding as f32);
        Candidate {
            name: name.to_owned(),
            matrix: matrix.clone(),
            limits,
            draft,
            network: None,
            hold: Hold {
                window,
                ..Hold::default()
            },
        }
    }

    /// Trials leave out the byte cap, which would hide what a candidate needs.
    fn uncapped(&self) -> Pacing {
        Pacing {
            bytes_per_second: None,
            ..self.options.pacing
        }
    }

    pub fn model(&self, candidate: &Candidate) -> Model {
        let mut draft = candidate.draft.clone();
        let values = draft.params().values();
        candidate
            .limits
            .write(&mut draft.header, values, &self.front);
        Model {
            words: draft.to_words(),
            description: Description {
                layout: self.corpus.layout.clone(),
                rmse: self.front.rmse.clone(),
                unit_error: self.front.unit_error,
                // A hair under, so that no rounding takes it past the multiple promised.
                unit_bound: 0.9999 * WINDOW_BOUND * self.front.promised_error,
                pacing: self.uncapped(),
                hold: candidate.hold,
                training: TrainingRecord::default(),
            },
            inverses: candidate.matrix.inverses.clone(),
            network: candidate.network.clone(),
        }
    }

    /// Gives `candidate` a network, trusted as far as it helps on validation data.
    pub fn attach(&self, candidate: &mut Candidate, network: StoredNetwork, rng: &mut StdRng) {
        candidate.network = Some(network);
        candidate.hold = promise::fit_hold(&self.model(candidate), &self.validation, rng);
        if candidate.hold.trust == 0.0 {
            candidate.network = None;
        }
    }

    pub fn trace(&self, draft: &Draft, signal: &Signal, values: usize, rng: &mut StdRng) -> Trace {
        let params = draft.params();
        let sample = signal.sample(
            params.rows(),
            2 * MAX_KEY_INTERVAL,
            (values / params.values()).clamp(32, 40_000),
            rng,
        );
        Trace::new(
            &params,
            &Products::new(&params, params.latents.len(), &sample),
            Keys::Restarts,
        )
    }

    pub fn trial(&self, candidate: &Candidate, data: &Stretches) -> Result<Trial, Error> {
        try_model(&self.model(candidate), data)
    }

    /// Makes the chains of packets as short as costs next to nothing, so that a loss takes less with it.
    pub fn shorten_chains(&self, candidate: &mut Candidate) -> Result<(), Error> {
        let bytes = |candidate: &Candidate| -> Result<f64, Error> {
            let model = self.model(candidate);
            let pieces = pieces(&self.corpus.all, model.params().values());
            pieces.iter().try_fold(
                0.0,
                |sum, piece| Ok(sum + model.encode(piece)?.len() as f64),
            )
        };
        // Who limits the latency cares about the length of a gap too.
        let allowance = if self.options.pacing.max_latency.is_some() {
            1.05
        } else {
            1.003
        };
        let least = bytes(candidate)?;
        for interval in [4, 8] {
            candidate.draft.header.key_interval = interval;
            // Equal bytes mean that no chain spans packets, until smaller ones are asked for.
            let now = bytes(candidate)?;
            if now != least && now <= allowance * least {
                return Ok(());
            }
        }
        candidate.draft.header.key_interval = MAX_KEY_INTERVAL as u8;
        Ok(())
    }
}

/// `data`, in a few long pieces from all over it if there is much of it.
fn pieces<'a>(data: &Stretches<'a>, window: usize) -> Stretches<'a> {
    let length = (TRIAL_VALUES / 4).next_multiple_of(window);
    // Between gaps, the cost of a partial window is part of the choice. At a lone end it is chance.
    let whole = if data.len() > 2 { 1 } else { window };
    let all = data
        .iter()
        .flat_map(|stretch| stretch[..stretch.len() / whole * whole].chunks(length));
    let total: usize = all.clone().map(<[f64]>::len).sum();
    all.step_by(total.div_ceil(TRIAL_VALUES * 3 / 2).max(1))
        .collect()
}

pub(super) fn try_model(model: &Model, data: &Stretches) -> Result<Trial, Error> {
    let channels = model.layout().channels();
    let (mut bytes, mut rows, mut plain, mut windows) = (0, 0, 0, 0);
    let mut errors = vec![0.0; channels];
    for piece in pieces(data, model.params().values()) {
        let stream = model.encode(piece)?;
        let (decoded, report) = model.decode(&stream)?;
        for (decoded, exact) in decoded
            .chunks_exact(channels)
            .zip(piece.chunks_exact(channels))
        {
            errors
                .iter_mut()
                .zip(decoded)
                .zip(exact)
                .for_each(|((sum, a), b)| *sum += (a - b) * (a - b));
        }
        (bytes, rows) = (bytes + stream.len(), rows + piece.len() / channels);
        (plain, windows) = (plain + report.plain_windows, windows + report.windows);
    }
    let asked = model.rmse().iter().cycle();
    let errors: Vec<f64> = errors
        .iter()
        .zip(asked)
        .map(|(sum, asked)| sum / rows as f64 / (asked * asked))
        .collect();
    let idle = errors
        .iter()
        .filter(|&&error| error < IDLE_ERROR && model.rmse().len() > 1);
    Ok(Trial {
        bits: 8.0 * bytes as f64 / (rows * channels) as f64,
        idle_channels: idle.count(),
        errors,
        plain_share: plain as f64 / windows as f64,
    })
}
