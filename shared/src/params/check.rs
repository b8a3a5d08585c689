//! Checks that parameters agree with themselves.

use super::{Params, ParamsError, Rule};
use crate::kernel::{STRIP_COLUMNS, STRIP_ROWS, strip_words};
use crate::predictor::HIDDEN_MULTIPLE;

/// The most values in a window.
pub const MAX_WINDOW_VALUES: usize = 16_384;
/// The most factors of a matrix.
pub const MAX_STAGES: usize = 3;
/// The most units in the predictor's hidden state.
pub const MAX_HIDDEN: usize = 64;
/// The most windows that depend on one another across packets.
pub const MAX_KEY_INTERVAL: usize = 16;

impl Params<'_> {
    /// Refuses parameters whose sizes or indices do not fit together.
    pub fn check(&self) -> Result<(), ParamsError> {
        self.check_window()?;
        self.check_matrix()?;
        self.check_predictor()?;
        let header = self.header;
        require(falls_to_zero(&header.modes), "mode table")?;
        let tables = (1..=256).contains(&self.tables.len());
        let odds = self.tables.iter().all(|table| falls_to_zero(&table.above));
        require(tables && odds, "probability tables")?;
        require((1..=1 << 14).contains(&header.plain_step), "plain step")?;
        let interval = usize::from(header.key_interval);
        require((1..=MAX_KEY_INTERVAL).contains(&interval), "key interval")
    }

    fn check_window(&self) -> Result<(), ParamsError> {
        let channels = self.channels.len();
        let values = self.rows().saturating_mul(channels);
        require((1..=MAX_WINDOW_VALUES).contains(&values), "window size")?;
        let mut ranges = self.channels.iter();
        let ranges = ranges.all(|c| c.low <= c.high && c.offset.unsigned_abs() <= 1 << 30);
        let gains = [0, channels].contains(&self.gains.len()) && !self.gains.contains(&0);
        let floats = [0, channels].contains(&self.floats.len())
            && (self.floats.iter()).all(|f| f.origin.is_finite() && f.counts_per_value.is_normal());
        require(ranges && gains && floats, "channels")
    }

    fn check_matrix(&self) -> Result<(), ParamsError> {
        require(self.stages.len() <= MAX_STAGES, "matrix stages")?;
        let (mut strips, mut length) = (self.strips, self.values());
        for stage in self.stages {
            let (columns, repeats) = (usize::from(stage.columns), usize::from(stage.repeats));
            let own = strips.split_off(..stage.strips.into());
            let own = own.ok_or(ParamsError("matrix strips"))?;
            let mut rows = 0;
            for strip in own {
                let width = usize::from(strip.columns);
                let end = (strip.weights as usize).saturating_add(strip_words(width));
                let fits = width > 0
                    && width.is_multiple_of(STRIP_COLUMNS)
                    && usize::from(strip.start) + width < columns + STRIP_COLUMNS
                    && (1..=STRIP_ROWS).contains(&(strip.rows as usize))
                    && end <= self.weights.len();
                require(fits, "matrix strips")?;
                rows += strip.rows as usize;
            }
            let square = rows == columns || self.stages.len() == 1 && repeats == 1;
            let fits = columns * repeats == length && (1..=columns).contains(&rows);
            require(square && fits && stage.shift < 32, "matrix stages")?;
            length = rows * repeats;
        }
        let mut latents = self.latents.iter();
        let sources = latents.all(|l| usize::from(l.source) < length && l.gain > 0);
        let whole = strips.is_empty() && self.latents.len() == length;
        require(whole && sources, "latents")?;
        let rows = if length == self.values() { 0 } else { length };
        let blocks = self
            .triangles()
            .fold((0, 0), |(rows, words), (order, entries)| {
                (rows + order, words + 1 + entries.len())
            });
        require(blocks == (rows, self.whitening.len()), "whitening")
    }

    fn check_predictor(&self) -> Result<(), ParamsError> {
        let (latents, hidden) = (self.latents.len(), self.hidden());
        let totals = |rules: &[Rule]| {
            let counts = rules
                .iter()
                .map(|r| (usize::from(r.taps), usize::from(r.neighbours)));
            counts.fold((0, 0), |sum, count| (sum.0 + count.0, sum.1 + count.1))
        };
        let key = (
            self.header.key_taps as usize,
            self.header.key_neighbours as usize,
        );
        let rules = self.rules.len() == 2 * latents
            && totals(&self.rules[..latents]) == key
            && totals(self.rules) == (self.taps.len(), self.neighbours.len())
            && self.taps.iter().all(|t| usize::from(t.latent) < latents)
            && self.neighbours.iter().all(|n| n.latent() < latents);
        require(rules, "prediction rules")?;
        let network = hidden <= MAX_HIDDEN
            && hidden.is_multiple_of(HIDDEN_MULTIPLE)
            && self.hidden_start.len() == 2 * hidden
            && self.hidden_carry.len() == hidden * hidden
            && self.hidden_weights.len() == 4 * hidden * latents
            && self.latents.iter().all(|latent| latent.mean_shift < 32);
        require(network, "hidden state")
    }
}

fn falls_to_zero(above: &[u16]) -> bool {
    above.is_sorted_by(|a, b| a > b) && above.last() == Some(&0)
}

fn require(holds: bool, part: &'static str) -> Result<(), ParamsError> {
    if holds {
        Ok(())
    } else {
        Err(ParamsError(part))
    }
}
