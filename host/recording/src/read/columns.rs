//! The columns that `--columns` chooses.

use super::{Opened, Source};
use crate::{Cause, Layout};

/// The positions, from 0, of the columns of `table` that `wanted` names.
pub(super) fn resolve(wanted: &[String], table: &Layout) -> Result<Vec<usize>, Cause> {
    let count = table.channels();
    let mut chosen = Vec::new();
    for item in wanted.iter().map(|item| item.trim()) {
        let named: Vec<_> = (0..table.names.len())
            .filter(|&column| table.name(column) == item || table.label(column) == item)
            .collect();
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let problem = match (
            named.as_slice(),
            first.parse::<usize>(),
            last.parse::<usize>(),
        ) {
            (_, Ok(first @ 1..), Ok(last)) if first <= last && last <= count => {
                chosen.extend(first - 1..last);
                continue;
            }
            ([column], ..) => {
                chosen.push(*column);
                continue;
            }
            ([], ..) if table.names.is_empty() => format!("the columns are 1 to {count}"),
            ([], ..) => format!(
                "the columns are 1 to {count}: {:?}",
                &table.names[..count.min(32)]
            ),
            _ => "several columns have that name; give a number".to_owned(),
        };
        return Err(Cause::Mismatch(format!(
            "--columns {item:?} does not fit: {problem}"
        )));
    }
    Ok(chosen)
}

/// The layout of the columns `chosen` from `table`.
pub(super) fn narrowed(table: &Layout, chosen: &[usize]) -> Layout {
    let pick = |texts: &[String]| {
        chosen
            .iter()
            .filter_map(|&c| texts.get(c).cloned())
            .collect()
    };
    Layout {
        shape: vec![chosen.len()],
        names: pick(&table.names),
        units: pick(&table.units),
        rate: table.rate,
    }
}

/// Narrows a file to the `wanted` columns, if there are any.
pub(super) fn select(mut opened: Opened, wanted: &[String]) -> Result<Opened, Cause> {
    if wanted.is_empty() {
        return Ok(opened);
    }
    let chosen = resolve(wanted, &opened.layout)?;
    let width = opened.layout.channels();
    opened.layout = narrowed(&opened.layout, &chosen);
    opened.source = Box::new(Selection {
        source: opened.source,
        width,
        chosen,
        block: Vec::new(),
    });
    Ok(opened)
}

struct Selection {
    source: Box<dyn Source>,
    width: usize,
    chosen: Vec<usize>,
    block: Vec<f64>,
}

impl Source for Selection {
    fn read(&mut self, values: &mut Vec<f64>) -> Result<(), Cause> {
        self.block.clear();
        self.source.read(&mut self.block)?;
        for row in self.block.chunks_exact(self.width) {
            values.extend(self.chosen.iter().map(|&column| row[column]));
        }
        Ok(())
    }

    fn warnings(&self) -> Vec<String> {
        self.source.warnings()
    }
}
