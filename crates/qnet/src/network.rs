//! The network as callers see it: either backend, behind the optional dueling head.

use crate::candle::CandleMlp;
use crate::simd::{SAMPLES_AT_ONCE, SimdMlp};
use crate::{Architecture, SimdLevel};

pub(crate) const BETA1: f64 = 0.9;
pub(crate) const BETA2: f64 = 0.999;
pub(crate) const ADAM_EPSILON: f64 = 1e-8;

/// What does the arithmetic.
#[derive(Clone, Copy, Debug)]
pub enum Backend {
    /// Our own kernels, which give the same bits at every level.
    Simd(SimdLevel),
    /// candle's layers and autograd.
    Candle,
}

/// Adam with PyTorch's defaults.
#[derive(Clone, Copy, Debug)]
pub struct Optimizer {
    /// The step size.
    pub learning_rate: f64,
    /// A longer gradient is scaled down to this norm.
    pub max_gradient_norm: Option<f64>,
}

impl Optimizer {
    /// What PyTorch's `clip_grad_norm_` multiplies the gradient by.
    pub(crate) fn clip_factor(&self, squared_norm: impl FnOnce() -> f64) -> f64 {
        self.max_gradient_norm.map_or(1.0, |most| (most / (squared_norm().sqrt() + 1e-6)).min(1.0))
    }
}

/// Some samples, picked from a table of them. Picking here saves the caller a copy.
#[derive(Clone, Copy, Debug)]
pub struct Batch<'a> {
    /// The samples.
    pub table: &'a [f32],
    /// The distance from the start of one to the next.
    pub stride: usize,
    /// The ones to use, in order.
    pub picks: &'a [u32],
}

impl<'a> Batch<'a> {
    /// A batch of one.
    pub fn one(sample: &'a [f32]) -> Self {
        Self { table: sample, stride: sample.len(), picks: &[0] }
    }

    /// The picked samples, each `width` numbers long.
    pub fn samples(self, width: usize) -> impl Iterator<Item = &'a [f32]> {
        self.picks.iter().map(move |&pick| &self.table[pick as usize * self.stride..][..width])
    }
}

enum Engine {
    Simd(SimdMlp),
    Candle(CandleMlp),
}

/// A network with its optimizer. Outputs are flat slices, one sample after another.
pub struct Network {
    architecture: Architecture,
    engine: Engine,
    /// The last layer's outputs, and their gradients.
    heads: [Vec<f32>; 2],
    /// With a dueling head, the combined outputs and their gradients.
    combined: [Vec<f32>; 2],
}

impl Network {
    /// A network with these parameters, which are laid out as [`Architecture::tensors`] says.
    /// `batch` is the most samples that one call may pass.
    pub fn new(architecture: &Architecture, tensors: &[Vec<f32>], backend: Backend, batch: usize) -> Self {
        let engine = match backend {
            Backend::Simd(level) => Engine::Simd(SimdMlp::new(architecture, tensors, level, batch)),
            Backend::Candle => Engine::Candle(candle(CandleMlp::new(architecture, tensors))),
        };
        let buffers =
            || std::array::from_fn(|_| vec![0.0; batch.next_multiple_of(SAMPLES_AT_ONCE) * (architecture.outputs + 1)]);
        Self { architecture: architecture.clone(), engine, heads: buffers(), combined: buffers() }
    }

    /// The network's shape.
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// The outputs for a batch. On the SIMD path a sample's outputs do not depend on the others.
    pub fn predict(&mut self, inputs: Batch) -> &[f32] {
        let samples = self.forward(inputs);
        let outputs = if self.architecture.dueling { &self.combined[0] } else { &self.heads[0] };
        &outputs[..samples * self.architecture.outputs]
    }

    /// One step of Adam. `loss_gradient` gets the batch's outputs and fills in the derivative of the
    /// loss by each, starting from zeros. Returns whether every parameter is still finite.
    pub fn fit(
        &mut self,
        inputs: Batch,
        optimizer: &Optimizer,
        loss_gradient: impl FnOnce(&[f32], &mut [f32]),
    ) -> bool {
        let samples = self.forward(inputs);
        let (width, dueling) = (self.architecture.outputs, self.architecture.dueling);
        let [outputs, gradients] = if dueling { &mut self.combined } else { &mut self.heads };
        let gradients = &mut gradients[..samples * width];
        gradients.fill(0.0);
        loss_gradient(&outputs[..samples * width], gradients);
        let head_gradients = &mut self.heads[1][..samples * (width + usize::from(dueling))];
        if dueling {
            for (head, combined) in head_gradients.chunks_exact_mut(width + 1).zip(self.combined[1].chunks_exact(width))
            {
                head[0] = combined.iter().sum();
                let mean = head[0] / width as f32;
                head[1..].iter_mut().zip(combined).for_each(|(advantage, gradient)| *advantage = gradient - mean);
            }
        }
        match &mut self.engine {
            Engine::Simd(mlp) => mlp.descend(head_gradients, optimizer),
            Engine::Candle(mlp) => candle(mlp.descend(head_gradients, optimizer)),
        }
    }

    /// Moves the parameters `share` of the way to those of `leader`; a share of 1 copies them exactly.
    ///
    /// # Panics
    /// If the two differ in architecture or backend.
    pub fn follow(&mut self, leader: &Self, share: f32) {
        assert_eq!(self.architecture, leader.architecture);
        match (&mut self.engine, &leader.engine) {
            (Engine::Simd(own), Engine::Simd(leader)) => own.follow(leader, share),
            (Engine::Candle(own), Engine::Candle(leader)) => candle(own.follow(leader, share)),
            _ => panic!("a network can follow only one on its own backend"),
        }
    }

    /// The parameters, laid out as [`Architecture::tensors`] says.
    pub fn tensors(&self) -> Vec<Vec<f32>> {
        match &self.engine {
            Engine::Simd(mlp) => mlp.tensors(),
            Engine::Candle(mlp) => candle(mlp.tensors()),
        }
    }

    /// Fills the output buffers and returns the number of samples.
    fn forward(&mut self, inputs: Batch) -> usize {
        let Architecture { outputs: width, dueling, .. } = self.architecture;
        let samples = inputs.picks.len();
        let length = samples * (width + usize::from(dueling));
        match &mut self.engine {
            _ if samples == 0 => {}
            Engine::Simd(mlp) => mlp.forward(inputs, &mut self.heads[0]),
            Engine::Candle(mlp) => candle(mlp.forward(inputs, &mut self.heads[0][..length])),
        }
        if dueling {
            for (head, combined) in
                self.heads[0][..length].chunks_exact(width + 1).zip(self.combined[0].chunks_exact_mut(width))
            {
                let shift = head[0] - head[1..].iter().sum::<f32>() / width as f32;
                combined.iter_mut().zip(&head[1..]).for_each(|(output, advantage)| *output = advantage + shift);
            }
        }
        samples
    }
}

fn candle<T>(result: candle_core::Result<T>) -> T {
    result.expect("candle fails only on shapes, and the architecture fixes those")
}
