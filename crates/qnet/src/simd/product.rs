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
    #[inline(never)]
    unsafe fn panel<S: Simd, V: SimdFloat<S, Element = f32>, const HEIGHT: usize, const WIDTH: usize>(
        &mut self,
        simd: S,
        column: usize,
    ) -> usize {
        // A function of its own, with the level's instructions again, gets all the registers.
        simd.vectorize(
            #[inline(always)]
            || {
                let (whole, rest) = self.rows.list().as_chunks::<HEIGHT>();
                let (pairs, last) = rest.as_chunks::<2>();
                // SAFETY: the caller's promise.
                unsafe {
                    self.tiles::<S, V, HEIGHT, WIDTH>(simd, whole, column);
                    self.tiles::<S, V, 2, WIDTH>(simd, pairs, column);
                    self.tiles::<S, V, 1, WIDTH>(simd, last.as_chunks().0, column);
                }
            },
        );
        WIDTH * V::LEN
    }

    /// # Safety
    /// As for [`Self::panel`].
    #[inline(always)]
    unsafe fn tiles<S: Simd, V: SimdFloat<S, Element = f32>, const HEIGHT: usize, const WIDTH: usize>(
        &mut self,
        simd: S,
        tiles: &[[u32; HEIGHT]],
        column: usize,
    ) {
        let (Scalars { values: scalars, row_stride, term_stride }, terms) = (self.scalars, self.terms.list());
        let (vector_stride, out_stride, finish) = (self.vectors.stride(), self.out.stride(), self.finish);
        let zero = V::splat(simd, 0.0);
        // SAFETY: every pointer below stays within a listed row or term, and within the panel's columns.
        unsafe {
            let (vectors, out) =
                (self.vectors.values().as_ptr().add(column), self.out.values_mut().as_mut_ptr().add(column));
            for rows in tiles {
                let mut sums = [[zero; WIDTH]; HEIGHT];
                for &term in terms {
                    let scalars = scalars.as_ptr().add(term as usize * term_stride);
                    let vectors = vectors.add(term as usize * vector_stride);
                    // The shorter side goes innermost, since it must stay in the few registers that are left.
                    for index in 0..HEIGHT * WIDTH {
                        let (row, vector) = if HEIGHT < WIDTH {
                            (index % HEIGHT, index / HEIGHT)
                        } else {
                            (index / WIDTH, index % WIDTH)
                        };
                        let scalar = V::splat(simd, *scalars.add(rows[row] as usize * row_stride));
                        sums[row][vector] =
                            scalar.mul_add_precise(load::<S, V>(simd, vectors.add(vector * V::LEN)), sums[row][vector]);
                    }
                }
                for (&row, sums) in rows.iter().zip(sums) {
                    for (vector, sum) in sums.into_iter().enumerate() {
                        let out = out.add(row as usize * out_stride + vector * V::LEN);
                        let value = match finish {
                            Finish::Store => sum,
                            Finish::Relu => relu(sum, zero),
                            Finish::WherePositive => load::<S, V>(simd, out).simd_gt(zero).select(sum, zero),
                        };
                        out.cast::<V::Array>().write(value.to_array());
                    }
                }
            }
        }
    }
}

/// # Safety
/// A whole vector must be readable at `lanes`.
#[inline(always)]
unsafe fn load<S: Simd, V: SimdFloat<S, Element = f32>>(simd: S, lanes: *const f32) -> V {
    // SAFETY: the caller's promise; the array is aligned like its elements.
    V::load_array(simd, unsafe { lanes.cast::<V::Array>().read() })
}

/// Keeps NaN, which `max` would do on some processors only.
#[inline(always)]
pub(super) fn relu<S: Simd, V: SimdFloat<S, Element = f32>>(x: V, zero: V) -> V {
    x.simd_lt(zero).select(zero, x)
}
