//! The one matrix product: broadcast a number, multiply-add it into a tile of accumulators.
#![expect(
    unsafe_code,
    reason = "rows come from lists, so the compiler cannot lift bounds checks out of the inner loop"
)]

use fearless_simd::{Select, Simd, SimdBase, SimdFloat, SimdInt, SimdMask};

use super::level::Kernel;
use super::matrix::{Matrix, View};
use super::units::Rows;

/// A panel's vectors are read once per tile, so they should stay in the first-level cache.
const MOST_TERMS_FOR_WIDE_PANELS: usize = 128;

/// What becomes of a finished sum.
pub(super) enum Finish<'a> {
    Store,
    /// ReLU; it also sets bits in the flag of each row that is not all zero.
    Relu(&'a mut [u32]),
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
    pub fn of(View { values, stride }: View<'a>) -> Self {
        Self { values, row_stride: stride, term_stride: 1 }
    }

    pub fn transposed(View { values, stride }: View<'a>) -> Self {
        Self { values, row_stride: 1, term_stride: stride }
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
    pub vectors: View<'a>,
    pub finish: Finish<'a>,
}

impl Kernel for &mut Product<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let (rows, terms) = (self.rows.bound(), self.terms.bound());
        let end = self.columns.next_multiple_of(V::LEN);
        assert!(end <= self.out.stride() && rows * self.out.stride() <= self.out.values().len());
        assert!(terms.saturating_sub(1) * self.vectors.stride + end <= self.vectors.values.len());
        assert!(!matches!(&self.finish, Finish::Relu(flags) if flags.len() < rows));
        let Scalars { values, row_stride, term_stride } = self.scalars;
        assert!(rows.saturating_sub(1) * row_stride + terms.saturating_sub(1) * term_stride < values.len());

        // Eight to twelve accumulators hide the latency of two multiply-add units, and fit AVX2's 16 registers.
        let mut column = 0;
        while column < end {
            // SAFETY: the assertions above cover every listed row and term, and no panel passes `end`.
            column += unsafe {
                match (end - column) / V::LEN {
                    1 => self.panel::<S, V, 6, 1>(simd, column),
                    remaining if remaining == 2 || self.terms.list().len() > MOST_TERMS_FOR_WIDE_PANELS => {
                        self.panel::<S, V, 4, 2>(simd, column)
                    }
                    3 | 5 | 6 => self.panel::<S, V, 3, 3>(simd, column),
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
        let (vector_stride, out_stride) = (self.vectors.stride, self.out.stride());
        let zero = V::splat(simd, 0.0);
        // SAFETY: every pointer below stays within a listed row or term, and within the panel's columns.
        unsafe {
            let (vectors, out) =
                (self.vectors.values.as_ptr().add(column), self.out.values_mut().as_mut_ptr().add(column));
            for &rows in tiles {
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
                let start = |row: usize| out.add(rows[row] as usize * out_stride);
                match &mut self.finish {
                    Finish::Store => {}
                    Finish::Relu(flags) => {
                        for (sums, row) in sums.iter_mut().zip(rows) {
                            let mut any = zero.to_bits();
                            for sum in sums {
                                *sum = relu(*sum, zero);
                                any |= sum.to_bits();
                            }
                            *flags.get_unchecked_mut(row as usize) |=
                                V::from_bits(any).simd_ne(zero).to_bitmask() as u32;
                        }
                    }
                    Finish::WherePositive => {
                        for (row, sums) in sums.iter_mut().enumerate() {
                            for (vector, sum) in sums.iter_mut().enumerate() {
                                *sum = load::<S, V>(simd, start(row).add(vector * V::LEN))
                                    .to_bits()
                                    .cast_signed()
                                    .simd_gt(zero.to_bits().cast_signed())
                                    .select(*sum, zero);
                            }
                        }
                    }
                }
                for (row, sums) in sums.into_iter().enumerate() {
                    for (vector, sum) in sums.into_iter().enumerate() {
                        start(row).add(vector * V::LEN).cast::<V::Array>().write(sum.to_array());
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

/// With the operands in this order, both x86 and Arm keep a NaN, so divergence shows alike on both.
#[inline(always)]
pub(super) fn relu<S: Simd, V: SimdFloat<S, Element = f32>>(x: V, zero: V) -> V {
    zero.max(x)
}
