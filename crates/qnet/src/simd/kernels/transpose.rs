//! From a row per unit to a row per input.

use fearless_simd::{Simd, SimdBase, SimdCombine, SimdFloat, f32x4, f32x8, u8x32};

use super::lanes::{load, store};
use super::level::Kernel;
use super::matrix::{Matrix, View};

/// The side of a square that is transposed in registers.
const SIDE: usize = 4;
/// The rows that are transposed at once: two squares, so that each store is a wide one.
pub const BLOCK: usize = 2 * SIDE;

/// Both matrices must have whole blocks of rows.
pub struct Transpose<'a> {
    pub from: View<'a>,
    pub to: &'a mut Matrix,
}

impl Kernel for Transpose<'_> {
    type Output = ();

    #[inline(always)]
    #[expect(unsafe_code, reason = "a block's twelve bounds checks would cost as much as its shuffles")]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let Self { from, to } = self;
        let rows = to.columns().div_ceil(BLOCK);
        let columns = from.columns().div_ceil(SIDE);
        assert!(rows * BLOCK <= from.rows() && columns * SIDE <= to.rows());
        let (from_stride, to_stride) = (from.stride(), to.stride());
        let (from, to) = (from.values().as_ptr(), to.values_mut().as_mut_ptr());
        for column in (0..columns).map(|square| square * SIDE) {
            for row in (0..rows).map(|block| block * BLOCK) {
                // SAFETY: the assertion covers the rows, which are padded to whole blocks.
                unsafe {
                    let mut squares = [f32x8::splat(simd, 0.0); SIDE];
                    for (offset, vector) in squares.iter_mut().enumerate() {
                        let upper: f32x4<S> = load(simd, from.add((row + offset) * from_stride + column));
                        let lower: f32x4<S> = load(simd, from.add((row + SIDE + offset) * from_stride + column));
                        *vector = upper.combine(lower);
                    }
                    for (offset, &vector) in shuffle(simd, shuffle(simd, squares)).iter().enumerate() {
                        store(to.add((column + offset) * to_stride + row), vector);
                    }
                }
            }
        }
    }
}

/// A perfect shuffle of both squares. Two of them transpose each.
#[inline(always)]
fn shuffle<S: Simd>(simd: S, [a, b, c, d]: [f32x8<S>; SIDE]) -> [f32x8<S>; SIDE] {
    [zip::<S, 0>(simd, a, c), zip::<S, 2>(simd, a, c), zip::<S, 0>(simd, b, d), zip::<S, 2>(simd, b, d)]
}

/// In each half, two lanes of `left` from `FIRST` on, by turns with those of `right`.
#[inline(always)]
fn zip<S: Simd, const FIRST: usize>(simd: S, left: f32x8<S>, right: f32x8<S>) -> f32x8<S> {
    // The compiler finds the one instruction that these bytes stand for.
    let source = |lane: usize| lane % 2 * BLOCK + lane / SIDE * SIDE + FIRST + lane % SIDE / 2;
    left.concat_swizzle_dyn(right, u8x32::from_fn(simd, |byte| (4 * source(byte / 4) + byte % 4) as u8))
}
