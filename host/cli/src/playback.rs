//! Reads a recording as the counts that a device is fed.

use std::path::Path;

use anyhow::{Context, ensure};
use lenc_codec::Model;
use lenc_recording::Reader;

use crate::output::Output;
use crate::read_args::{ReadArgs, report_warnings};

/// A recording that suits a model.
pub struct Playback<'a> {
    model: &'a Model,
    reader: Reader,
    name: String,
}

impl<'a> Playback<'a> {
    pub fn open(
        model: &'a Model,
        path: &Path,
        read: &ReadArgs,
        output: &Output,
    ) -> anyhow::Result<Self> {
        let (reader, name) = (read.open(path, output)?, path.display().to_string());
        model
            .check_layout(reader.layout())
            .with_context(|| name.clone())?;
        Ok(Self {
            model,
            reader,
            name,
        })
    }

    /// Rows per second, if the model or the recording says.
    pub fn rate(&self) -> Option<f64> {
        self.model.layout().rate.or(self.reader.layout().rate)
    }

    /// Calls `play` with the values and the counts of at most `step_rows` at a time, and with the
    /// number of rows up to their end. Returns the number of all rows.
    pub fn run(
        mut self,
        step_rows: usize,
        output: &Output,
        mut play: impl FnMut(&[f64], &[i32], u64) -> anyhow::Result<()>,
    ) -> anyhow::Result<u64> {
        let channels = self.model.layout().channels();
        let progress = output.progress("rows", None);
        let (mut block, mut counts, mut rows) = (Vec::new(), Vec::new(), 0);
        while self.reader.read(&mut block)? > 0 {
            for values in block.chunks(step_rows.saturating_mul(channels)) {
                self.model
                    .counts(values, rows, &mut counts)
                    .with_context(|| self.name.clone())?;
                rows += (values.len() / channels) as u64;
                play(values, &counts, rows)?;
                progress.set_position(rows);
            }
        }
        drop(progress);
        ensure!(rows > 0, "{} has no rows", self.name);
        report_warnings(&self.reader, output);
        Ok(rows)
    }
}

/// Rows that a serial link takes in about a second.
pub fn rows_per_step(model: &Model) -> usize {
    8192usize.div_ceil(model.layout().channels())
}
