//! A whole recording in memory.

use std::path::Path;

use crate::{Error, Layout, Precision, ReadOptions, Reader, Writer};

/// A whole recording in memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recording {
    /// What the rows mean.
    pub layout: Layout,
    /// The values, row after row, NaN where missing.
    pub values: Vec<f64>,
}

impl Recording {
    /// Reads all of the file at `path`.
    pub fn read(path: &Path, options: &ReadOptions) -> Result<Self, Error> {
        Self::from_reader(&mut Reader::open(path, options)?)
    }

    /// Reads all that is left in `reader`.
    pub fn from_reader(reader: &mut Reader) -> Result<Self, Error> {
        let (mut values, mut block) = (Vec::new(), Vec::new());
        while reader.read(&mut block)? > 0 {
            values.extend_from_slice(&block);
        }
        Ok(Self {
            layout: reader.layout().clone(),
            values,
        })
    }

    /// Writes the recording in the format that the extension of `path` names.
    pub fn write(&self, path: &Path, precision: Precision) -> Result<(), Error> {
        let mut writer = Writer::create(path, &self.layout, precision)?;
        writer.write(&self.values)?;
        writer.finish()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.values
            .len()
            .checked_div(self.layout.channels())
            .unwrap_or(0)
    }
}
