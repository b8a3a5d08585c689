//! Reads a recording block by block for an encoder.

use std::path::Path;

use anyhow::Context;
use lenc_codec::Model;
use lenc_recording::Reader;

use crate::output::Output;
use crate::read_args::report_warnings;
use crate::recording_fit::IncompleteRows;

/// A recording that suits a model.
pub struct Playback<'a> {
    model: &'a Model,
    reader: Reader,
    name: String,
}

impl<'a> Playback<'a> {
    /// `reader` reads `path`.
    pub fn new(model: &'a Model, reader: Reader, path: &Path) -> Self {
        let name = path.display().to_string();
        Self {
            model,
            reader,
            name,
        }
    }

    /// Calls `play` with at most `step_rows` at a time, and with the number of rows before them.
    /// Returns the number of all rows.
    pub fn values(
        mut self,
        step_rows: usize,
        output: &Output,
        mut play: impl FnMut(&[f64], u64) -> anyhow::Result<()>,
    ) -> anyhow::Result<u64> {
        let progress = output.progress("rows", None);
        let mut incomplete = IncompleteRows::new(self.reader.layout());
        let (mut block, mut rows) = (Vec::new(), 0);
        let channels = self.model.layout().channels();
        while self.reader.read(&mut block)? > 0 {
            incomplete.add(&block);
            for values in block.chunks(step_rows.saturating_mul(channels)) {
                play(values, rows)?;
                rows += (values.len() / channels) as u64;
                progress.set_position(rows);
            }
        }
        drop(progress);
        report_warnings(&self.reader, output);
        incomplete.warn(self.reader.layout(), &self.name, "left as gaps", output);
        Ok(rows)
    }

    /// The same with their counts too, and with the number of rows up to their end.
    pub fn counts(
        self,
        step_rows: usize,
        output: &Output,
        mut play: impl FnMut(&[f64], &[i32], u64) -> anyhow::Result<()>,
    ) -> anyhow::Result<u64> {
        let (model, name, mut counts) = (self.model, self.name.clone(), Vec::new());
        let channels = model.layout().channels();
        self.values(step_rows, output, |values, before| {
            model
                .counts(values, before, &mut counts)
                .with_context(|| name.clone())?;
            play(values, &counts, before + (values.len() / channels) as u64)
        })
    }
}

/// Rows that a serial link takes in about a second.
pub fn rows_per_step(model: &Model) -> usize {
    8192usize.div_ceil(model.layout().channels())
}
