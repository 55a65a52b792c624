//! One layer's parameters and buffers.

use super::dots::SAMPLES_AT_ONCE;
use super::gate::Firing;
use super::layer_norm::{GAIN, LayerNorm, SHIFT};
use super::level::SimdLevel;
use super::matrix::Matrix;
use super::parameters::Parameters;
use super::transpose::{BLOCK, Transpose};
use super::zeros::Zeros;

/// Where a layer is, which decides how its weights lie.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// A row per input, since there are few inputs or they are one-hot.
    First,
    /// A row per unit for the backward pass, and a copy with a row per input for the forward pass.
    Middle,
    /// A row per unit. A network's only layer counts as its first.
    Last,
}

pub(super) struct Layer {
    pub place: Place,
    pub inputs: usize,
    pub units: usize,
    pub weights: Parameters,
    /// A middle layer's copy of the weights.
    pub by_input: Matrix,
    pub biases: Parameters,
    pub norm: Option<LayerNorm>,
    /// A row per sample.
    pub outputs: Matrix,
    /// The loss's derivatives by those.
    pub deltas: Matrix,
    /// Which outputs are zero, by sample, for the next layer's forward pass.
    pub zeros: Zeros,
    /// And which are not, by unit, for the backward pass.
    pub firing: Firing,
}

impl Layer {
    /// `tensors` are the weights and biases, and then those of a LayerNorm if there is one.
    pub fn new(place: Place, inputs: usize, tensors: &[Vec<f32>], batch: usize) -> Self {
        let units = tensors[1].len();
        let (rows, columns, copied_rows) = match place {
            Place::First => (inputs, units, 0),
            Place::Middle => (units.next_multiple_of(BLOCK), inputs, inputs.next_multiple_of(BLOCK)),
            Place::Last => (units, inputs, 0),
        };
        let outputs = Matrix::zeros(batch.next_multiple_of(SAMPLES_AT_ONCE), units);
        let mut layer = Self {
            place,
            inputs,
            units,
            weights: Parameters::zeros(rows, columns),
            by_input: Matrix::zeros(copied_rows, units),
            biases: Parameters::zeros(1, units),
            norm: (tensors.len() == 4).then(|| LayerNorm::new(units, batch)),
            deltas: Matrix::zeros(batch, units),
            zeros: Zeros::for_matrix(&outputs),
            outputs,
            firing: Firing::new(units, batch),
        };
        for (index, &weight) in tensors[0].iter().enumerate() {
            let (row, column) = layer.position(index);
            layer.weights.values.row_mut(row)[column] = weight;
        }
        layer.biases.values.row_mut(0)[..units].copy_from_slice(&tensors[1]);
        if let Some(norm) = &mut layer.norm {
            norm.parameters.values.row_mut(GAIN)[..units].copy_from_slice(&tensors[2]);
            norm.parameters.values.row_mut(SHIFT)[..units].copy_from_slice(&tensors[3]);
        }
        layer
    }

    /// What [`Self::new`] takes.
    pub fn tensors(&self) -> Vec<Vec<f32>> {
        let positions = (0..self.units * self.inputs).map(|index| self.position(index));
        let weights = positions.map(|(row, column)| self.weights.values.row(row)[column]).collect();
        let row = |parameters: &Parameters, row| parameters.values.row(row)[..self.units].to_vec();
        let norm = self.norm.iter().flat_map(|norm| [GAIN, SHIFT].map(|which| row(&norm.parameters, which)));
        [weights, row(&self.biases, 0)].into_iter().chain(norm).collect()
    }

    pub fn parameters(&self) -> impl Iterator<Item = &Parameters> {
        [&self.weights, &self.biases].into_iter().chain(self.norm.as_ref().map(|norm| &norm.parameters))
    }

    pub fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameters> {
        [&mut self.weights, &mut self.biases].into_iter().chain(self.norm.as_mut().map(|norm| &mut norm.parameters))
    }

    /// Must follow every change to the weights.
    pub fn refresh_copy(&mut self, level: SimdLevel) {
        if self.place == Place::Middle {
            level.run(Transpose { from: &self.weights.values, to: &mut self.by_input });
        }
    }

    /// The row and column of an element of the weight tensor.
    fn position(&self, index: usize) -> (usize, usize) {
        let (unit, input) = (index / self.inputs, index % self.inputs);
        if self.place == Place::First { (input, unit) } else { (unit, input) }
    }
}
