//! The left operand of a product, whose numbers are broadcast.

use std::ops::Range;

use super::matrix::Matrix;
use super::zeros::Zeros;

/// Numbers by row and term, read along either axis. Every constructor checks that they are all there.
#[derive(Clone, Copy)]
pub struct Scalars<'a> {
    values: &'a [f32],
    shape: Shape,
    zeros: Option<&'a [u8]>,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub rows: usize,
    pub terms: usize,
    pub row_stride: usize,
    pub term_stride: usize,
}

impl<'a> Scalars<'a> {
    /// Rows that lie end to end.
    #[inline(always)]
    pub fn packed(values: &'a [f32], rows: usize, terms: usize) -> Self {
        assert!(rows * terms <= values.len());
        Self { values, shape: Shape { rows, terms, row_stride: terms, term_stride: 1 }, zeros: None }
    }

    /// The first rows of a matrix.
    #[inline(always)]
    pub fn of(matrix: &'a Matrix, rows: usize) -> Self {
        Self::of_rows(matrix, 0..rows)
    }

    #[inline(always)]
    pub fn of_rows(matrix: &'a Matrix, rows: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= matrix.rows());
        let shape = Shape { rows: rows.len(), terms: matrix.columns(), row_stride: matrix.stride(), term_stride: 1 };
        Self { values: &matrix.values()[rows.start * matrix.stride()..], shape, zeros: None }
    }

    /// The same, but a tile leaves out the terms that are zero in all its rows, which changes no finite sum.
    #[inline(always)]
    pub fn skipping(zeros: &'a Zeros, matrix: &'a Matrix, rows: Range<usize>) -> Self {
        assert!(Zeros::length(matrix.values()) <= zeros.bytes().len());
        Self { zeros: Some(&zeros.bytes()[rows.start * (matrix.stride() / 8)..]), ..Self::of_rows(matrix, rows) }
    }

    #[inline(always)]
    pub fn rows(self) -> usize {
        self.shape.rows
    }

    /// One row of ones, which sums the rows of the other operand.
    #[inline(always)]
    pub fn ones(terms: usize) -> Self {
        Self { values: &[1.0], shape: Shape { rows: 1, terms, row_stride: 0, term_stride: 0 }, zeros: None }
    }

    #[inline(always)]
    pub fn transposed(self) -> Self {
        let Shape { rows, terms, row_stride, term_stride } = self.shape;
        let shape = Shape { rows: terms, terms: rows, row_stride: term_stride, term_stride: row_stride };
        Self { values: self.values, shape, zeros: None }
    }

    #[inline(always)]
    pub fn parts(self) -> (&'a [f32], Shape, Option<&'a [u8]>) {
        (self.values, self.shape, self.zeros)
    }
}
