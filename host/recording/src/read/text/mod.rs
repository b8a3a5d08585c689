//! Comma-separated text.

use std::io::Read;

use super::{BLOCK_VALUES, Opened, ReadOptions, Source, columns};
use crate::error::refuse;
use crate::{Cause, Layout, Precision, heading};

type Records = csv::StringRecordsIntoIter<Box<dyn Read + Send>>;

struct Table {
    records: std::iter::Peekable<Records>,
    skip: usize,
}

pub(super) fn open(input: Box<dyn Read + Send>, options: &ReadOptions) -> Result<Opened, Cause> {
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .trim(csv::Trim::All)
        .from_reader(input);
    let mut records = reader.into_records().peekable();
    let Some(Ok(first)) = records.peek().map(|record| record.as_ref().cloned()) else {
        refuse!("the file is not a table of numbers");
    };
    let skip = usize::from(&first[0] == "time (s)");
    let mut layout = Layout {
        shape: vec![first.len() - skip],
        ..Layout::default()
    };
    if first[0].parse::<f64>().is_err() {
        (layout.names, layout.units) = first.iter().skip(skip).map(heading::split).unzip();
        if let Some(shape) = heading::shape_of_stand_ins(&layout.names) {
            (layout.shape, layout.names) = (shape, Vec::new());
        }
        records.next();
    }
    let source = Box::new(Table { records, skip });
    let opened = Opened {
        layout,
        notes: vec!["CSV".to_owned()],
        precision: Precision::Double,
        source,
    };
    columns::select(opened, &options.columns)
}

impl Source for Table {
    fn read(&mut self, values: &mut Vec<f64>) -> Result<(), Cause> {
        while values.len() < BLOCK_VALUES
            && let Some(record) = self.records.next()
        {
            let record = record.map_err(|error| Cause::Content(error.to_string()))?;
            for cell in record.iter().skip(self.skip) {
                let value = if cell.is_empty() {
                    Ok(f64::NAN)
                } else {
                    cell.parse()
                };
                values.push(value.map_err(|_| Cause::Line {
                    line: record.position().map_or(0, csv::Position::line),
                    problem: format!("{cell:?} is not a number"),
                })?);
            }
        }
        Ok(())
    }
}
