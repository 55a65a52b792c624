//! A matrix of parameters with its gradient and Adam's moments.

use fearless_simd::{Simd, SimdBase, SimdFloat, f32x16};

use super::level::Kernel;
use super::matrix::{LINE, Matrix};

pub(super) struct Parameters {
    pub values: Matrix,
    pub gradient: Matrix,
    /// The rows that may ever have had a gradient. Adam would leave the others as they are.
    pub touched: Vec<bool>,
    /// Adam's moments, each divided by one minus its decay rate, which saves a multiplication.
    pub mean: Matrix,
    pub square: Matrix,
}

impl Parameters {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let [values, gradient, mean, square] = std::array::from_fn(|_| Matrix::zeros(rows, columns));
        Self { values, gradient, touched: vec![true; rows], mean, square }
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
        for (row, &touched) in self.0.touched.iter().enumerate() {
            if touched {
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
