//! ReLU's backward pass, which also notes for each unit the samples that turn it on.
#![expect(unsafe_code, reason = "bounds checks would be half of the loop")]

use fearless_simd::{Simd, SimdFloat, SimdInt};

use super::lanes::{bits_where, load, store};
use super::level::SimdLevel;
use super::matrix::{LINE, Matrix};
use super::panels::{PanelKernel, run_panels};

/// The samples that share a bit mask.
pub(super) const GROUP: usize = 32;

/// Which samples turn each unit on.
pub(super) struct Firing {
    /// For each group of samples, a mask per unit.
    pub masks: Vec<u32>,
    /// For each unit, how many there are. Like the masks, these fill whole lines.
    pub counts: Vec<u32>,
}

impl Firing {
    pub fn new(units: usize, samples: usize) -> Self {
        let units = units.next_multiple_of(LINE);
        Self { masks: vec![0; units * samples.div_ceil(GROUP)], counts: vec![0; units] }
    }

    #[inline(always)]
    pub fn group(&self, group: usize) -> &[u32] {
        &self.masks[group * self.counts.len()..][..self.counts.len()]
    }
}

/// The mask of all the samples that there are in a group.
#[inline(always)]
pub(super) fn whole_group(group: usize, samples: usize) -> u32 {
    u32::MAX >> ((group + 1) * GROUP).saturating_sub(samples)
}

/// Sums each unit's deltas over the samples that turn it on. If it `ZEROES`, it also zeroes the others.
pub(super) struct Gate<'a, const ZEROES: bool> {
    pub outputs: &'a Matrix,
    pub deltas: &'a mut Matrix,
    pub samples: usize,
    pub sums: &'a mut [f32],
    pub firing: &'a mut Firing,
}

impl<const ZEROES: bool> Gate<'_, ZEROES> {
    #[inline(always)]
    pub fn run(mut self, level: SimdLevel) {
        let (units, Firing { masks, counts }) = (self.outputs.columns(), &self.firing);
        assert!(self.outputs.holds(self.samples, units) && self.deltas.holds(self.samples, units));
        assert!(units.next_multiple_of(LINE) <= counts.len().min(self.sums.len()));
        assert!(self.samples.div_ceil(GROUP) * counts.len() <= masks.len());
        // SAFETY: just checked.
        unsafe { run_panels(level, units, &mut self) }
    }
}

impl<const ZEROES: bool> PanelKernel for Gate<'_, ZEROES> {
    #[inline(always)]
    unsafe fn panel<S: Simd, V: SimdFloat<S, Element = f32>, const WIDTH: usize>(&mut self, simd: S, column: usize) {
        let (samples, stride, zero) = (self.samples, self.outputs.stride(), V::splat(simd, 0.0));
        let (outputs, deltas) = (self.outputs.values().as_ptr(), self.deltas.values_mut().as_mut_ptr());
        let (width, masks, counts) =
            (self.firing.counts.len(), self.firing.masks.as_mut_ptr(), self.firing.counts.as_mut_ptr());
        let (mut sums, mut totals) = ([zero; WIDTH], [zero.to_bits(); WIDTH]);
        // SAFETY: `run` has checked every row and group, and the caller the columns.
        unsafe {
            for group in 0..samples.div_ceil(GROUP) {
                let (mut bits, all) =
                    ([zero.to_bits(); WIDTH], V::splat(simd, f32::from_bits(whole_group(group, samples))).to_bits());
                // Backwards, so that the first sample ends up in the lowest bit.
                let (first, mut row) = (group * GROUP * stride, samples.min((group + 1) * GROUP) * stride);
                while row != first {
                    row -= stride;
                    for vector in 0..WIDTH {
                        let at = row + column + vector * V::LEN;
                        // A lane that is off has all bits set, and so is -1.
                        let off = bits_where::<S, V>(simd, load::<S, V>(simd, outputs.add(at)).simd_eq(zero));
                        let delta = V::from_bits(load::<S, V>(simd, deltas.add(at)).to_bits() & !off);
                        (sums[vector], bits[vector]) = (sums[vector] + delta, bits[vector] + bits[vector] - off);
                        if ZEROES {
                            store(deltas.add(at), delta);
                        }
                    }
                }
                for vector in 0..WIDTH {
                    let (at, on) = (group * width + column + vector * V::LEN, !bits[vector] & all);
                    store(masks.add(at).cast(), V::from_bits(on));
                    totals[vector] += on.count_ones();
                }
            }
            for vector in 0..WIDTH {
                store(self.sums.as_mut_ptr().add(column + vector * V::LEN), sums[vector]);
                store(counts.add(column + vector * V::LEN).cast(), V::from_bits(totals[vector]));
            }
        }
    }
}
