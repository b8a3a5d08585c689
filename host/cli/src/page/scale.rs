//! Chart axes, and numbers as people read them.

use std::ops::Range;

use plotters::coord::combinators::LogCoord;
use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::IntoLogRange;

/// A number to about four significant digits, without trailing zeros.
pub fn readable(value: impl Into<f64>) -> String {
    let value: f64 = value.into();
    let rounded: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    match rounded.abs() {
        0.0 => "0".to_owned(),
        1e-3..1e4 => rounded.to_string(),
        1e4..1e9 => format!("{value:.0}"),
        _ => format!("{rounded:e}"),
    }
}

/// A linear or logarithmic axis behind one type, so that charts are drawn by one function.
#[derive(Clone)]
pub(super) struct Scale {
    pub range: Range<f64>,
    logarithmic: bool,
}

impl Scale {
    /// The axis that holds `values` with a little room around them.
    pub fn around(values: impl Iterator<Item = f64>, logarithmic: bool) -> Self {
        let positions = values.map(|value| if logarithmic { value.ln() } else { value });
        let bounds = positions
            .map(|position| (position, position))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = bounds.unwrap_or((0.0, 1.0));
        let varies = high - low > 1e-9 * high.abs();
        let room = if varies {
            0.04 * (high - low)
        } else {
            (0.04 * high.abs()).max(1.0)
        };
        let [start, end] = [low - room, high + room].map(|position| {
            if logarithmic {
                position.exp()
            } else {
                position
            }
        });
        Self {
            range: start..end,
            logarithmic,
        }
    }

    pub fn span(&self) -> f64 {
        self.range.end - self.range.start
    }

    /// Widens the axis about its middle.
    pub fn widen_to(&mut self, span: f64) {
        let extra = (span - self.span()) / 2.0;
        self.range = self.range.start - extra..self.range.end + extra;
    }

    fn linear(&self) -> RangedCoordf64 {
        self.range.clone().into()
    }

    fn log(&self) -> LogCoord<f64> {
        self.range.clone().log_scale().into()
    }
}

impl Ranged for Scale {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, limit: (i32, i32)) -> i32 {
        if self.logarithmic {
            self.log().map(value, limit)
        } else {
            self.linear().map(value, limit)
        }
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let most = hint.max_num_points();
        if !self.logarithmic || self.range.end < 5.0 * self.range.start {
            return self.linear().key_points(most);
        }
        // plotters marks whole decades only, which leaves a short axis bare.
        let decades =
            self.range.start.log10().floor() as i32..=self.range.end.log10().ceil() as i32;
        let marks =
            decades.flat_map(|decade| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(decade)));
        let marks: Vec<f64> = marks.filter(|mark| self.range.contains(mark)).collect();
        if marks.len() <= most {
            marks
        } else {
            self.log().key_points(most)
        }
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}
