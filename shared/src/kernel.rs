//! The inner loops. All arithmetic wraps, so that every processor gives the same bits.

/// Rows in a strip.
pub const STRIP_ROWS: usize = 4;
/// A strip's width is a multiple of this.
pub const STRIP_COLUMNS: usize = 8;

/// Words that a strip of this width takes.
pub const fn strip_words(columns: usize) -> usize {
    columns * STRIP_ROWS / 4
}

/// Emits a strip's words, given its columns, of which there is an even number.
///
/// A word holds two rows of two columns, and each of its halves is `256 * odd row + even row +
/// 128`. Multiplying a half as it lies then serves both rows, which saves unpacking one.
pub fn pack(columns: &[[i8; STRIP_ROWS]], mut emit: impl FnMut(u32)) {
    for [left, right] in columns.as_chunks().0 {
        for row in [0, 2] {
            let bytes = [left[row], left[row + 1], right[row], right[row + 1]];
            emit(bytemuck::cast::<_, u32>(bytes) ^ 0x0080_0080);
        }
    }
}

/// The products of a strip's rows with `x`.
pub(crate) fn strip_product(weights: &[u32], x: &[i16]) -> [i32; STRIP_ROWS] {
    let mut sums = [0i32; STRIP_ROWS];
    for (words, &[left, right]) in weights.as_chunks::<2>().0.iter().zip(x.as_chunks().0) {
        for (word, sums) in words.iter().zip(sums.as_chunks_mut::<2>().0) {
            let (first, second) = (*word as i16, (word >> 16) as i16);
            let dot =
                |a: i16, b: i16| i32::from(a) * i32::from(left) + i32::from(b) * i32::from(right);
            sums[0] = sums[0].wrapping_add(dot((first & 255) - 128, (second & 255) - 128));
            sums[1] = sums[1].wrapping_add(dot(first >> 8, second >> 8));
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
