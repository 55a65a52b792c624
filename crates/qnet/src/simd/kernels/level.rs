//! The choice of instruction set at run time.

use fearless_simd::{Level, Simd, SimdBase, SimdFloat, dispatch};

/// An instruction set that this processor can run. Every kernel is passed one, so it is a single byte.
#[derive(Clone, Copy, Debug)]
pub struct SimdLevel {
    instructions: Instructions,
    #[cfg(test)]
    has_sixteen_lanes: bool,
}

#[derive(Clone, Copy, Debug)]
enum Instructions {
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    /// On Arm, the portable level under its own name.
    #[cfg(target_arch = "aarch64")]
    Neon,
    /// What every processor of this architecture has.
    Portable,
}

/// A routine written once for vectors `V` of any width.
pub trait Kernel {
    /// What it gives.
    type Output;
    /// Must be `#[inline(always)]`, or it is compiled without the level's instructions.
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) -> Self::Output;
}

impl SimdLevel {
    /// The levels that this processor can run, fastest first; the last is `portable`.
    pub fn available() -> Vec<Self> {
        let found = [
            #[cfg(target_arch = "x86_64")]
            Level::new().as_avx512().map(Instructions::Avx512),
            #[cfg(target_arch = "x86_64")]
            Level::new().as_avx2().map(Instructions::Avx2),
            #[cfg(target_arch = "aarch64")]
            Level::baseline().as_neon().map(|_| Instructions::Neon),
            Some(Instructions::Portable),
        ];
        let level = |instructions| Self {
            instructions,
            #[cfg(test)]
            has_sixteen_lanes: false,
        };
        found.into_iter().flatten().map(level).collect()
    }

    /// The fastest level that this processor can run.
    pub fn best() -> Self {
        Self::available()[0]
    }

    /// `avx512`, `avx2`, `neon` or `portable`.
    pub fn name(self) -> &'static str {
        match self.instructions {
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Instructions::Neon => "neon",
            Instructions::Portable => "portable",
        }
    }

    /// Runs AVX-512's 16 lanes on whatever is there, so that any machine can test that width.
    #[cfg(test)]
    pub(crate) fn with_sixteen_lanes(self) -> Self {
        Self { has_sixteen_lanes: true, ..self }
    }

    /// Runs plain code, which the compiler may turn into this level's instructions. The closure and all that it
    /// calls must be `#[inline(always)]`.
    #[inline(always)]
    pub fn vectorized<T>(self, work: impl FnOnce() -> T) -> T {
        struct Plain<F>(F);

        impl<T, F: FnOnce() -> T> Kernel for Plain<F> {
            type Output = T;

            #[inline(always)]
            fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, _: S) -> T {
                self.0()
            }
        }
        self.run(Plain(work))
    }

    /// The numbers in a vector.
    #[inline(always)]
    pub(crate) fn lanes(self) -> usize {
        #[cfg(test)]
        if self.has_sixteen_lanes {
            return 16;
        }
        match self.instructions {
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512(simd) => native_lanes(simd),
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2(simd) => native_lanes(simd),
            _ => dispatch!(const { Level::baseline() }, simd => native_lanes(simd)),
        }
    }

    /// The vectors that it takes to hold so many numbers.
    #[inline(always)]
    pub(crate) fn vectors_for(self, numbers: usize) -> usize {
        // The lanes are a power of two, which the compiler cannot know.
        (numbers + self.lanes() - 1) >> self.lanes().trailing_zeros()
    }

    /// Runs a kernel with this level's instructions.
    #[inline(always)]
    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[cfg(test)]
        if self.has_sixteen_lanes {
            return dispatch!(Level::new(), simd => kernel.run::<_, fearless_simd::f32x16<_>>(simd));
        }
        match self.instructions {
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512(simd) => run_with(simd, kernel),
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2(simd) => run_with(simd, kernel),
            _ => run_portably(kernel),
        }
    }
}

#[inline(always)]
fn run_with<S: Simd, K: Kernel>(simd: S, kernel: K) -> K::Output {
    simd.vectorize(
        #[inline(always)]
        move || kernel.run::<S, S::f32s>(simd),
    )
}

/// This level needs no special instructions, so it would otherwise be inlined into every caller.
#[inline(never)]
fn run_portably<K: Kernel>(kernel: K) -> K::Output {
    dispatch!(const { Level::baseline() }, simd => run_with(simd, kernel))
}

#[inline(always)]
fn native_lanes<S: Simd>(_: S) -> usize {
    S::f32s::LEN
}
