//! Results go to standard output; progress, notes and warnings go to standard error.
//!
//! Commands print through [`Output`] because `println!` panics on a closed pipe.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

/// Where a command's words go.
#[derive(Clone, Copy)]
pub struct Output {
    json: bool,
    stdout_has_data: bool,
}

impl Output {
    /// Results are JSON if `json` is set, and text otherwise.
    pub fn new(json: bool) -> Self {
        Self {
            json,
            stdout_has_data: false,
        }
    }

    /// The output of a command that writes data to `path`. If that is standard output, the result
    /// moves to standard error.
    pub fn beside(&self, path: &Path) -> Self {
        let stdout_has_data = lenc_recording::is_standard_stream(path) || path == "/dev/stdout";
        Self {
            stdout_has_data,
            ..*self
        }
    }

    /// Whether standard output is taken by the command's data.
    pub fn has_data_on_stdout(&self) -> bool {
        self.stdout_has_data
    }

    /// Prints the command's result: its `Display` text, or one line of JSON under `--json`.
    pub fn result(&self, result: &(impl Serialize + Display)) -> anyhow::Result<()> {
        let text = if self.json {
            serde_json::to_string(result)?
        } else {
            result.to_string()
        };
        if self.stdout_has_data {
            self.note(text.trim_end());
        } else {
            writeln!(io::stdout(), "{}", text.trim_end())?;
        }
        Ok(())
    }

    /// Tells the user what is happening.
    pub fn note(&self, message: impl Display) {
        // Work must not stop because nobody reads the notes.
        let _ = writeln!(io::stderr(), "{message}");
    }

    /// Tells the user of something that may need action.
    pub fn warn(&self, message: impl Display) {
        self.note(format_args!("warning: {message}"));
    }

    /// A bar over `steps`, or a count when their number is unknown. It shows only on a terminal,
    /// and clears itself when dropped.
    pub fn progress(&self, label: &str, steps: Option<u64>) -> ProgressBar {
        let (bar, template) = match steps {
            Some(steps) => (
                ProgressBar::new(steps),
                "{prefix} [{bar:30}] {percent}%, {eta} left {wide_msg}",
            ),
            None => (
                ProgressBar::no_length(),
                "{prefix} {human_pos} in {elapsed} {wide_msg}",
            ),
        };
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        bar.with_style(style.progress_chars("=> "))
            .with_prefix(label.to_owned())
            .with_finish(ProgressFinish::AndClear)
    }
}
