//! Aligned storage whose rows hold whole vectors at every width.

use bytemuck::{Pod, Zeroable};

/// The lanes of the widest vector.
pub(super) const LINE: usize = 16;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([f32; LINE]);

/// Rows of numbers, padded with zeros.
#[derive(Clone)]
pub(super) struct Matrix {
    lines: Vec<Line>,
    stride: usize,
}

/// Rows that are only read. They may be packed closer than a vector, which then runs into the next row.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub values: &'a [f32],
    pub stride: usize,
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
    pub fn view(&self) -> View<'_> {
        View { values: self.values(), stride: self.stride }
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
