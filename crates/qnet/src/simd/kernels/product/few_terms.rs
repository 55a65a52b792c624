//! A product of so few terms, such as an observation's numbers or the actions, that setting up a tile would be half
//! of its work. The rows stream past the terms' vectors instead.

use fearless_simd::{Simd, SimdFloat};

use super::Cursor;
use crate::simd::kernels::lanes::{load, relu, store};
use crate::simd::kernels::panels::PanelKernel;

/// The cursor must have just that many `TERMS`.
pub(super) struct FewTerms<const TERMS: usize>(pub Cursor);

impl<const TERMS: usize> PanelKernel for FewTerms<TERMS> {
    #[inline(always)]
    unsafe fn panel<S: Simd, V: SimdFloat<S, Element = f32>, const WIDTH: usize>(&mut self, simd: S, column: usize) {
        // The two usual cases each get a loop without branches.
        // SAFETY: the caller's promise.
        unsafe {
            match (!self.0.biases.is_null(), self.0.then_relu) {
                (true, true) => self.rows::<S, V, WIDTH>(simd, column, true, true),
                (false, false) => self.rows::<S, V, WIDTH>(simd, column, false, false),
                (has_biases, then_relu) => self.rows::<S, V, WIDTH>(simd, column, has_biases, then_relu),
            }
        }
    }
}

impl<const TERMS: usize> FewTerms<TERMS> {
    /// # Safety
    /// As for [`PanelKernel::panel`].
    #[inline(always)]
    unsafe fn rows<S: Simd, V: SimdFloat<S, Element = f32>, const WIDTH: usize>(
        &self,
        simd: S,
        column: usize,
        has_biases: bool,
        then_relu: bool,
    ) {
        let at = Cursor { ..self.0 };
        let zero = V::splat(simd, 0.0);
        // SAFETY: the caller's promise.
        unsafe {
            let mut biases = [zero; WIDTH];
            let mut vectors = [[zero; WIDTH]; TERMS];
            for vector in 0..WIDTH {
                let column = column + vector * V::LEN;
                if has_biases {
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
                        *sum =
                            if term == 0 && !has_biases { scalar * lanes } else { scalar.mul_add_precise(lanes, *sum) };
                    }
                }
                for (vector, &sum) in sums.iter().enumerate() {
                    let sum = if then_relu { relu(sum, zero) } else { sum };
                    store(at.out.add(row * at.out_stride + column + vector * V::LEN), sum);
                }
            }
        }
    }
}
