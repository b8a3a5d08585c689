//! The hidden state's kernels for x86-64, where they take most of the time of reading a stream.

use core::arch::x86_64::*;

use bytemuck::cast;

pub use super::portable::*;

/// [`super::portable::rectified_dots`].
#[inline]
pub fn rectified_dots(vectors: &[i8], hidden: &[i16]) -> [i32; 2] {
    let vectors = widened(vectors, hidden.len());
    // SAFETY: this module is built only for targets with SSE2.
    unsafe {
        let mut sums = [_mm_setzero_si128(); 2];
        for (&units, vectors) in hidden.as_chunks::<8>().0.iter().zip(vectors) {
            let units = _mm_max_epi16(cast(units), _mm_setzero_si128());
            for (sum, vector) in sums.iter_mut().zip(vectors) {
                *sum = _mm_add_epi32(*sum, _mm_madd_epi16(vector, units));
            }
        }
        let [first, second] = sums;
        let halves = _mm_add_epi32(
            _mm_unpacklo_epi32(first, second),
            _mm_unpackhi_epi32(first, second),
        );
        let [a, b, c, d]: [i32; 4] = cast(halves);
        [a.wrapping_add(c), b.wrapping_add(d)]
    }
}

/// [`super::portable::add_weighted`]. Within its limits on `a` and `b`, a change fits 16 bits.
#[inline]
pub fn add_weighted(hidden: &mut [i16], vectors: &[i8], a: i8, b: i8) {
    let vectors = widened(vectors, hidden.len());
    for (units, [first, second]) in hidden.as_chunks_mut::<8>().0.iter_mut().zip(vectors) {
        // SAFETY: this module is built only for targets with SSE2.
        *units = cast(unsafe {
            let first = _mm_mullo_epi16(first, _mm_set1_epi16(a.into()));
            let second = _mm_mullo_epi16(second, _mm_set1_epi16(b.into()));
            _mm_adds_epi16(cast(*units), _mm_add_epi16(first, second))
        });
    }
}

/// Two vectors of this length, which lie end to end, as eight halfwords of each at a time.
#[inline]
fn widened(vectors: &[i8], length: usize) -> impl Iterator<Item = [__m128i; 2]> {
    let second = vectors.get(length..).unwrap_or_default();
    let widen = |&bytes: &[i8; 8]| {
        // SAFETY: this module is built only for targets with SSE2.
        unsafe {
            let bytes = _mm_cvtsi64_si128(cast(bytes));
            _mm_srai_epi16::<8>(_mm_unpacklo_epi8(bytes, bytes))
        }
    };
    let pairs = vectors.as_chunks().0.iter().zip(second.as_chunks().0);
    pairs.map(move |(first, second)| [widen(first), widen(second)])
}
