//! Where recorded rows go, such that a kill loses none of them.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use lenc_link::Capture;
use lenc_recording::{CsvText, Layout, OutputFormat, Precision, Writer, is_standard_stream};

/// Rows grow a CSV file as they arrive. For the formats that can only be written whole, that file
/// stands beside the output until the output is complete.
pub struct Destination {
    path: PathBuf,
    /// `None` for standard output.
    capture: Option<Capture>,
    text: Option<CsvText>,
    whole: Option<Writer>,
    /// Lines that wait for [`Self::flush`].
    lines: Vec<u8>,
}

impl Destination {
    /// Takes the name `path`, which no file may have.
    pub fn claim(path: &Path) -> anyhow::Result<Self> {
        let capture = match OutputFormat::of(path)? {
            _ if is_standard_stream(path) => None,
            OutputFormat::Csv => Some(Capture::create(path)?),
            _ => {
                refuse_existing(path)?;
                Some(Capture::create(&path.with_added_extension("partial.csv"))?)
            }
        };
        Ok(Self {
            path: path.to_owned(),
            capture,
            text: None,
            whole: None,
            lines: Vec::new(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Must come before any row.
    pub fn start(&mut self, layout: &Layout) -> anyhow::Result<()> {
        self.whole = match OutputFormat::of(&self.path)? {
            OutputFormat::Csv => None,
            OutputFormat::Npy => Some(Writer::create(&self.path, layout, Precision::Double)?),
            OutputFormat::Wav => Some(Writer::create(&self.path, layout, Precision::Single)?),
        };
        self.lines = self
            .text
            .insert(CsvText::new(layout, Precision::Double))
            .header();
        Ok(())
    }

    pub fn write(&mut self, row: &[f64]) -> anyhow::Result<()> {
        const MAX_WAITING_BYTES: usize = 1 << 16;
        if let Some(text) = &mut self.text {
            text.append_rows(row, &mut self.lines);
        }
        let written = self.whole.as_mut().map_or(Ok(()), |whole| whole.write(row));
        if self.lines.len() > MAX_WAITING_BYTES || written.is_err() {
            self.flush()?;
        }
        written.with_context(|| self.rescue())
    }

    pub fn flush(&mut self) -> anyhow::Result<()> {
        match &self.capture {
            _ if self.lines.is_empty() => {}
            Some(capture) => capture.write(&self.lines)?,
            None => io::stdout().write_all(&self.lines)?,
        }
        self.lines.clear();
        Ok(())
    }

    pub fn finish(mut self) -> anyhow::Result<()> {
        self.flush()?;
        let rescue = self.rescue();
        let Some(capture) = self.capture else {
            return Ok(());
        };
        let partial = capture.path().to_owned();
        capture.finish()?;
        if let Some(whole) = self.whole {
            refuse_existing(&self.path)
                .and_then(|()| Ok(whole.finish()?))
                .context(rescue)?;
            fs::remove_file(partial)?;
        }
        Ok(())
    }

    fn rescue(&self) -> String {
        let kept = self.capture.as_ref().map_or(self.path(), Capture::path);
        format!(
            "the rows are kept in {}, but the output failed",
            kept.display()
        )
    }
}

fn refuse_existing(path: &Path) -> anyhow::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(_) => Err(lenc_link::Error::CaptureExists(path.to_owned()).into()),
        Err(_) => Ok(()),
    }
}
