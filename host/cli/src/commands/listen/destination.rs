//! Where decoded rows go. A failure here never stops the capture.

use std::io;
use std::path::Path;

use anyhow::ensure;
use lenc_codec::Model;
use lenc_recording::{Writer, is_standard_stream};

use super::Plan;

pub struct Destination<'p> {
    plan: &'p Plan<'p>,
    /// Starts with the first rows, which tell the model.
    writer: Option<Writer>,
    failure: Option<anyhow::Error>,
    /// Rows taken, and those of them from the first that arrived.
    rows: u64,
    counted_rows: u64,
}

/// Fails now, and not when the first packet has come, if the output cannot be written.
pub fn check(models: &[Model], plan: &Plan) -> anyhow::Result<()> {
    refuse_existing(plan.output)?;
    for model in models.iter().filter(|_| !is_standard_stream(plan.output)) {
        start(model, plan)?;
    }
    Ok(())
}

/// Devices and pipes may exist, since writing to them replaces nothing.
pub fn refuse_existing(path: &Path) -> anyhow::Result<()> {
    ensure!(
        is_standard_stream(path) || !path.is_file() || path == "/dev/stdout",
        "{} already exists, and `lenc listen` never overwrites; choose another name",
        path.display()
    );
    Ok(())
}

fn start(model: &Model, plan: &Plan) -> anyhow::Result<Writer> {
    let layout = plan.decoding.layout(model);
    Ok(Writer::create(plan.output, &layout, model.precision())?)
}

impl<'p> Destination<'p> {
    pub fn new(plan: &'p Plan<'p>) -> Self {
        Self {
            plan,
            writer: None,
            failure: None,
            rows: 0,
            counted_rows: 0,
        }
    }

    pub fn write(&mut self, model: &Model, values: &[f64]) {
        let channels = model.layout().channels();
        let room = self
            .plan
            .rows
            .map_or(u64::MAX, |most| most - self.counted_rows);
        let mut rows = (values.len() / channels) as u64;
        let is_lead = self.counted_rows == 0 && values.iter().all(|value| value.is_nan());
        if !is_lead {
            rows = rows.min(room);
            self.counted_rows += rows;
        }
        self.rows += rows;
        if self.failure.is_none() {
            self.failure = self
                .try_write(model, &values[..rows as usize * channels])
                .err();
        }
    }

    /// A writer that fails is dropped, which gives its room on the disk to the capture.
    fn try_write(&mut self, model: &Model, values: &[f64]) -> anyhow::Result<()> {
        let mut writer = self
            .writer
            .take()
            .map_or_else(|| start(model, self.plan), Ok)?;
        writer.write(values)?;
        self.writer = Some(writer);
        Ok(())
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn failure(&self) -> Option<&anyhow::Error> {
        self.failure.as_ref()
    }

    /// Whether it has the rows asked for, or its reader has gone.
    pub fn wants_no_more(&self) -> bool {
        let causes = self.failure.iter().flat_map(|failure| failure.chain());
        let mut causes = causes.filter_map(|cause| cause.downcast_ref::<io::Error>());
        Some(self.counted_rows) == self.plan.rows
            || causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
    }

    pub fn finish(self) -> anyhow::Result<()> {
        self.failure.map_or(Ok(()), Err)?;
        refuse_existing(self.plan.output)?;
        Ok(self.writer.map_or(Ok(()), Writer::finish)?)
    }
}
