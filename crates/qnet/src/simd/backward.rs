//! The backward pass, as a sequence of kernels.

use super::SimdLevel;
use super::gate::Gate;
use super::layer::{Layer, Place};
use super::layer_norm::{Denormalise, SHIFT};
use super::linear_part::restore_zeros;
use super::matrix::Matrix;
use super::mlp::SimdMlp;
use super::product::Product;
use super::scalars::Scalars;
use super::sparse::SparseBackward;

impl SimdMlp {
    /// Fills in every gradient for the last forward pass.
    pub(super) fn backward(&mut self, output_gradients: &[f32]) {
        let (level, samples, count) = (self.level, self.samples, self.layers.len());
        let last = &mut self.layers[count - 1];
        let output_deltas = Scalars::packed(output_gradients, samples, last.units);
        column_sums(output_gradients, &mut last.biases.gradient.row_mut(0)[..last.units]);
        if let [.., below, last] = self.layers.as_mut_slice() {
            dense_backward(level, output_deltas, &last.weights.values, &mut last.weights.gradient, below);
            through_activation(level, below, samples);
        } else {
            let only = &mut self.layers[0];
            for (sample, deltas) in output_gradients.chunks_exact(only.units).enumerate() {
                only.deltas.row_mut(sample)[..deltas.len()].copy_from_slice(deltas);
            }
        }

        for index in (1..count - 1).rev() {
            let [below, layer, above] = &mut self.layers[index - 1..=index + 1] else { unreachable!() };
            if layer.norm.is_some() {
                // LayerNorm spreads a gradient over all units, so there is nothing to skip.
                let deltas = Scalars::of(&layer.deltas, samples);
                dense_backward(level, deltas, &layer.weights.values, &mut layer.weights.gradient, below);
                through_activation(level, below, samples);
                continue;
            }
            if above.place == Place::Last {
                self.linear_part.backward(level, output_deltas, [below, layer, above]);
                through_activation(level, below, samples);
                restore_zeros(level, layer, below, samples);
            } else {
                layer.weights.gradient.clear(layer.units);
                below.deltas.clear(samples);
                SparseBackward { layer, below, samples, most: u32::MAX }.run(level);
                through_activation(level, below, samples);
            }
            for (touched, &times) in layer.weights.touched.iter_mut().zip(&layer.firing.counts) {
                *touched |= times > 0;
            }
        }

        self.inputs.backward(level, samples, &mut self.layers[0]);
    }
}

/// Of rows that lie end to end. Two sums at a time hide each other's latency; an odd one pairs with itself.
fn column_sums(rows: &[f32], sums: &mut [f32]) {
    let width = sums.len();
    for (left, right) in (0..width).step_by(2).map(|left| (left, (left + 1).min(width - 1))) {
        (sums[left], sums[right]) =
            rows.chunks_exact(width).fold((0.0, 0.0), |sums, row| (sums.0 + row[left], sums.1 + row[right]));
    }
}

/// Through weights that have a row per unit: their gradient, and the deltas of the layer below.
#[inline(always)]
pub(super) fn dense_backward(
    level: SimdLevel,
    deltas: Scalars,
    weights: &Matrix,
    gradient: &mut Matrix,
    below: &mut Layer,
) {
    Product::new(gradient, deltas.transposed(), &below.outputs).run(level);
    Product::new(&mut below.deltas, deltas, weights).run(level);
}

/// Through a hidden layer's ReLU and LayerNorm, as far as its biases. A middle layer without LayerNorm keeps
/// its deltas as they are, and its `firing` tells which of them count.
fn through_activation(level: SimdLevel, layer: &mut Layer, samples: usize) {
    let Layer { place, outputs, deltas, biases, norm, firing, .. } = layer;
    if let Some(norm) = norm {
        Gate::<true> { outputs, deltas, samples, sums: norm.parameters.gradient.row_mut(SHIFT), firing }.run(level);
        level.run(Denormalise { norm, deltas, samples });
        Product::new(&mut biases.gradient, Scalars::ones(samples), deltas).run(level);
    } else if *place == Place::First {
        Gate::<true> { outputs, deltas, samples, sums: biases.gradient.row_mut(0), firing }.run(level);
    } else {
        Gate::<false> { outputs, deltas, samples, sums: biases.gradient.row_mut(0), firing }.run(level);
    }
}
