//! A product of many terms: broadcast a number, and multiply-add it into a tile of accumulators.

use fearless_simd::{Simd, SimdFloat};

use super::Cursor;
use crate::simd::kernels::lanes::{load, relu, set_bits, store};
use crate::simd::kernels::matrix::LINE;
use crate::simd::kernels::panels::{PanelKernel, WIDEST};
use crate::simd::kernels::scalars::Shape;

/// A product that skips takes its terms in stretches this long, so that their vectors stay in the nearest cache.
const TERMS_AT_ONCE: usize = 128;
static NO_BIASES: [f32; WIDEST * LINE] = [0.0; WIDEST * LINE];

/// If it `SKIPS`, the cursor has the scalars' zeros, and if it `PICKS`, a list of rows.
pub(super) struct Tiles<const SKIPS: bool, const PICKS: bool>(pub Cursor);

impl<const SKIPS: bool, const PICKS: bool> PanelKernel for Tiles<SKIPS, PICKS> {
    // A wide tile is low, and so skips more terms.
    const WIDEST: usize = if SKIPS { 6 } else { 4 };
    const WIDEST_OF_LINES: usize = if SKIPS { WIDEST } else { 4 };

    #[inline(always)]
    unsafe fn panel<S: Simd, V: SimdFloat<S, Element = f32>, const WIDTH: usize>(&mut self, simd: S, column: usize) {
        let whole = &self.0;
        // SAFETY: the caller's promise.
        unsafe {
            let biases = if whole.biases.is_null() { NO_BIASES.as_ptr() } else { whole.biases.add(column) };
            let vectors = whole.vectors.add(column);
            let out = whole.out.add(column);
            let mut rest = Cursor { vectors, out, biases, ..*whole };
            loop {
                let terms = if SKIPS { rest.shape.terms.min(TERMS_AT_ONCE) } else { rest.shape.terms };
                let is_last = terms == rest.shape.terms;
                let shape = Shape { terms, ..rest.shape };
                Self(Cursor { shape, then_relu: rest.then_relu && is_last, ..rest }).all_rows::<S, V, WIDTH>(simd);
                if is_last {
                    return;
                }
                rest.pass_terms(TERMS_AT_ONCE);
            }
        }
    }
}

impl<const SKIPS: bool, const PICKS: bool> Tiles<SKIPS, PICKS> {
    /// # Safety
    /// As for [`Self::tiles`].
    #[inline(always)]
    unsafe fn all_rows<S: Simd, V: SimdFloat<S, Element = f32>, const WIDTH: usize>(mut self, simd: S) {
        // SAFETY: the caller's promise.
        unsafe {
            // Six or more accumulators hide the latency of two multiply-add units, and twelve fit AVX2's 16 registers.
            if const { WIDTH == 1 } {
                self.tiles::<S, V, 6, WIDTH>(simd);
            } else if const { WIDTH == 2 } {
                self.tiles::<S, V, 4, WIDTH>(simd);
            } else if const { WIDTH <= 4 } {
                self.tiles::<S, V, 3, WIDTH>(simd);
            }
            self.tiles::<S, V, 2, WIDTH>(simd);
            self.tiles::<S, V, 1, WIDTH>(simd);
        }
    }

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
                for (sums, row) in sums.iter_mut().zip(&rows) {
                    let goes_on = SKIPS && at.biases.is_null();
                    let start = if goes_on { at.out.add(row * at.out_stride) } else { at.biases };
                    for (vector, sum) in sums.iter_mut().enumerate() {
                        *sum = load(simd, start.add(vector * V::LEN));
                    }
                }
                let mut scalars = [at.scalars; HEIGHT];
                for place in 0..HEIGHT {
                    scalars[place] = at.scalars.add(rows[place] * at.shape.row_stride);
                }
                if SKIPS {
                    let mut vectors = at.vectors;
                    for first in (0..at.shape.terms.div_ceil(64)).map(|word| 64 * word) {
                        for term in set_bits(at.terms_to_add::<HEIGHT>(first)) {
                            add_term(simd, &mut sums, &scalars, term, vectors.add(term * at.vector_stride));
                        }
                        vectors = vectors.wrapping_add(64 * at.vector_stride);
                        scalars.iter_mut().for_each(|row| *row = row.wrapping_add(64));
                    }
                } else {
                    for term in 0..at.shape.terms {
                        let vectors = at.vectors.add(term * at.vector_stride);
                        add_term(simd, &mut sums, &scalars, term * at.shape.term_stride, vectors);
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
    /// Moves past the first terms of a product that skips. Without biases, a tile goes on from the sums in `out`.
    #[inline(always)]
    fn pass_terms(&mut self, terms: usize) {
        self.shape.terms -= terms;
        self.scalars = self.scalars.wrapping_add(terms);
        self.zeros = self.zeros.wrapping_add(terms / 8);
        self.vectors = self.vectors.wrapping_add(terms * self.vector_stride);
        self.biases = std::ptr::null();
    }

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
}

/// `sums[row] += scalars[row][offset] * vectors`
///
/// # Safety
/// All of those must be readable.
#[inline(always)]
unsafe fn add_term<S: Simd, V: SimdFloat<S, Element = f32>, const HEIGHT: usize, const WIDTH: usize>(
    simd: S,
    sums: &mut [[V; WIDTH]; HEIGHT],
    scalars: &[*const f32; HEIGHT],
    offset: usize,
    vectors: *const f32,
) {
    // The shorter side goes innermost, since it must stay in the few registers that are left.
    for index in 0..HEIGHT * WIDTH {
        let (row, vector) =
            if HEIGHT < WIDTH { (index % HEIGHT, index / HEIGHT) } else { (index / WIDTH, index % WIDTH) };
        // SAFETY: the caller's promise.
        let (scalar, lanes) = unsafe { (*scalars[row].add(offset), load::<S, V>(simd, vectors.add(vector * V::LEN))) };
        sums[row][vector] = V::splat(simd, scalar).mul_add_precise(lanes, sums[row][vector]);
    }
}
