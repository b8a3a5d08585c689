//! The multiply-add at the heart of the matrix product, for each kind of word and CPU.

use pulp::Simd;

/// The register type of an [`Arithmetic`]. It holds floats, pairs or 32-bit sums.
pub type Register<A> = <<A as Arithmetic>::Simd as Simd>::f32s;

/// One way to multiply and add words.
pub trait Arithmetic: Copy {
    type Simd: Simd;
    /// Whether words are pairs of 16-bit integers, whose sums are 32-bit integers.
    const PAIRED: bool;
    /// Whether the product is [Winograd's](super::winograd).
    const WINOGRAD: bool = false;

    fn simd(self) -> Self::Simd;
    fn mul_add(self, a: Register<Self>, b: Register<Self>, sums: Register<Self>) -> Register<Self>;
    fn to_floats(self, sums: Register<Self>) -> Register<Self>;
}

/// Work that can run on any [`Arithmetic`]. `run` must be `#[inline(always)]`.
pub trait Job {
    fn run<A: Arithmetic>(self, arithmetic: A);
}

/// Runs a job on floats.
pub fn on_floats(job: impl Job) {
    struct OnFloats<J>(J);

    impl<J: Job> pulp::WithSimd for OnFloats<J> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            self.0.run(Floats(simd));
        }
    }

    pulp::Arch::new().dispatch(OnFloats(job));
}

#[derive(Clone, Copy)]
struct Floats<S>(S);

impl<S: Simd> Arithmetic for Floats<S> {
    type Simd = S;
    const PAIRED: bool = false;

    #[inline(always)]
    fn simd(self) -> S {
        self.0
    }

    #[inline(always)]
    fn mul_add(self, a: S::f32s, b: S::f32s, sums: S::f32s) -> S::f32s {
        self.0.mul_add_e_f32s(a, b, sums)
    }

    #[inline(always)]
    fn to_floats(self, sums: S::f32s) -> S::f32s {
        sums
    }
}

#[cfg(target_arch = "x86_64")]
pub use x86::{has_pairs, on_pairs};

/// Whether this CPU multiplies pairs faster than floats.
#[cfg(not(target_arch = "x86_64"))]
pub fn has_pairs() -> bool {
    false
}

#[cfg(not(target_arch = "x86_64"))]
pub fn on_pairs(_: impl Job) {
    unreachable!("pairs are made only where `has_pairs`");
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::_mm512_dpwssd_epi32;

    use bytemuck::cast;
    use pulp::x86::{V3, V4};

    use super::{Arithmetic, Job, Register};

    /// Whether this CPU multiplies pairs faster than floats. AVX-512 without VNNI does not.
    pub fn has_pairs() -> bool {
        Vnni::try_new().is_some() || (V3::is_available() && !V4::is_available())
    }

    /// Runs a job on pairs.
    pub fn on_pairs(job: impl Job) {
        #[target_feature(
            enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx512vnni,bmi1,bmi2,lzcnt"
        )]
        fn on_vnni(job: impl Job, vnni: Vnni) {
            job.run(vnni);
        }

        if let Some(vnni) = Vnni::try_new() {
            // SAFETY: a `Vnni` exists only on a CPU with these features.
            return unsafe { on_vnni(job, vnni) };
        }
        let simd = V3::try_new().expect("pairs are made only where `has_pairs`");
        simd.vectorize(
            #[inline(always)]
            || job.run(Avx2(simd)),
        );
    }

    #[derive(Clone, Copy)]
    struct Avx2(V3);

    impl Arithmetic for Avx2 {
        type Simd = V3;
        const PAIRED: bool = true;
        const WINOGRAD: bool = true;

        #[inline(always)]
        fn simd(self) -> V3 {
            self.0
        }

        #[inline(always)]
        fn mul_add(
            self,
            a: Register<Self>,
            b: Register<Self>,
            sums: Register<Self>,
        ) -> Register<Self> {
            let products = self
                .0
                .multiply_wrapping_add_adjacent_i16x16(cast(a), cast(b));
            cast(self.0.wrapping_add_i32x8(cast(sums), products))
        }

        #[inline(always)]
        fn to_floats(self, sums: Register<Self>) -> Register<Self> {
            self.0.convert_i32x8_to_f32x8(cast(sums))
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
        const PAIRED: bool = true;

        #[inline(always)]
        fn simd(self) -> V4 {
            self.0
        }

        #[inline(always)]
        fn mul_add(
            self,
            a: Register<Self>,
            b: Register<Self>,
            sums: Register<Self>,
        ) -> Register<Self> {
            // SAFETY: a `Vnni` exists only on a CPU with this instruction.
            cast(unsafe { _mm512_dpwssd_epi32(cast(sums), cast(a), cast(b)) })
        }

        #[inline(always)]
        fn to_floats(self, sums: Register<Self>) -> Register<Self> {
            self.0.convert_i32x16_to_f32x16(cast(sums))
        }
    }
}
