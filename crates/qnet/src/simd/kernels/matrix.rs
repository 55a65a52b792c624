//! Aligned storage whose rows hold whole vectors at every width.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Simd, SimdBase, SimdFloat, f32x16, u32x16};

use super::level::{Kernel, SimdLevel};

/// The lanes of the widest vector.
pub const LINE: usize = 16;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Line([f32; LINE]);

/// Rows of numbers, padded with zeros.
#[derive(Clone, Copy)]
pub struct Matrix<Lines = Vec<Line>> {
    lines: Lines,
    rows: usize,
    columns: usize,
    stride: usize,
}

/// The rows of a matrix from some row on.
pub type View<'a> = Matrix<&'a [Line]>;
pub type ViewMut<'a> = Matrix<&'a mut [Line]>;

impl Matrix {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let mut lines = columns.div_ceil(LINE);
        // A stride with a large power of two would crowd a column into a few cache sets.
        lines += usize::from(lines.is_multiple_of(8));
        Self { lines: vec![Line::zeroed(); rows * lines], rows, columns, stride: lines * LINE }
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        self.rows_from(0)
    }

    #[inline(always)]
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        self.rows_from_mut(0)
    }

    #[inline(always)]
    pub fn rows_from(&self, first: usize) -> View<'_> {
        let Self { rows, columns, stride, .. } = *self;
        Matrix { lines: &self.lines[first * (stride / LINE)..], rows: rows - first, columns, stride }
    }

    #[inline(always)]
    pub fn rows_from_mut(&mut self, first: usize) -> ViewMut<'_> {
        let Self { rows, columns, stride, .. } = *self;
        Matrix { lines: &mut self.lines[first * (stride / LINE)..], rows: rows - first, columns, stride }
    }
}

impl<Lines: AsRef<[Line]>> Matrix<Lines> {
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The distance between rows: a multiple of [`LINE`], and at least the columns.
    #[inline(always)]
    pub fn stride(&self) -> usize {
        self.stride
    }

    /// Whether there are at least these rows, and just these columns, which also fix the stride.
    #[inline(always)]
    pub fn holds(&self, rows: usize, columns: usize) -> bool {
        rows <= self.rows && columns == self.columns
    }

    #[inline(always)]
    pub fn values(&self) -> &[f32] {
        bytemuck::must_cast_slice(self.lines.as_ref())
    }

    /// A row with its padding.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.values()[row * self.stride..][..self.stride]
    }

    /// Each row, as the lines that hold its columns.
    #[inline(always)]
    pub fn lines(&self) -> impl Iterator<Item = &[[f32; LINE]]> {
        let used = self.columns.div_ceil(LINE);
        self.values().as_chunks().0.chunks_exact(self.stride / LINE).map(move |row| &row[..used])
    }
}

impl<Lines: AsMut<[Line]>> Matrix<Lines> {
    #[inline(always)]
    pub fn values_mut(&mut self) -> &mut [f32] {
        bytemuck::must_cast_slice_mut(self.lines.as_mut())
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        let stride = self.stride;
        &mut self.values_mut()[row * stride..][..stride]
    }

    #[inline(always)]
    pub fn lines_mut(&mut self) -> impl Iterator<Item = &mut [[f32; LINE]]> {
        let lines = self.stride / LINE;
        let used = self.columns.div_ceil(LINE);
        self.values_mut().as_chunks_mut().0.chunks_exact_mut(lines).map(move |row| &mut row[..used])
    }

    /// Makes the first rows zero again from their last column to the end of that line.
    #[inline(always)]
    pub fn clear_padding(&mut self, level: SimdLevel, rows: usize) {
        if !self.columns.is_multiple_of(LINE) {
            let (columns, stride) = (self.columns, self.stride);
            level.run(ClearPadding { values: &mut self.values_mut()[..rows * stride], columns, stride });
        }
    }

    pub fn clear(&mut self, rows: usize) {
        let length = rows * self.stride;
        self.values_mut()[..length].fill(0.0);
    }
}

struct ClearPadding<'a> {
    values: &'a mut [f32],
    columns: usize,
    stride: usize,
}

impl Kernel for ClearPadding<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        const ONES_THEN_ZEROS: [[u32; LINE]; 2] = [[u32::MAX; LINE], [0; LINE]];
        let kept = u32x16::from_slice(simd, &ONES_THEN_ZEROS.as_flattened()[LINE - self.columns % LINE..][..LINE]);
        let lines = self.values.as_chunks_mut().0;
        let mut place = self.columns / LINE;
        while let Some(line) = lines.get_mut(place) {
            f32x16::from_bits(f32x16::load_array_ref(simd, line).to_bits() & kept).store_array(line);
            place += self.stride / LINE;
        }
    }
}
