//! Arithmetic on several SIMD registers at once.

use std::ops::{Add, Mul, Sub};

use pulp::{Arch, Simd};

/// Runs a plain loop, compiled for the widest vector instructions that this CPU has. The closure
/// must be `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<T>(body: impl FnOnce() -> T) -> T {
    Arch::new().dispatch(body)
}

/// An activation is one long chain of dependent instructions; this many chains fill the pipelines.
const REGISTERS: usize = 4;
/// The most values that a [`Vector`] holds on any CPU.
pub const MOST_LANES: usize = REGISTERS * 16;

/// [`Vector::LANES`] values.
#[derive(Clone, Copy)]
pub struct Vector<S: Simd> {
    simd: S,
    registers: [S::f32s; REGISTERS],
}

/// A vector like `$like` whose register `$i` is `$value`. A closure could fail to be inlined, and
/// would then be compiled without the vector instructions.
macro_rules! each {
    ($like:ident, |$simd:ident, $i:ident| $value:expr) => {{
        let ($simd, mut result) = ($like.simd, $like);
        for $i in 0..REGISTERS {
            result.registers[$i] = $value;
        }
        result
    }};
}

impl<S: Simd> Vector<S> {
    pub const LANES: usize = REGISTERS * S::F32_LANES;

    #[inline(always)]
    pub fn load(simd: S, values: &[f32]) -> Self {
        let registers = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&values[..Self::LANES]));
        Self { simd, registers }
    }

    #[inline(always)]
    pub fn values(&self) -> &[f32] {
        bytemuck::cast_slice(&self.registers)
    }

    /// `value` in every lane.
    #[inline(always)]
    pub fn splat(mut self, value: f32) -> Self {
        self.registers = [self.simd.splat_f32s(value); REGISTERS];
        self
    }

    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        let [a, b, c] = [self.registers, factor.registers, term.registers];
        each!(self, |simd, i| simd.mul_add_e_f32s(a[i], b[i], c[i]))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        each!(self, |simd, i| simd.abs_f32s(self.registers[i]))
    }

    #[inline(always)]
    pub fn square(self) -> Self {
        self * self
    }

    /// Caps lanes that are not negative. Their bits have their order, and more units compare integers.
    #[inline(always)]
    pub fn at_most(self, limit: f32) -> Self {
        each!(self, |simd, i| {
            let bits = simd.transmute_u32s_f32s(self.registers[i]);
            simd.transmute_f32s_u32s(simd.min_u32s(bits, simd.splat_u32s(limit.to_bits())))
        })
    }

    /// `low` in the lanes that are at most `limit`, and `high` in the others, NaN among them.
    #[inline(always)]
    pub fn up_to(self, limit: f32, low: Self, high: Self) -> Self {
        each!(self, |simd, i| {
            let is_low = simd.less_than_or_equal_f32s(self.registers[i], simd.splat_f32s(limit));
            simd.select_f32s(is_low, low.registers[i], high.registers[i])
        })
    }

    /// The polynomial with these coefficients, highest power first.
    #[inline(always)]
    pub fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let mut sum = self.splat(coefficients[0]);
        for &coefficient in &coefficients[1..] {
            sum = sum.mul_add(self, self.splat(coefficient));
        }
        sum
    }

    /// `2^self` for lanes up to zero. Results under 2⁻³⁰ are zero, so that products of them never
    /// become denormal, which is slow.
    #[inline(always)]
    pub fn exp2(self) -> Self {
        // Adding this rounds to an integer, and leaves that plus the exponent bias in the low bits.
        let rounder = self.splat(12_582_912.0 + 127.0);
        let rounded = self + rounder;
        let power = each!(self, |simd, i| {
            let bits = simd.transmute_u32s_f32s(rounded.registers[i]);
            simd.transmute_f32s_u32s(simd.wrapping_dyn_shl_u32s(bits, simd.splat_u32s(23)))
        });
        // The coefficients of Cephes' `exp2f`, for fractions within ±½.
        let fraction = (self - (rounded - rounder)).polynomial([
            1.535_336_2e-4,
            1.339_887_4e-3,
            9.618_437e-3,
            5.550_332_5e-2,
            0.240_226_48,
            std::f32::consts::LN_2,
            1.0,
        ]);
        self.up_to(-30.0, self.splat(0.0), fraction * power)
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident, $instruction:ident) => {
        impl<S: Simd> $trait for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                let (a, b) = (self.registers, other.registers);
                each!(self, |simd, i| simd.$instruction(a[i], b[i]))
            }
        }
    };
}

operator!(Add, add, add_f32s);
operator!(Sub, sub, sub_f32s);
operator!(Mul, mul, mul_f32s);
