//! Turns lines into values, once the file is understood.

use super::cell::{self, Class, DecimalMark};
use super::clock::Watch;
use super::dialect::{self, Dialect};
use super::header::Header;
use super::lines::{self, Chunks};
use super::stamp;
use crate::Cause;
use crate::read::Source;

/// What is expected of a column's cells.
pub(super) enum Role {
    /// A signal, after `label` if that is not empty.
    Number {
        label: Vec<u8>,
    },
    /// A numeric time or index.
    Clock {
        label: Vec<u8>,
    },
    Stamp,
    /// Left out for being empty, so a number here would be lost.
    Empty,
    Ignored,
}

pub(super) struct Rows {
    chunks: Chunks,
    parser: Parser,
}

struct Parser {
    line: u64,
    dialect: Dialect,
    header: Header,
    roles: Vec<Role>,
    /// Whether rows can be nothing but numbers with decimal points.
    is_plain: bool,
    chosen: Vec<usize>,
    /// The current row, with all columns.
    row: Vec<f64>,
    watch: Option<Watch>,
    last_time: f64,
    jumps: Tally,
    skipped: Tally,
    /// Rows of bare separators since the last row of data. At the end of a file they mean nothing.
    bare: Tally,
}

/// How often something happened, and the line where it did first.
#[derive(Clone, Copy, Default)]
struct Tally {
    count: u64,
    first_line: u64,
}

impl Tally {
    fn add(&mut self, count: u64, line: u64) {
        if self.count == 0 {
            self.first_line = line;
        }
        self.count += count;
    }

    fn report(self, what: &str) -> Option<String> {
        (self.count > 0).then(|| {
            format!(
                "{what}: {}, the first on line {}",
                self.count, self.first_line
            )
        })
    }
}

pub(super) fn not_a_number(line: u64, column: usize, cell: &[u8]) -> Cause {
    let cell: String = cell::text(cell).chars().take(40).collect();
    let problem = format!(
        "{cell:?} in column {} is not a plain number in this file's notation; mend it, or see --missing and --columns",
        column + 1
    );
    Cause::Line { line, problem }
}

impl Rows {
    pub fn new(
        chunks: Chunks,
        first_line: u64,
        dialect: Dialect,
        header: Header,
        roles: Vec<Role>,
        chosen: Vec<usize>,
        watch: Option<Watch>,
    ) -> Self {
        let is_bare_number = |role: &Role| matches!(role, Role::Number { label } | Role::Clock { label } if label.is_empty());
        let parser = Parser {
            line: first_line,
            is_plain: dialect.decimal_mark != DecimalMark::Comma
                && roles.iter().all(is_bare_number),
            row: vec![0.0; roles.len()],
            dialect,
            header,
            roles,
            chosen,
            watch,
            last_time: f64::NAN,
            jumps: Tally::default(),
            skipped: Tally::default(),
            bare: Tally::default(),
        };
        Self { chunks, parser }
    }
}

impl Source for Rows {
    fn read(&mut self, values: &mut Vec<f64>) -> Result<(), Cause> {
        let (before, parser) = (values.len(), &mut self.parser);
        while values.len() == before {
            let chunk = self.chunks.next()?;
            if chunk.is_empty() {
                break;
            }
            let mut cells = Vec::new();
            for (_, line) in lines::split(chunk) {
                if (parser.is_plain && parser.parse_plain(line).is_some())
                    || parser.parse(line, &mut cells)?
                {
                    values.extend(parser.chosen.iter().map(|&column| parser.row[column]));
                    parser.follow_time(&cells);
                }
                parser.line += 1;
            }
        }
        Ok(())
    }

    fn warnings(&self) -> Vec<String> {
        let jumps = self
            .parser
            .jumps
            .report("jumps in time, across which the rows are simply joined");
        let skipped = self
            .parser
            .skipped
            .report("comments, repeated headers or empty rows skipped within the data");
        let doubt = self.parser.header.doubt.clone();
        [doubt, jumps, skipped].into_iter().flatten().collect()
    }
}

