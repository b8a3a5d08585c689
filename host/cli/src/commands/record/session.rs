//! From the events of a link to rows on disk, with an account of what was lost.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::bail;
use indicatif::ProgressBar;
use lenc_link::Event;
use lenc_recording::{Layout, Printed, PrintedRows};
use serde::Serialize;

use super::destination::Destination;
use crate::output::Output;

/// lenc firmware announces its rate about once a second, and the file's header needs it.
const ANNOUNCEMENT_WAIT: Duration = Duration::from_millis(1500);
const PATIENCE_WITH_TEXT: Duration = Duration::from_secs(4);
const NO_NUMBERS: &str =
    "the board sends no lines of numbers; check --baud, or use `lenc listen` if it runs a model";
/// This many lines in a row that are no rows are worth a warning.
const MANY_MISFITS: u64 = 50;

pub struct Session {
    printed: PrintedRows,
    destination: Destination,
    given_rate: Option<f64>,
    max_rows: u64,
    output: Output,
    progress: ProgressBar,
    first_bytes: Option<Instant>,
    first_numbers: Option<Instant>,
    last_row: Option<Instant>,
    is_settled: bool,
    has_warned: bool,
    misfits_in_a_row: u64,
    summary: Summary,
}

#[derive(Default, Serialize)]
pub struct Summary {
    output: String,
    /// Rows of NaN included.
    rows: u64,
    dropped_rows: u64,
    damaged_rows: u64,
    skipped_lines: u64,
    /// The row of NaN, from 0, that marks each interruption of unknown length.
    interruptions: Vec<u64>,
    /// Rows per second by this computer's clock.
    arrival_rate: Option<f64>,
    #[serde(flatten)]
    layout: Layout,
}

impl Session {
    pub fn new(
        destination: Destination,
        given_rate: Option<f64>,
        max_rows: Option<u64>,
        output: Output,
    ) -> Self {
        Self {
            printed: PrintedRows::default(),
            summary: Summary {
                output: destination.path().display().to_string(),
                ..Summary::default()
            },
            destination,
            given_rate,
            max_rows: max_rows.unwrap_or(u64::MAX),
            output,
            progress: output.progress("rows", max_rows),
            first_bytes: None,
            first_numbers: None,
            last_row: None,
            is_settled: false,
            has_warned: false,
            misfits_in_a_row: 0,
        }
    }

    /// When the first line of numbers arrived.
    pub fn first_numbers(&self) -> Option<Instant> {
        self.first_numbers
    }

    pub fn is_complete(&self) -> bool {
        self.summary.rows >= self.max_rows
    }

    /// Takes an event, or the passing of time.
    pub fn advance(&mut self, event: Option<Event>) -> anyhow::Result<()> {
        match event {
            Some(Event::Bytes(bytes)) => {
                self.first_bytes.get_or_insert_with(Instant::now);
                self.printed.push(&bytes);
                if self.first_numbers.is_none() && self.printed.has_numbers() {
                    self.first_numbers = Some(Instant::now());
                }
            }
            Some(Event::Unplugged) => self.warn(Event::Unplugged),
            Some(event) => {
                if matches!(event, Event::Reconnected(_)) {
                    self.printed.interrupt();
                }
                self.progress.suspend(|| self.output.note(event));
            }
            None => {}
        }
        let has_waited =
            |since: Option<Instant>, wait| since.is_some_and(|since| since.elapsed() >= wait);
        if self.printed.is_announced() || has_waited(self.first_numbers, ANNOUNCEMENT_WAIT) {
            self.settle(false)?;
        } else if self.first_numbers.is_none()
            && !self.has_warned
            && has_waited(self.first_bytes, PATIENCE_WITH_TEXT)
        {
            self.has_warned = true;
            self.warn(NO_NUMBERS);
        }
        self.write_rows()
    }

