//! The one matrix product: broadcast a number, multiply-add it into a tile of accumulators.
#![expect(
    unsafe_code,
    reason = "rows come from lists, so the compiler cannot lift bounds checks out of the inner loop"
)]

use fearless_simd::{Select, Simd, SimdFloat};

use super::level::Kernel;
use super::matrix::Matrix;
use super::units::Rows;

/// What becomes of a finished sum.
#[derive(Clone, Copy)]
pub(super) enum Finish {
    Store,
    Relu,
    /// ReLU's backward pass: replace an activation by the sum where it is positive, else by zero.
    WherePositive,
}

/// The operand that is broadcast, read along either of its axes.
#[derive(Clone, Copy)]
pub(super) struct Scalars<'a> {
    values: &'a [f32],
    row_stride: usize,
    term_stride: usize,
}

impl<'a> Scalars<'a> {
    pub fn of(matrix: &'a Matrix) -> Self {
        Self { values: matrix.values(), row_stride: matrix.stride(), term_stride: 1 }
    }

    pub fn transposed(matrix: &'a Matrix) -> Self {
        Self { values: matrix.values(), row_stride: 1, term_stride: matrix.stride() }
    }
}

/// `out[row][column] = finish(sum over term of scalars[row][term] * vectors[term][column])`, for the
/// listed rows and terms only, and for `columns` rounded up to whole vectors.
pub(super) struct Product<'a> {
    pub out: &'a mut Matrix,
    pub rows: Rows<'a>,
    pub columns: usize,
    pub terms: Rows<'a>,
    pub scalars: Scalars<'a>,
    pub vectors: &'a Matrix,
    pub finish: Finish,
}

impl Kernel for &mut Product<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let (rows, terms) = (self.rows.bound(), self.terms.bound());
        let end = self.columns.next_multiple_of(V::LEN);
        assert!(end <= self.out.stride() && rows * self.out.stride() <= self.out.values().len());
        assert!(end <= self.vectors.stride() && terms * self.vectors.stride() <= self.vectors.values().len());
        let Scalars { values, row_stride, term_stride } = self.scalars;
        assert!(rows.saturating_sub(1) * row_stride + terms.saturating_sub(1) * term_stride < values.len());

        // Twelve accumulators hide the latency of two multiply-add units, and fit AVX2's 16 registers.
        let mut column = 0;
        while column < end {
            // SAFETY: the assertions above cover every listed row and term, and no panel passes `end`.
            column += unsafe {
                match (end - column) / V::LEN {
                    1 => self.panel::<S, V, 8, 1>(simd, column),
                    2 => self.panel::<S, V, 6, 2>(simd, column),
                    3 | 5 | 6 => self.panel::<S, V, 4, 3>(simd, column),
                    _ => self.panel::<S, V, 3, 4>(simd, column),
                }
            };
        }
    }
}

impl Product<'_> {
    /// Computes `WIDTH` vectors of every row, `HEIGHT` rows at a time, and returns the columns done.
    ///
    /// # Safety
    /// Those columns, and all listed rows and terms, must lie within the operands.
    #[inline(always)]
    unsafe fn panel<S: Simd, V: SimdFloat<S, Element = f32>, const HEIGHT: usize, const WIDTH: usize>(
        &mut self,
        simd: S,
        column: usize,
    ) -> usize {
        let (whole, rest) = self.rows.list().as_chunks::<HEIGHT>();
        // SAFETY: the caller's promise.
        unsafe {
            for rows in whole {
                self.tile::<S, V, HEIGHT, WIDTH>(simd, rows, column);
            }
            let (pairs, last) = rest.as_chunks::<2>();
            for rows in pairs {
                self.tile::<S, V, 2, WIDTH>(simd, rows, column);
            }
            if let &[row] = last {
                self.tile::<S, V, 1, WIDTH>(simd, &[row], column);
            }
        }
        WIDTH * V::LEN
    }

    /// # Safety
    /// As for [`Self::panel`].
    #[inline(always)]
    unsafe fn tile<S: Simd, V: SimdFloat<S, Element = f32>, const HEIGHT: usize, const WIDTH: usize>(
        &mut self,
        simd: S,
        rows: &[u32; HEIGHT],
        column: usize,
    ) {
        let Scalars { values: scalars, row_stride, term_stride } = self.scalars;
        let (vectors, vector_stride) = (self.vectors.values(), self.vectors.stride());
        let zero = V::splat(simd, 0.0);
        let mut sums = [[zero; WIDTH]; HEIGHT];
        for &term in self.terms.list() {
            let term = term as usize;
            let mut factors = [zero; HEIGHT];
            for (factor, &row) in factors.iter_mut().zip(rows) {
                // SAFETY: the caller's promise.
                *factor =
                    V::splat(simd, unsafe { *scalars.as_ptr().add(row as usize * row_stride).add(term * term_stride) });
            }
            for index in 0..WIDTH {
                let start = term * vector_stride + column + index * V::LEN;
                // SAFETY: the caller's promise.
                let vector = V::from_slice(simd, unsafe { vectors.get_unchecked(start..start + V::LEN) });
                for (sums, factor) in sums.iter_mut().zip(factors) {
                    sums[index] = factor.mul_add_precise(vector, sums[index]);
                }
            }
        }

        let (stride, out) = (self.out.stride(), self.out.values_mut());
        for (&row, sums) in rows.iter().zip(sums) {
            let start = row as usize * stride + column;
            // SAFETY: the caller's promise.
            let out = unsafe { out.get_unchecked_mut(start..start + WIDTH * V::LEN) };
            let pairs = out.chunks_exact_mut(V::LEN).zip(sums);
            match self.finish {
                Finish::Store => {
                    for (lanes, sum) in pairs {
                        sum.store_slice(lanes)
                    }
                }
                Finish::Relu => {
                    for (lanes, sum) in pairs {
                        relu(sum, zero).store_slice(lanes)
                    }
                }
                Finish::WherePositive => {
                    for (lanes, sum) in pairs {
                        V::from_slice(simd, lanes).simd_gt(zero).select(sum, zero).store_slice(lanes);
                    }
                }
            }
        }
    }
}

/// Keeps NaN, which `max` would do on some processors only.
#[inline(always)]
pub(super) fn relu<S: Simd, V: SimdFloat<S, Element = f32>>(x: V, zero: V) -> V {
    x.simd_lt(zero).select(zero, x)
}
