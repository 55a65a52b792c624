//! A matrix of parameters with its gradient and Adam's moments.

use fearless_simd::{Simd, SimdBase, SimdFloat, SimdMask, f32x16};

use super::level::Kernel;
use super::matrix::{LINE, Matrix, View};
use super::units::Rows;
use crate::network::{ADAM_EPSILON, BETA1, BETA2};

/// Adding and subtracting this zeroes a moment that is far too small to move a weight. It would
/// otherwise decay into a subnormal number, which many processors handle a hundred times more slowly.
const FLUSH: f32 = 1e-22;

pub(super) struct Parameters {
    pub values: Matrix,
    /// Only the rows last passed to [`Self::mark_gradient`] hold anything; the others count as zero.
    pub gradient: Matrix,
    pub columns: usize,
    /// Whether all rows lie end to end in the first row of each matrix.
    pub packed: bool,
    /// Adam's moments, each divided by one minus its decay rate, which saves a multiplication.
    mean: Matrix,
    square: Matrix,
    zeros: Matrix,
    states: Vec<RowState>,
    /// The numbers in a row of the matrices.
    length: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum RowState {
    /// It never had a gradient, so Adam would leave it as it is.
    Untouched,
    /// It has no gradient in this update, but its moments still move it.
    Coasting,
    HasGradient,
}

impl Parameters {
    pub fn zeros(rows: usize, columns: usize, packed: bool) -> Self {
        let (rows, length) = if packed { (1, rows * columns) } else { (rows, columns) };
        // A vector read from the last packed row needs room after it.
        let room = length + if packed { LINE } else { 0 };
        let [values, gradient, mean, square] = std::array::from_fn(|_| Matrix::zeros(rows, room));
        let (zeros, states) = (Matrix::zeros(1, room), vec![RowState::Untouched; rows]);
        Self { values, gradient, columns, packed, mean, square, zeros, states, length }
    }

    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        View { values: self.values.values(), stride: if self.packed { self.columns } else { self.values.stride() } }
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.view().values[row * self.view().stride..][..self.columns]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        let start = row * self.view().stride;
        &mut self.values.values_mut()[start..][..self.columns]
    }

    /// Packed rows all count, so those that are not listed must hold zeros.
    pub fn mark_gradient(&mut self, rows: Rows) {
        let states = self.states.as_mut_slice();
        let rows = if self.packed { Rows::FIRST } else { rows };
        rows.list().iter().for_each(|&row| states[row as usize] = RowState::HasGradient);
    }
}

/// The numbers that all parameters share in one step of Adam.
#[derive(Clone, Copy)]
pub(super) struct AdamStep {
    gradient_factor: f32,
    size: f32,
    epsilon: f32,
}

/// Adam's two decay rates, each to the power of the steps taken.
pub(super) struct AdamClock([f64; 2]);

impl AdamClock {
    pub const START: Self = Self([1.0; 2]);

    pub fn tick(&mut self, learning_rate: f64, gradient_factor: f64) -> AdamStep {
        // The floor keeps the powers from becoming subnormal.
        self.0 = [(self.0[0] * BETA1).max(1e-30), (self.0[1] * BETA2).max(1e-30)];
        // The moments' scales and bias corrections are folded into the step size and epsilon.
        let (mean_scale, root_scale) = ((1.0 - BETA1) / (1.0 - self.0[0]), ((1.0 - BETA2) / (1.0 - self.0[1])).sqrt());
        let (size, epsilon) = (learning_rate * mean_scale / root_scale, ADAM_EPSILON / root_scale);
        AdamStep { gradient_factor: gradient_factor as f32, size: size as f32, epsilon: epsilon as f32 }
    }
}

/// One step of Adam; gives whether the parameters are still finite.
pub(super) struct Adam<'a>(pub &'a mut Parameters, pub AdamStep);

impl Kernel for Adam<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) -> bool {
        let Self(Parameters { values, gradient, mean, square, zeros, states, length, .. }, step) = self;
        let (length, stride, zero) = (length.next_multiple_of(V::LEN), values.stride(), V::splat(simd, 0.0));
        assert!(length <= stride);
        let zeros = &zeros.values()[..stride];
        let [values, mean, square] = [values, mean, square].map(|matrix| matrix.values_mut().chunks_exact_mut(stride));
        let rows = states.iter_mut().zip(gradient.values().chunks_exact(stride)).zip(values.zip(mean.zip(square)));
        // Zero times a weight is NaN just when the weight is not finite.
        let mut probe = zero;
        for ((state, gradient), (values, (mean, square))) in rows {
            let gradient = match state {
                RowState::Untouched => continue,
                RowState::Coasting => zeros,
                RowState::HasGradient => gradient,
            };
            *state = RowState::Coasting;
            let vectors = (gradient[..length].chunks_exact(V::LEN).zip(values[..length].chunks_exact_mut(V::LEN)))
                .zip(mean[..length].chunks_exact_mut(V::LEN).zip(square[..length].chunks_exact_mut(V::LEN)));
            for ((gradient, value), (mean, square)) in vectors {
                let g = V::from_slice(simd, gradient) * step.gradient_factor;
                let m = V::from_slice(simd, mean).mul_add_precise(BETA1 as f32, g);
                let v = V::from_slice(simd, square).mul_add_precise(BETA2 as f32, g * g);
                let moved = (m / (v.sqrt() + step.epsilon)).mul_add_precise(-step.size, V::from_slice(simd, value));
                (m + FLUSH - FLUSH).store_slice(mean);
                (v + FLUSH - FLUSH).store_slice(square);
                moved.store_slice(value);
                probe = moved.mul_add_precise(zero, probe);
            }
        }
        !probe.is_nan().any_true()
    }
}

/// The sum of the squared gradients.
pub(super) struct SquaredNorm<'a>(pub &'a Parameters);

impl Kernel for SquaredNorm<'_> {
    type Output = f64;

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) -> f64 {
        // A sum across lanes: always sixteen of them, so that the order is the same at every level.
        let mut total = f32x16::splat(simd, 0.0);
        for (row, &state) in self.0.states.iter().enumerate() {
            if state == RowState::HasGradient {
                let mut sum = f32x16::splat(simd, 0.0);
                for lanes in self.0.gradient.row(row).chunks_exact(LINE) {
                    let gradient = f32x16::from_slice(simd, lanes);
                    sum = gradient.mul_add_precise(gradient, sum);
                }
                total += sum;
            }
        }
        f64::from(total.reduce_sum())
    }
}

/// Moves `own` a share of the way to `leader`.
pub(super) struct Follow<'a> {
    pub own: &'a mut Parameters,
    pub leader: &'a Parameters,
    pub share: f32,
}

impl Kernel for Follow<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, _: S) {
        for (own, leader) in self.own.values.values_mut().iter_mut().zip(self.leader.values.values()) {
            *own = *own * (1.0 - self.share) + leader * self.share;
        }
    }
}
