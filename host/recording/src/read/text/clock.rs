//! Tells time and index columns from signals, and takes the rate from them.
//!
//! A column with a name is a clock only if both its name and its values say so. Without names, only
//! a column at the edge of the table that rises steadily over many rows is one.

use super::rate::Pace;
use super::stamp::Reading;
use super::survey::{Column, Content};
use super::units;

const TIME_WORDS: [&str; 16] = [
    "time",
    "timestamp",
    "timestamps",
    "datetime",
    "date",
    "epoch",
    "elapsed",
    "uptime",
    "unixtime",
    "millis",
    "micros",
    "seconds",
    "zeit",
    "tempo",
    "temps",
    "tiempo",
];
const INDEX_WORDS: [&str; 21] = [
    "index", "idx", "i", "n", "no", "nr", "num", "number", "id", "counter", "count", "sample",
    "samples", "seq", "sequence", "frame", "row", "packet", "unnamed", "tick", "ticks",
];
const MIN_ROWS_FIRST_COLUMN: usize = 16;
const MIN_ROWS_LAST_COLUMN: usize = 100;

#[derive(Default)]
pub(super) struct Timing {
    pub rate: Option<f64>,
    /// Where the rate comes from, or why there is none.
    pub note: Option<String>,
    pub watch: Option<Watch>,
}

/// The columns in which to look for jumps while the rows are read.
pub(super) struct Watch {
    /// Their values add up.
    pub columns: ClockColumns,
    pub longest_step: f64,
}

struct Clock {
    column: usize,
    pace: Pace,
    unit: Unit,
}

/// The length of a clock's unit in seconds.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Stated(f64),
    Assumed(f64),
    Unknown,
    Rows,
}

/// Marks the clocks in `table`. A clock of known unit wins over a `stated` rate, and that over a guess.
pub(super) fn find(table: &mut [Column], has_header: bool, stated: Option<f64>) -> Timing {
    let stamps = stamps(table);
    let mut clocks = if has_header || table.iter().any(|column| !column.name.is_empty()) {
        named_clocks(table)
    } else if stamps.is_none() {
        nameless_clocks(table)
    } else {
        Vec::new()
    };
    // After the time column that lenc itself writes, all is signal.
    if table
        .first()
        .is_some_and(|first| (&*first.name, &*first.unit) == ("time", "s"))
        && clocks
            .first()
            .is_some_and(|clock| clock.column == 0 && clock.pace.is_even)
    {
        clocks.truncate(1);
    }
    let numeric = table
        .iter()
        .filter(|column| !numbers(column).is_empty())
        .count();
    if clocks.len() == numeric
        && clocks
            .last()
            .is_some_and(|last| numeric > 1 || !matches!(last.unit, Unit::Stated(_)))
    {
        clocks.pop();
    }
    for column in table.iter_mut().filter(|column| is_stopped_clock(column)) {
        column.content = Content::Time;
    }
    for clock in &clocks {
        table[clock.column].content = if clock.unit == Unit::Rows {
            Content::Index
        } else {
            Content::Time
        };
    }
    let rank = |clock: &&Clock| match clock.unit {
        Unit::Stated(_) => (0, clock.pace.still > 0.1),
        Unit::Assumed(_) => (2, clock.pace.still > 0.1),
        Unit::Unknown => (3, false),
        Unit::Rows => (4, false),
    };
    let best = clocks.iter().min_by_key(rank);
    if let Some((pace, columns)) =
        stamps.filter(|_| best.is_none_or(|clock| rank(&clock) != (0, false)))
    {
        let watch = Some(Watch {
            columns,
            longest_step: pace.longest_step,
        });
        return Timing {
            rate: Some(pace.rate(1.0)),
            note: Some("rate from the time stamps".to_owned()),
            watch,
        };
    }
    let column = best.map_or(0, |clock| clock.column + 1);
    let (rate, note) = match (best.map(|clock| (clock.unit, clock.pace)), stated) {
        (Some((Unit::Stated(unit), pace)), _) => (
            Some(pace.rate(unit)),
            Some(format!("rate from column {column}")),
        ),
        (_, Some(rate)) => (Some(rate), Some("rate as stated above the data".to_owned())),
        (Some((Unit::Assumed(unit), pace)), _) => {
            let name = match unit {
                ..1.0 => "milliseconds",
                1.0 => "seconds",
                _ => "days",
            };
            (
                Some(pace.rate(unit)),
                Some(format!(
                    "rate from column {column}, assumed to be in {name}: give --rate if it is not"
                )),
            )
        }
        (Some((Unit::Unknown, _)), _) => (
            None,
            Some(format!("column {column} has no unit, so give --rate")),
        ),
        _ => (None, None),
    };
    let watch = best.map(|clock| Watch {
        columns: vec![(clock.column, None)],
        longest_step: clock.pace.longest_step,
    });
    Timing { rate, note, watch }
}

