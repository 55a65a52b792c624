//! The network and its forward pass, as sequences of kernels.

use super::SimdLevel;
use super::adam::{Adam, AdamClock};
use super::dots::Dots;
use super::layer::{Layer, Place};
use super::layer_norm::Normalise;
use super::linear_part::LinearPart;
use super::parameters::{Follow, SquaredNorm};
use super::product::Product;
use super::samples::Samples;
use super::scalars::Scalars;
use super::zeros::FindZeros;
use crate::{Architecture, Batch, Inputs, Optimizer};

pub(crate) struct SimdMlp {
    pub(super) level: SimdLevel,
    pub(super) layers: Vec<Layer>,
    pub(super) inputs: Samples,
    /// How many there were in the last forward pass.
    pub(super) samples: usize,
    pub(super) linear_part: LinearPart,
    clock: AdamClock,
}

impl SimdMlp {
    pub fn new(architecture: &Architecture, tensors: &[Vec<f32>], level: SimdLevel, batch: usize) -> Self {
        let tensors = tensors.chunks(if architecture.layer_norm { 4 } else { 2 });
        let layer = |(index, ((inputs, _), tensors))| {
            let place = match index {
                0 => Place::First,
                _ if index < architecture.hidden.len() => Place::Middle,
                _ => Place::Last,
            };
            let mut layer = Layer::new(place, inputs, tensors, batch);
            // These rows may never get a gradient, so Adam skips each until it does.
            let one_hot = place == Place::First && matches!(architecture.inputs, Inputs::OneHot(_));
            if one_hot || (place == Place::Middle && !architecture.layer_norm) {
                layer.weights.touched.fill(false);
            }
            layer.refresh_copy(level);
            layer
        };
        let layers: Vec<_> = architecture.layers().zip(tensors).enumerate().map(layer).collect();
        let (inputs, linear_part) = (Samples::new(architecture.inputs, batch), LinearPart::new(&layers));
        Self { level, layers, inputs, samples: 0, linear_part, clock: AdamClock::START }
    }

    pub fn tensors(&self) -> Vec<Vec<f32>> {
        self.layers.iter().flat_map(Layer::tensors).collect()
    }

    /// Writes the outputs end to end. `out` needs room for a whole number of [`super::SAMPLES_AT_ONCE`].
    pub fn forward(&mut self, batch: Batch, out: &mut [f32]) {
        let (level, samples) = (self.level, batch.picks.len());
        self.samples = samples;
        let (first, rest) = self.layers.split_first_mut().expect("there is a layer");
        let then_relu = !rest.is_empty() && first.norm.is_none();
        self.inputs.forward(level, batch, first, then_relu);
        let mut below = first;
        for layer in rest {
            // An infinite input times the padding's zero weights is NaN.
            below.outputs.clear_padding(samples);
            if let Some(norm) = &mut below.norm {
                level.run(Normalise { norm, outputs: &mut below.outputs, samples });
            }
            let (inputs, biases) = (&below.outputs, &layer.biases.values);
            if layer.place == Place::Last {
                return level.run(Dots { out, samples, inputs, weights: &layer.weights.values, biases });
            }
            level.run(FindZeros { matrix: inputs, rows: samples, found: &mut below.zeros });
            let scalars = Scalars::skipping(&below.zeros, inputs, samples);
            Product { out: &mut layer.outputs, scalars, vectors: &layer.by_input, biases: Some(biases), then_relu }
                .run(level);
            below = layer;
        }
        // Only a network without hidden layers gets here.
        for (sample, out) in out.chunks_exact_mut(below.units).take(samples).enumerate() {
            out.copy_from_slice(&below.outputs.row(sample)[..out.len()]);
        }
    }

    /// The backward pass of the last [`Self::forward`], and Adam.
    pub fn descend(&mut self, output_gradients: &[f32], optimizer: &Optimizer) -> bool {
        self.backward(output_gradients);
        let level = self.level;
        let squared_norm =
            || self.layers.iter().flat_map(Layer::parameters).map(|each| level.run(SquaredNorm(each))).sum();
        let step = self.clock.tick(optimizer.learning_rate, optimizer.clip_factor(squared_norm));
        let finite = level.run(Adam(&mut self.layers, step));
        self.layers.iter_mut().for_each(|layer| layer.refresh_copy(level));
        finite
    }

    pub fn follow(&mut self, leader: &Self, share: f32) {
        for (layer, leader) in self.layers.iter_mut().zip(&leader.layers) {
            for (own, leader) in layer.parameters_mut().zip(leader.parameters()) {
                self.level.run(Follow { own, leader, share });
            }
            layer.refresh_copy(self.level);
        }
    }
}
