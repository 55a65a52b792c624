//! A layer's backward pass, one pair of a unit and a sample at a time.
#![expect(unsafe_code, reason = "pairs come from bit masks, so the compiler cannot lift bounds checks out of the loop")]

use fearless_simd::{Select, Simd, SimdBase, SimdFloat, SimdMask, f32x16, u32x16};

use super::gate::{GROUP, whole_group};
use super::lanes::{load, set_bits, store};
use super::layer::Layer;
use super::level::SimdLevel;
use super::matrix::LINE;
use super::panels::{PanelKernel, run_panels};

/// For each pair that is on, with `delta = layer.deltas[sample][unit]`, adds `delta * below.outputs[sample]` to the
/// unit's gradient and `delta * weights[unit]` to `below.deltas[sample]`.
pub(super) struct SparseBackward<'a> {
    pub layer: &'a mut Layer,
    pub below: &'a mut Layer,
    pub samples: usize,
    /// A unit that is on for more samples than this has already been counted for all of them, so its pairs that are
    /// off are subtracted instead.
    pub most: u32,
}

impl SparseBackward<'_> {
    #[inline(always)]
    pub fn run(mut self, level: SimdLevel) {
        let Self { layer: Layer { weights, deltas, .. }, below, samples, .. } = &self;
        let (units, columns) = (deltas.columns(), below.units);
        assert!(weights.values.holds(units, columns) && weights.gradient.holds(units, columns));
        assert!(below.outputs.holds(*samples, columns) && below.deltas.holds(*samples, columns));
        assert!(deltas.holds(*samples, units));
        // SAFETY: just checked.
        unsafe { run_panels(level, columns, &mut self) }
    }
}

impl PanelKernel for SparseBackward<'_> {
    #[inline(always)]
    unsafe fn panel<S: Simd, V: SimdFloat<S, Element = f32>, const WIDTH: usize>(&mut self, simd: S, column: usize) {
        let (Layer { weights, deltas, firing, .. }, below) = (&mut *self.layer, &mut *self.below);
        let (units, stride, delta_stride) = (deltas.columns(), below.outputs.stride(), deltas.stride());
        let at = |row: usize, vector: usize| row * stride + vector * V::LEN;
        // SAFETY: `run` has checked every unit and sample, and the caller the columns.
        unsafe {
            let gradient = weights.gradient.values_mut().as_mut_ptr().add(column);
            let weights = weights.values.values().as_ptr().add(column);
            for group in 0..self.samples.div_ceil(GROUP) {
                let inputs = below.outputs.values().as_ptr().add(group * GROUP * stride + column);
                let input_deltas = below.deltas.values_mut().as_mut_ptr().add(group * GROUP * stride + column);
                let deltas = deltas.values().as_ptr().add(group * GROUP * delta_stride);
                let lines = firing.group(group).as_chunks::<LINE>().0.iter().zip(firing.counts.as_chunks().0);
                for (line, (masks, counts)) in lines.enumerate() {
                    let subtracted = u32x16::load_array_ref(simd, counts).simd_gt(self.most);
                    let on = u32x16::load_array_ref(simd, masks);
                    let pairs = subtracted.select(!on, on) & whole_group(group, self.samples);
                    let signs = subtracted.select(f32x16::splat(simd, -1.0), f32x16::splat(simd, 1.0));
                    for lane in set_bits(pairs.simd_ne(0).to_bitmask()).map(|lane| lane % LINE) {
                        let (unit, sign) = (line * LINE + lane, V::splat(simd, signs[lane]));
                        assert!(unit < units);
                        // The sign goes into the unit's rows, which stay in registers, so that no pair has to apply it.
                        let (mut signed_weights, mut sums) = ([sign; WIDTH], [sign; WIDTH]);
                        for vector in 0..WIDTH {
                            signed_weights[vector] *= load::<S, V>(simd, weights.add(at(unit, vector)));
                            sums[vector] *= load::<S, V>(simd, gradient.add(at(unit, vector)));
                        }
                        for sample in set_bits(pairs[lane].into()) {
                            let delta = V::splat(simd, *deltas.add(sample * delta_stride + unit));
                            for vector in 0..WIDTH {
                                let (input, below) =
                                    (inputs.add(at(sample, vector)), input_deltas.add(at(sample, vector)));
                                sums[vector] = delta.mul_add_precise(load::<S, V>(simd, input), sums[vector]);
                                store(below, delta.mul_add_precise(signed_weights[vector], load::<S, V>(simd, below)));
                            }
                        }
                        for (vector, &sum) in sums.iter().enumerate() {
                            store(gradient.add(at(unit, vector)), sum * sign);
                        }
                    }
                }
            }
        }
    }
}
