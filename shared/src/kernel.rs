//! The inner loops. All arithmetic wraps, so that every processor gives the same bits.

/// Rows in a strip.
pub const STRIP_ROWS: usize = 4;
/// A strip's width is a multiple of this.
pub const STRIP_COLUMNS: usize = 8;

/// Words that a strip of this width takes.
pub const fn strip_words(columns: usize) -> usize {
    columns * STRIP_ROWS / 4
}

/// Emits a strip's words, given its columns.
pub fn pack(columns: &[[i8; STRIP_ROWS]], mut emit: impl FnMut(u32)) {
    for column in columns {
        emit(bytemuck::cast(*column));
    }
}

/// The products of a strip's rows with `x`.
pub(crate) fn strip_product(weights: &[u32], x: &[i16]) -> [i32; STRIP_ROWS] {
    let mut sums = [0i32; STRIP_ROWS];
    for (word, &x) in weights.iter().zip(x) {
        for (sum, weight) in sums.iter_mut().zip(word.to_le_bytes()) {
            *sum = sum.wrapping_add(i32::from(weight as i8) * i32::from(x));
        }
    }
    sums
}

/// The sum of squares.
pub(crate) fn energy(x: &[i16]) -> u64 {
    x.iter().map(|&x| i32::from(x).pow(2) as u64).sum()
}

/// The dot product of two vectors of words.
pub(crate) fn wide_dot(a: &[i32], b: &[i32]) -> i64 {
    let products = a.iter().zip(b).map(|(&a, &b)| i64::from(a) * i64::from(b));
    products.fold(0, i64::wrapping_add)
}

/// The dot product of `weights` with the positive part of `hidden`.
pub(crate) fn rectified_dot(weights: &[i8], hidden: &[i16]) -> i32 {
    let pairs = weights.iter().zip(hidden);
    pairs
        .map(|(&w, &h)| i32::from(w) * i32::from(h.max(0)))
        .sum()
}

/// Adds two weighted vectors to `hidden`, saturating.
pub(crate) fn add_weighted(hidden: &mut [i16], a: (&[i8], i16), b: (&[i8], i16)) {
    for ((h, &wa), &wb) in hidden.iter_mut().zip(a.0).zip(b.0) {
        let change = i32::from(wa) * i32::from(a.1) + i32::from(wb) * i32::from(b.1);
        *h = saturate(i32::from(*h) + change);
    }
}

/// The nearest halfword.
pub(crate) fn saturate(x: i32) -> i16 {
    x.clamp(i16::MIN.into(), i16::MAX.into()) as i16
}
