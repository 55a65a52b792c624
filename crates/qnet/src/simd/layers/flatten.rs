//! Flattening, with the linear layer that follows it. Nothing is copied: each cell has its own block of the weights.
//!
//! ```text
//! forward    outputs[sample] = biases + sum over cell of inputs[the sample's row in that cell] * weights[cell]
//! backward   a linear layer's, for each cell; a row that samples share takes the sum of their deltas
//! ```

use fearless_simd::{Simd, SimdFloat};

use super::linear::Linear;
use crate::simd::kernels::{Dots, Kernel, Matrix, Product, SAMPLES_AT_ONCE, Scalars, SimdLevel};
use crate::simd::signal::Signal;

pub struct Flatten {
    /// For each row of one cell: forward what it adds to the outputs, and backward the deltas that reach it.
    shares: Matrix,
    no_biases: Vec<f32>,
}

impl Flatten {
    pub fn new(channels: usize, units: usize, batch: usize) -> Self {
        Self { shares: Matrix::zeros(batch + SAMPLES_AT_ONCE, units), no_biases: vec![0.0; channels] }
    }

    #[inline(never)]
    pub fn forward(&mut self, level: SimdLevel, linear: &Linear, inputs: &mut Signal, outputs: &mut Signal) {
        let channels = inputs.values.columns();
        outputs.rows = inputs.cells.samples();
        for sample in 0..outputs.rows {
            outputs.values.row_mut(sample).copy_from_slice(linear.biases.in_use().row(0));
        }
        inputs.zeros.find(level, &inputs.values, inputs.rows);
        for (cell, (rows, row_of_sample)) in inputs.cells.each_cell().enumerate() {
            let values = Scalars::skipping(&inputs.zeros, &inputs.values, rows.clone());
            Product::new(self.shares.view_mut(), values, linear.weights.by_input().rows_from(cell * channels))
                .run(level);
            let pairs = row_of_sample.iter().enumerate().map(|(sample, &row)| (sample, row as usize - rows.start));
            level.run(AddRows { to: &mut outputs.values, from: &self.shares, pairs });
        }
    }

    #[inline(never)]
    pub fn backward(&mut self, level: SimdLevel, linear: &mut Linear, inputs: &mut Signal, outputs: &Signal) {
        let channels = inputs.values.columns();
        linear.weights.learnt.touch_all();
        let (weights, gradient) = linear.weights.with_gradient();
        for (cell, (rows, row_of_sample)) in inputs.cells.each_cell().enumerate() {
            self.shares.clear(rows.len());
            let pairs = row_of_sample.iter().enumerate().map(|(sample, &row)| (row as usize - rows.start, sample));
            level.run(AddRows { to: &mut self.shares, from: &outputs.deltas, pairs });

            let values = Scalars::of_rows(&inputs.values, rows.clone()).transposed();
            Product::new(gradient.rows_from_mut(cell * channels), values, self.shares.view()).run(level);
            // This may run into the next cell's rows, which are written after it.
            let out_stride = inputs.deltas.stride();
            level.run(Dots {
                out: &mut inputs.deltas.values_mut()[rows.start * out_stride..],
                out_stride,
                samples: rows.len(),
                inputs: self.shares.view(),
                weights: weights.rows_from(cell * channels),
                biases: &self.no_biases,
            });
        }
    }
}

/// For each pair of rows, adds the second, of `from`, to the first, of `to`.
struct AddRows<'a, Pairs> {
    to: &'a mut Matrix,
    from: &'a Matrix,
    pairs: Pairs,
}

impl<Pairs: Iterator<Item = (usize, usize)>> Kernel for AddRows<'_, Pairs> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let length = self.from.columns().next_multiple_of(V::LEN);
        for (to, from) in self.pairs {
            let sums = self.to.row_mut(to)[..length].chunks_exact_mut(V::LEN);
            for (sum, lanes) in sums.zip(self.from.row(from)[..length].chunks_exact(V::LEN)) {
                (V::from_slice(simd, sum) + V::from_slice(simd, lanes)).store_slice(sum);
            }
        }
    }
}