/// Such as the date of a recording that stays within a day, or the time of a single row.
fn is_stopped_clock(column: &Column) -> bool {
    let is_named = ["date", "time"]
        .iter()
        .any(|name| column.name.eq_ignore_ascii_case(name));
    is_named
        && matches!(numbers(column), [first, rest @ ..] if rest.iter().all(|value| value == first))
}

/// Whether a column that is kept as a signal could be a clock after all.
pub(super) fn rises_steadily(column: &Column) -> bool {
    steady_rise(column, MIN_ROWS_FIRST_COLUMN).is_some()
}

fn steady_rise(column: &Column, min_rows: usize) -> Option<Pace> {
    let values = numbers(column);
    let rises = values.len() >= min_rows && values.is_sorted_by(|a, b| a < b);
    Pace::of(rises.then_some(values)?).filter(|pace| pace.steady >= 0.95 && pace.drift <= 0.05)
}

fn numbers(column: &Column) -> &[f64] {
    match &column.content {
        Content::Numbers(values) => values,
        _ => &[],
    }
}

/// The lower-case words of a name such as `TimeStamp_ms` or `t/s`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in name.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    spaced
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

fn named_clocks(table: &[Column]) -> Vec<Clock> {
    let clock = |(index, column): (usize, &Column)| {
        let words = words(&column.name);
        let unit = units::seconds(&column.unit)
            .or_else(|| words.last().and_then(|word| units::seconds(word)));
        let is_other_quantity =
            unit.is_none() && !column.unit.is_empty() && !is_time_word(&column.unit);
        let says_time = words.iter().any(|word| TIME_WORDS.contains(&word.as_str()));
        // `T` is also a temperature, and `rr (ms)` an interval.
        let hints_time = match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["t" | "ts"] => {
                column.name.len() <= 2 && (unit.is_some() || index == 0 || column.name != "T")
            }
            ["t" | "ts", _] | ["ms" | "us" | "ns" | "sec"] => unit.is_some(),
            _ => index == 0 && units::seconds(&column.unit).is_some(),
        };
        let says_index = column.unit.eq_ignore_ascii_case("sequence")
            || (column.unit.is_empty()
                && words
                    .iter()
                    .all(|word| INDEX_WORDS.contains(&word.as_str()))
                && (index == 0 || !words.is_empty()));
        if !(says_time || hints_time || says_index) {
            return None;
        }
        let pace = Pace::of(numbers(column))?;
        let is_time = if says_time {
            pace.falling <= 0.1
        } else {
            hints_time && pace.falling <= 0.01 && (pace.steady >= 0.9 || unit.is_some())
        };
        let unit = if is_time && !is_other_quantity {
            unit.map_or_else(|| guess_unit(column, &pace), Unit::Stated)
        } else if says_index && pace.period == 1.0 && pace.steady >= 0.9 {
            Unit::Rows
        } else {
            return None;
        };
        Some(Clock {
            column: index,
            pace,
            unit,
        })
    };
    table.iter().enumerate().filter_map(clock).collect()
}

fn is_time_word(unit: &str) -> bool {
    words(unit)
        .iter()
        .any(|word| ["utc", "unix", "ticks", "epoch"].contains(&word.as_str()))
}

