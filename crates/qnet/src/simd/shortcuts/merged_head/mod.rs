//! The backward pass of the last hidden layer, when few outputs follow it.
//!
//! Most units are on for nearly all of a batch or for nearly none of it. If each did only what it mostly does, the
//! layer would be linear, and would merge with the last layer into one with only a few outputs. So the pass goes
//! through that small layer, and then makes up for the pairs of a unit and a sample that are exceptions: about a
//! tenth of all, and never more than half. This regroups the sums and drops no term.
//!
//! Where the exceptions take away all that was counted, rounding is left over, which Adam would scale up to whole
//! steps. The bit masks tell where that is, and those zeros are made exact.
#![expect(unsafe_code, reason = "bounds checks would be most of the loop")]

mod exceptions;

use fearless_simd::{Select, Simd, SimdBase, SimdFloat, SimdMask, f32x16, u32x16};

use self::exceptions::add_pairs;
use crate::simd::block::Block;
use crate::simd::kernels::lanes::{bits_where, load, set_bits, store};
use crate::simd::kernels::panels::{PanelKernel, run_panels};
use crate::simd::kernels::{Kernel, LINE, Matrix, Product, Scalars, SimdLevel};
use crate::simd::layers::linear::{Linear, backward_through};
use crate::simd::layers::relu::{GROUP, Relu, whole_group};

/// With no more outputs than this, the last layer is a small part of any network.
pub const FEW_OUTPUTS: usize = 7;

/// The two layers merged. Each matrix has a row per output.
pub struct MergedHead {
    /// The last layer's weights, with zeros for the units that are mostly off.
    paths: Matrix,
    weights: Matrix,
    gradient: Matrix,
}

impl MergedHead {
    pub fn if_it_pays(blocks: &[Block], batch: usize) -> Option<Self> {
        let [.., below, hidden, last] = blocks else { return None };
        let outputs = last.linear.units;
        let units = hidden.linear.units;
        let inputs = below.linear.units;
        // For each input, the merged layer adds this much work, and about a third of the pairs are saved.
        let added = outputs * (units + batch);
        let saved = units * batch / 3;
        let pays = hidden.can_skip_idle_units() && (outputs <= FEW_OUTPUTS || added < saved);
        pays.then(|| {
            let [paths, weights, gradient] = [units, inputs, inputs].map(|columns| Matrix::zeros(outputs, columns));
            Self { paths, weights, gradient }
        })
    }

    /// Goes back through `hidden`, which has the deltas of its outputs, and through the activation of `below`.
    pub fn backward(
        &mut self,
        level: SimdLevel,
        output_deltas: Scalars,
        below: &mut Block,
        hidden: &mut Block,
        last: &Linear,
    ) {
        let Block { linear, relu: Some(relu), outputs, .. } = hidden else { return };
        relu.backward::<false>(level, outputs, linear.biases.learnt.gradient.row_mut(0));
        let samples = outputs.rows;
        let most = most(samples);
        level.run(FindPaths { paths: &mut self.paths, weights: last.weights.in_use(), units: relu, most });
        let paths = Scalars::of(&self.paths, last.units);
        let (weights, gradient) = linear.weights.with_gradient();
        Product::new(self.weights.view_mut(), paths, weights.view()).run(level);
        backward_through(level, output_deltas, &self.weights, &mut self.gradient, &mut below.outputs);
        Product::new(gradient.view_mut(), paths.transposed(), self.gradient.view()).run(level);
        add_pairs(level, linear, relu, outputs, &mut below.outputs, most);

        level.run(SilenceUnheard { input_deltas: &mut below.outputs.deltas, units: relu, samples });
        below.backward_activation(level);
        if let Some(inputs) = &below.relu {
            restore_zeros(level, &mut linear.weights.learnt.gradient, relu, inputs, samples);
        }
    }
}

struct FindPaths<'a> {
    paths: &'a mut Matrix,
    weights: &'a Matrix,
    units: &'a Relu,
    most: u32,
}

impl Kernel for FindPaths<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let counts = self.units.counts.as_chunks().0;
        for output in 0..self.paths.rows() {
            let paths = self.paths.row_mut(output).as_chunks_mut().0;
            let weights = self.weights.row(output).as_chunks().0;
            for ((paths, weights), counts) in paths.iter_mut().zip(weights).zip(counts) {
                let is_mostly_on = u32x16::load_array_ref(simd, counts).simd_gt(self.most);
                is_mostly_on.select(f32x16::load_array_ref(simd, weights), f32x16::splat(simd, 0.0)).store_array(paths);
            }
        }
    }
}

/// Nothing flows back from a sample that turns no unit on.
struct SilenceUnheard<'a> {
    input_deltas: &'a mut Matrix,
    units: &'a Relu,
    samples: usize,
}

impl Kernel for SilenceUnheard<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        for group in 0..self.samples.div_ceil(GROUP) {
            let mut any = u32x16::splat(simd, 0);
            for masks in self.units.group(group).as_chunks().0 {
                any |= u32x16::load_array_ref(simd, masks);
            }
            let heard = any.as_array().iter().fold(0, |heard, mask| heard | mask);
            for sample in set_bits((whole_group(group, self.samples) & !heard).into()) {
                self.input_deltas.row_mut(group * GROUP + sample).fill(0.0);
            }
        }
    }
}

/// A unit that is on for more samples than this is mostly on.
fn most(samples: usize) -> u32 {
    samples as u32 / 2
}

/// Zeroes the gradient between each unit that had exceptions subtracted and the inputs that it is never on with.
fn restore_zeros(level: SimdLevel, gradient: &mut Matrix, units: &Relu, inputs: &Relu, samples: usize) {
    let groups = samples.div_ceil(GROUP);
    let columns = gradient.columns();
    assert!([units, inputs].iter().all(|firing| groups * firing.counts.len() <= firing.masks.len()));
    assert!(groups > 0 && columns.next_multiple_of(LINE) <= inputs.counts.len());
    // SAFETY: just checked.
    unsafe { run_panels(level, columns, &mut RestoreZeros { gradient, units, inputs, samples }) }
}

struct RestoreZeros<'a> {
    gradient: &'a mut Matrix,
    units: &'a Relu,
    inputs: &'a Relu,
    samples: usize,
}

impl PanelKernel for RestoreZeros<'_> {
    #[inline(always)]
    unsafe fn panel<S: Simd, V: SimdFloat<S, Element = f32>, const WIDTH: usize>(&mut self, simd: S, column: usize) {
        let Self { units, inputs, samples, .. } = *self;
        let rows = self.gradient.rows();
        let stride = self.gradient.stride();
        let gradient = self.gradient.values_mut().as_mut_ptr();
        let groups = samples.div_ceil(GROUP);
        let none = V::splat(simd, 0.0).to_bits();
        let (unit_masks, unit_stride) = (units.masks.as_ptr(), units.counts.len());
        let (input_masks, input_stride) = (inputs.masks.as_ptr().cast::<f32>(), inputs.counts.len());
        for (line, counts) in units.counts.as_chunks::<LINE>().0.iter().enumerate() {
            let counts = u32x16::load_array_ref(simd, counts);
            let had_exceptions = counts.simd_gt(most(samples)) & counts.simd_lt(samples as u32);
            for unit in set_bits(had_exceptions.to_bitmask()).map(|lane| line * LINE + lane) {
                assert!(unit < rows);
                // SAFETY: `restore_zeros` has checked every group, and the caller the columns.
                unsafe {
                    let mut together = [none; WIDTH];
                    let mut group = 0;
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
