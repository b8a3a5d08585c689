//! Fits the step, the prediction and the tables to a fixed square matrix.

mod rules;

use lenc_shared::params::{Neighbour, Rule};
use lenc_shared::predictor::base_magnitude;
use rand::rngs::StdRng;

use super::corpus::Signal;
use super::front::Front;
use super::integer::IntegerMatrix;
use super::neighbours::Spread;
use super::starts::Start;
use super::tables::{self, STEPS_PER_BIT};
use super::taps::Mean;
use super::trace::{Keys, Products, Trace, add_tallies};
use crate::draft::Draft;

/// Windows in a sampled run, as many as may follow a key window across packets.
pub(super) const RUN: usize = lenc_shared::params::MAX_KEY_INTERVAL;
/// About how often the key rules are used, beside the others.
const KEY_SHARE: f32 = 0.15;
/// The widest step, as a multiple of the error asked for. Wider ones would trip the guard.
const WIDEST_STEP: f64 = 14.0;

/// One kind of window's rules, and the sources that they may use.
#[derive(Clone, Default)]
struct Rules {
    means: Vec<Mean>,
    spreads: Vec<Spread>,
    tap_sources: Vec<Vec<usize>>,
    neighbour_sources: Vec<Vec<usize>>,
}

/// A classical start on its way to becoming an encoder.
#[derive(Clone)]
pub(super) struct Classical {
    pub start: Start,
    pub matrix: IntegerMatrix,
    pub draft: Draft,
    /// In units.
    pub step: f64,
    /// The share of the windows within a run that restart.
    pub restart_share: f64,
    unit_error: f64,
    order: Vec<usize>,
    /// For key windows, then for predicted ones.
    rules: [Rules; 2],
}

impl Classical {
    pub fn new(front: &Front, start: Start) -> Option<Self> {
        let mut draft = front.draft.clone();
        (draft.header.rows, draft.header.planar) = (start.rows as u32, start.planar.into());
        draft.header.restart_change = u32::MAX;
        draft.tables = tables::smooth_tables(STEPS_PER_BIT);
        let matrix = IntegerMatrix::new(
            draft,
            &start
                .factors
                .iter()
                .map(|basis| &basis.rows)
                .collect::<Vec<_>>(),
        )?;
        let count = matrix.reach.len();
        let rules = Rules {
            means: vec![Mean::default(); count],
            spreads: vec![Spread::default(); count],
            ..Rules::default()
        };
        let mut classical = Self {
            draft: matrix.draft.clone(),
            step: 4.0 * f64::from(front.unit_error),
            restart_share: 0.0,
            unit_error: front.unit_error.into(),
            order: (0..count).collect(),
            rules: [rules.clone(), rules],
            start,
            matrix,
        };
        classical.write();
        (classical.matrix.rounding < 0.7 * classical.unit_error).then_some(classical)
    }

    /// Fits everything to about `values` of `signal`, for a mean squared error of `error` times
    /// the one asked for. The parameters may grow by `spare_bytes` beyond those of a new one.
    pub fn fit(
        &mut self,
        signal: &Signal,
        values: usize,
        error: f64,
        spare_bytes: usize,
        rng: &mut StdRng,
    ) {
        let width = self.order.len();
        let sample = signal.sample(
            self.start.rows,
            RUN,
            (values / width).clamp(64, 50_000),
            rng,
        );
        let products = Products::new(&self.draft.params(), width, &sample);
        drop(sample);
        let wanted = error * self.unit_error.powi(2);
        let fresh = self.rules[0].tap_sources.is_empty();
        if fresh {
            self.order = self.order_by_energy(&products);
            self.step = self.first_step(&products, wanted);
        }
        // Key windows are rare, and get a smaller sample.
        let runs = products
            .values
            .chunks(width * products.run)
            .step_by(if products.windows() > 1000 { 2 } else { 1 });
        let few = Products {
            values: runs.flatten().copied().collect(),
            ..products
        };

        let mut slope = 1.2;
        let mut last: Option<(f64, f64)> = None;
        for round in 0..if fresh { 3 } else { 4 } {
            let mut tallies = vec![Default::default(); tables::TABLES];
            for (kind, products, share) in [(0, &few, KEY_SHARE), (1, &products, 1.0)] {
                let trace = self.fit_rules(kind, products, round, fresh, spare_bytes);
                add_tallies(&mut tallies, &trace.tallies, share.into());
            }
            tables::fit_odds(&mut self.draft.tables, &tallies);
            if round < if fresh { 2 } else { 3 } {
                tables::fit_quantisers(&mut self.draft.tables, &tallies);
                if round == 0 {
                    self.choose_restart(&few);
                }
                let error = Trace::new(&self.draft.params(), &products, Keys::Restarts)
                    .error()
                    .max(1e-9)
                    * self.step.powi(2);
                if let Some((step, before)) =
                    last.filter(|(step, _)| (self.step / step).ln().abs() > 0.04)
                {
                    slope = ((error / before).ln() / (self.step / step).ln()).clamp(0.6, 2.0);
                }
                last = Some((self.step, error));
                self.set_step(self.step * (wanted / error).powf(1.0 / slope).clamp(0.6, 1.6));
            }
        }
    }

