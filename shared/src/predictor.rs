//! Predicts each latent's mean and spread from the symbols before it.
//!
//! The mean is a sum over a few taps. The spread comes from the magnitudes of a few neighbours
//! or, where the model has one, from a small hidden state, which then corrects the mean too.

use crate::kernel::{add_weighted, rectified_dot, saturate};
use crate::params::{Latent, Params, Table};
use crate::quantiser::{Level, STEP, class_of};

/// The hidden state's length is a multiple of this.
pub const HIDDEN_MULTIPLE: usize = 8;
/// The running mean of the magnitudes forgets with a time constant of two to this power.
pub const ACTIVITY_SHIFT: u32 = 4;
/// The largest symbol that the hidden state tells from larger ones.
pub const HIDDEN_SYMBOL_LIMIT: i32 = 127;

/// Sixteen times the square root of a typical magnitude of each class.
const COMPANDED: [u8; 17] = [
    0, 16, 23, 28, 34, 41, 49, 59, 70, 84, 100, 119, 142, 168, 201, 239, 255,
];

/// A symbol's magnitude as contexts see it.
pub fn compand(magnitude: u32) -> u8 {
    COMPANDED.get(class_of(magnitude)).copied().unwrap_or(255)
}

/// Expands [`crate::params::Rule::base`], a float of four bits and four, to the scale of a weighted magnitude.
pub fn base_magnitude(base: u8) -> u32 {
    ((16 + u32::from(base & 15)) << (base >> 4)) >> 4
}

/// The table for an expected companded magnitude in Q7.
pub fn table_for(expected: u32) -> usize {
    // Large magnitudes go with the root of the spread, so they get twice the tables.
    const KNEE: u32 = 1 << 10;
    let bits = expected.max(1).ilog2();
    let eighths = (8 * bits + ((expected << 3 >> bits) & 7)) as usize;
    match expected {
        ..KNEE => eighths / 4,
        _ => eighths - 6 * KNEE.ilog2() as usize,
    }
}

/// What the predictor expects of one latent.
pub struct Expectation<'a> {
    /// Which latent.
    pub latent: &'a Latent,
    /// Its mean, in 64ths of a step.
    pub mean: i32,
    /// Its table.
    pub table: &'a Table,
    /// That table's index.
    pub table_index: usize,
}

impl Expectation<'_> {
    /// The latent that `symbol` stands for.
    pub fn restore(&self, symbol: i32, level: Level) -> i32 {
        let size = level.widen(self.table.restore(symbol.unsigned_abs())) as i32;
        self.mean.wrapping_add(size.wrapping_mul(symbol.signum()))
    }
}

/// What the symbols so far have left behind.
pub struct Predictor<'a> {
    hidden: &'a mut [i16],
    carried: &'a mut [i16],
    /// Each latent's latest value, in Q3 steps.
    values: &'a mut [i16],
    /// Each latent's latest companded magnitude.
    magnitudes: &'a mut [u8],
}

impl<'a> Predictor<'a> {
    /// `None` if `memory` is shorter than [`Params::predictor_words`].
    pub fn new(params: &Params, memory: &'a mut [u32]) -> Option<Self> {
        let mut halves: &mut [i16] = bytemuck::cast_slice_mut(memory);
        let hidden = halves.split_off_mut(..params.hidden())?;
        let carried = halves.split_off_mut(..params.hidden())?;
        let values = halves.split_off_mut(..params.latents.len())?;
        let magnitudes = bytemuck::cast_slice_mut(halves).get_mut(..params.latents.len())?;
        Some(Self {
            hidden,
            carried,
            values,
            magnitudes,
        })
    }

    /// By how many steps in all these latents, indexed by source, differ from the latest ones.
    pub fn change(&self, params: &Params, latents: &[i32]) -> u32 {
        let pairs = params.latents.iter().zip(&*self.values);
        pairs.fold(0, |sum, (latent, &latest)| {
            let now = latents.get(usize::from(latent.source)).map_or(0, |&v| v);
            sum.saturating_add(now.abs_diff(i32::from(latest) << 3) / STEP)
        })
    }

