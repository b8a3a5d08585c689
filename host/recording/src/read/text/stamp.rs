//! Dates and times of day.

use jiff::civil::{Date, Time, date};
use jiff::fmt::strtime::BrokenDownTime;

use super::cell;

const DATES: [&str; 14] = [
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y",
    "%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y",
];
const TIMES: [&str; 11] = [
    "%H:%M:%S%.f",
    "%H:%M:%S%.fZ",
    "%H:%M:%S%.f%:z",
    "%H:%M:%S%.f%z",
    "%H:%M:%S%.f %z",
    "%H:%M:%S%.f UTC",
    "%H:%M:%S,%f",
    "%H:%M",
    "%H.%M.%S",
    "%I:%M:%S%.f %p",
    "%I:%M %p",
];
/// Near enough to today for `f64` seconds to keep a fraction of a microsecond.
const EPOCH: Date = date(2020, 1, 1);

/// One way to read a column of stamps.
#[derive(Clone)]
pub(super) struct Reading {
    pub format: String,
    /// One for each row, NaN where there is none.
    pub seconds: Vec<f64>,
}

impl Reading {
    pub fn has_date(&self) -> bool {
        self.format.contains("%d")
    }

    pub fn has_time(&self) -> bool {
        self.format.contains("%M")
    }
}

/// Each format that reads nearly all of `cells`. Day-first and month-first often both do.
pub(super) fn readings(cells: &[&[u8]]) -> Vec<Reading> {
    let written = cells.iter().filter(|cell| !cell::is_missing(cell, &[]));
    let combined = DATES.iter().flat_map(|date| {
        TIMES
            .iter()
            .flat_map(move |time| [format!("{date} {time}"), format!("{date}T{time}")])
    });
    let formats = TIMES
        .iter()
        .chain(&DATES)
        .map(ToString::to_string)
        .chain(combined);
    formats
        .filter(|format| {
            written
                .clone()
                .take(3)
                .any(|cell| seconds(cell, format).is_some())
        })
        .map(|format| Reading {
            seconds: cells
                .iter()
                .map(|cell| seconds(cell, &format).unwrap_or(f64::NAN))
                .collect(),
            format,
        })
        .filter(|reading| {
            let read = reading
                .seconds
                .iter()
                .filter(|seconds| seconds.is_finite())
                .count();
            10 * (read + 1) > 9 * written.clone().count()
        })
        .collect()
}

/// The seconds since a fixed day, or since midnight if `format` has no date.
pub(super) fn seconds(cell: &[u8], format: &str) -> Option<f64> {
    let stamp = BrokenDownTime::parse(format, cell).ok()?;
    let day = if stamp.day().is_some() {
        stamp.to_date().ok()?
    } else {
        EPOCH
    };
    // `%Y` also takes the 24 of 31/01/24, which `%y` reads properly.
    if day.year() < 1900 {
        return None;
    }
    let time = if stamp.hour().is_some() {
        stamp.to_time().ok()?
    } else {
        Time::midnight()
    };
    let offset = stamp.offset().map_or(0, |offset| offset.seconds());
    Some(
        day.to_datetime(time)
            .duration_since(EPOCH.into())
            .as_secs_f64()
            - f64::from(offset),
    )
}
