//! The cheap way back through the last hidden layer.
//!
//! Most units are on for nearly all of a batch or for nearly none of it. If each did only what it mostly does, the
//! layer would be linear, and would merge with the last layer into one with only a few outputs. So the pass goes
//! through that small layer, and then makes up for the pairs of a unit and a sample that are exceptions: about a
//! tenth of all, and never more than half. This regroups the sums and drops no term.
//!
//! Where the exceptions take away all that was counted, rounding is left over, which Adam would scale up to whole
//! steps. The bit masks tell where that is, and those zeros are made exact.
#![expect(unsafe_code, reason = "bounds checks would be most of the loop")]

use fearless_simd::{Simd, SimdBase, SimdFloat, SimdMask, u32x16};

use super::backward::dense_backward;
use super::gate::{Firing, GROUP, whole_group};
use super::lanes::{bits_where, load, set_bits, store};
use super::layer::Layer;
use super::level::SimdLevel;
use super::matrix::{LINE, Matrix};
use super::panels::{PanelKernel, run_panels};
use super::product::Product;
use super::scalars::Scalars;
use super::sparse::SparseBackward;

/// The two layers merged. Each matrix has a row per output.
pub(super) struct LinearPart {
    /// The last layer's weights, with zeros for the units that are mostly off.
    paths: Matrix,
    weights: Matrix,
    gradient: Matrix,
}

impl LinearPart {
    pub fn new(layers: &[Layer]) -> Self {
        let (outputs, units, inputs) = match layers {
            [_, .., hidden, last] => (last.units, hidden.units, hidden.inputs),
            _ => (0, 0, 0),
        };
        let [paths, weights, gradient] = [units, inputs, inputs].map(|columns| Matrix::zeros(outputs, columns));
        Self { paths, weights, gradient }
    }

    /// Fills in `layer`'s weight gradient and `below`'s deltas. [`restore_zeros`] must follow `below`'s gate.
    pub fn backward(&mut self, level: SimdLevel, output_deltas: Scalars, [below, layer, last]: [&mut Layer; 3]) {
        let samples = output_deltas.parts().1.rows;
        let most = most(samples);
        for output in 0..last.units {
            let weights = last.weights.values.row(output).iter().zip(&layer.firing.counts);
            for (path, (&weight, &times)) in self.paths.row_mut(output).iter_mut().zip(weights) {
                *path = if times > most { weight } else { 0.0 };
            }
        }
        let paths = Scalars::of(&self.paths, last.units);
        Product::new(&mut self.weights, paths, &layer.weights.values).run(level);
        dense_backward(level, output_deltas, &self.weights, &mut self.gradient, below);
        Product::new(&mut layer.weights.gradient, paths.transposed(), &self.gradient).run(level);
        SparseBackward { layer, below, samples, most }.run(level);

        // Nothing flows back from a sample that turns no unit on.
        for group in 0..samples.div_ceil(GROUP) {
            let heard = layer.firing.group(group).iter().fold(0, |any, mask| any | mask);
            for sample in set_bits((whole_group(group, samples) & !heard).into()) {
                below.deltas.row_mut(group * GROUP + sample).fill(0.0);
            }
        }
    }
}

/// A unit that is on for more samples than this is mostly on.
fn most(samples: usize) -> u32 {
    samples as u32 / 2
}

/// Zeroes the gradient between each unit that had exceptions subtracted and the inputs that it is never on with.
pub(super) fn restore_zeros(level: SimdLevel, layer: &mut Layer, below: &Layer, samples: usize) {
    let (gradient, units, inputs) = (&mut layer.weights.gradient, &layer.firing, &below.firing);
    let (groups, columns) = (samples.div_ceil(GROUP), gradient.columns());
    assert!([units, inputs].iter().all(|firing| groups * firing.counts.len() <= firing.masks.len()));
    assert!(groups > 0 && columns.next_multiple_of(LINE) <= inputs.counts.len());
    // SAFETY: just checked.
    unsafe { run_panels(level, columns, &mut RestoreZeros { gradient, units, inputs, samples }) }
}

struct RestoreZeros<'a> {
    gradient: &'a mut Matrix,
    units: &'a Firing,
    inputs: &'a Firing,
    samples: usize,
}

impl PanelKernel for RestoreZeros<'_> {
    #[inline(always)]
    unsafe fn panel<S: Simd, V: SimdFloat<S, Element = f32>, const WIDTH: usize>(&mut self, simd: S, column: usize) {
        let Self { units, inputs, samples, .. } = *self;
        let (rows, stride, none) = (self.gradient.rows(), self.gradient.stride(), V::splat(simd, 0.0).to_bits());
        let (gradient, groups) = (self.gradient.values_mut().as_mut_ptr(), samples.div_ceil(GROUP));
        let (unit_masks, unit_stride) = (units.masks.as_ptr(), units.counts.len());
        let (input_masks, input_stride) = (inputs.masks.as_ptr().cast::<f32>(), inputs.counts.len());
        for (line, counts) in units.counts.as_chunks::<LINE>().0.iter().enumerate() {
            let counts = u32x16::load_array_ref(simd, counts);
            let had_exceptions = counts.simd_gt(most(samples)) & counts.simd_lt(samples as u32);
            for unit in set_bits(had_exceptions.to_bitmask()).map(|lane| line * LINE + lane) {
                assert!(unit < rows);
                // SAFETY: `restore_zeros` has checked every group, and the caller the columns.
                unsafe {
                    let (mut together, mut group) = ([none; WIDTH], 0);
                    while group < groups {
                        let mask =
                            V::splat(simd, f32::from_bits(*unit_masks.add(group * unit_stride + unit))).to_bits();
                        for (vector, together) in together.iter_mut().enumerate() {
                            let at = group * input_stride + column + vector * V::LEN;
                            *together |= load::<S, V>(simd, input_masks.add(at)).to_bits() & mask;
                        }
                        group += 1;
                    }
                    for (vector, together) in together.iter().enumerate() {
                        let lanes = gradient.add(unit * stride + column + vector * V::LEN);
                        let kept = !bits_where::<S, V>(simd, together.simd_eq(none));
                        store(lanes, V::from_bits(load::<S, V>(simd, lanes).to_bits() & kept));
                    }
                }
            }
        }
    }
}
