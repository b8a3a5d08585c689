//! Integer arithmetic on x86-64.

mod loops;

use std::arch::x86_64::_mm512_dpwssd_epi32;

use bytemuck::{cast, cast_slice, pod_read_unaligned};
use pulp::x86::{V3, V4};

use super::{
    arithmetic::{Arithmetic, Job, Register},
    factor::PANEL,
    tile::{Operands, Tile},
    words::Words,
};

/// AVX-512 without VNNI is fastest on floats.
pub fn is_fast(words: Words) -> bool {
    match V4::is_available() {
        true => words == Words::Pairs && Vnni::try_new().is_some(),
        false => V3::is_available(),
    }
}

pub fn run(words: Words, job: impl Job) {
    #[target_feature(
        enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx512vnni,bmi1,bmi2,lzcnt"
    )]
    fn on_vnni(job: impl Job, vnni: Vnni) {
        job.run(vnni);
    }

    let simd = V3::try_new().expect("integers are made only where they are fast");
    match (words, Vnni::try_new()) {
        (Words::Quads, _) => simd.vectorize(
            #[inline(always)]
            || job.run(Avx2::<true>(simd)),
        ),
        // SAFETY: a `Vnni` exists only on a CPU with these features.
        (_, Some(vnni)) => unsafe { on_vnni(job, vnni) },
        (_, None) => simd.vectorize(
            #[inline(always)]
            || job.run(Avx2::<false>(simd)),
        ),
    }
}

#[derive(Clone, Copy)]
struct Avx2<const QUADS: bool>(V3);

impl<const QUADS: bool> Arithmetic for Avx2<QUADS> {
    type Simd = V3;
    const WORDS: Words = if QUADS { Words::Quads } else { Words::Pairs };
    const WINOGRAD: bool = !QUADS;
    const SIX_ROWS: bool = false;

    #[inline(always)]
    fn simd(self) -> V3 {
        self.0
    }

    #[inline(always)]
    fn mul_add(self, a: Register<Self>, b: Register<Self>, sums: Register<Self>) -> Register<Self> {
        let (simd, mut a, mut b) = (self.0, cast(a), cast(b));
        if QUADS {
            a = cast(simd.avx2._mm256_maddubs_epi16(cast(a), cast(b)));
            b = simd.splat_i16x16(1);
        }
        let products = simd.multiply_wrapping_add_adjacent_i16x16(a, b);
        cast(simd.wrapping_add_i32x8(cast(sums), products))
    }

    #[inline(always)]
    fn to_floats(self, sums: Register<Self>) -> Register<Self> {
        self.0.convert_i32x8_to_f32x8(cast(sums))
    }

    #[inline(always)]
    unsafe fn add_products<const HIGH: usize, const WIDE: usize>(
        self,
        mut sums: Tile<Self, HIGH, WIDE>,
        at: Operands<WIDE>,
    ) -> Option<Tile<Self, HIGH, WIDE>> {
        if (HIGH, WIDE) != (4, 2) || at.depth == 0 {
            return None;
        }
        let start = pod_read_unaligned(cast_slice(sums.as_flattened()));
        // SAFETY: the caller's promise, and an `Avx2` exists only on a CPU that has it.
        let end = unsafe {
            match at.left_strides[1] {
                1 => loops::add_products::<QUADS, 1, WIDE>(start, at),
                _ => loops::add_products::<QUADS, PANEL, WIDE>(start, at),
            }
        };
        sums.as_flattened_mut().copy_from_slice(cast_slice(&end));
        Some(sums)
    }
}

#[derive(Clone, Copy)]
struct Vnni(V4);

impl Vnni {
    fn try_new() -> Option<Self> {
        V4::try_new()
            .filter(|_| is_x86_feature_detected!("avx512vnni"))
            .map(Self)
    }
}

impl Arithmetic for Vnni {
    type Simd = V4;
    const WORDS: Words = Words::Pairs;

    #[inline(always)]
    fn simd(self) -> V4 {
        self.0
    }

    #[inline(always)]
    fn mul_add(self, a: Register<Self>, b: Register<Self>, sums: Register<Self>) -> Register<Self> {
        // SAFETY: a `Vnni` exists only on a CPU with this instruction.
        cast(unsafe { _mm512_dpwssd_epi32(cast(sums), cast(a), cast(b)) })
    }

    #[inline(always)]
    fn to_floats(self, sums: Register<Self>) -> Register<Self> {
        self.0.convert_i32x16_to_f32x16(cast(sums))
    }
}