impl Parser {
    /// The quick way through a line of bare numbers. Any other line is left to `parse`.
    fn parse_plain(&mut self, mut rest: &[u8]) -> Option<()> {
        for value in &mut self.row {
            while let [b' ', after @ ..] = rest {
                rest = after;
            }
            let length;
            (*value, length) = fast_float2::parse_partial(rest).ok()?;
            rest = match &rest[length..] {
                [separator, after @ ..] if *separator == self.dialect.separator => after,
                [] => &[],
                _ => return None,
            };
        }
        rest.is_empty().then_some(())
    }

    /// Fills `row` from `line`, or returns false for a line that is no row.
    fn parse<'a>(&mut self, line: &'a [u8], cells: &mut Vec<&'a [u8]>) -> Result<bool, Cause> {
        if cell::is_comment(line) || self.header.repeats(line) {
            self.skipped.add(1, self.line);
            return Ok(false);
        }
        self.dialect.split(line, cells);
        if cell::is_blank_row(cells) {
            // A spreadsheet saves an empty cell of a single column as a blank line.
            let could_be_row = !cells.is_empty() || self.roles.len() == 1;
            self.bare.add(could_be_row.into(), self.line);
            return Ok(false);
        }
        let needed = self
            .roles
            .iter()
            .rposition(|role| !matches!(role, Role::Empty))
            .map_or(0, |last| last + 1);
        let filled = cell::filled_width(cells);
        if cells.len() < needed || filled > self.roles.len() {
            let found = if cells.len() < needed {
                cells.len()
            } else {
                filled
            };
            return Err(self.fault(format!(
                "expected {} cells, as in the other rows, but found {found}",
                self.roles.len()
            )));
        }
        for (column, (role, &cell)) in self.roles.iter().zip(cells.iter()).enumerate() {
            self.row[column] = self.value(role, column, cell)?;
        }
        Ok(true)
    }

    fn value(&self, role: &Role, column: usize, cell: &[u8]) -> Result<f64, Cause> {
        let mark = self.dialect.decimal_mark;
        match role {
            Role::Number { label } | Role::Clock { label } => {
                let bare = cell.strip_prefix(&label[..]).map_or(cell, cell::trim);
                match cell::number(bare, mark) {
                    Some(_)
                        if mark == DecimalMark::Either && cell::could_be_grouped(bare, b',') =>
                    {
                        Err(self.fault(dialect::grouping_doubt(bare)))
                    }
                    Some(value) => Ok(value),
                    None if cell::is_missing(bare, &self.dialect.missing) => Ok(f64::NAN),
                    None => Err(not_a_number(self.line, column, cell)),
                }
            }
            // Such as the "Total" of a last row, whose numbers are no samples.
            Role::Stamp
                if !cell.iter().any(u8::is_ascii_digit)
                    && self.dialect.class(cell) == Class::Word =>
            {
                Err(self.fault(format!(
                    "{:?} in column {} is not a date or time",
                    cell::text(cell),
                    column + 1
                )))
            }
            Role::Empty if self.dialect.class(cell).is_value() => Err(self.fault(format!(
                "column {} was empty until here; name the signal columns with --columns",
                column + 1
            ))),
            Role::Stamp | Role::Empty | Role::Ignored => Ok(f64::NAN),
        }
    }

    fn follow_time(&mut self, cells: &[&[u8]]) {
        let bare = std::mem::take(&mut self.bare);
        self.skipped.add(bare.count, bare.first_line);
        let Some(watch) = &self.watch else { return };
        let part = |(column, format): &(usize, Option<String>)| match format {
            Some(format) => cells
                .get(*column)
                .and_then(|cell| stamp::seconds(cell, format))
                .unwrap_or(f64::NAN),
            None => self.row[*column],
        };
        let time: f64 = watch.columns.iter().map(part).sum();
        let step = time - self.last_time;
        if step < 0.0 || step > watch.longest_step {
            self.jumps.add(1, self.line);
        }
        self.last_time = time;
    }

    fn fault(&self, problem: String) -> Cause {
        Cause::Line {
            line: self.line,
            problem,
        }
    }
}
