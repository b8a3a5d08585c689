//! Fits the probability tables, and the quantiser that goes with each.

use lenc_shared::params::{CLASSES, Table};
use lenc_shared::quantiser::{ROUNDING, STEP, TABLES_PER_OCTAVE, class_range};

use super::trace::Tally;

pub(super) const TABLES: usize = 60;
/// The table whose spread is one step.
pub(super) const UNIT_TABLE: f32 = 27.0;
/// The squared steps of error that one bit is worth.
pub(super) const STEPS_PER_BIT: f64 = 0.16;
/// How many symbols the smooth guess at a table counts for.
const PRIOR_SYMBOLS: f64 = 24.0;
/// The widest dead zone, in steps.
const WIDEST_DEAD_ZONE: f64 = 1.2;

/// The share of Student's t with four degrees of freedom that lies above `x`, and its density.
pub(super) fn tail(x: f32) -> (f32, f32) {
    let radius = (x * x + 4.0).sqrt();
    let inverse = radius.recip();
    // One less the sine, in a form that keeps its digits far out.
    let rest = 4.0 * inverse / (radius + x.abs());
    let far = 0.25 * rest * rest * (3.0 - rest);
    (
        if x < 0.0 { 1.0 - far } else { far },
        12.0 * inverse.powi(5),
    )
}

/// Tables for spreads that nothing has been counted for yet.
pub(super) fn smooth_tables(steps_per_bit: f64) -> Vec<Table> {
    let mut tables = vec![
        Table {
            first: STEP as u8,
            ..Table::default()
        };
        TABLES
    ];
    fit_odds(&mut tables, &[Tally::default(); TABLES]);
    tables
        .iter_mut()
        .for_each(|table| table.dead_zone = dead_zone(table, steps_per_bit));
    tables
}

pub(super) fn fit_odds(tables: &mut [Table], tallies: &[Tally]) {
    for (index, (table, tally)) in tables.iter_mut().zip(tallies).enumerate() {
        let spread = ((index as f32 - UNIT_TABLE) / TABLES_PER_OCTAVE as f32).exp2();
        let from = |class: usize| match class {
            0 => 1.0,
            CLASSES.. => 0.0,
            _ => 2.0 * f64::from(tail((class_range(class).0 as f32 - 0.5) / spread).0),
        };
        let counts = std::array::from_fn(|class| {
            tally.classes[class] + PRIOR_SYMBOLS * (from(class) - from(class + 1))
        });
        table.above = odds(counts);
    }
}

/// Puts magnitude 1 at its centroid, and the dead zone where the bits saved pay for the error.
pub(super) fn fit_quantisers(tables: &mut [Table], tallies: &[Tally]) {
    for (table, tally) in tables.iter_mut().zip(tallies) {
        let guess = f64::from(table.dead_zone.max(STEP as u8 / 2)) + 0.3 * f64::from(STEP);
        let centroid =
            (tally.first_sum + PRIOR_SYMBOLS * guess) / (tally.classes[1] + PRIOR_SYMBOLS);
        table.first = centroid
            .round()
            .clamp(0.7 * f64::from(STEP), f64::from(2 * STEP - ROUNDING))
            as u8;
        table.dead_zone = dead_zone(table, STEPS_PER_BIT);
    }
}

fn dead_zone(table: &Table, steps_per_bit: f64) -> u8 {
    let (zero, one) = (
        65536.0 - f64::from(table.above[0]),
        f64::from(table.above[0] - table.above[1]),
    );
    let extra_bits = (zero / one).log2() + 1.0;
    let first = f64::from(table.first) / f64::from(STEP);
    let steps = first / 2.0 + steps_per_bit * extra_bits / (2.0 * first);
    (steps.clamp(0.5, WIDEST_DEAD_ZONE) * f64::from(STEP)).round() as u8
}

/// The odds, out of 65536, of a class above each one. No class is impossible.
pub(super) fn odds<const N: usize>(counts: [f64; N]) -> [u16; N] {
    let total: f64 = counts.iter().sum();
    let (mut above, mut sum) = ([0; N], 0.0);
    for class in (0..N - 1).rev() {
        sum += counts[class + 1];
        let wanted = (sum / total * 65536.0).round() as u16;
        above[class] = wanted
            .min(u16::MAX - class as u16)
            .max(above[class + 1] + 1);
    }
    above
}
