//! A product of so few terms, such as an observation's numbers or the actions, that setting up a tile would be half
//! of its work. The rows stream past the terms' vectors instead.

use fearless_simd::{Simd, SimdFloat};

use super::Cursor;
use crate::simd::kernels::lanes::{load, relu, store};
use crate::simd::kernels::panels::PanelKernel;

/// The cursor must have just that many `TERMS`.
pub(super) struct FewTerms<const TERMS: usize>(pub Cursor);

impl<const TERMS: usize> PanelKernel for FewTerms<TERMS> {
    // Eight vectors leave AVX2 enough registers for the rest.
    const NARROW: bool = TERMS > 2;

    #[inline(always)]
    unsafe fn panel<S: Simd, V: SimdFloat<S, Element = f32>, const WIDTH: usize>(&mut self, simd: S, column: usize) {
        let at = Cursor { ..self.0 };
        let zero = V::splat(simd, 0.0);
        // SAFETY: the caller's promise.
        unsafe {
            let mut biases = [zero; WIDTH];
            let mut vectors = [[zero; WIDTH]; TERMS];
            for vector in 0..WIDTH {
                let column = column + vector * V::LEN;
                if !at.biases.is_null() {
                    biases[vector] = load(simd, at.biases.add(column));
                }
                for (term, vectors) in vectors.iter_mut().enumerate() {
                    vectors[vector] = load(simd, at.vectors.add(term * at.vector_stride + column));
                }
            }
            for row in 0..at.shape.rows {
                let mut sums = biases;
                for (term, vectors) in vectors.iter().enumerate() {
                    let scalar =
                        V::splat(simd, *at.scalars.add(row * at.shape.row_stride + term * at.shape.term_stride));
                    for (sum, &lanes) in sums.iter_mut().zip(vectors) {
                        // Without biases, this saves the registers and moves that zeros would take.
                        *sum = if term == 0 && at.biases.is_null() {
                            scalar * lanes
                        } else {
                            scalar.mul_add_precise(lanes, *sum)
                        };
                    }
                }
                for (vector, &sum) in sums.iter().enumerate() {
                    let sum = if at.then_relu { relu(sum, zero) } else { sum };
                    store(at.out.add(row * at.out_stride + column + vector * V::LEN), sum);
                }
            }
        }
    }
}
