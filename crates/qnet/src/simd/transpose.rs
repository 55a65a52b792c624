//! From a row per sample to a row per unit, and back.

use fearless_simd::{Simd, SimdBase, SimdFloat, f32x4};

use super::level::Kernel;
use super::matrix::Matrix;
use crate::Batch;

/// The side of the blocks that are transposed at once.
pub(super) const BLOCK: usize = 4;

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
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let blocks = self.columns.div_ceil(BLOCK);
        for row in (0..self.rows.div_ceil(BLOCK)).map(|block| block * BLOCK) {
            let chunks = |offset: usize| &self.from.row(row + offset).as_chunks().0[..blocks];
            write_columns(simd, [chunks(0), chunks(1), chunks(2), chunks(3)], self.to, row);
        }
    }
}

/// Writes each sample of a batch into a column of `to`. The lanes from there to `columns`, rounded up to
/// whole vectors, repeat the last sample, so that they wake no unit.
pub(super) struct Gather<'a> {
    pub from: Batch<'a>,
    pub width: usize,
    pub to: &'a mut Matrix,
    pub columns: usize,
}

impl Kernel for Gather<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let Self { from: Batch { table, picks }, width, to, columns } = self;
        let (whole, last) = (width / BLOCK, picks.len() - 1);
        for column in (0..columns.next_multiple_of(V::LEN) / BLOCK).map(|block| block * BLOCK) {
            let sample = |offset: usize| &table[picks[last.min(column + offset)] as usize * width..][..width];
            let samples = [sample(0), sample(1), sample(2), sample(3)];
            let chunks = |offset: usize| &samples[offset].as_chunks().0[..whole];
            write_columns(simd, [chunks(0), chunks(1), chunks(2), chunks(3)], to, column);
            for (offset, sample) in samples.into_iter().enumerate() {
                for (unit, &value) in sample.iter().enumerate().skip(whole * BLOCK) {
                    to.row_mut(unit)[column + offset] = value;
                }
            }
        }
    }
}

/// Writes four equally long rows into four columns of `to`, starting at `column`.
#[inline(always)]
#[expect(unsafe_code, reason = "a block's four bounds checks would cost as much as its shuffles")]
fn write_columns<S: Simd>(simd: S, rows: [&[[f32; BLOCK]]; BLOCK], to: &mut Matrix, column: usize) {
    let (stride, blocks) = (to.stride(), rows[0].len());
    assert!(column + BLOCK <= stride && blocks * BLOCK * stride <= to.values().len());
    let to = to.values_mut().as_mut_ptr();
    for (block, ((a, b), (c, d))) in rows[0].iter().zip(rows[1]).zip(rows[2].iter().zip(rows[3])).enumerate() {
        let (ac_low, ac_high) = f32x4::load_array_ref(simd, a).interleave(f32x4::load_array_ref(simd, c));
        let (bd_low, bd_high) = f32x4::load_array_ref(simd, b).interleave(f32x4::load_array_ref(simd, d));
        let ((first, second), (third, fourth)) = (ac_low.interleave(bd_low), ac_high.interleave(bd_high));
        for (offset, vector) in [first, second, third, fourth].into_iter().enumerate() {
            // SAFETY: the assertion covers this row and these columns.
            unsafe {
                to.add((block * BLOCK + offset) * stride + column).cast::<[f32; BLOCK]>().write(vector.to_array())
            };
        }
    }
}
