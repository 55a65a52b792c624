//! A batch's inputs, and the first layer's two products with them.

use fearless_simd::{Simd, SimdFloat};

use super::lanes::relu;
use super::layer::Layer;
use super::level::{Kernel, SimdLevel};
use super::product::Product;
use super::scalars::Scalars;
use crate::{Batch, Inputs};

/// The inputs of the last forward pass.
pub(super) enum Samples {
    /// End to end.
    Dense(Vec<f32>),
    /// A product with these is only a choice of rows. The gradient is zero but in the rows that it `wrote`.
    OneHot { states: Vec<usize>, wrote: Vec<usize> },
}

impl Samples {
    pub fn new(inputs: Inputs, batch: usize) -> Self {
        match inputs {
            Inputs::Dense(width) => Self::Dense(vec![0.0; batch * width]),
            Inputs::OneHot(_) => Self::OneHot { states: Vec::with_capacity(batch), wrote: Vec::with_capacity(batch) },
        }
    }

    /// Takes a batch, and fills in the layer's outputs.
    #[inline]
    pub fn forward(&mut self, level: SimdLevel, batch: Batch, layer: &mut Layer, then_relu: bool) {
        match self {
            Self::Dense(inputs) => {
                gather(batch, layer.inputs, inputs);
                let scalars = Scalars::packed(inputs, batch.picks.len(), layer.inputs);
                let (vectors, biases) = (&layer.weights.values, Some(&layer.biases.values));
                Product { out: &mut layer.outputs, scalars, vectors, biases, then_relu }.run(level);
            }
            Self::OneHot { states, .. } => {
                states.clear();
                states.extend(batch.samples(1).map(|sample| sample[0] as usize));
                level.run(Lookup { states, layer, then_relu });
            }
        }
    }

    /// Fills in the gradient of the layer's weights.
    #[inline]
    pub fn backward(&mut self, level: SimdLevel, samples: usize, layer: &mut Layer) {
        let Layer { weights, deltas, .. } = layer;
        match self {
            Self::Dense(inputs) => {
                let inputs = Scalars::packed(inputs, samples, layer.inputs).transposed();
                Product::new(&mut weights.gradient, inputs, deltas).run(level);
            }
            Self::OneHot { states, wrote } => {
                wrote.iter().for_each(|&state| weights.gradient.row_mut(state).fill(0.0));
                wrote.clone_from(states);
                for (sample, &state) in states.iter().enumerate() {
                    weights.touched[state] = true;
                    let sums = weights.gradient.row_mut(state).iter_mut();
                    sums.zip(deltas.row(sample)).for_each(|(sum, delta)| *sum += delta);
                }
            }
        }
    }
}

/// Copies the samples end to end, a few columns at a time: in loops this short their cache misses overlap.
fn gather(batch: Batch, width: usize, to: &mut [f32]) {
    #[inline(never)]
    fn copy<const COLUMNS: usize>(Batch { table, stride, picks }: Batch, first: usize, width: usize, to: &mut [f32]) {
        assert!(first < width && COLUMNS <= width - first);
        let table = &table[first..];
        for (to, &pick) in to.chunks_exact_mut(width).zip(picks) {
            to[first..][..COLUMNS].copy_from_slice(&table[pick as usize * stride..][..COLUMNS]);
        }
    }
    (0..width / 4).for_each(|block| copy::<4>(batch, 4 * block, width, to));
    (width / 4 * 4..width).for_each(|column| copy::<1>(batch, column, width, to));
}

struct Lookup<'a> {
    states: &'a [usize],
    layer: &'a mut Layer,
    then_relu: bool,
}

impl Kernel for Lookup<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, V: SimdFloat<S, Element = f32>>(self, simd: S) {
        let (Layer { weights, biases, outputs, .. }, zero) = (self.layer, V::splat(simd, 0.0));
        for (sample, &state) in self.states.iter().enumerate() {
            let terms = weights.values.row(state).chunks_exact(V::LEN).zip(biases.values.row(0).chunks_exact(V::LEN));
            for (out, (weights, biases)) in outputs.row_mut(sample).chunks_exact_mut(V::LEN).zip(terms) {
                let sum = V::from_slice(simd, weights) + V::from_slice(simd, biases);
                if self.then_relu { relu(sum, zero) } else { sum }.store_slice(out);
            }
        }
    }
}
