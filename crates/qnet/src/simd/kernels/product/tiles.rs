//! A product of many terms: broadcast a number, and multiply-add it into a tile of accumulators.

use fearless_simd::{Simd, SimdFloat};

use super::Cursor;
use crate::simd::kernels::lanes::{load, relu, set_bits, store};
use crate::simd::kernels::matrix::LINE;
use crate::simd::kernels::panels::{PanelKernel, WIDEST};

static NO_BIASES: [f32; WIDEST * LINE] = [0.0; WIDEST * LINE];

/// If it `SKIPS`, the cursor has the scalars' zeros, and if it `PICKS`, a list of rows.
pub(super) struct Tiles<const SKIPS: bool, const PICKS: bool>(pub Cursor);

impl<const SKIPS: bool, const PICKS: bool> PanelKernel for Tiles<SKIPS, PICKS> {
    #[inline(always)]
    unsafe fn panel<S: Simd, V: SimdFloat<S, Element = f32>, const WIDTH: usize>(&mut self, simd: S, column: usize) {
        let whole = &self.0;
        // SAFETY: the caller's promise.
        unsafe {
            let biases = if whole.biases.is_null() { NO_BIASES.as_ptr() } else { whole.biases.add(column) };
            let vectors = whole.vectors.add(column);
            let out = whole.out.add(column);
            let mut panel = Self(Cursor { vectors, out, biases, ..*whole });
            // Six to twelve accumulators hide the latency of two multiply-add units, and fit AVX2's 16 registers.
            if const { WIDTH == 1 } {
                panel.tiles::<S, V, 6, WIDTH>(simd);
            } else if const { WIDTH == 2 } {
                panel.tiles::<S, V, 4, WIDTH>(simd);
            } else {
                panel.tiles::<S, V, 3, WIDTH>(simd);
            }
            panel.tiles::<S, V, 2, WIDTH>(simd);
            panel.tiles::<S, V, 1, WIDTH>(simd);
        }
    }
}

impl<const SKIPS: bool, const PICKS: bool> Tiles<SKIPS, PICKS> {
    /// Computes `HEIGHT` rows at a time for as long as that suits, and moves past them.
    ///
    /// # Safety
    /// `WIDTH` vectors from the cursor's column must lie within the operands.
    #[inline(always)]
    unsafe fn tiles<S: Simd, V: SimdFloat<S, Element = f32>, const HEIGHT: usize, const WIDTH: usize>(
        &mut self,
        simd: S,
    ) {
        let at = &mut self.0;
        let zero = V::splat(simd, 0.0);
        // A single row is slow, so a high tile does not leave one.
        while at.shape.rows >= HEIGHT && (HEIGHT <= 2 || at.shape.rows != HEIGHT + 1) {
            // SAFETY: the caller's promise, and these rows exist.
            unsafe {
                let mut rows = [0; HEIGHT];
                for (place, row) in rows.iter_mut().enumerate() {
                    *row = if PICKS { *at.picks.add(place) as usize } else { place };
                }
                let mut sums = [[zero; WIDTH]; HEIGHT];
                for vector in 0..WIDTH {
                    let bias = load::<S, V>(simd, at.biases.add(vector * V::LEN));
                    sums.iter_mut().for_each(|sums| sums[vector] = bias);
                }
                if SKIPS {
                    for first in (0..at.shape.terms.div_ceil(64)).map(|word| 64 * word) {
                        for term in set_bits(at.terms_to_add::<HEIGHT>(first)).map(|bit| first + bit) {
                            at.add_term(simd, &mut sums, &rows, term, term);
                        }
                    }
                } else {
                    for term in 0..at.shape.terms {
                        at.add_term(simd, &mut sums, &rows, term, term * at.shape.term_stride);
                    }
                }
                if at.then_relu {
                    for sum in sums.as_flattened_mut() {
                        *sum = relu(*sum, zero);
                    }
                }
                for (sums, row) in sums.iter().zip(&rows) {
                    for (vector, &sum) in sums.iter().enumerate() {
                        store(at.out.add(row * at.out_stride + vector * V::LEN), sum);
                    }
                }
            }
            at.shape.rows -= HEIGHT;
            if PICKS {
                at.picks = at.picks.wrapping_add(HEIGHT);
            } else {
                at.out = at.out.wrapping_add(HEIGHT * at.out_stride);
                at.scalars = at.scalars.wrapping_add(HEIGHT * at.shape.row_stride);
                at.zeros = at.zeros.wrapping_add(HEIGHT * (at.shape.row_stride / 8));
            }
        }
    }
}

impl Cursor {
    /// Of up to 64 terms from `first`, those that are not zero in all of the next rows.
    ///
    /// # Safety
    /// The cursor must have zeros, and the rows and the first term must exist.
    #[inline(always)]
    unsafe fn terms_to_add<const HEIGHT: usize>(&self, first: usize) -> u64 {
        let word = |row: usize| {
            // SAFETY: the caller's promise; `Zeros` has room for a word after its end.
            let bytes =
                unsafe { self.zeros.add(row * (self.shape.row_stride / 8) + first / 8).cast::<[u8; 8]>().read() };
            u64::from_le_bytes(bytes)
        };
        let zeros = (0..HEIGHT).fold(u64::MAX, |zeros, row| zeros & word(row));
        !zeros & u64::MAX >> (first + 64).saturating_sub(self.shape.terms)
    }

    /// `offset` is where the term lies in a row of the scalars.
    ///
    /// # Safety
    /// The tile and the term must lie within the operands.
    #[inline(always)]
    unsafe fn add_term<S: Simd, V: SimdFloat<S, Element = f32>, const HEIGHT: usize, const WIDTH: usize>(
        &self,
        simd: S,
        sums: &mut [[V; WIDTH]; HEIGHT],
        rows: &[usize; HEIGHT],
        term: usize,
        offset: usize,
    ) {
        // The shorter side goes innermost, since it must stay in the few registers that are left.
        for index in 0..HEIGHT * WIDTH {
            let (row, vector) =
                if HEIGHT < WIDTH { (index % HEIGHT, index / HEIGHT) } else { (index / WIDTH, index % WIDTH) };
            // SAFETY: the caller's promise.
            let (scalar, lanes) = unsafe {
                let lanes = load::<S, V>(simd, self.vectors.add(term * self.vector_stride + vector * V::LEN));
                (*self.scalars.add(rows[row] * self.shape.row_stride + offset), lanes)
            };
            sums[row][vector] = V::splat(simd, scalar).mul_add_precise(lanes, sums[row][vector]);
        }
    }
}
