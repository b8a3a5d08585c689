//! What each column of the head holds.

use super::cell::{self, Class};
use super::dialect::{Dialect, Row};
use super::header::Header;
use super::stamp::{self, Reading};

pub(super) struct Column {
    pub name: String,
    pub unit: String,
    /// What each cell starts with, as `ax:` in `ax:0.5`.
    pub label: Vec<u8>,
    /// Whether any cell has a decimal mark or an exponent.
    pub has_fractions: bool,
    pub content: Content,
}

pub(super) enum Content {
    /// One for each row, NaN where there is none.
    Numbers(Vec<f64>),
    /// Dates or times of day, in each way that they can be read.
    Stamps(Vec<Reading>),
    /// Numbers that turned out to be a clock.
    Time,
    /// Numbers that turned out to count the rows.
    Index,
    /// Numbers in a spelling that is not understood, such as `1,234.5` or `12 V`.
    Garbled {
        line: u64,
        example: Vec<u8>,
    },
    Text,
    Empty,
}

impl Column {
    /// The column in a message. `index` counts from 0.
    pub fn describe(&self, index: usize) -> String {
        match self.name.as_str() {
            "" => format!("column {}", index + 1),
            name => format!("column {} {name:?}", index + 1),
        }
    }
}

/// The columns up to the last that has a name or a value.
pub(super) fn columns(rows: &[Row], header: &Header, dialect: &Dialect) -> Vec<Column> {
    let rows: Vec<_> = rows
        .iter()
        .filter(|(_, cells)| 2 * cells.len() >= header.width)
        .collect();
    let mut columns: Vec<_> = (0..header.width)
        .map(|index| {
            let cells: Vec<_> = rows
                .iter()
                .map(|(_, cells)| cells.get(index).copied().unwrap_or_default())
                .collect();
            let mut column = survey(&cells, &rows, dialect);
            if let Some(name) = header.names.get(index) {
                column.name.clone_from(name);
            }
            column.unit = header.units.get(index).cloned().unwrap_or_default();
            column
        })
        .collect();
    while columns
        .pop_if(|last| matches!(last.content, Content::Empty) && last.name.is_empty())
        .is_some()
    {}
    columns
}

fn survey(cells: &[&[u8]], rows: &[&Row], dialect: &Dialect) -> Column {
    let classes: Vec<_> = cells.iter().map(|cell| dialect.class(cell)).collect();
    let count = |wanted| classes.iter().filter(|&&class| class == wanted).count();
    let first = |wanted| classes.iter().position(|&class| class == wanted);
    let labelled = first(Class::Labelled).filter(|_| count(Class::Labelled) > count(Class::Number));
    let label = labelled
        .and_then(|row| cell::split_label(cells[row]))
        .map_or(&[][..], |pair| pair.0);
    let (values, words, digits) = (
        count(Class::Number) + count(Class::Labelled),
        count(Class::Word),
        count(Class::Digits),
    );

    // A few words among numbers are faults, to be refused; a few numbers among words are not a signal.
    let content = if count(Class::Empty) == cells.len() {
        Content::Empty
    } else if 4 * values >= words + digits {
        let number = |cell: &&[u8]| {
            cell::number(cell::trim(cell.strip_prefix(label)?), dialect.decimal_mark)
        };
        Content::Numbers(
            cells
                .iter()
                .map(|cell| number(cell).unwrap_or(f64::NAN))
                .collect(),
        )
    } else if digits > 0
        && let readings = stamp::readings(cells)
        && !readings.is_empty()
    {
        Content::Stamps(readings)
    } else {
        match first(Class::Digits)
            .filter(|&row| digits > words && !is_time_or_identifier(cells[row]))
        {
            Some(row) => Content::Garbled {
                line: rows[row].0.number,
                example: cells[row].to_vec(),
            },
            None => Content::Text,
        }
    };
    Column {
        name: cell::text(cell::trim(&label[..label.len().saturating_sub(1)])),
        unit: String::new(),
        label: label.to_vec(),
        has_fractions: cells
            .iter()
            .filter_map(|cell| cell.strip_prefix(label))
            .flatten()
            .any(|byte| b".,eE".contains(byte)),
        content,
    }
}

fn is_time_or_identifier(cell: &[u8]) -> bool {
    let parts = cell
        .split(|byte| b"-/_".contains(byte))
        .filter(|part| !part.is_empty())
        .count();
    cell.contains(&b':') || (parts > 2 && !cell.contains(&b' '))
}
