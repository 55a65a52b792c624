//! The forward and backward passes, as sequences of kernels.

use super::SimdLevel;
use super::dots::Dots;
use super::layer_norm::{Denormalise, GAIN, LayerNorm, Normalise, SHIFT};
use super::matrix::{LINE, Matrix};
use super::parameters::{Adam, AdamClock, Follow, Parameters, SquaredNorm};
use super::product::{Finish, Product, Scalars};
use super::transpose::{BLOCK, Gather, Transpose};
use super::units::{Counting, ListLive, LiveUnits, Rows};
use crate::{Architecture, Batch, Inputs, Optimizer};

/// A layer with at most this many outputs, as most last layers have, would waste most of a vector across them.
const NARROW: usize = 4;

/// The values between two layers.
struct Activations {
    units: usize,
    /// The row of ones that biases multiply. It lies past the rows that a transposition touches.
    bias_row: usize,
    /// A row per unit and a column per sample. The backward pass overwrites it with gradients.
    batch: Matrix,
    live: LiveUnits,
    /// Which units the layer's kernel found not to be zero; all zero between passes.
    flags: Vec<u32>,
    /// One row with a column per unit, for a single sample.
    single: Matrix,
}

impl Activations {
    fn new(units: usize, batch_size: usize) -> Self {
        let bias_row = units.next_multiple_of(BLOCK);
        let mut batch = Matrix::zeros(bias_row + 1, batch_size);
        batch.row_mut(bias_row).fill(1.0);
        Self {
            units,
            bias_row,
            batch,
            live: LiveUnits::none(bias_row),
            flags: vec![0; units.next_multiple_of(LINE)],
            single: Matrix::zeros(1, bias_row + 1),
        }
    }
}

struct Layer {
    /// A row per input, the biases last, and a column per output.
    linear: Parameters,
    norm: Option<LayerNorm>,
    /// The gradients of the outputs, a row per sample.
    deltas: Matrix,
}

impl Layer {
    fn parameters(&self) -> impl Iterator<Item = &Parameters> {
        [&self.linear].into_iter().chain(self.norm.as_ref().map(|norm| &norm.parameters))
    }

    fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameters> {
        [&mut self.linear].into_iter().chain(self.norm.as_mut().map(|norm| &mut norm.parameters))
    }
}

pub(crate) struct SimdMlp {
    level: SimdLevel,
    inputs: Inputs,
    layers: Vec<Layer>,
    /// Layer `n` reads entry `n` and writes entry `n + 1`.
    activations: Vec<Activations>,
    counting: Counting,
    clock: AdamClock,
    /// The batch's one-hot inputs that are set, by sample.
    hot_rows: Vec<usize>,
    samples: usize,
    /// The samples, rounded up to what the kernels need.
    columns: usize,
}

impl SimdMlp {
    pub fn new(architecture: &Architecture, tensors: &[Vec<f32>], level: SimdLevel, batch: usize) -> Self {
        let mut activations = vec![Activations::new(architecture.inputs.units(), batch)];
        let mut layers = Vec::new();
        for ((inputs, outputs), tensors) in
            architecture.layers().zip(tensors.chunks(if architecture.layer_norm { 4 } else { 2 }))
        {
            let bias_row = activations[layers.len()].bias_row;
            let mut linear = Parameters::zeros(bias_row + 1, outputs, outputs <= NARROW);
            for (index, &weight) in tensors[0].iter().enumerate() {
                linear.row_mut(index % inputs)[index / inputs] = weight;
            }
            linear.row_mut(bias_row).copy_from_slice(&tensors[1]);
            let norm = (tensors.len() == 4).then(|| {
                let mut norm = LayerNorm::new(outputs, batch);
                norm.parameters.row_mut(GAIN).copy_from_slice(&tensors[2]);
                norm.parameters.row_mut(SHIFT).copy_from_slice(&tensors[3]);
                norm
            });
            layers.push(Layer { linear, norm, deltas: Matrix::zeros(batch.next_multiple_of(BLOCK), outputs) });
            activations.push(Activations::new(outputs, batch));
        }
        let longest = architecture.layers().map(|(_, outputs)| outputs).fold(batch.max(2), usize::max);
        let (inputs, counting, hot_rows) = (architecture.inputs, Counting::up_to(longest), Vec::with_capacity(batch));
        Self { level, inputs, layers, activations, counting, clock: AdamClock::START, hot_rows, samples: 0, columns: 0 }
    }

