//! A channel's name and unit as one cell of a table's header, in both directions.

use crate::Layout;
use crate::read::is_word;

/// The name of a channel that has none. It spells the position in the row, counted from 1.
pub(crate) fn stand_in(shape: &[usize], channel: usize) -> String {
    if shape.is_empty() {
        return "value".to_owned();
    }
    let mut rest = channel;
    let mut position = vec![String::new(); shape.len()];
    for (index, &side) in position.iter_mut().zip(shape).rev() {
        *index = (rest % side.max(1) + 1).to_string();
        rest /= side.max(1);
    }
    format!("ch{}", position.join("_"))
}

/// The shape whose stand-ins are exactly `names`.
pub(crate) fn shape_of_stand_ins(names: &[String]) -> Option<Vec<usize>> {
    let shape = match names.last()?.strip_prefix("ch") {
        Some(last) => last
            .split('_')
            .map(|side| side.parse().ok())
            .collect::<Option<_>>()?,
        None => Vec::new(),
    };
    let layout = Layout {
        shape,
        ..Layout::default()
    };
    let same = layout.channels() == names.len()
        && names
            .iter()
            .enumerate()
            .all(|(channel, name)| *name == layout.name(channel));
    same.then_some(layout.shape)
}

/// The header cell of a channel, which neither a spreadsheet nor a reader takes for anything but text.
pub(crate) fn join(layout: &Layout, channel: usize) -> String {
    let mut cell = layout
        .label(channel)
        .replace(char::is_control, " ")
        .trim()
        .to_owned();
    if layout.unit(channel).is_empty() && split_unit(&cell).is_some() {
        cell.push_str(" ()");
    }
    if needs_apostrophe(&cell) {
        cell.insert(0, '\'');
    }
    cell
}

/// The name and unit in a header cell.
pub(crate) fn split(cell: &str) -> (String, String) {
    let cell = cell
        .strip_prefix('\'')
        .filter(|rest| needs_apostrophe(rest))
        .unwrap_or(cell);
    let (name, unit) = split_unit(cell).unwrap_or((cell, ""));
    (name.to_owned(), unit.to_owned())
}

fn needs_apostrophe(cell: &str) -> bool {
    cell.starts_with(['=', '+', '-', '@', '\'', '#', '%', '/', '.'])
        || cell.contains([':', '='])
        || !is_word(cell)
}

/// Splits `name (unit)` and `name [unit]`. Without the space, as in `CO(GT)` or `x[0]`, the
/// brackets are part of the name.
fn split_unit(cell: &str) -> Option<(&str, &str)> {
    let (open, close) = [('(', ')'), ('[', ']')]
        .into_iter()
        .find(|pair| cell.ends_with(pair.1))?;
    let mut depth = 0;
    let (start, _) = cell.char_indices().rev().find(|&(_, c)| {
        depth += i32::from(c == close) - i32::from(c == open);
        depth == 0
    })?;
    let name = cell[..start].strip_suffix(' ')?;
    Some((name.trim_end(), cell[start + 1..cell.len() - 1].trim()))
}
