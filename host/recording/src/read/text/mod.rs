//! Delimited text, as loggers, oscilloscopes and spreadsheets save it.
//!
//! Every decision is taken from the first chunk of the file. The rest must agree with it, or is
//! refused with its line number.

mod cell;
mod clock;
mod dialect;
mod header;
mod lines;
mod page;
mod rate;
mod rows;
mod stamp;
mod survey;
mod title;
mod units;

use std::io::Read;

use self::dialect::Dialect;
use self::header::Header;
use self::lines::Chunks;
use self::rows::{Role, Rows};
use self::survey::{Column, Content};
use super::{Opened, ReadOptions, columns};
use crate::error::refuse;
use crate::{Cause, Layout, Precision, heading};

const FORMATS: &str = "delimited text, .npy, .npz, WAV, WFDB or EDF";

pub(super) fn open(input: Box<dyn Read + Send>, options: &ReadOptions) -> Result<Opened, Cause> {
    let mut chunks = Chunks::new(input);
    let head = chunks.head()?;
    if is_binary(&head) {
        refuse!("this is no recording that lenc reads: {FORMATS}");
    }
    let lines = lines::numbered(&head);
    let mut dialect = Dialect::detect(&lines, &options.missing)?;
    let mut header = Header::find(&lines, &dialect)?;
    let data: Vec<_> = lines[header.data_start..]
        .iter()
        .filter(|line| !cell::is_comment(line.text) && !header.repeats(line.text))
        .map(|&line| (line, dialect.cells(line.text)))
        .filter(|(_, cells)| !cell::is_blank_row(cells))
        .collect();
    dialect.choose_decimal_mark(&data)?;
    let mut table = survey::columns(&data, &header, &dialect);

    header.check_line_above(&lines, &table);
    let mut notes = vec![format!("text with {dialect}")];
    notes.extend(header.note(&lines));
    let stated_rate = title::rate(&lines[..header.data_start], &header);
    let timing = clock::find(&mut table, !header.names.is_empty(), stated_rate);
    let all = Layout {
        shape: vec![table.len()],
        names: table.iter().map(|column| column.name.clone()).collect(),
        units: table.iter().map(|column| column.unit.clone()).collect(),
        rate: timing.rate,
    };
    let chosen = if options.columns.is_empty() {
        signals(&table, &mut notes)?
    } else {
        columns::resolve(&options.columns, &all)?
    };
    if options.rate.is_none() {
        notes.extend(timing.note);
    }
    let mut layout = columns::narrowed(&all, &chosen);
    if let Some(shape) = heading::shape_of_stand_ins(&layout.names) {
        (layout.shape, layout.names) = (shape, Vec::new());
    }

    let mut roles: Vec<_> = table.iter().map(|column| role(column, options)).collect();
    for &column in &chosen {
        roles[column] = Role::Number {
            label: table[column].label.clone(),
        };
    }
    let first = lines[header.data_start];
    chunks.put_back(&head[first.offset..]);
    let rows = Rows::new(
        chunks,
        first.number,
        dialect,
        header,
        roles,
        chosen,
        timing.watch,
    );
    Ok(Opened {
        layout,
        notes,
        precision: Precision::Double,
        source: Box::new(rows),
    })
}

/// Whether a cell reads as a word, and not as a number or a missing value.
pub(crate) fn is_word(text: &str) -> bool {
    cell::Class::of(text.as_bytes(), &[]) == cell::Class::Word
}

/// Loggers do leave a stray NUL in their text, so it takes many control characters.
fn is_binary(head: &[u8]) -> bool {
    let start = &head[..head.len().min(512)];
    let controls = start
        .iter()
        .filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    controls.count() > 4 + start.len() / 20
}

/// The columns that hold signals. Each of the others gets a note.
fn signals(table: &[Column], notes: &mut Vec<String>) -> Result<Vec<usize>, Cause> {
    let mut chosen = Vec::new();
    let (mut left_out, mut rising) = (Vec::new(), Vec::new());
    for (index, column) in table.iter().enumerate() {
        let what = match &column.content {
            Content::Numbers(_) => {
                if clock::rises_steadily(column) {
                    rising.push(column.describe(index));
                }
                chosen.push(index);
                continue;
            }
            Content::Garbled { line, example } => {
                return Err(rows::not_a_number(*line, index, example));
            }
            Content::Empty if column.name.is_empty() => continue,
            Content::Empty => "empty",
            Content::Text => "text",
            Content::Index => "index",
            Content::Time | Content::Stamps(_) => "time",
        };
        left_out.push(format!("{} ({what})", column.describe(index)));
    }
    if chosen.is_empty() {
        refuse!(
            "no column holds a signal: found {}; name one with --columns",
            left_out.join(", ")
        );
    }
    if !left_out.is_empty() {
        notes.push(format!(
            "left out {}, unless named by --columns",
            left_out.join(", ")
        ));
    }
    if let (1..=2, Some(first)) = (rising.len(), rising.first()) {
        notes.push(format!("{first} rises steadily but is kept as a signal: if it is a clock, choose the others with --columns"));
    }
    Ok(chosen)
}

/// What to check in a column that is no signal.
fn role(column: &Column, options: &ReadOptions) -> Role {
    match column.content {
        Content::Time | Content::Index => Role::Clock {
            label: column.label.clone(),
        },
        Content::Stamps(_) => Role::Stamp,
        Content::Empty if options.columns.is_empty() => Role::Empty,
        _ => Role::Ignored,
    }
}
