//! The ReLU.
//!
//! ```text
//! forward    output = max(input, 0)
//! backward   input delta = delta where the output is positive, and 0 elsewhere
//! ```
//!
//! The backward pass also notes which rows turn each unit on, which the shortcuts go by.
#![expect(unsafe_code, reason = "bounds checks would be half of the loop")]

use fearless_simd::{Simd, SimdFloat, SimdInt};

use crate::simd::kernels::lanes::{bits_where, load, relu, store};
use crate::simd::kernels::panels::{PanelKernel, run_panels};
use crate::simd::kernels::{Kernel, LINE, Matrix, SimdLevel};
use crate::simd::signal::Signal;

/// The rows that share a bit mask.
pub const GROUP: usize = 32;

/// Which rows turned each unit on, as of the last backward pass.
pub struct Relu {
    /// For each group of rows, a mask per unit.
    pub masks: Vec<u32>,
    /// For each unit, how many there are. Like the masks, these fill whole lines.
    pub counts: Vec<u32>,
    /// Room for a list of the units that have any.
    pub live: Vec<u32>,
}

/// The mask of all the rows that there are in a group.
#[inline(always)]
pub fn whole_group(group: usize, rows: usize) -> u32 {
    u32::MAX >> ((group + 1) * GROUP).saturating_sub(rows)
}

impl Relu {
    pub fn new(units: usize, rows: usize) -> Self {
        let units = units.next_multiple_of(LINE);
        Self { masks: vec![0; units * rows.div_ceil(GROUP)], counts: vec![0; units], live: Vec::with_capacity(units) }
    }

    #[inline(always)]
    pub fn group(&self, group: usize) -> &[u32] {
        &self.masks[group * self.counts.len()..][..self.counts.len()]
    }

    /// The forward pass, in place. Most layers apply it themselves as they finish a sum.
    pub fn forward(level: SimdLevel, signal: &mut Signal) {
        let length = signal.rows * signal.values.stride();
        level.run(Forward(&mut signal.values.values_mut()[..length]));
    }

    /// The backward pass, in place. It writes each unit's sum of input deltas to `sums`. Unless it `ZEROES`, it leaves
    /// the deltas as they are, for a caller that goes by the masks.
    #[inline(always)]
    pub fn backward<const ZEROES: bool>(&mut self, level: SimdLevel, signal: &mut Signal, sums: &mut [f32]) {
        let Signal { values: outputs, deltas, rows: samples, .. } = signal;
        let units = outputs.columns();
        assert!(outputs.holds(*samples, units) && deltas.holds(*samples, units));
        assert!(units.next_multiple_of(LINE) <= self.counts.len().min(sums.len()));
        assert!(samples.div_ceil(GROUP) * self.counts.len() <= self.masks.len());
        let mut kernel = Backward::<ZEROES> { outputs, deltas, samples: *samples, sums, firing: self };
        // SAFETY: just checked.
        unsafe { run_panels(level, units, &mut kernel) }
    }
}

struct Forward<'a>(&'a mut [f32]);

impl Kernel for Forward<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        for lanes in self.0.chunks_exact_mut(V::LEN) {
            relu(V::from_slice(simd, lanes), V::splat(simd, 0.0)).store_slice(lanes);
        }
    }
}

struct Backward<'a, const ZEROES: bool> {
    outputs: &'a Matrix,
    deltas: &'a mut Matrix,
    samples: usize,
    sums: &'a mut [f32],
    firing: &'a mut Relu,
}

impl<const ZEROES: bool> PanelKernel for Backward<'_, ZEROES> {
    #[inline(always)]
    unsafe fn panel<S: Simd, V: SimdFloat<S, Element = f32>, const WIDTH: usize>(&mut self, simd: S, column: usize) {
        let samples = self.samples;
        let stride = self.outputs.stride();
        let outputs = self.outputs.values().as_ptr();
        let deltas = self.deltas.values_mut().as_mut_ptr();
        let width = self.firing.counts.len();
        let masks = self.firing.masks.as_mut_ptr();
        let counts = self.firing.counts.as_mut_ptr();
        let zero = V::splat(simd, 0.0);
        let mut sums = [zero; WIDTH];
        let mut totals = [zero.to_bits(); WIDTH];
        // SAFETY: `backward` has checked every row and group, and the caller the columns.
        unsafe {
            for group in 0..samples.div_ceil(GROUP) {
                let mut bits = [zero.to_bits(); WIDTH];
                let all = V::splat(simd, f32::from_bits(whole_group(group, samples))).to_bits();
                // Backwards, so that the first sample ends up in the lowest bit.
                let first = group * GROUP * stride;
                let mut row = samples.min((group + 1) * GROUP) * stride;
                while row != first {
                    row -= stride;
                    for vector in 0..WIDTH {
                        let at = row + column + vector * V::LEN;
                        // A lane that is off has all bits set, and so is -1.
                        let off = bits_where::<S, V>(simd, load::<S, V>(simd, outputs.add(at)).simd_eq(zero));
                        let delta = V::from_bits(load::<S, V>(simd, deltas.add(at)).to_bits() & !off);
                        sums[vector] += delta;
                        bits[vector] = bits[vector] + bits[vector] - off;
                        if ZEROES {
                            store(deltas.add(at), delta);
                        }
                    }
                }
                for vector in 0..WIDTH {
                    let at = group * width + column + vector * V::LEN;
                    let on = !bits[vector] & all;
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
