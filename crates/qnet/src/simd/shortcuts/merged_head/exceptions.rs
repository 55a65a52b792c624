//! What the merged head makes up for: the pairs of a sample and a unit in which the unit is not as it mostly is.
#![expect(unsafe_code, reason = "pairs come from bit masks, so the compiler cannot lift bounds checks out of the loop")]

use fearless_simd::{Select, Simd, SimdBase, SimdFloat, SimdMask, f32x16, u32x16};

use crate::simd::kernels::lanes::{load, set_bits, store};
use crate::simd::kernels::panels::{PanelKernel, WIDEST, run_panels};
use crate::simd::kernels::{LINE, Matrix, SimdLevel};
use crate::simd::layers::linear::Linear;
use crate::simd::layers::relu::{GROUP, Relu, whole_group};
use crate::simd::signal::Signal;

/// For each pair that is on, adds `delta * inputs[sample]` to the unit's gradient and `delta * weights[unit]` to the
/// sample's input deltas. A unit that is on for more than `most` samples has already been counted for all of them, so
/// its pairs that are off are subtracted instead.
#[inline(always)]
pub fn add_pairs(level: SimdLevel, linear: &mut Linear, relu: &Relu, outputs: &Signal, inputs: &mut Signal, most: u32) {
    linear.weights.learnt.touch_counted(&relu.counts);
    let (weights, gradient) = linear.weights.with_gradient();
    let Signal { deltas, rows: samples, .. } = outputs;
    let units = deltas.columns();
    let columns = inputs.values.columns();
    assert!(weights.holds(units, columns) && gradient.holds(units, columns));
    assert!(inputs.values.holds(*samples, columns) && inputs.deltas.holds(*samples, columns));
    assert!(deltas.holds(*samples, units));
    let mut kernel = Pairs { weights, gradient, deltas, firing: relu, inputs, samples: *samples, most };
    // SAFETY: just checked.
    unsafe { run_panels(level, columns, &mut kernel) }
}

struct Pairs<'a> {
    weights: &'a Matrix,
    gradient: &'a mut Matrix,
    deltas: &'a Matrix,
    firing: &'a Relu,
    inputs: &'a mut Signal,
    samples: usize,
    most: u32,
}

impl PanelKernel for Pairs<'_> {
    // Each panel walks all the pairs again, which costs more than running out of registers.
    const WIDEST: usize = WIDEST;

    #[inline(always)]
    unsafe fn panel<S: Simd, V: SimdFloat<S, Element = f32>, const WIDTH: usize>(&mut self, simd: S, column: usize) {
        let Self { weights, deltas, firing, .. } = *self;
        let below = &mut *self.inputs;
        let units = deltas.columns();
        let stride = below.values.stride();
        let delta_stride = deltas.stride();
        let at = |row: usize, vector: usize| row * stride + vector * V::LEN;
        // SAFETY: `add_pairs` has checked every unit and sample, and the caller the columns.
        unsafe {
            let gradient = self.gradient.values_mut().as_mut_ptr().add(column);
            let weights = weights.values().as_ptr().add(column);
            for group in 0..self.samples.div_ceil(GROUP) {
                let inputs = below.values.values().as_ptr().add(group * GROUP * stride + column);
                let input_deltas = below.deltas.values_mut().as_mut_ptr().add(group * GROUP * stride + column);
                let deltas = deltas.values().as_ptr().add(group * GROUP * delta_stride);
                let lines = firing.group(group).as_chunks::<LINE>().0.iter().zip(firing.counts.as_chunks().0);
                for (line, (masks, counts)) in lines.enumerate() {
                    let subtracted = u32x16::load_array_ref(simd, counts).simd_gt(self.most);
                    let on = u32x16::load_array_ref(simd, masks);
                    let pairs = subtracted.select(!on, on) & whole_group(group, self.samples);
                    let signs = subtracted.select(f32x16::splat(simd, -1.0), f32x16::splat(simd, 1.0));
                    for lane in set_bits(pairs.simd_ne(0).to_bitmask()).map(|lane| lane % LINE) {
                        let unit = line * LINE + lane;
                        let sign = V::splat(simd, signs[lane]);
                        assert!(unit < units);
                        // The sign goes into the unit's rows, which stay in registers, so that no pair has to apply it.
                        let mut signed_weights = [sign; WIDTH];
                        let mut sums = [sign; WIDTH];
                        for vector in 0..WIDTH {
                            signed_weights[vector] *= load::<S, V>(simd, weights.add(at(unit, vector)));
                            sums[vector] *= load::<S, V>(simd, gradient.add(at(unit, vector)));
                        }
                        for sample in set_bits(pairs[lane].into()) {
                            let delta = V::splat(simd, *deltas.add(sample * delta_stride + unit));
                            for vector in 0..WIDTH {
                                let input = inputs.add(at(sample, vector));
                                let below = input_deltas.add(at(sample, vector));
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
