//! The flags of every command that reads a recording.

use std::path::Path;

use lenc_recording::{ReadOptions, Reader, Recording};

use crate::output::Output;

// Flags that overrule what the reader makes of a file. Not a doc comment, which clap would take
// for the help of the command that flattens it.
#[derive(clap::Args, Clone, Default)]
pub struct ReadArgs {
    /// The signal columns, by name, number (from 1) or range: ax,ay,az or 2-4. In an .npz, the array
    #[arg(long, value_delimiter = ',', value_name = "LIST", help_heading = HEADING)]
    columns: Vec<String>,
    /// Rows per second; wins over the rate in the file
    #[arg(long, value_name = "HZ", value_parser = positive_number, help_heading = HEADING)]
    rate: Option<f64>,
    /// The shape of one row, such as 24x32 for the frames of a thermal camera
    #[arg(long, value_parser = shape, help_heading = HEADING)]
    shape: Option<Shape>,
    /// Numbers or words that mark a missing value, such as -200 or ERR
    #[arg(long, value_delimiter = ',', value_name = "LIST", allow_hyphen_values = true, help_heading = HEADING)]
    missing: Vec<String>,
}

const HEADING: &str = "Reading recordings";

/// Under this name clap takes the list for one value.
type Shape = Vec<usize>;

impl ReadArgs {
    /// The flags as the reader takes them.
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            columns: self.columns.clone(),
            rate: self.rate,
            shape: self.shape.clone(),
            missing: self.missing.clone(),
        }
    }

    /// Opens a recording and tells the user what was understood. After the last block, pass the
    /// reader to [`report_warnings`].
    pub fn open(&self, path: &Path, output: &Output) -> anyhow::Result<Reader> {
        anyhow::ensure!(
            !crate::paths::is_model(path),
            "{} is a model, not a recording",
            path.display()
        );
        let reader = Reader::open(path, &self.options())?;
        output.note(reader.understood());
        Ok(reader)
    }

    /// Reads a whole recording, and tells the user what was understood and met.
    pub fn read_whole(&self, path: &Path, output: &Output) -> anyhow::Result<Recording> {
        read_rest(self.open(path, output)?, output)
    }
}

/// Reads all that is left in `reader`, and tells the user what was met.
pub fn read_rest(mut reader: Reader, output: &Output) -> anyhow::Result<Recording> {
    let recording = Recording::from_reader(&mut reader)?;
    report_warnings(&reader, output);
    Ok(recording)
}

/// Tells the user what `reader` met in the rows.
pub fn report_warnings(reader: &Reader, output: &Output) {
    reader
        .warnings()
        .iter()
        .for_each(|warning| output.warn(warning));
}

/// Parses a flag that must be finite and above zero.
pub fn positive_number(text: &str) -> Result<f64, String> {
    let number = text
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite() && *number > 0.0);
    number.ok_or_else(|| "expected a number above 0".to_owned())
}

fn shape(text: &str) -> Result<Shape, String> {
    let sides = text
        .split(['x', 'X', ','])
        .map(|side| side.trim().parse().ok().filter(|&n| n > 0));
    sides
        .collect::<Option<_>>()
        .ok_or_else(|| "expected sizes above 0, such as 24x32".to_owned())
}
