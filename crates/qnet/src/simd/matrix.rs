//! Aligned storage whose rows hold whole vectors at every width.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Simd, SimdBase, SimdFloat, f32x4};

use super::level::Kernel;

/// The lanes of the widest vector.
pub(super) const LINE: usize = 16;

/// The side of the blocks that are transposed at once.
pub(super) const BLOCK: usize = 4;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([f32; LINE]);

/// Rows of numbers, padded with zeros.
#[derive(Clone)]
pub(super) struct Matrix {
    lines: Vec<Line>,
    stride: usize,
}

impl Matrix {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let mut lines = columns.div_ceil(LINE);
        // A stride with a large power of two would crowd a column into a few cache sets.
        lines += usize::from(lines.is_multiple_of(4));
        Self { lines: vec![Line::zeroed(); rows * lines], stride: lines * LINE }
    }

    /// The distance between rows; a multiple of [`LINE`].
    #[inline(always)]
    pub fn stride(&self) -> usize {
        self.stride
    }

    #[inline(always)]
    pub fn values(&self) -> &[f32] {
        bytemuck::must_cast_slice(&self.lines)
    }

    #[inline(always)]
    pub fn values_mut(&mut self) -> &mut [f32] {
        bytemuck::must_cast_slice_mut(&mut self.lines)
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.values()[row * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        let stride = self.stride;
        &mut self.values_mut()[row * stride..][..stride]
    }
}

/// Writes the first `rows` by `columns` of `from` into `to`, transposed. Both counts are rounded up to
/// a multiple of [`BLOCK`].
pub(super) struct Transpose<'a> {
    pub from: &'a Matrix,
    pub to: &'a mut Matrix,
    pub rows: usize,
    pub columns: usize,
}

impl Kernel for Transpose<'_> {
    type Output = ();

    #[inline(always)]
    #[expect(unsafe_code, reason = "eight bounds checks would cost as much as a block's eight shuffles")]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let (rows, columns) = (self.rows.next_multiple_of(BLOCK), self.columns.next_multiple_of(BLOCK));
        let (from_stride, to_stride) = (self.from.stride, self.to.stride);
        assert!(columns <= from_stride && rows <= to_stride);
        let (from, to) = (&self.from.values()[..rows * from_stride], &mut self.to.values_mut()[..columns * to_stride]);
        for row in (0..rows / BLOCK).map(|block| block * BLOCK) {
            for column in (0..columns / BLOCK).map(|block| block * BLOCK) {
                let mut block = [f32x4::splat(simd, 0.0); BLOCK];
                for (offset, vector) in block.iter_mut().enumerate() {
                    let start = (row + offset) * from_stride + column;
                    // SAFETY: the row is below `rows`, and the columns are below `columns`, within the stride.
                    *vector = f32x4::from_slice(simd, unsafe { from.get_unchecked(start..start + BLOCK) });
                }
                let ((even_low, even_high), (odd_low, odd_high)) =
                    (block[0].interleave(block[2]), block[1].interleave(block[3]));
                let ((first, second), (third, fourth)) = (even_low.interleave(odd_low), even_high.interleave(odd_high));
                for (offset, vector) in [first, second, third, fourth].into_iter().enumerate() {
                    let start = (column + offset) * to_stride + row;
                    // SAFETY: as above, with rows and columns swapped.
                    vector.store_slice(unsafe { to.get_unchecked_mut(start..start + BLOCK) });
                }
            }
        }
    }
}
