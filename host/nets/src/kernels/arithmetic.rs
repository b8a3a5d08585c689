//! The multiply-add at the heart of the matrix product, for each kind of word and CPU.

use pulp::Simd;

use super::{
    tile::{Operands, Tile},
    words::Words,
};

/// The register type of an [`Arithmetic`]. It holds words or their sums.
pub type Register<A> = <<A as Arithmetic>::Simd as Simd>::f32s;

/// One way to multiply and add words.
pub trait Arithmetic: Copy {
    type Simd: Simd;
    const WORDS: Words;
    /// Whether sums are 32-bit integers.
    const INTEGER: bool = !matches!(Self::WORDS, Words::Floats);
    /// Whether the product is [Winograd's](super::excess).
    const WINOGRAD: bool = false;
    /// Whether the registers suffice for a tile of six rows.
    const SIX_ROWS: bool = true;

    fn simd(self) -> Self::Simd;
    fn mul_add(self, a: Register<Self>, b: Register<Self>, sums: Register<Self>) -> Register<Self>;
    fn to_floats(self, sums: Register<Self>) -> Register<Self>;

    /// [`add_products`](super::tile::add_products), if there is a faster loop for such a tile.
    ///
    /// # Safety
    /// As there.
    #[inline(always)]
    unsafe fn add_products<const HIGH: usize, const WIDE: usize>(
        self,
        _sums: Tile<Self, HIGH, WIDE>,
        _at: Operands<WIDE>,
    ) -> Option<Tile<Self, HIGH, WIDE>> {
        None
    }
}

/// Work that can run on any [`Arithmetic`]. `run` must be `#[inline(always)]`.
pub trait Job {
    fn run<A: Arithmetic>(self, arithmetic: A);
}

/// Whether this CPU multiplies such words faster than any wider ones.
pub fn is_fast(words: Words) -> bool {
    match words {
        Words::Floats => true,
        #[cfg(target_arch = "x86_64")]
        _ => super::x86::is_fast(words),
        #[cfg(not(target_arch = "x86_64"))]
        _ => false,
    }
}

/// Runs a job on words that [are fast](is_fast).
pub fn run(words: Words, job: impl Job) {
    struct OnFloats<J>(J);

    impl<J: Job> pulp::WithSimd for OnFloats<J> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            self.0.run(Floats(simd));
        }
    }

    match words {
        Words::Floats => pulp::Arch::new().dispatch(OnFloats(job)),
        #[cfg(target_arch = "x86_64")]
        _ => super::x86::run(words, job),
        #[cfg(not(target_arch = "x86_64"))]
        _ => unreachable!("only floats are fast here"),
    }
}

#[derive(Clone, Copy)]
struct Floats<S>(S);

impl<S: Simd> Arithmetic for Floats<S> {
    type Simd = S;
    const WORDS: Words = Words::Floats;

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