fn nameless_clocks(table: &[Column]) -> Vec<Clock> {
    let clock = |index: usize, min_rows: usize| {
        let column = table.get(index)?;
        let pace = steady_rise(column, min_rows)?;
        let values = numbers(column);
        let counts_rows = pace.period == 1.0 && !column.has_fractions && values[0] < 1e9;
        let unit = if counts_rows {
            Unit::Rows
        } else {
            guess_unit(column, &pace)
        };
        // Seconds count from near the start, or from 1970; a temperature that creeps up does not.
        let starts_near_zero = values[0].abs() <= values[values.len() - 1] - values[0];
        let is_clock = !column.has_fractions || starts_near_zero || matches!(unit, Unit::Stated(_));
        is_clock.then_some(Clock {
            column: index,
            pace,
            unit,
        })
    };
    if let Some(first) = clock(0, MIN_ROWS_FIRST_COLUMN) {
        return vec![first];
    }
    // Firmware that prints its clock last prints whole ticks, sometimes before and after a reading.
    let mut clocks: Vec<_> = (1..table.len())
        .rev()
        .take(2)
        .map_while(|index| {
            clock(index, MIN_ROWS_LAST_COLUMN).filter(|_| !table[index].has_fractions)
        })
        .collect();
    if let [last, before] = &clocks[..]
        && (before.pace.period / last.pace.period - 1.0).abs() > 0.01
    {
        clocks.pop();
    }
    clocks
}

/// The unit of a clock that states none.
fn guess_unit(column: &Column, pace: &Pace) -> Unit {
    let start = numbers(column)
        .iter()
        .copied()
        .find(|value| value.is_finite())
        .unwrap_or(0.0);
    let name = words(&column.name).concat();
    let unix = [1.0, 1e-3, 1e-6, 1e-9]
        .into_iter()
        .find(|unit| (1e9..2.5e9).contains(&(start * unit)));
    match unix {
        // A count of microseconds since power-on passes through the range of Unix seconds.
        Some(unit) if unit < 1.0 || pace.is_even || pace.period < 100.0 => Unit::Stated(unit),
        // Spreadsheets count days from 1900.
        _ if name.contains("date") && (25_000.0..75_000.0).contains(&start) => {
            Unit::Assumed(86_400.0)
        }
        _ if name == "timestamp"
            && (1.0..=1000.0).contains(&pace.period)
            && !(pace.period == 1.0 && pace.is_even) =>
        {
            Unit::Assumed(1e-3)
        }
        _ if column.has_fractions => Unit::Assumed(1.0),
        // Whole steps with jitter are the mark of `millis()`.
        _ if !pace.is_even && pace.period < 500.0 => Unit::Assumed(1e-3),
        _ => Unit::Unknown,
    }
}

/// Columns, each with the format of its stamps if it has any.
type ClockColumns = Vec<(usize, Option<String>)>;

/// The steadiest reading of the stamps: one column, or a date and a time of day added up.
fn stamps(table: &[Column]) -> Option<(Pace, ClockColumns)> {
    let readings = table
        .iter()
        .enumerate()
        .flat_map(|(index, column)| match &column.content {
            Content::Stamps(readings) => readings.iter().map(|reading| (index, reading)).collect(),
            _ => Vec::new(),
        });
    let readings: Vec<(usize, &Reading)> = readings.take(16).collect();
    let mut candidates = Vec::new();
    for date in readings.iter().filter(|(_, reading)| !reading.has_time()) {
        let times = readings
            .iter()
            .filter(|(column, reading)| *column != date.0 && !reading.has_date());
        candidates.extend(times.map(|time| vec![*date, *time]));
    }
    candidates.extend(readings.iter().map(|reading| vec![*reading]));
    let paced = candidates.into_iter().filter_map(|parts| {
        let rows = 0..parts[0].1.seconds.len();
        let seconds: Vec<f64> = rows
            .map(|row| parts.iter().map(|part| part.1.seconds[row]).sum())
            .collect();
        let columns = parts
            .iter()
            .map(|(column, reading)| (*column, Some(reading.format.clone())));
        Some((
            Pace::of(&seconds).filter(|pace| pace.falling <= 0.1)?,
            columns.collect(),
        ))
    });
    paced.min_by(|(a, _), (b, _)| {
        (a.still + a.falling - a.steady).total_cmp(&(b.still + b.falling - b.steady))
    })
}
