//! A matrix of parameters with its gradient and Adam's moments.

use fearless_simd::{Select, Simd, SimdBase, SimdFloat, SimdMask, f32x16};

use super::level::Kernel;
use super::matrix::{LINE, Matrix};
use super::units::Rows;
use crate::network::{ADAM_EPSILON, BETA1, BETA2};

/// Moments below these are set to zero. They are far too small to move a weight, and would decay into
/// subnormal numbers, which many processors handle a hundred times more slowly.
const SMALLEST_MEAN: f32 = 1e-25;
const SMALLEST_SQUARE: f32 = 1e-35;

pub(super) struct Parameters {
    pub values: Matrix,
    /// Only the rows last passed to [`Self::mark_gradient`] hold anything; the others count as zero.
    pub gradient: Matrix,
    pub columns: usize,
    mean: Matrix,
    square: Matrix,
    zeros: Matrix,
    states: Vec<RowState>,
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
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let [values, gradient, mean, square] = std::array::from_fn(|_| Matrix::zeros(rows, columns));
        let (zeros, states) = (Matrix::zeros(1, columns), vec![RowState::Untouched; rows]);
        Self { values, gradient, columns, mean, square, zeros, states }
    }

    pub fn mark_gradient(&mut self, rows: Rows) {
        rows.list().iter().for_each(|&row| self.states[row as usize] = RowState::HasGradient);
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
        // Both bias corrections are folded into the step size and epsilon, which saves a division each.
        let root = (1.0 - self.0[1]).sqrt();
        let (size, epsilon) = (learning_rate * root / (1.0 - self.0[0]), ADAM_EPSILON * root);
        AdamStep { gradient_factor: gradient_factor as f32, size: size as f32, epsilon: epsilon as f32 }
    }
}

/// One step of Adam; gives whether the parameters are still finite.
pub(super) struct Adam<'a>(pub &'a mut Parameters, pub AdamStep);

impl Kernel for Adam<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) -> bool {
        let Self(Parameters { values, gradient, columns, mean, square, zeros, states }, step) = self;
        let (columns, zero) = (columns.next_multiple_of(V::LEN), V::splat(simd, 0.0));
        let mut broken = zero.simd_ne(zero);
        for (row, state) in states.iter_mut().enumerate() {
            let gradient = match state {
                RowState::Untouched => continue,
                RowState::Coasting => zeros.row(0),
                RowState::HasGradient => gradient.row(row),
            };
            *state = RowState::Coasting;
            let (values, mean, square) = (values.row_mut(row), mean.row_mut(row), square.row_mut(row));
            let vectors = (gradient[..columns].chunks_exact(V::LEN).zip(values[..columns].chunks_exact_mut(V::LEN)))
                .zip(mean[..columns].chunks_exact_mut(V::LEN).zip(square[..columns].chunks_exact_mut(V::LEN)));
            for ((gradient, value), (mean, square)) in vectors {
                let g = V::from_slice(simd, gradient) * step.gradient_factor;
                let m = g.mul_add_precise((1.0 - BETA1) as f32, V::from_slice(simd, mean) * BETA1 as f32);
                let v = (g * g).mul_add_precise((1.0 - BETA2) as f32, V::from_slice(simd, square) * BETA2 as f32);
                let moved = (m / (v.sqrt() + step.epsilon)).mul_add_precise(-step.size, V::from_slice(simd, value));
                m.abs().simd_lt(SMALLEST_MEAN).select(zero, m).store_slice(mean);
                v.simd_lt(SMALLEST_SQUARE).select(zero, v).store_slice(square);
                moved.store_slice(value);
                // Zero times the weight is NaN just when the weight is not finite.
                broken |= moved.mul_add_precise(zero, v).simd_ne(v);
            }
        }
        !broken.any_true()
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
