//! LayerNorm followed by ReLU, forward and backward, sixteen samples at a time.

use fearless_simd::{Simd, SimdBase, SimdFloat, SimdMask, f32x16};

use super::level::Kernel;
use super::matrix::{LINE, Matrix};
use super::parameters::Parameters;
use super::product::relu;
use crate::LAYER_NORM_EPSILON;

pub(super) const GAIN: usize = 0;
pub(super) const SHIFT: usize = 1;

pub(super) struct LayerNorm {
    /// The rows [`GAIN`] and [`SHIFT`].
    pub parameters: Parameters,
    normalised: Matrix,
    inverse_deviation: Matrix,
}

impl LayerNorm {
    pub fn new(units: usize, batch: usize) -> Self {
        let (normalised, inverse_deviation) = (Matrix::zeros(units, batch), Matrix::zeros(1, batch));
        Self { parameters: Parameters::zeros(2, units, false), normalised, inverse_deviation }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, matrix: &Matrix, row: usize, column: usize) -> f32x16<S> {
    f32x16::from_slice(simd, &matrix.values()[row * matrix.stride() + column..][..LINE])
}

#[inline(always)]
fn store<S: Simd>(vector: f32x16<S>, matrix: &mut Matrix, row: usize, column: usize) {
    let start = row * matrix.stride() + column;
    vector.store_slice(&mut matrix.values_mut()[start..][..LINE]);
}

/// Turns a linear layer's outputs into activations, in place.
pub(super) struct Normalise<'a> {
    pub norm: &'a mut LayerNorm,
    pub activations: &'a mut Matrix,
    /// Gets set for each unit that is not all zero.
    pub flags: &'a mut [u32],
    pub columns: usize,
}

impl Kernel for Normalise<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let Self { norm: LayerNorm { parameters, normalised, inverse_deviation }, activations, flags, columns } = self;
        let (units, zero) = (parameters.columns, f32x16::splat(simd, 0.0));
        let (gains, shifts) = (parameters.values.row(GAIN), parameters.values.row(SHIFT));
        for column in (0..columns).step_by(LINE) {
            let (mut sum, mut squares) = (zero, zero);
            for unit in 0..units {
                sum += load(simd, activations, unit, column);
            }
            let mean = sum / units as f32;
            for unit in 0..units {
                let centred = load(simd, activations, unit, column) - mean;
                squares = centred.mul_add_precise(centred, squares);
            }
            let scale = f32x16::splat(simd, 1.0) / (squares / units as f32 + LAYER_NORM_EPSILON).sqrt();
            store(scale, inverse_deviation, 0, column);
            for unit in 0..units {
                let x = (load(simd, activations, unit, column) - mean) * scale;
                store(x, normalised, unit, column);
                let activation = relu(x.mul_add_precise(gains[unit], shifts[unit]), zero);
                store(activation, activations, unit, column);
                flags[unit] |= activation.simd_ne(zero).to_bitmask() as u32;
            }
        }
    }
}

/// Turns the gradients of LayerNorm's outputs into those of its inputs, in place, and fills in the
/// gradients of its own parameters.
pub(super) struct Denormalise<'a> {
    pub norm: &'a mut LayerNorm,
    pub deltas: &'a mut Matrix,
    pub columns: usize,
}

impl Kernel for Denormalise<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let Self { norm: LayerNorm { parameters, normalised, inverse_deviation }, deltas, columns } = self;
        let (units, zero) = (parameters.columns, f32x16::splat(simd, 0.0));
        for unit in 0..units {
            let (mut gain, mut shift) = (zero, zero);
            for column in (0..columns).step_by(LINE) {
                let delta = load(simd, deltas, unit, column);
                gain = delta.mul_add_precise(load(simd, normalised, unit, column), gain);
                shift += delta;
            }
            parameters.gradient.row_mut(GAIN)[unit] = gain.reduce_sum();
            parameters.gradient.row_mut(SHIFT)[unit] = shift.reduce_sum();
        }
        let gains = &parameters.values.row(GAIN)[..units];
        for column in (0..columns).step_by(LINE) {
            let (mut sum, mut along) = (zero, zero);
            for (unit, &gain) in gains.iter().enumerate() {
                let delta = load(simd, deltas, unit, column) * gain;
                sum += delta;
                along = delta.mul_add_precise(load(simd, normalised, unit, column), along);
            }
            let (mean, along, scale) =
                (sum / units as f32, along / units as f32, load(simd, inverse_deviation, 0, column));
            for (unit, &gain) in gains.iter().enumerate() {
                let delta =
                    load(simd, deltas, unit, column) * gain - mean - load(simd, normalised, unit, column) * along;
                store(delta * scale, deltas, unit, column);
            }
        }
    }
}