    fn set_step(&mut self, step: f64) {
        let step = step.clamp(self.unit_error, WIDEST_STEP * self.unit_error);
        let ratio = self.step / step;
        for mean in self.rules.iter_mut().flat_map(|rules| &mut rules.means) {
            mean.centre *= ratio as f32;
        }
        if self.draft.header.restart_change < u32::MAX {
            self.draft.header.restart_change =
                (f64::from(self.draft.header.restart_change) * ratio) as u32;
        }
        self.step = step;
        self.write();
    }

    /// Strong bands go first, so that weak ones can take their context from them.
    fn order_by_energy(&self, products: &Products) -> Vec<usize> {
        // Each stage's bands become the leading digit of its outputs' classes.
        let channels = self.draft.channels.len();
        let mut classes: Vec<usize> = match self.start.planar && self.draft.header.frames == 0 {
            true => (0..products.width).map(|at| at / self.start.rows).collect(),
            false => vec![0; products.width],
        };
        let mut count = channels;
        for basis in &self.start.factors {
            let inputs = || classes.iter().step_by(basis.rows.ncols());
            classes = basis
                .bands
                .iter()
                .flat_map(|band| inputs().map(move |class| band * count + class))
                .collect();
            count *= basis.bands.len();
        }
        let mut energies = std::collections::BTreeMap::<usize, (f64, f64)>::new();
        for (source, &class) in classes.iter().enumerate() {
            let column = || {
                products
                    .values
                    .iter()
                    .skip(source)
                    .step_by(products.width)
                    .take(2000)
                    .map(|&p| f64::from(p))
            };
            let mean = column().sum::<f64>() / column().count() as f64;
            let energy = energies.entry(class).or_default();
            energy.0 += column().map(|p| (p - mean).abs()).sum::<f64>() * self.matrix.reach[source];
            energy.1 += 1.0;
        }
        let energy = |source: usize| energies[&classes[source]].0 / energies[&classes[source]].1;
        let mut order: Vec<usize> = (0..products.width).collect();
        order.sort_by(|&a, &b| {
            energy(b)
                .total_cmp(&energy(a))
                .then(classes[a].cmp(&classes[b]))
        });
        order
    }

    fn first_step(&self, products: &Products, wanted: f64) -> f64 {
        let some = products
            .values
            .iter()
            .zip(self.matrix.reach.iter().cycle())
            .step_by((products.values.len() / 50_000) | 1);
        let values: Vec<f32> = some
            .map(|(&product, reach)| (f64::from(product) * reach) as f32)
            .collect();
        step_for_error(&values, wanted).clamp(self.unit_error, WIDEST_STEP * self.unit_error)
    }

    /// Brings the draft up to date with the step and the rules.
    fn write(&mut self) {
        self.matrix
            .set_steps(&mut self.draft, &self.order, |source| {
                self.step / self.matrix.reach[source]
            });
        let draft = &mut self.draft;
        (draft.rules, draft.taps, draft.neighbours) = Default::default();
        let seventh = |weight: f32| (weight * 128.0).round() as u8;
        for rules in &self.rules {
            (draft.header.key_taps, draft.header.key_neighbours) =
                (draft.taps.len() as u32, draft.neighbours.len() as u32);
            for (mean, spread) in rules.means.iter().zip(&rules.spreads) {
                let before = draft.neighbours.len();
                let neighbours = spread
                    .neighbours
                    .iter()
                    .map(|n| Neighbour::new(n.0 as u16, seventh(n.1)));
                draft
                    .neighbours
                    .extend(neighbours.filter(|neighbour| neighbour.weight > 0));
                let rule = Rule {
                    base: (0..u8::MAX)
                        .find(|&base| base_magnitude(base) as f32 >= spread.base * 124.0)
                        .unwrap_or(u8::MAX),
                    activity: seventh(spread.activity),
                    neighbours: (draft.neighbours.len() - before) as u8,
                    ..mean.write(&mut draft.taps)
                };
                draft.rules.push(rule);
            }
        }
    }
}

/// The step at which a dead-zone quantiser gives `values` this mean squared error.
pub(super) fn step_for_error(values: &[f32], wanted: f64) -> f64 {
    let (mut low, mut high) = (wanted.sqrt(), 64.0 * wanted.sqrt());
    for _ in 0..12 {
        let step = (low * high).sqrt() as f32;
        let errors = values
            .iter()
            .map(|v| v.abs() / step)
            .map(|v| if v < 0.7 { v } else { v - v.round() });
        let error = errors.map(|e| f64::from(e * step).powi(2)).sum::<f64>() / values.len() as f64;
        *(if error < wanted { &mut low } else { &mut high }) = step.into();
    }
    low
}
