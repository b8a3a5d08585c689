//! What the core has no instruction for, without the compiler's general routines.

#[inline(never)]
pub fn wide_product(a: i32, b: i32) -> i64 {
    let (a_high, a_low, b_high, b_low) = (a >> 16, a & 0xffff, b >> 16, b & 0xffff);
    let first = a_high * b_low + ((a_low as u32 * b_low as u32) >> 16) as i32;
    let second = a_low * b_high + (first & 0xffff);
    let high = a_high * b_high + (first >> 16) + (second >> 16);
    i64::from(high) << 32 | i64::from(a.wrapping_mul(b) as u32)
}

#[inline(never)]
pub fn unsigned_product(a: u32, b: u32) -> u64 {
    let (a_high, a_low, b_high, b_low) = (a >> 16, a & 0xffff, b >> 16, b & 0xffff);
    let ends = u64::from(a_high * b_high) << 32 | u64::from(a_low * b_low);
    ends + (u64::from(a_high * b_low) << 16) + (u64::from(a_low * b_high) << 16)
}

/// Long division, which is quick for a small quotient and a tenth the size of the library's.
#[inline(never)]
pub fn quotient(mut dividend: u32, mut divisor: u32) -> u32 {
    let (mut quotient, mut bit) = (0, u32::from(divisor > 0));
    while bit > 0 && divisor <= dividend >> 1 {
        (divisor, bit) = (divisor << 1, bit << 1);
    }
    while bit > 0 {
        if dividend >= divisor {
            (dividend, quotient) = (dividend - divisor, quotient | bit);
        }
        (divisor, bit) = (divisor >> 1, bit >> 1);
    }
    quotient
}
