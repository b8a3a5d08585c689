//! Archives of NumPy arrays.

use std::fs::File;
use std::io::BufReader;

use zip::ZipArchive;
use zip::result::ZipError;

use super::{Opened, npy, spool};
use crate::Cause;
use crate::error::refuse;

/// Opens the array that the first of `wanted` names, or else the one with at least twice the
/// values of any other.
pub(super) fn open(file: File, wanted: &[String]) -> Result<Opened, Cause> {
    let damaged = |error: ZipError| Cause::Content(format!("the archive is damaged: {error}"));
    let mut archive = ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    let members: Vec<String> = archive.file_names().flatten().map(String::from).collect();
    let mut arrays = Vec::new();
    for name in members
        .iter()
        .filter_map(|member| member.strip_suffix(".npy"))
    {
        let mut member = archive.by_name(&format!("{name}.npy")).map_err(damaged)?;
        arrays.push((name, npy::read_header(&mut member)?.len()));
    }
    arrays.sort_by_key(|&(_, values)| std::cmp::Reverse(values));
    let names: Vec<_> = arrays.iter().map(|&(name, _)| name).collect();

    let (name, wanted) = match (wanted, arrays.as_slice()) {
        ([name, rest @ ..], _) if names.contains(&name.as_str()) => (name.as_str(), rest),
        (_, []) => refuse!("the archive holds no NumPy arrays; export a spreadsheet as CSV first"),
        (_, [(_, most), (_, next), ..]) if most / 2 < *next => {
            return Err(Cause::Mismatch(format!(
                "the archive holds the arrays {names:?}; choose one with --columns"
            )));
        }
        (_, [(name, _), ..]) => (*name, wanted),
    };
    let member = archive.by_name(&format!("{name}.npy")).map_err(damaged)?;
    let mut opened = npy::open(spool(member)?, wanted)?;
    if names.len() > 1 {
        opened
            .notes
            .push(format!("took {name:?} of the arrays {names:?}"));
    }
    Ok(opened)
}
