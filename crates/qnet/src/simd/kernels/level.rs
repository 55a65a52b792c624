//! The choice of instruction set at run time.

use fearless_simd::{Level, Simd, SimdBase, SimdFloat, dispatch};

const NAMES: [&str; 4] = ["avx512", "avx2", "neon", "portable"];

/// An instruction set that this processor can run.
#[derive(Clone, Copy, Debug)]
pub struct SimdLevel {
    /// Its place in [`NAMES`]. Every kernel is passed a level, so that has to fit a register.
    name: u8,
    level: Level,
    /// The numbers in a vector.
    lanes: u8,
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
        let best = Level::new();
        let levels = [
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("avx512", best.as_avx512().map(Level::Avx512)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("avx2", best.as_avx2().map(Level::Avx2)),
            #[cfg(target_arch = "aarch64")]
            ("neon", best.as_neon().map(Level::Neon)),
            ("portable", Some(Level::baseline())),
        ];
        let level = |(name, level): (&str, Option<_>)| {
            let level = level?;
            let name = NAMES.iter().position(|known| *known == name)? as u8;
            Some(Self { name, level, lanes: dispatch!(level, simd => native_lanes(simd)) })
        };
        levels.into_iter().filter_map(level).collect()
    }

    /// The fastest level that this processor can run.
    pub fn best() -> Self {
        Self::available()[0]
    }

    /// `avx512`, `avx2`, `neon` or `portable`.
    pub fn name(self) -> &'static str {
        NAMES[usize::from(self.name)]
    }

    /// Runs AVX-512's 16 lanes on whatever is there, so that any machine can test that width.
    #[cfg(test)]
    pub(crate) fn with_sixteen_lanes(self) -> Self {
        Self { lanes: 16, ..self }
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

    #[inline(always)]
    pub(crate) fn lanes(self) -> usize {
        self.lanes.into()
    }

    /// The vectors that it takes to hold so many numbers.
    #[inline(always)]
    pub(crate) fn vectors_for(self, numbers: usize) -> usize {
        // The lanes are a power of two, which the compiler cannot know.
        (numbers + self.lanes() - 1) >> self.lanes.trailing_zeros()
    }

    /// Runs a kernel with this level's instructions.
    #[inline(always)]
    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[cfg(test)]
        if self.lanes == 16 {
            return dispatch!(self.level, simd => kernel.run::<_, fearless_simd::f32x16<_>>(simd));
        }
        dispatch!(self.level, simd => at_native_width(simd, kernel))
    }
}

#[inline(always)]
fn at_native_width<S: Simd, K: Kernel>(simd: S, kernel: K) -> K::Output {
    // The narrowest level needs no special instructions, so it would be inlined into every caller.
    #[inline(never)]
    fn out_of_line<S: Simd, K: Kernel>(simd: S, kernel: K) -> K::Output {
        simd.vectorize(
            #[inline(always)]
            || kernel.run::<S, S::f32s>(simd),
        )
    }
    if const { S::f32s::LEN > 4 } { kernel.run::<S, S::f32s>(simd) } else { out_of_line(simd, kernel) }
}

fn native_lanes<S: Simd>(_: S) -> u8 {
    S::f32s::LEN as u8
}