    pub fn finish(mut self) -> anyhow::Result<Summary> {
        self.settle(true)?;
        self.write_rows()?;
        match self.first_bytes {
            None => bail!("nothing was received; check the port, and that the firmware runs"),
            Some(_) if !self.is_settled => bail!(NO_NUMBERS),
            Some(_) => self.destination.finish()?,
        }
        // Over a shorter time, the rows that were held back at the start would spoil the figure.
        let seconds = self
            .last_row
            .zip(self.first_numbers)
            .map(|(last, first)| last - first);
        let seconds = seconds.filter(|seconds| {
            *seconds > 2 * ANNOUNCEMENT_WAIT && self.summary.interruptions.is_empty()
        });
        self.summary.arrival_rate =
            seconds.map(|seconds| (self.summary.rows - 1) as f64 / seconds.as_secs_f64());
        Ok(self.summary)
    }

    fn settle(&mut self, all_there_is: bool) -> anyhow::Result<()> {
        if !self.is_settled
            && let Some(mut layout) = self.printed.settle(all_there_is)
        {
            layout.rate = self.given_rate.or(layout.rate);
            self.destination.start(&layout)?;
            self.progress.suspend(|| self.output.note(&layout));
            (self.summary.layout, self.is_settled) = (layout, true);
        }
        Ok(())
    }

    fn write_rows(&mut self) -> anyhow::Result<()> {
        while !self.is_complete()
            && let Some(line) = self.printed.pop()
        {
            self.misfits_in_a_row += 1;
            match line {
                Printed::Row(values) => {
                    self.destination.write(&values)?;
                    self.summary.rows += 1;
                    (self.last_row, self.misfits_in_a_row) = (Some(Instant::now()), 0);
                }
                Printed::Dropped(rows) => self.summary.dropped_rows += self.write_gap(rows)?,
                Printed::Damaged => self.summary.damaged_rows += self.write_gap(1)?,
                Printed::Interrupted => {
                    self.summary.interruptions.push(self.summary.rows);
                    self.write_gap(1)?;
                }
                Printed::Skipped => self.summary.skipped_lines += 1,
                Printed::Changed => {
                    self.warn("the firmware now announces another rate or other channels, so the recording ends");
                    self.max_rows = self.summary.rows;
                }
            }
            if self.misfits_in_a_row == MANY_MISFITS && self.summary.rows > 0 {
                self.warn(
                    "the lines no longer look like the first rows, and are not being recorded",
                );
            }
        }
        self.progress.set_position(self.summary.rows);
        self.destination.flush()
    }

    /// Writes up to `rows` of NaN, and returns how many.
    fn write_gap(&mut self, rows: u64) -> anyhow::Result<u64> {
        let rows = rows.min(self.max_rows - self.summary.rows);
        let missing = vec![f64::NAN; self.summary.layout.channels()];
        for _ in 0..rows {
            self.destination.write(&missing)?;
        }
        self.summary.rows += rows;
        Ok(rows)
    }

    fn warn(&self, message: impl fmt::Display) {
        self.progress.suspend(|| self.output.warn(message));
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "recorded {} rows to {}", self.rows, self.output)?;
        let counts = [
            (
                "rows that the board dropped on a slow link, left as NaN",
                self.dropped_rows,
            ),
            ("damaged rows, left as NaN", self.damaged_rows),
            ("skipped lines, of text or possibly cut", self.skipped_lines),
        ];
        for (what, count) in counts.into_iter().filter(|(_, count)| *count > 0) {
            writeln!(f, "{what}: {count}")?;
        }
        for row in &self.interruptions {
            writeln!(
                f,
                "a gap of unknown length is marked by NaN after {row} rows"
            )?;
        }
        if let (None, Some(rate)) = (self.layout.rate, self.arrival_rate) {
            writeln!(
                f,
                "about {rate:.2} rows arrived per second; give the true rate to later commands with --rate"
            )?;
        }
        Ok(())
    }
}
