//! LayerNorm. For each row, with `normal = (input - mean(input)) * scale` and `scale = 1 / sqrt(variance + epsilon)`:
//!
//! ```text
//! forward    output = gain * normal + shift
//! backward   gain gradient += delta * normal, and shift gradient += delta
//!            with d = delta * gain: input delta = scale * (d - mean(d) - normal * mean(d * normal))
//! ```
//!
//! Its sums run across lanes, so there are always sixteen.

use fearless_simd::{Simd, SimdBase, SimdFloat, f32x16};
use qsweep_core::model::LAYER_NORM_EPSILON;

use crate::simd::kernels::lanes::relu;
use crate::simd::kernels::{Kernel, LINE, Matrix, SimdLevel};
use crate::simd::parameters::Parameters;
use crate::simd::signal::Signal;

const GAIN: usize = 0;
const SHIFT: usize = 1;

pub struct LayerNorm {
    /// The rows [`GAIN`] and [`SHIFT`].
    pub parameters: Parameters,
    /// One for each unit and zero for the padding, which a mean must not be subtracted from.
    present: Matrix,
    centred: Matrix,
    inverse_deviations: Vec<f32>,
}

impl LayerNorm {
    pub fn new(gains: &[f32], shifts: &[f32], rows: usize) -> Self {
        let units = gains.len();
        let mut parameters = Parameters::zeros(2, 0, units);
        parameters.values.row_mut(GAIN)[..units].copy_from_slice(gains);
        parameters.values.row_mut(SHIFT)[..units].copy_from_slice(shifts);
        parameters.touch_all();
        let mut present = Matrix::zeros(1, units);
        present.row_mut(0)[..units].fill(1.0);
        Self { parameters, present, centred: Matrix::zeros(rows, units), inverse_deviations: vec![0.0; rows] }
    }

    pub fn tensors(&self) -> [Vec<f32>; 2] {
        [GAIN, SHIFT].map(|row| self.parameters.values.row(row)[..self.present.columns()].to_vec())
    }

    /// The forward pass and that of the ReLU after it, in place.
    pub fn forward_with_relu(&mut self, level: SimdLevel, signal: &mut Signal) {
        level.run(Normalise { norm: self, outputs: &mut signal.values, samples: signal.rows });
    }

    /// The ReLU's backward pass adds up these sums anyway.
    pub fn shift_gradient(&mut self) -> &mut [f32] {
        self.parameters.gradient.row_mut(SHIFT)
    }

    /// The rest of the backward pass, in place.
    pub fn backward(&mut self, level: SimdLevel, signal: &mut Signal) {
        level.run(Denormalise { norm: self, deltas: &mut signal.deltas, samples: signal.rows });
    }
}

struct Normalise<'a> {
    norm: &'a mut LayerNorm,
    outputs: &'a mut Matrix,
    samples: usize,
}

impl Kernel for Normalise<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let Self { norm: LayerNorm { parameters, present, centred, inverse_deviations }, outputs, samples } = self;
        let share = 1.0 / outputs.columns() as f32;
        let zero = f32x16::splat(simd, 0.0);
        let present = present.row(0).as_chunks().0;
        let scales = &mut inverse_deviations[..samples];
        let line = |lanes: &[f32; LINE]| f32x16::load_array_ref(simd, lanes);
        // Each stage goes over all samples, so that the processor can overlap their long chains of sums.
        // A sample's place in `scales` holds its mean, then its variance, and then its scale.
        for (outputs, mean) in outputs.lines().zip(&mut *scales) {
            let mut sum = zero;
            for output in outputs {
                sum += line(output);
            }
            *mean = sum.reduce_sum() * share;
        }
        for ((outputs, centred), scale) in outputs.lines().zip(centred.lines_mut()).zip(&mut *scales) {
            let mean = *scale;
            let mut squares = zero;
            for ((output, centred), present) in outputs.iter().zip(centred).zip(present) {
                let x = line(present).mul_add_precise(-mean, line(output));
                squares = x.mul_add_precise(x, squares);
                x.store_array(centred);
            }
            *scale = squares.reduce_sum() * share;
        }
        scales.iter_mut().for_each(|scale| *scale = 1.0 / (*scale + LAYER_NORM_EPSILON).sqrt());
        let [gains, shifts] = [GAIN, SHIFT].map(|row| parameters.values.row(row).as_chunks().0);
        for ((outputs, centred), &scale) in outputs.lines_mut().zip(centred.lines()).zip(&*scales) {
            for ((output, centred), (gain, shift)) in outputs.iter_mut().zip(centred).zip(gains.iter().zip(shifts)) {
                relu((line(centred) * scale).mul_add_precise(line(gain), line(shift)), zero).store_array(output);
            }
        }
    }
}

struct Denormalise<'a> {
    norm: &'a mut LayerNorm,
    deltas: &'a mut Matrix,
    samples: usize,
}

impl Kernel for Denormalise<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let Self { norm: LayerNorm { parameters, present, centred, inverse_deviations }, deltas, samples } = self;
        let share = 1.0 / deltas.columns() as f32;
        let zero = f32x16::splat(simd, 0.0);
        let [present, gains] = [present.row(0), parameters.values.row(GAIN)].map(|row| row.as_chunks().0);
        let line = |lanes: &[f32; LINE]| f32x16::load_array_ref(simd, lanes);
        let gradients = parameters.gradient.row_mut(GAIN).as_chunks_mut().0;
        gradients.fill([0.0; LINE]);
        for ((deltas, centred), &scale) in deltas.lines_mut().zip(centred.lines()).zip(&inverse_deviations[..samples]) {
            let mut sum = zero;
            let mut along = zero;
            for ((lanes, centred), (gain, gradient)) in
                deltas.iter_mut().zip(centred).zip(gains.iter().zip(&mut *gradients))
            {
                let delta = line(lanes) * scale;
                let centred = line(centred);
                delta.mul_add_precise(centred, line(gradient)).store_array(gradient);
                let delta = delta * line(gain);
                sum += delta;
                along = delta.mul_add_precise(centred, along);
                delta.store_array(lanes);
            }
            // What is left is to take out the parts along the mean and along the sample itself.
            let mean = sum.reduce_sum() * share;
            let along = along.reduce_sum() * (share * scale * scale);
            for ((lanes, centred), present) in deltas.iter_mut().zip(centred).zip(present) {
                let delta = line(present).mul_add_precise(-mean, line(lanes));
                line(centred).mul_add_precise(-along, delta).store_array(lanes);
            }
        }
    }
}
