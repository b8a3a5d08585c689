//! The separator and the decimal mark.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::cell::{self, Class, DecimalMark};
use super::lines::Line;
use crate::Cause;

/// The earlier wins a tie. A space stands for any run of spaces and tabs.
pub(super) const SEPARATORS: [u8; 5] = *b",\t;| ";
/// The Arduino IDE's serial monitor puts this between the time of day and each line.
const ARROW: &[u8] = b" -> ";
const VOTING_BYTES: usize = 1 << 16;

/// A line of data and its cells.
pub(super) type Row<'a> = (Line<'a>, Vec<&'a [u8]>);

#[derive(Clone)]
pub(super) struct Dialect {
    pub separator: u8,
    pub decimal_mark: DecimalMark,
    /// The user's words for a missing value.
    pub missing: Vec<String>,
    arrow: bool,
}

impl Dialect {
    /// Each of the last lines votes for the separators that leave the least of it unexplained.
    pub fn detect(lines: &[Line], missing: &[String]) -> Result<Self, Cause> {
        let mut bytes = 0;
        let voters: Vec<_> = lines
            .iter()
            .rev()
            .filter(|line| {
                !cell::is_comment(line.text)
                    && cell::trim(line.text).iter().any(u8::is_ascii_alphanumeric)
            })
            .take_while(|line| {
                let room = bytes < VOTING_BYTES;
                bytes += line.text.len();
                room
            })
            .collect();
        let arrows = voters
            .iter()
            .filter(|line| memchr::memmem::find(line.text, ARROW).is_some());
        let mut dialect = Self {
            separator: b',',
            decimal_mark: DecimalMark::Either,
            missing: missing.to_vec(),
            arrow: 2 * arrows.count() > voters.len(),
        };
        if let Some([b's', b'e', b'p', b'=', stated, ..]) = lines.first().map(|line| line.text) {
            return Ok(dialect.with_separator(*stated));
        }
        let candidates = SEPARATORS.map(|separator| dialect.with_separator(separator));
        let mut votes = [0; SEPARATORS.len()];
        for line in voters {
            let scores = candidates
                .each_ref()
                .map(|candidate| candidate.unexplained(line.text));
            let best = scores.iter().flatten().min();
            for (votes, score) in votes.iter_mut().zip(&scores) {
                *votes += usize::from(best.is_some() && score.as_ref() == best);
            }
        }
        let winner = (0..votes.len())
            .rev()
            .max_by_key(|&candidate| votes[candidate])
            .unwrap_or(0);
        dialect.separator = SEPARATORS[winner];
        if dialect.separator == b',' && dialect.is_one_column_with_commas(lines)? {
            dialect.separator = b';';
        }
        Ok(dialect)
    }

    pub fn with_separator(&self, separator: u8) -> Self {
        Self {
            separator,
            ..self.clone()
        }
    }

    pub fn class(&self, cell: &[u8]) -> Class {
        Class::of(cell, &self.missing)
    }

    /// The bytes of `line` that are in no number, or `None` if it has no number.
    fn unexplained(&self, line: &[u8]) -> Option<usize> {
        let (mut any_value, mut bytes) = (false, 0);
        for cell in self.cells(line) {
            let class = self.class(cell);
            any_value |= class.is_value();
            if matches!(class, Class::Word | Class::Digits) {
                let has_separator = cell.iter().any(|byte| SEPARATORS[..4].contains(byte));
                bytes += cell.len() * if has_separator { 4 } else { 1 };
            }
        }
        any_value.then_some(bytes)
    }

    /// Tells whether lines such as `12,5` hold one number or two.
    fn is_one_column_with_commas(&self, lines: &[Line]) -> Result<bool, Cause> {
        let is_content =
            |line: &&Line| !cell::trim(line.text).is_empty() && !cell::is_comment(line.text);
        let lines: Vec<_> = lines.iter().filter(is_content).collect();
        let is_number =
            |line: &Line| cell::number(cell::trim(line.text), DecimalMark::Comma).is_some();
        let Some(start) = lines.iter().position(|line| is_number(line)) else {
            return Ok(false);
        };
        let (above, first) = (lines[..start].last(), lines[start]);
        let mut pairs = Vec::new();
        for line in &lines[start..] {
            match self.cells(line.text)[..] {
                [whole, fraction] if is_number(line) => pairs.push((whole, fraction)),
                [_] => {}
                _ => return Ok(false),
            }
        }
        let padded = |digits: &[u8]| matches!(digits, [b'0', b'0'..=b'9', ..]);
        let has_two_headings = above.is_some_and(|line| self.cells(line.text).len() > 1);
        if pairs.is_empty() || has_two_headings || pairs.iter().any(|pair| padded(pair.0)) {
            return Ok(false);
        }
        let only_a_fraction = |&(whole, fraction): &(&[u8], &[u8])| {
            whole == b"-0" || padded(fraction) || cell::has_exponent(fraction)
        };
        if pairs.iter().any(only_a_fraction) {
            return Ok(true);
        }
        match above {
            None => Ok(false),
            Some(_) if pairs.iter().all(|pair| pair.1.len() == 1) => Ok(true),
            Some(_) => Err(first.fault(format!(
                "{:?} could be one number or two; make the first line sep=; for one, or sep=, for two",
                cell::text(first.text)
            ))),
        }
    }

