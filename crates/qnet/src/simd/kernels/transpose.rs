//! From a row per unit to a row per input.

use fearless_simd::{Simd, SimdBase, SimdFloat, f32x4};

use super::lanes::{load, store};
use super::level::Kernel;
use super::matrix::{Matrix, View};

/// The side of the blocks that are transposed at once.
pub const BLOCK: usize = 4;

/// Both matrices must have whole blocks of rows.
pub struct Transpose<'a> {
    pub from: View<'a>,
    pub to: &'a mut Matrix,
}

impl Kernel for Transpose<'_> {
    type Output = ();

    #[inline(always)]
    #[expect(unsafe_code, reason = "a block's eight bounds checks would cost as much as its shuffles")]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let Self { from, to } = self;
        let rows = to.columns().div_ceil(BLOCK);
        let columns = from.columns().div_ceil(BLOCK);
        assert!(rows * BLOCK <= from.rows() && columns * BLOCK <= to.rows());
        let (from_stride, to_stride) = (from.stride(), to.stride());
        let (from, to) = (from.values().as_ptr(), to.values_mut().as_mut_ptr());
        for column in (0..columns).map(|block| block * BLOCK) {
            for row in (0..rows).map(|block| block * BLOCK) {
                // SAFETY: the assertion covers the rows, which are padded to whole blocks.
                unsafe {
                    let mut block = [f32x4::splat(simd, 0.0); BLOCK];
                    for (offset, vector) in block.iter_mut().enumerate() {
                        *vector = load(simd, from.add((row + offset) * from_stride + column));
                    }
                    for (offset, &vector) in shuffle(shuffle(block)).iter().enumerate() {
                        store(to.add((column + offset) * to_stride + row), vector);
                    }
                }
            }
        }
    }
}

/// A perfect shuffle. Two of them transpose a block.
#[inline(always)]
fn shuffle<S: Simd>([a, b, c, d]: [f32x4<S>; BLOCK]) -> [f32x4<S>; BLOCK] {
    [a.zip_low(c), a.zip_high(c), b.zip_low(d), b.zip_high(d)]
}
