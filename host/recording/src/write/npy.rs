//! What stands before and after the values of a NumPy array.

use crate::{Cause, Layout, Precision};

/// A version 1 header whose length does not depend on `rows`.
pub(super) fn header(layout: &Layout, precision: Precision, rows: u64) -> Result<Vec<u8>, Cause> {
    const START: &[u8] = b"\x93NUMPY\x01\x00";
    const ALIGNMENT: usize = 64;
    let width = super::sample_bytes(precision);
    let sides: Vec<_> = layout.shape.iter().map(|side| format!(" {side}")).collect();
    let sides = sides.join(",");
    let dictionary = |rows: u64| {
        format!("{{'descr': '<f{width}', 'fortran_order': False, 'shape': ({rows},{sides}), }}")
    };
    let before = START.len() + size_of::<u16>();
    let length = (before + dictionary(u64::MAX).len() + 1).next_multiple_of(ALIGNMENT) - before;
    let stated = u16::try_from(length)
        .map_err(|_| Cause::Mismatch("the shape has too many dimensions".to_owned()))?;
    let text = format!("{:1$}\n", dictionary(rows), length - 1);
    Ok([START, &stated.to_le_bytes(), text.as_bytes()].concat())
}

/// The names, units and rate. The format has no place for them, and NumPy ignores what follows the array.
pub(super) fn trailer(layout: &Layout) -> Vec<u8> {
    if layout.names.is_empty() && layout.units.is_empty() && layout.rate.is_none() {
        return Vec::new();
    }
    layout.to_annotation()
}