    pub fn tensors(&self) -> Vec<Vec<f32>> {
        let mut tensors = Vec::new();
        for (layer, input) in self.layers.iter().zip(&self.activations) {
            let (weights, outputs) = (&layer.linear, layer.linear.columns);
            tensors.push(
                (0..outputs * input.units).map(|index| weights.row(index % input.units)[index / input.units]).collect(),
            );
            tensors.push(weights.row(input.bias_row).to_vec());
            if let Some(norm) = &layer.norm {
                tensors.extend([GAIN, SHIFT].map(|row| norm.parameters.row(row).to_vec()));
            }
        }
        tensors
    }

    /// The forward pass with vectors across the batch.
    pub fn forward(&mut self, inputs: Batch, outputs: &mut [f32]) {
        let samples = inputs.picks.len();
        self.samples = samples;
        self.columns = samples.next_multiple_of(if self.layers[0].norm.is_some() { LINE } else { Dots::LANES });
        self.load(inputs);
        let (level, columns, last) = (self.level, self.columns, self.layers.len() - 1);
        for (index, layer) in self.layers.iter_mut().enumerate() {
            let [input, output] = pair(&mut self.activations, index);
            level.run(&mut Product {
                out: &mut output.batch,
                rows: self.counting.first(output.units),
                columns,
                terms: input.live.with_bias(),
                scalars: Scalars::transposed(layer.linear.view()),
                vectors: input.batch.view(),
                finish: if index == last || layer.norm.is_some() {
                    Finish::Store
                } else {
                    Finish::Relu(&mut output.flags)
                },
            });
            if let Some(norm) = &mut layer.norm {
                level.run(Normalise { norm, activations: &mut output.batch, flags: &mut output.flags, columns });
            }
            if index < last {
                level.run(ListLive { flags: &output.flags, units: output.units, live: &mut output.live });
                output.flags.fill(0);
            }
        }
        let output = &self.activations[last + 1];
        for unit in 0..output.units {
            let per_sample = outputs.chunks_exact_mut(output.units);
            per_sample.zip(output.batch.row(unit)).for_each(|(sample, &value)| sample[unit] = value);
        }
    }

    /// The same sums for one sample, with vectors across each layer's outputs. It has no LayerNorm.
    pub fn forward_one(&mut self, inputs: Batch, outputs: &mut [f32]) {
        let inputs = &inputs.table[inputs.picks[0] as usize * self.inputs.width()..][..self.inputs.width()];
        let first = &mut self.activations[0];
        if let Inputs::OneHot(_) = self.inputs {
            first.single.values_mut()[inputs[0] as usize] = 1.0;
            first.live.refill([(inputs[0] as usize, true)].into_iter());
        } else {
            first.single.values_mut()[..inputs.len()].copy_from_slice(inputs);
            first.live.refill((0..inputs.len()).map(|unit| (unit, true)));
        }
        let (last, unused_flag) = (self.layers.len() - 1, &mut [0]);
        for (index, layer) in self.layers.iter().enumerate() {
            let [input, output] = pair(&mut self.activations, index);
            input.single.values_mut()[input.bias_row] = 1.0;
            self.level.run(&mut Product {
                out: &mut output.single,
                rows: Rows::FIRST,
                columns: output.units,
                terms: input.live.with_bias(),
                scalars: Scalars::of(input.single.view()),
                vectors: layer.linear.view(),
                finish: if index == last { Finish::Store } else { Finish::Relu(unused_flag) },
            });
            if index < last {
                let flags = bytemuck::must_cast_slice(output.single.values());
                self.level.run(ListLive { flags, units: output.units, live: &mut output.live });
            }
        }
        outputs.copy_from_slice(&self.activations[last + 1].single.values()[..outputs.len()]);
    }

