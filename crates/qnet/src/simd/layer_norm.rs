//! LayerNorm followed by ReLU, forward and backward. Its sums run across lanes, so there are always sixteen.

use fearless_simd::{Simd, SimdBase, SimdFloat, f32x16};

use super::lanes::relu;
use super::level::Kernel;
use super::matrix::{LINE, Matrix};
use super::parameters::Parameters;
use crate::LAYER_NORM_EPSILON;

pub(super) const GAIN: usize = 0;
pub(super) const SHIFT: usize = 1;

pub(super) struct LayerNorm {
    /// The rows [`GAIN`] and [`SHIFT`].
    pub parameters: Parameters,
    /// One for each unit and zero for the padding, which a mean must not be subtracted from.
    present: Matrix,
    centred: Matrix,
    inverse_deviations: Vec<f32>,
}

impl LayerNorm {
    pub fn new(units: usize, batch: usize) -> Self {
        let mut present = Matrix::zeros(1, units);
        present.row_mut(0)[..units].fill(1.0);
        let (centred, inverse_deviations) = (Matrix::zeros(batch, units), vec![0.0; batch]);
        Self { parameters: Parameters::zeros(2, units), present, centred, inverse_deviations }
    }
}

/// Turns a linear layer's outputs into activations, in place.
pub(super) struct Normalise<'a> {
    pub norm: &'a mut LayerNorm,
    pub outputs: &'a mut Matrix,
    pub samples: usize,
}

impl Kernel for Normalise<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let Self { norm: LayerNorm { parameters, present, centred, inverse_deviations }, outputs, samples } = self;
        let (share, zero) = (1.0 / outputs.columns() as f32, f32x16::splat(simd, 0.0));
        let (present, scales) = (present.row(0).as_chunks().0, &mut inverse_deviations[..samples]);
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
            let (mean, mut squares) = (*scale, zero);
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

/// Turns the gradients of LayerNorm's outputs into those of its inputs, in place, and fills in the
/// gradient of its gains.
pub(super) struct Denormalise<'a> {
    pub norm: &'a mut LayerNorm,
    pub deltas: &'a mut Matrix,
    pub samples: usize,
}

impl Kernel for Denormalise<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let Self { norm: LayerNorm { parameters, present, centred, inverse_deviations }, deltas, samples } = self;
        let (share, zero) = (1.0 / deltas.columns() as f32, f32x16::splat(simd, 0.0));
        let [present, gains] = [present.row(0), parameters.values.row(GAIN)].map(|row| row.as_chunks().0);
        let line = |lanes: &[f32; LINE]| f32x16::load_array_ref(simd, lanes);
        let gradients = parameters.gradient.row_mut(GAIN).as_chunks_mut().0;
        gradients.fill([0.0; LINE]);
        for ((deltas, centred), &scale) in deltas.lines_mut().zip(centred.lines()).zip(&inverse_deviations[..samples]) {
            let (mut sum, mut along) = (zero, zero);
            for ((lanes, centred), (gain, gradient)) in
                deltas.iter_mut().zip(centred).zip(gains.iter().zip(&mut *gradients))
            {
                let (delta, centred) = (line(lanes) * scale, line(centred));
                delta.mul_add_precise(centred, line(gradient)).store_array(gradient);
                let delta = delta * line(gain);
                (sum, along) = (sum + delta, delta.mul_add_precise(centred, along));
                delta.store_array(lanes);
            }
            // What is left is to take out the parts along the mean and along the sample itself.
            let (mean, along) = (sum.reduce_sum() * share, along.reduce_sum() * (share * scale * scale));
            for ((lanes, centred), present) in deltas.iter_mut().zip(centred).zip(present) {
                let delta = line(present).mul_add_precise(-mean, line(lanes));
                line(centred).mul_add_precise(-along, delta).store_array(lanes);
            }
        }
    }
}
