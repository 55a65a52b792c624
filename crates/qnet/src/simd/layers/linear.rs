//! The linear layer. With a row for each sample:
//!
//! ```text
//! forward    outputs[sample][unit]         = biases[unit] + sum over input of inputs[sample][input] * weights[unit][input]
//! backward   weight gradient[unit][input]  = sum over sample of deltas[sample][unit] * inputs[sample][input]
//!            bias gradient[unit]           = sum over sample of deltas[sample][unit]
//!            input deltas[sample][input]   = sum over unit of deltas[sample][unit] * weights[unit][input]
//! ```
//!
//! Each line is one matrix product. `Product::new(out, scalars, vectors)` computes `out = scalars * vectors`.

use qsweep_core::model::{Layer, Stage};

use super::weights::{Layout, Weights};
use crate::noise::Noise;
use crate::simd::kernels::{Dots, Matrix, PickedDots, Product, Scalars, SimdLevel};
use crate::simd::signal::Signal;

pub struct Linear {
    pub weights: Weights,
    pub biases: Weights,
    pub units: usize,
}

impl Linear {
    /// `tensors` are the stage's. A convolution has a linear layer too, which it applies to each patch.
    pub fn new(stage: &Stage, layout: Layout, tensors: &[Vec<f32>]) -> Self {
        let units = stage.output.width;
        let every_other = |first: usize| tensors.iter().skip(first).step_by(2).collect::<Vec<_>>();
        let weights = Weights::new(stage.layer, layout, units, &every_other(0));
        let mut biases = Weights::new(Layer::Linear { units, noisy: false }, Layout::ByInput, units, &every_other(1));
        biases.learnt.touch_all();
        Self { weights, biases, units }
    }

    /// What [`Self::new`] takes.
    pub fn tensors(&self) -> impl Iterator<Item = Vec<f32>> {
        self.weights.tensors().zip(self.biases.tensors()).flat_map(|(weights, biases)| [weights, biases])
    }

    pub fn set_noise(&mut self, noise: Option<&Noise>) {
        let (inputs, units): (&[f32], &[f32]) = noise.map_or((&[], &[]), |noise| (&noise.inputs, &noise.units));
        self.weights.set_noise(inputs, units);
        self.biases.set_noise(&[1.0], units);
    }

    /// Must come between any change to the parameters or the noise, and the next pass.
    #[inline(always)]
    pub fn refresh(&mut self, level: SimdLevel) {
        if self.weights.is_noisy() {
            self.weights.add_noise(level);
            self.biases.add_noise(level);
        }
        self.weights.transpose(level);
    }

    /// The forward pass. A ReLU that follows at once is applied while the sums are still in registers.
    #[inline(always)]
    pub fn forward(&self, level: SimdLevel, inputs: Scalars, outputs: &mut Signal, then_relu: bool) {
        outputs.rows = inputs.rows();
        let product = Product::new(outputs.values.view_mut(), inputs, self.weights.by_input().view());
        Product { biases: Some(self.biases.in_use()), then_relu, ..product }.run(level);
    }

    /// The forward pass of the last layer, whose few units would waste most of a vector across them.
    /// It writes the rows of `outputs` end to end.
    #[inline(always)]
    pub fn forward_last(&self, level: SimdLevel, inputs: &Signal, outputs: &mut [f32]) {
        level.run(Dots {
            out: outputs,
            out_stride: self.units,
            samples: inputs.rows,
            inputs: inputs.values.view(),
            weights: self.weights.in_use().view(),
            biases: &self.biases.in_use().row(0)[..self.units],
        });
    }

    /// The same for just one of the `units` for each sample.
    #[inline(always)]
    pub fn forward_picked(&self, level: SimdLevel, inputs: &Signal, units: &[u32], outputs: &mut [f32]) {
        let weights = self.weights.in_use().view();
        let biases = &self.biases.in_use().row(0)[..self.units];
        level.run(PickedDots { out: outputs, inputs: inputs.values.view(), weights, biases, units });
    }

    /// The backward pass: the gradient of the weights, and the deltas of the inputs. Where a ReLU follows at once,
    /// `shortcuts::live_units` or `shortcuts::merged_head` computes the same with less work.
    #[inline(always)]
    pub fn backward(&mut self, level: SimdLevel, deltas: Scalars, inputs: &mut Signal) {
        // The optimiser visits only the rows that are marked as having had a gradient.
        self.weights.learnt.touch_all();
        let (weights, gradient) = self.weights.with_gradient();
        backward_through(level, deltas, weights, gradient, inputs);
    }

    /// The backward pass of the first layer, whose inputs are the observations and need no deltas.
    #[inline(always)]
    pub fn backward_first(&mut self, level: SimdLevel, deltas: &Matrix, inputs: Scalars) {
        self.weights.learnt.touch_all();
        Product::new(self.weights.learnt.gradient.view_mut(), inputs.transposed(), deltas.view()).run(level);
    }

    /// The gradient of the biases. A ReLU that follows at once adds up the same sums, and saves this call.
    #[inline(always)]
    pub fn backward_biases(&mut self, level: SimdLevel, outputs: &Signal) {
        let gradient = self.biases.learnt.gradient.view_mut();
        Product::new(gradient, Scalars::ones(outputs.rows), outputs.deltas.view()).run(level);
    }

    /// The same for deltas whose rows lie end to end.
    #[inline(always)]
    pub fn backward_biases_last(&mut self, deltas: &[f32]) {
        sum_rows(deltas, &mut self.biases.learnt.gradient.row_mut(0)[..self.units]);
    }
}

/// The two products of the backward pass, for weights with a row per unit.
#[inline(always)]
pub fn backward_through(
    level: SimdLevel,
    deltas: Scalars,
    weights: &Matrix,
    gradient: &mut Matrix,
    inputs: &mut Signal,
) {
    Product::new(gradient.view_mut(), deltas.transposed(), inputs.values.view()).run(level);
    Product::new(inputs.deltas.view_mut(), deltas, weights.view()).run(level);
}

/// Of rows that lie end to end.
pub fn sum_rows(rows: &[f32], sums: &mut [f32]) {
    let width = sums.len();
    if width >= 8 {
        sums.fill(0.0);
        return rows.chunks_exact(width).for_each(|row| sums.iter_mut().zip(row).for_each(|(sum, each)| *sum += each));
    }
    if let [left, right] = sums {
        let pairs = rows.as_chunks().0.iter();
        (*left, *right) = pairs.fold((0.0, 0.0), |sums, [left, right]| (sums.0 + left, sums.1 + right));
        return;
    }
    // Two sums at a time stay in registers and hide each other's latency; an odd one pairs with itself.
    for left in (0..width).step_by(2) {
        let right = (left + 1).min(width - 1);
        (sums[left], sums[right]) =
            rows.chunks_exact(width).fold((0.0, 0.0), |sums, row| (sums.0 + row[left], sums.1 + row[right]));
    }
}
