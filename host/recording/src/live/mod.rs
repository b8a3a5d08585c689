//! Rows from the lines of numbers that a board prints.

mod line;

use std::collections::{HashMap, VecDeque};

use self::line::Line;
use crate::{Layout, heading};

const MAX_LINE_BYTES: usize = 1 << 20;
/// This many lines of one form are more than boot text.
const CONVINCING_ROWS: usize = 3;
/// Lines that are held while their form is unknown.
const MAX_HELD_LINES: usize = 1 << 20;

/// What a printed line turned out to be.
#[derive(Clone, Debug, PartialEq)]
pub enum Printed {
    /// One row of values.
    Row(Vec<f64>),
    /// Rows that the board says it could not send.
    Dropped(u64),
    /// A row that did not arrive as it was sent.
    Damaged,
    /// An unknown number of rows, lost while the link was down.
    Interrupted,
    /// Boot text, a message, or a line that may have been cut.
    Skipped,
    /// The firmware now announces another rate or other channels, so later rows do not belong here.
    Changed,
}

/// Turns the text that a board prints, in pieces of any size, into rows.
///
/// Lines are held until [`settle`](Self::settle) has chosen the form of a row.
#[derive(Debug, Default)]
pub struct PrintedRows {
    partial: Vec<u8>,
    /// Whether the start of the line in `partial` was seen.
    is_whole: bool,
    /// `None` stands for an interruption.
    lines: VecDeque<Option<Line>>,
    announced: Option<(f64, usize)>,
    /// The labels of a row, once settled.
    form: Option<Vec<String>>,
    has_numbers: bool,
    any_row: bool,
}

impl PrintedRows {
    /// Takes the next bytes from the board.
    pub fn push(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if byte == b'\n' || byte == b'\r' {
                self.end_line();
            } else if self.partial.len() < MAX_LINE_BYTES {
                self.partial.push(byte);
            } else {
                self.is_whole = false;
            }
        }
    }

    /// Notes that bytes were lost here.
    pub fn interrupt(&mut self) {
        self.partial.clear();
        self.is_whole = false;
        self.lines.push_back(None);
    }

    fn end_line(&mut self) {
        let text = String::from_utf8_lossy(&self.partial);
        let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\0');
        if !text.is_empty() {
            let line = match Line::parse(text) {
                // `23,456` may be the end of `123,456`.
                Line::Row { .. } | Line::Damaged if !self.is_whole => Line::Text(Vec::new()),
                line => line,
            };
            if let (Line::Announcement { rate, channels }, None) = (&line, &self.form) {
                self.announced = Some((*rate, *channels));
            }
            if self.form.is_none() && self.lines.len() == MAX_HELD_LINES {
                self.lines.pop_front();
            }
            self.has_numbers |= matches!(line, Line::Row { .. });
            self.lines.push_back(Some(line));
        }
        self.partial.clear();
        self.is_whole = true;
    }

    /// Whether lenc firmware has announced its rate and channels.
    pub fn is_announced(&self) -> bool {
        self.announced.is_some()
    }

    /// Whether any line of numbers has arrived.
    pub fn has_numbers(&self) -> bool {
        self.has_numbers
    }

    /// Chooses the most common form of the lines so far as that of a row. Unless they are
    /// `all_there_is`, it takes a few of them to be convinced.
    pub fn settle(&mut self, all_there_is: bool) -> Option<Layout> {
        let mut forms = HashMap::new();
        for (index, line) in self.lines.iter().enumerate() {
            if let Some(Line::Row { labels, .. }) = line
                && self
                    .announced
                    .is_none_or(|(_, channels)| channels == labels.len())
            {
                forms.entry(labels).or_insert((0, index)).0 += 1;
            }
        }
        let (labels, (count, first)) = forms.into_iter().max_by_key(|(_, tally)| *tally)?;
        // Binary noise holds a line that is a number now and then.
        let is_chance = 8 * count < self.lines.len() - first;
        if !self.is_announced() && (is_chance || (count < CONVINCING_ROWS && !all_there_is)) {
            return None;
        }
        let (names, units) = match first
            .checked_sub(1)
            .and_then(|above| self.lines[above].as_ref())
        {
            Some(Line::Text(cells))
                if cells.len() == labels.len()
                    && labels.concat().is_empty()
                    && !self.is_announced() =>
            {
                cells
            }
            _ => labels,
        }
        .iter()
        .map(|cell| heading::split(cell))
        .unzip();
        self.form = Some(labels.clone());
        let rate = self
            .announced
            .map(|(rate, _)| rate)
            .filter(|rate| rate.is_finite() && *rate > 0.0);
        Some(
            Layout {
                shape: vec![labels.len()],
                names,
                units,
                rate,
            }
            .without_blanks(),
        )
    }

    /// The meaning of the next line, once the form is settled.
    pub fn pop(&mut self) -> Option<Printed> {
        let form = self.form.as_ref()?;
        loop {
            return Some(match self.lines.pop_front()? {
                Some(Line::Row { labels, values }) if labels == *form => {
                    self.any_row = true;
                    Printed::Row(values)
                }
                Some(Line::Announcement { rate, channels }) => match self.announced {
                    Some(first)
                        if self.any_row
                            && (first.0.to_bits(), first.1) != (rate.to_bits(), channels) =>
                    {
                        Printed::Changed
                    }
                    _ => continue,
                },
                None | Some(Line::Dropped(_)) if !self.any_row => continue,
                None => Printed::Interrupted,
                Some(Line::Dropped(rows)) => Printed::Dropped(rows),
                // A status line such as `battery: 80` shares no label with the rows.
                Some(Line::Row { labels, .. })
                    if self.any_row && labels.iter().any(|label| form.contains(label)) =>
                {
                    Printed::Damaged
                }
                Some(Line::Damaged) if self.any_row => Printed::Damaged,
                Some(_) => Printed::Skipped,
            });
        }
    }
}
