//! A matrix of parameters with its gradient and the optimiser's moments.

use fearless_simd::{Simd, SimdBase, SimdFloat, f32x16};
use qsweep_core::Archive;

use super::kernels::{Kernel, Matrix, SimdLevel};

pub struct Parameters {
    pub values: Matrix,
    pub gradient: Matrix,
    /// The running means of the gradient and of its square, each divided by one minus its decay rate, which saves
    /// a multiplication.
    pub mean: Matrix,
    pub square: Matrix,
    /// The rows that may ever have had a gradient, in order. The optimiser would leave the others as they are, so
    /// the rows of one-hot inputs that never came up cost nothing.
    pub touched: Vec<u32>,
    is_touched: Vec<bool>,
}

impl Parameters {
    /// No row is touched yet. The `spare_rows` come last, and stay zero.
    pub fn zeros(rows: usize, spare_rows: usize, columns: usize) -> Self {
        let [values, gradient, mean, square] = std::array::from_fn(|_| Matrix::zeros(rows + spare_rows, columns));
        Self { values, gradient, mean, square, touched: Vec::with_capacity(rows), is_touched: vec![false; rows] }
    }

    #[inline]
    pub fn touch(&mut self, row: usize) {
        if !std::mem::replace(&mut self.is_touched[row], true) {
            let place = self.touched.partition_point(|&other| (other as usize) < row);
            self.touched.insert(place, row as u32);
        }
    }

    /// Touches each row whose count is not zero.
    #[inline]
    pub fn touch_counted(&mut self, counts: &[u32]) {
        let is_new = |(&is_touched, &count): (&bool, &u32)| !is_touched & (count > 0);
        if self.is_touched.iter().zip(counts).fold(false, |any, row| any | is_new(row)) {
            (0..self.is_touched.len()).filter(|&row| counts[row] > 0).for_each(|row| self.touch(row));
        }
    }

    #[inline]
    pub fn touch_all(&mut self) {
        if self.touched.len() < self.is_touched.len() {
            self.is_touched.fill(true);
            self.touched.clear();
            self.touched.extend(0..self.is_touched.len() as u32);
        }
    }

    /// The sum of the squared gradients.
    pub fn squared_norm(&self, level: SimdLevel) -> f64 {
        level.run(SquaredNorm(self))
    }

    /// Moves a `share` of the way to `leader`, from which these parameters started.
    pub fn follow(&mut self, level: SimdLevel, leader: &Self, share: f32) {
        level.vectorized(
            #[inline(always)]
            || {
                let stride = self.values.stride();
                // Averaging rounds even a number with itself, so only a copy can leave rows out.
                if share == 1.0 {
                    for &row in &leader.touched {
                        average(self.values.row_mut(row as usize), leader.values.row(row as usize), share);
                    }
                } else {
                    average(
                        &mut self.values.values_mut()[..self.is_touched.len() * stride],
                        leader.values.values(),
                        share,
                    );
                }
            },
        );
    }

    pub fn checkpoint(&mut self, archive: &mut Archive) {
        for matrix in [&mut self.values, &mut self.mean, &mut self.square] {
            archive.numbers(matrix.values_mut());
        }
        archive.value(&mut self.touched);
        archive.value(&mut self.is_touched);
    }
}

#[inline(always)]
fn average(own: &mut [f32], leader: &[f32], share: f32) {
    own.iter_mut().zip(leader).for_each(|(own, leader)| *own = *own * (1.0 - share) + leader * share);
}

struct SquaredNorm<'a>(&'a Parameters);

impl Kernel for SquaredNorm<'_> {
    type Output = f64;

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) -> f64 {
        // A sum across lanes: always sixteen of them, so that the order is the same at every level.
        let mut total = f32x16::splat(simd, 0.0);
        for &row in &self.0.touched {
            let mut sum = f32x16::splat(simd, 0.0);
            for lanes in self.0.gradient.row(row as usize).as_chunks().0 {
                let gradient = f32x16::load_array_ref(simd, lanes);
                sum = gradient.mul_add_precise(gradient, sum);
            }
            total += sum;
        }
        f64::from(total.reduce_sum())
    }
}
