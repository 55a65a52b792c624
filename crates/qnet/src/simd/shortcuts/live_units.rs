//! A linear layer's backward pass, when a ReLU follows it.
//!
//! Only the units that a sample turns on have deltas, and some units are off for the whole batch. This does the two
//! products of the layer's own pass, with most of those zeros left out.

use crate::simd::kernels::{Product, Scalars, SimdLevel};
use crate::simd::layers::linear::Linear;
use crate::simd::layers::relu::Relu;
use crate::simd::signal::Signal;

/// Does what [`Linear::backward`] does.
#[inline(never)]
pub fn backward(level: SimdLevel, linear: &mut Linear, relu: &mut Relu, outputs: &mut Signal, inputs: &mut Signal) {
    linear.weights.learnt.touch_counted(&relu.counts);
    let (weights, gradient) = linear.weights.with_gradient();
    relu.live.clear();
    for (unit, &samples) in relu.counts[..linear.units].iter().enumerate() {
        if samples > 0 { relu.live.push(unit as u32) } else { gradient.row_mut(unit).fill(0.0) }
    }
    let deltas = Scalars::of(&outputs.deltas, outputs.rows);
    Product::new(gradient.view_mut(), deltas.transposed(), inputs.values.view()).run_on_rows(level, &relu.live);

    outputs.zeros.find(level, &outputs.deltas, outputs.rows);
    let deltas = Scalars::skipping(&outputs.zeros, &outputs.deltas, 0..outputs.rows);
    Product::new(inputs.deltas.view_mut(), deltas, weights.view()).run(level);
}
