//! A rate that is stated above the data.

use super::cell::{self, DecimalMark};
use super::header::Header;
use super::lines::Line;
use super::{rate, units};

/// In lower case, with only the letters.
const RATE_KEYS: [&str; 6] = [
    "samplerate",
    "samplingrate",
    "samplefreq",
    "samplingfreq",
    "lencrawrate",
    "abtastrate",
];
const SHORT_RATE_KEYS: [&str; 4] = ["rate", "ratehz", "fs", "fshz"];
const PERIOD_KEYS: [&str; 4] = [
    "sampleinterval",
    "samplinginterval",
    "sampleperiod",
    "samplingperiod",
];

/// The rate in a title line such as `Sample rate: 50.0Hz`, or under an `Increment` heading.
pub(super) fn rate(title: &[Line], header: &Header) -> Option<f64> {
    let increment = header
        .names
        .iter()
        .zip(&header.units)
        .find_map(|(name, below)| {
            let period = cell::number(below.as_bytes(), DecimalMark::Either)?;
            name.eq_ignore_ascii_case("increment")
                .then(|| rate::of_period(period))
        });
    let stated = title
        .iter()
        .filter_map(|line| stated_rate(&cell::text(line.text)));
    increment
        .into_iter()
        .chain(stated)
        .find(|rate| rate.is_finite() && *rate > 0.0)
}

fn stated_rate(line: &str) -> Option<f64> {
    let (key, rest) = line.split_at(line.find(|c: char| c.is_ascii_digit())?);
    let length = rest
        .find(|c: char| !c.is_ascii_digit() && !".,eE+-".contains(c))
        .unwrap_or(rest.len());
    let digits = rest[..length]
        .trim_end_matches(|c: char| !c.is_ascii_digit())
        .as_bytes();
    let value = cell::number(digits, DecimalMark::Either)
        .filter(|_| !cell::could_be_grouped(digits, b','))?;
    let words =
        |text| str::split(text, |c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    let mut unit_words = words(&rest[length..]).take(1).chain(words(key));
    let letters = words(key).collect::<String>().to_lowercase();
    if PERIOD_KEYS.iter().any(|key| letters.contains(key)) {
        return Some(rate::of_period(
            value * unit_words.find_map(units::seconds).unwrap_or(1.0),
        ));
    }
    let is_rate = RATE_KEYS.iter().any(|key| letters.contains(key))
        || SHORT_RATE_KEYS.contains(&letters.as_str());
    let scale = unit_words.find_map(|word| match word {
        "kHz" | "KHz" | "khz" | "kSa" | "kS" | "ksps" => Some(1e3),
        "MHz" | "MSa" | "MS" | "Msps" => Some(1e6),
        "GHz" | "GSa" | "GS" => Some(1e9),
        _ => None,
    });
    is_rate.then_some(value * scale.unwrap_or(1.0))
}
