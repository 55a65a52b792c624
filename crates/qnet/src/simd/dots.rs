//! The weight gradient of a narrow layer, as dot products across the batch.

use fearless_simd::{Simd, SimdBase, SimdFloat, f32x8};

use super::level::Kernel;
use super::matrix::Matrix;
use super::units::Rows;

/// Fills the packed `out` with the dot products of the listed rows of `left` and the first `columns` rows
/// of `right`, and with zeros elsewhere. `right` must be zero from `samples` to the end of that vector.
pub(super) struct Dots<'a> {
    pub out: &'a mut Matrix,
    pub rows: Rows<'a>,
    pub columns: usize,
    pub left: &'a Matrix,
    pub right: &'a Matrix,
    pub samples: usize,
}

impl Dots<'_> {
    /// This sums across lanes, so it has the same number of them at every level.
    pub const LANES: usize = 8;
}

impl Kernel for Dots<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let (out, length) = (self.out.values_mut(), self.samples.next_multiple_of(Self::LANES));
        out.fill(0.0);
        // Two columns at a time share their loads; an odd one pairs with itself.
        for first in (0..self.columns).step_by(2) {
            let second = (first + 1).min(self.columns - 1);
            let right = [first, second].map(|column| self.right.row(column)[..length].as_chunks().0);
            for &row in self.rows.list() {
                let left = self.left.row(row as usize)[..length].as_chunks().0;
                let mut sums = [f32x8::splat(simd, 0.0); 2];
                for ((left, first), second) in left.iter().zip(right[0]).zip(right[1]) {
                    let left = f32x8::load_array_ref(simd, left);
                    sums[0] = left.mul_add_precise(f32x8::load_array_ref(simd, first), sums[0]);
                    sums[1] = left.mul_add_precise(f32x8::load_array_ref(simd, second), sums[1]);
                }
                let out = &mut out[row as usize * self.columns..][..self.columns];
                (out[first], out[second]) = (sums[0].reduce_sum(), sums[1].reduce_sum());
            }
        }
    }
}
