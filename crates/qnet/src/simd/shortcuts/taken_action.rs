//! The last layer, for training when it has many outputs.
//!
//! A loss reaches only the outputs of the action that a sample took. So the samples are sorted by action, and each
//! group goes forward and backward through that action's rows of the weights alone.

use std::ops::Range;

use crate::simd::kernels::{Dots, Product, SAMPLES_AT_ONCE, Scalars, SimdLevel};
use crate::simd::layers::linear::{Linear, sum_rows};
use crate::simd::signal::Signal;

pub struct TakenAction {
    atoms: usize,
    /// The action and the number of each sample, in order.
    order: Vec<(u32, u32)>,
    /// The inputs, and the outputs or their deltas, in that order.
    inputs: Signal,
    outputs: Vec<f32>,
    /// The first unit of each action in the last backward pass. The gradient is zero for all others.
    written: Vec<usize>,
}

/// The first unit of each action that was taken, and the places of its samples in the order.
fn groups(order: &[(u32, u32)], atoms: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
    order.chunk_by(|a, b| a.0 == b.0).scan(0, move |end, group| {
        *end += group.len();
        Some((group[0].0 as usize * atoms, *end - group.len()..*end))
    })
}

impl TakenAction {
    pub fn new(inputs: usize, atoms: usize, batch: usize) -> Self {
        Self {
            atoms,
            order: Vec::with_capacity(batch),
            inputs: Signal::new(batch, inputs),
            outputs: vec![0.0; (batch + SAMPLES_AT_ONCE) * atoms],
            written: Vec::with_capacity(batch),
        }
    }

    /// Writes the atoms of each sample's `taken` action end to end.
    pub fn forward(&mut self, level: SimdLevel, last: &Linear, inputs: &Signal, taken: &[u32], outputs: &mut [f32]) {
        let atoms = self.atoms;
        self.order.clear();
        self.order.extend(taken.iter().copied().zip(0..));
        self.order.sort_unstable_by_key(|&(action, sample)| u64::from(action) << 32 | u64::from(sample));
        for (place, &(_, sample)) in self.order.iter().enumerate() {
            self.inputs.values.row_mut(place).copy_from_slice(inputs.values.row(sample as usize));
        }
        for (unit, places) in groups(&self.order, atoms) {
            // This may run into the next group's outputs, which are written after it.
            level.run(Dots {
                out: &mut self.outputs[places.start * atoms..],
                out_stride: atoms,
                samples: places.len(),
                inputs: self.inputs.values.rows_from(places.start),
                weights: last.weights.in_use().rows_from(unit),
                biases: &last.biases.in_use().row(0)[unit..][..atoms],
            });
        }
        for (sorted, &(_, sample)) in self.outputs.chunks_exact(atoms).zip(&self.order) {
            outputs[sample as usize * atoms..][..atoms].copy_from_slice(sorted);
        }
    }

    /// The whole backward pass, from the deltas of what [`Self::forward`] wrote.
    pub fn backward(&mut self, level: SimdLevel, last: &mut Linear, deltas: &[f32], inputs: &mut Signal) {
        let atoms = self.atoms;
        for (sorted, &(_, sample)) in self.outputs.chunks_exact_mut(atoms).zip(&self.order) {
            sorted.copy_from_slice(&deltas[sample as usize * atoms..][..atoms]);
        }
        last.weights.learnt.touch_all();
        let (weights, gradient) = last.weights.with_gradient();
        let bias_gradient = last.biases.learnt.gradient.row_mut(0);
        bias_gradient.fill(0.0);
        self.written.drain(..).for_each(|unit| gradient.rows_from_mut(unit).clear(atoms));
        for (unit, places) in groups(&self.order, atoms) {
            self.written.push(unit);
            let sorted = &self.outputs[places.start * atoms..places.end * atoms];
            sum_rows(sorted, &mut bias_gradient[unit..][..atoms]);
            let deltas = Scalars::packed(sorted, places.len(), atoms);
            let Signal { values, deltas: input_deltas, .. } = &mut self.inputs;
            Product::new(gradient.rows_from_mut(unit), deltas.transposed(), values.rows_from(places.start)).run(level);
            Product::new(input_deltas.rows_from_mut(places.start), deltas, weights.rows_from(unit)).run(level);
        }
        for (place, &(_, sample)) in self.order.iter().enumerate() {
            inputs.deltas.row_mut(sample as usize).copy_from_slice(self.inputs.deltas.row(place));
        }
    }
}