    /// The backward pass of the last [`Self::forward`], and Adam.
    pub fn descend(&mut self, output_gradients: &[f32], optimizer: &Optimizer) -> bool {
        let (level, samples, columns, last) = (self.level, self.samples, self.columns, self.layers.len() - 1);
        let output = &mut self.activations[last + 1];
        for unit in 0..output.units {
            let (row, padding) = output.batch.row_mut(unit).split_at_mut(samples);
            row.iter_mut()
                .zip(output_gradients.chunks_exact(output.units))
                .for_each(|(delta, sample)| *delta = sample[unit]);
            padding.fill(0.0);
        }
        for (index, layer) in self.layers.iter_mut().enumerate().rev() {
            let [input, output] = pair(&mut self.activations, index);
            if let Some(norm) = &mut layer.norm {
                level.run(Denormalise { norm, deltas: &mut output.batch, columns });
                norm.parameters.mark_gradient(self.counting.first(2));
            }
            let (out, rows) = (&mut layer.linear.gradient, input.live.with_bias());
            if layer.linear.packed {
                level.run(Dots { out, rows, columns: output.units, left: &input.batch, right: &output.batch, samples });
            } else {
                level.run(Transpose {
                    from: &output.batch,
                    to: &mut layer.deltas,
                    rows: output.units,
                    columns: samples,
                });
                level.run(&mut Product {
                    out,
                    rows,
                    columns: output.units,
                    terms: self.counting.first(samples),
                    scalars: Scalars::of(input.batch.view()),
                    vectors: layer.deltas.view(),
                    finish: Finish::Store,
                });
            }
            layer.linear.mark_gradient(rows);
            if index > 0 {
                // A unit that is not live keeps its row of zeros, which is also its gradient.
                let all_count = index == last || layer.norm.is_some();
                level.run(&mut Product {
                    out: &mut input.batch,
                    rows: input.live.units(),
                    columns,
                    terms: if all_count { self.counting.first(output.units) } else { output.live.units() },
                    scalars: Scalars::of(layer.linear.view()),
                    vectors: output.batch.view(),
                    finish: Finish::WherePositive,
                });
            }
        }
        let squared_norm =
            || self.layers.iter().flat_map(Layer::parameters).map(|each| level.run(SquaredNorm(each))).sum();
        let step = self.clock.tick(optimizer.learning_rate, optimizer.clip_factor(squared_norm));
        self.layers
            .iter_mut()
            .flat_map(Layer::parameters_mut)
            .fold(true, |finite, each| finite & level.run(Adam(each, step)))
    }

    pub fn follow(&mut self, leader: &Self, share: f32) {
        let leaders = leader.layers.iter().flat_map(Layer::parameters);
        for (own, leader) in self.layers.iter_mut().flat_map(Layer::parameters_mut).zip(leaders) {
            self.level.run(Follow { own, leader, share });
        }
    }

    /// Lays the samples out as columns.
    fn load(&mut self, inputs: Batch) {
        self.clear_hot_rows();
        let Activations { units, batch, live, .. } = &mut self.activations[0];
        if let Inputs::OneHot(_) = self.inputs {
            // Only the states in the batch are live, so the first layer costs no more than a lookup each.
            self.hot_rows.extend(inputs.samples(1).map(|sample| sample[0] as usize));
            live.refill(self.hot_rows.iter().enumerate().map(|(sample, &state)| {
                let row = batch.row_mut(state);
                row[sample] = 1.0;
                (state, !row[..sample].contains(&1.0))
            }));
        } else {
            self.level.run(Gather { from: inputs, width: *units, to: batch, columns: self.columns });
            live.refill((0..*units).map(|unit| (unit, true)));
        }
    }

    fn clear_hot_rows(&mut self) {
        for (sample, state) in self.hot_rows.drain(..).enumerate() {
            self.activations[0].batch.row_mut(state)[sample] = 0.0;
        }
    }
}

/// The input and the output of a layer.
fn pair(activations: &mut [Activations], layer: usize) -> [&mut Activations; 2] {
    activations.get_disjoint_mut([layer, layer + 1]).expect("every layer lies between two activations")
}