    /// Settles on the decimal mark that most of `rows` use.
    pub fn choose_decimal_mark(&mut self, rows: &[Row]) -> Result<(), Cause> {
        let numbers = || {
            rows.iter()
                .flat_map(|row| &row.1)
                .filter(|cell| self.class(cell) == Class::Number)
        };
        let points = numbers()
            .filter(|cell| cell.contains(&b'.') && !cell::has_exponent(cell))
            .count();
        let commas = numbers().filter(|cell| cell.contains(&b',')).count();
        let (mark, decimal_mark) = match (points, commas) {
            (0, 0) => return Ok(()),
            _ if points >= commas => (b'.', DecimalMark::Point),
            _ => (b',', DecimalMark::Comma),
        };
        self.decimal_mark = decimal_mark;
        if (self.separator, mark) == (b',', b'.') {
            return Ok(());
        }
        self.refuse_thousands(rows, mark)
    }

    /// Refuses a `mark` that may stand between thousands: 998 and 1,002 in one column are more
    /// likely neighbours than a factor of 1000 apart.
    fn refuse_thousands(&self, rows: &[Row], mark: u8) -> Result<(), Cause> {
        const CONVINCING_CELLS: usize = 5;
        #[derive(Default)]
        struct Evidence<'a> {
            grouped: Vec<(&'a Line<'a>, &'a [u8])>,
            /// Distinct ones, because a marker such as -999 proves nothing.
            hundreds: BTreeSet<&'a [u8]>,
            has_fractions: bool,
        }
        let mut columns = BTreeMap::<usize, Evidence>::new();
        for (line, cells) in rows {
            for (column, &cell) in cells.iter().enumerate() {
                let Some(value) = cell::number(cell, self.decimal_mark) else {
                    continue;
                };
                let evidence = columns.entry(column).or_default();
                if cell::could_be_grouped(cell, mark) {
                    evidence.grouped.push((line, cell));
                } else if cell.contains(&mark) {
                    evidence.has_fractions = true;
                } else if value.abs() >= 100.0 {
                    evidence.hundreds.insert(cell);
                }
            }
        }
        let any_fractions = columns.values().any(|column| column.has_fractions);
        let doubtful = columns.values().filter(|column| {
            let is_convincing = !any_fractions || column.grouped.len() >= CONVINCING_CELLS;
            is_convincing
                && !column.has_fractions
                && (mark == self.separator && !any_fractions || column.hundreds.len() > 1)
        });
        match doubtful.filter_map(|column| column.grouped.first()).next() {
            Some((line, cell)) => Err(line.fault(grouping_doubt(cell))),
            None => Ok(()),
        }
    }

    pub fn cells<'a>(&self, line: &'a [u8]) -> Vec<&'a [u8]> {
        let mut cells = Vec::new();
        self.split(line, &mut cells);
        cells
    }

    /// Replaces `cells` with those of `line`, trimmed and unquoted. A blank line has none.
    pub fn split<'a>(&self, line: &'a [u8], cells: &mut Vec<&'a [u8]>) {
        cells.clear();
        if cell::trim(line).is_empty() {
            return;
        }
        let mut rest = line;
        if self.arrow
            && let Some(at) = memchr::memmem::find(line, ARROW)
        {
            cells.push(cell::trim(&line[..at]));
            rest = &line[at + ARROW.len()..];
        }
        let by_spaces = self.separator == b' ';
        let ends_cell = |&byte: &u8| byte == self.separator || (by_spaces && byte == b'\t');
        loop {
            let indent = rest
                .iter()
                .take_while(|&byte| *byte <= b' ' && (by_spaces || !ends_cell(byte)));
            rest = &rest[indent.count()..];
            if by_spaces && rest.is_empty() {
                return;
            }
            let quoted = quoted_length(rest);
            let end = rest[quoted..]
                .iter()
                .position(ends_cell)
                .map(|at| quoted + at);
            let cell = cell::trim(&rest[..end.unwrap_or(rest.len())]);
            cells.push(if quoted > 0 && quoted == cell.len() {
                cell::trim(&cell[1..quoted - 1])
            } else {
                cell
            });
            let Some(end) = end else { return };
            rest = &rest[end + 1..];
        }
    }
}

pub(super) fn grouping_doubt(cell: &[u8]) -> String {
    let cell = cell::text(cell);
    format!(
        "{cell:?} could have a decimal mark or a thousands separator; save plain numbers with decimal points"
    )
}

/// The length of the quoted text that `text` starts with, both quotes included, or 0.
fn quoted_length(text: &[u8]) -> usize {
    let mut end = 0;
    // A doubled quote closes one stretch and opens the next.
    while text.get(end) == Some(&b'"')
        && let Some(length) = memchr::memchr(b'"', &text[end + 1..])
    {
        end += length + 2;
    }
    end
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.separator {
            b',' => write!(f, "commas"),
            b';' => write!(f, "semicolons"),
            b'\t' => write!(f, "tabs"),
            b' ' => write!(f, "spaces"),
            other => write!(f, "{:?}", char::from(other)),
        }?;
        if self.decimal_mark == DecimalMark::Comma {
            write!(f, " and decimal commas")?;
        }
        Ok(())
    }
}
