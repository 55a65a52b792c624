//! The last layer, for training when it has many outputs.
//!
//! A loss reaches only the outputs of the action that a sample took. So the samples are sorted by action, and each
//! group goes forward and backward through that action's rows of the weights alone.

use std::ops::Range;

use crate::Batch;
use crate::simd::kernels::{BLOCK, Dots, Matrix, Product, SAMPLES_AT_ONCE, Scalars, SimdLevel, Transpose};
use crate::simd::layers::linear::{Linear, sum_rows};
use crate::simd::signal::Signal;

/// With this many atoms, an action's outputs fill vectors, and are a product like any other layer's.
const MANY_ATOMS: usize = 16;

pub struct TakenAction {
    atoms: usize,
    /// The action and the number of each sample, in order.
    order: Vec<(u32, u32)>,
    /// For each action, where its next sample goes in that order.
    next_place: Vec<u32>,
    /// The batch's picks, the outputs and their deltas, in that order.
    picks: Vec<u32>,
    outputs: Matrix,
    deltas: Vec<f32>,
    /// One action's weights with a row per input, and its biases.
    weights: Matrix,
    biases: Matrix,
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
    pub fn new(inputs: usize, actions: usize, atoms: usize, batch: usize) -> Self {
        Self {
            atoms,
            order: Vec::with_capacity(batch),
            next_place: vec![0; actions],
            picks: Vec::with_capacity(batch),
            outputs: Matrix::zeros(batch + SAMPLES_AT_ONCE, atoms),
            deltas: vec![0.0; batch * atoms],
            weights: Matrix::zeros(inputs.next_multiple_of(BLOCK), atoms),
            biases: Matrix::zeros(1, atoms),
            written: Vec::with_capacity(batch),
        }
    }

    /// The batch in the order in which the earlier layers must take it.
    pub fn sorted<'a>(&'a mut self, batch: Batch<'a>, taken: &[u32]) -> Batch<'a> {
        // A counting sort.
        self.next_place.fill(0);
        taken.iter().for_each(|&action| self.next_place[action as usize] += 1);
        self.next_place.iter_mut().fold(0, |start, place| start + std::mem::replace(place, start));
        self.order.resize(taken.len(), (0, 0));
        for (&action, sample) in taken.iter().zip(0..) {
            let place = &mut self.next_place[action as usize];
            self.order[*place as usize] = (action, sample);
            *place += 1;
        }
        self.picks.clear();
        self.picks.extend(self.order.iter().map(|&(_, sample)| batch.picks[sample as usize]));
        Batch { picks: &self.picks, ..batch }
    }

    /// Writes the atoms of each sample's action end to end, in the batch's own order.
    pub fn forward(&mut self, level: SimdLevel, last: &Linear, inputs: &mut Signal, outputs: &mut [f32]) {
        let atoms = self.atoms;
        inputs.zeros.find(level, &inputs.values, inputs.rows);
        for (unit, places) in groups(&self.order, atoms) {
            let weights = last.weights.in_use().rows_from(unit);
            let biases = &last.biases.in_use().row(0)[unit..][..atoms];
            if atoms >= MANY_ATOMS {
                level.run(Transpose { from: weights, to: &mut self.weights });
                self.biases.row_mut(0)[..atoms].copy_from_slice(biases);
                let inputs = Scalars::skipping(&inputs.zeros, &inputs.values, places.clone());
                let product = Product::new(self.outputs.rows_from_mut(places.start), inputs, self.weights.view());
                Product { biases: Some(&self.biases), ..product }.run(level);
            } else {
                // This may run into the next group's outputs, which are written after it.
                let out_stride = self.outputs.stride();
                let out = &mut self.outputs.values_mut()[places.start * out_stride..];
                let inputs = inputs.values.rows_from(places.start);
                level.run(Dots { out, out_stride, samples: places.len(), inputs, weights, biases });
            }
        }
        for (place, &(_, sample)) in self.order.iter().enumerate() {
            outputs[sample as usize * atoms..][..atoms].copy_from_slice(&self.outputs.row(place)[..atoms]);
        }
    }

    /// The whole backward pass, from the deltas of what [`Self::forward`] wrote.
    pub fn backward(&mut self, level: SimdLevel, last: &mut Linear, deltas: &[f32], inputs: &mut Signal) {
        let atoms = self.atoms;
        for (sorted, &(_, sample)) in self.deltas.chunks_exact_mut(atoms).zip(&self.order) {
            sorted.copy_from_slice(&deltas[sample as usize * atoms..][..atoms]);
        }
        last.weights.learnt.touch_all();
        let (weights, gradient) = last.weights.with_gradient();
        let bias_gradient = last.biases.learnt.gradient.row_mut(0);
        bias_gradient.fill(0.0);
        self.written.drain(..).for_each(|unit| gradient.rows_from_mut(unit).clear(atoms));
        for (unit, places) in groups(&self.order, atoms) {
            self.written.push(unit);
            let sorted = &self.deltas[places.start * atoms..places.end * atoms];
            sum_rows(sorted, &mut bias_gradient[unit..][..atoms]);
            let deltas = Scalars::packed(sorted, places.len(), atoms);
            let Signal { values, deltas: input_deltas, .. } = inputs;
            Product::new(gradient.rows_from_mut(unit), deltas.transposed(), values.rows_from(places.start)).run(level);
            Product::new(input_deltas.rows_from_mut(places.start), deltas, weights.rows_from(unit)).run(level);
        }
    }
}
