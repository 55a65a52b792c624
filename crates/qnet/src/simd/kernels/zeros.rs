//! For each sample, the units whose output is zero.

use fearless_simd::{Simd, SimdBase, SimdFloat, SimdMask, f32x16};

use super::level::{Kernel, SimdLevel};
use super::matrix::Matrix;

/// A bit for each number of a matrix, padding included, from the lowest bit of the first byte.
pub struct Zeros(Vec<u8>);

impl Zeros {
    pub fn for_matrix(matrix: &Matrix) -> Self {
        Self(vec![0; Self::length(matrix.values())])
    }

    /// Records which numbers in the first `rows` of the matrix are zero.
    #[inline(always)]
    pub fn find(&mut self, level: SimdLevel, matrix: &Matrix, rows: usize) {
        level.run(FindZeros { matrix, rows, found: self });
    }

    /// The bytes that these numbers need. A word read from the end of the last row runs past them.
    #[inline(always)]
    pub fn length(values: &[f32]) -> usize {
        values.len() / 8 + size_of::<u64>()
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

struct FindZeros<'a> {
    matrix: &'a Matrix,
    rows: usize,
    found: &'a mut Zeros,
}

impl Kernel for FindZeros<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let numbers = self.matrix.values()[..self.rows * self.matrix.stride()].as_chunks().0;
        for (numbers, bytes) in numbers.iter().zip(self.found.0.as_chunks_mut().0) {
            *bytes = (f32x16::load_array_ref(simd, numbers).simd_eq(0.0).to_bitmask() as u16).to_le_bytes();
        }
    }
}