    /// Goes through one window. `choose` gives each latent's symbol.
    #[inline(always)]
    pub fn window(
        &mut self,
        params: &Params,
        key: bool,
        level: Level,
        mut choose: impl FnMut(&Expectation) -> i32,
    ) {
        self.begin(params, key);
        let (key_rules, next_rules) = params.rules.split_at(params.rules.len() / 2);
        let (rules, first_tap, first_neighbour) = match key {
            true => (key_rules, 0, 0),
            false => (
                next_rules,
                params.header.key_taps,
                params.header.key_neighbours,
            ),
        };
        let mut taps = params.taps.get(first_tap as usize..).unwrap_or_default();
        let mut neighbours = params
            .neighbours
            .get(first_neighbour as usize..)
            .unwrap_or_default();
        let (mut weights, units) = (params.hidden_weights, self.hidden.len());
        let mut activity = 0u32;

        for (index, (latent, rule)) in params.latents.iter().zip(rules).enumerate() {
            let mut mean = i32::from(rule.centre) << 3;
            for tap in taps.split_off(..rule.taps.into()).unwrap_or_default() {
                let value = self.values.get(usize::from(tap.latent)).map_or(0, |&v| v);
                mean += (i32::from(value) * i32::from(tap.weight)) >> 9;
            }
            let mut vector = || weights.split_off(..units).unwrap_or_default();
            let (to_mean, to_table) = (vector(), vector());
            let (from_symbol, from_magnitude) = (vector(), vector());
            let table_index = if units > 0 {
                mean = mean
                    .wrapping_add(rectified_dot(to_mean, self.hidden) >> (latent.mean_shift & 31));
                let quarters = i32::from(rule.base) + (rectified_dot(to_table, self.hidden) >> 10);
                (quarters >> 2).max(0) as usize
            } else {
                let mut expected =
                    base_magnitude(rule.base) + ((activity * u32::from(rule.activity)) >> 8);
                for neighbour in neighbours
                    .split_off(..rule.neighbours.into())
                    .unwrap_or_default()
                {
                    let magnitude = self.magnitudes.get(neighbour.latent()).map_or(0, |&m| m);
                    expected += u32::from(magnitude) * u32::from(neighbour.weight);
                }
                table_for(expected)
            };
            let table_index = table_index.saturating_sub(level.tables());
            let table_index = table_index.min(params.tables.len().wrapping_sub(1));
            let Some(table) = params.tables.get(table_index) else {
                return;
            };

            let expectation = Expectation {
                latent,
                mean,
                table,
                table_index,
            };
            let symbol = choose(&expectation);
            let (mut value, mut magnitude) = (mean, 0);
            if symbol != 0 {
                value = expectation.restore(symbol, level);
                let size = level.widen(symbol.unsigned_abs());
                magnitude = compand(size);
                let symbol = size.min(HIDDEN_SYMBOL_LIMIT as u32) as i16 * symbol.signum() as i16;
                let magnitude = i16::from(magnitude >> 2);
                add_weighted(
                    self.hidden,
                    (from_symbol, symbol),
                    (from_magnitude, magnitude),
                );
            }
            activity += (u32::from(magnitude) << 8) >> ACTIVITY_SHIFT;
            activity -= activity.div_ceil(1 << ACTIVITY_SHIFT);
            if let (Some(latest), Some(size)) =
                (self.values.get_mut(index), self.magnitudes.get_mut(index))
            {
                (*latest, *size) = (saturate(value.wrapping_add(4) >> 3), magnitude);
            }
        }
    }

    fn begin(&mut self, params: &Params, key: bool) {
        let (start, bias) = params.hidden_start.split_at(params.hidden_start.len() / 2);
        if key {
            self.values.fill(0);
            self.magnitudes.fill(0);
            for (unit, &start) in self.hidden.iter_mut().zip(start) {
                *unit = start;
            }
            return;
        }
        let mut carry = params.hidden_carry;
        for (unit, &bias) in self.carried.iter_mut().zip(bias) {
            let row = carry.split_off(..self.hidden.len()).unwrap_or_default();
            *unit = saturate(i32::from(bias) + (rectified_dot(row, self.hidden) >> 6));
        }
        for (unit, &carried) in self.hidden.iter_mut().zip(&*self.carried) {
            *unit = carried;
        }
    }
}
