//! Warns of a recording that can be used, but perhaps not as the user means it.

use lenc_recording::Layout;

use crate::output::Output;

/// Warns if the recording `name` calls a channel, or its unit, other than `expected` does.
/// `source` says whose layout that is.
pub fn warn_of_other_channels(
    expected: &Layout,
    source: &str,
    found: &Layout,
    name: &str,
    output: &Output,
) {
    let first_difference = |ours: &[String], theirs: &[String]| {
        let mut pairs = ours.iter().zip(theirs);
        pairs.position(|(a, b)| !a.is_empty() && !b.is_empty() && a != b)
    };
    let differences = [
        (&expected.units, &found.units, "lenc converts no units"),
        (
            &expected.names,
            &found.names,
            "channels are matched by their order, which --columns sets",
        ),
    ];
    for (ours, theirs, consequence) in differences {
        if let Some(channel) = first_difference(ours, theirs) {
            output.warn(format_args!(
                "{name} has {:?} where {source} has {:?}; {consequence}",
                found.label(channel),
                expected.label(channel)
            ));
        }
    }
}

/// Counts the rows that have a missing value, and each channel's part in that.
pub struct IncompleteRows {
    rows: u64,
    incomplete: u64,
    missing: Vec<u64>,
}

impl IncompleteRows {
    pub fn new(layout: &Layout) -> Self {
        Self {
            rows: 0,
            incomplete: 0,
            missing: vec![0; layout.channels()],
        }
    }

    /// Takes whole rows.
    pub fn add(&mut self, values: &[f64]) {
        self.rows += (values.len() / self.missing.len()) as u64;
        // Without a branch, this one pass over a complete block is quick.
        if !values.iter().fold(false, |any, value| any | value.is_nan()) {
            return;
        }
        for row in values.chunks_exact(self.missing.len()) {
            self.incomplete += u64::from(row.iter().any(|value| value.is_nan()));
            for (missing, value) in self.missing.iter_mut().zip(row) {
                *missing += u64::from(value.is_nan());
            }
        }
    }

    /// Tells what becomes of such rows, and names the channel that lacks the most if others lack fewer.
    pub fn warn(&self, layout: &Layout, name: &str, fate: &str, output: &Output) {
        let Self {
            rows,
            incomplete,
            missing,
        } = self;
        if *incomplete == 0 {
            return;
        }
        let mut warning =
            format!("{name}: {incomplete} of {rows} rows have a missing value, and are {fate}");
        if let Some((channel, most)) = missing.iter().enumerate().max_by_key(|(_, count)| **count)
            && missing.iter().any(|count| count < most)
        {
            let channel = layout.name(channel);
            warning += &format!("; {channel:?} lacks {most}, and --columns can leave it out");
        }
        output.warn(warning);
    }
}
