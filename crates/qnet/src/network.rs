//! The network as callers see it, on either backend.

use qsweep_core::model::{Architecture, Layer};
use qsweep_core::{Archive, Snapshot, Stream};

use crate::candle::CandleNetwork;
use crate::distribution::ActionValues;
use crate::dueling::Dueling;
use crate::noise::Noise;
use crate::simd::{SAMPLES_AT_ONCE, SimdNetwork};
use crate::{Batch, Optimizer, SimdLevel};

/// What does the arithmetic.
#[derive(Clone, Copy, Debug)]
pub enum Backend {
    /// Our own kernels, which give the same bits at every level.
    Simd(SimdLevel),
    /// candle's layers and autograd.
    Candle,
}

/// All the layers up to the last linear one.
enum Engine {
    Simd(Box<SimdNetwork>),
    Candle(CandleNetwork),
}

/// A network with the state of its optimiser. Outputs are flat slices, one sample after another.
pub struct Network {
    architecture: Architecture,
    engine: Engine,
    /// The outputs of the last linear layer, which has `head_width` for each sample, and their deltas.
    head: [Vec<f32>; 2],
    head_width: usize,
    dueling: Option<Dueling>,
    /// The outputs for the actions taken, and their deltas.
    taken: [Vec<f32>; 2],
    action_values: ActionValues,
    noise: Vec<Noise>,
    is_muted: bool,
}

impl Network {
    /// A network with these parameters, which are laid out as [`Architecture::tensors`] says.
    /// `batch` is the most samples that one call may pass. Noisy layers are silent until noise is drawn.
    pub fn new(architecture: &Architecture, tensors: &[Vec<f32>], backend: Backend, batch: usize) -> Self {
        let (engine, level) = match backend {
            Backend::Simd(level) => (Engine::Simd(SimdNetwork::new(architecture, tensors, level, batch).into()), level),
            Backend::Candle => (Engine::Candle(candle(CandleNetwork::new(architecture, tensors))), SimdLevel::best()),
        };
        let atoms = architecture.outputs.atoms();
        let is_dueling = architecture.layers.contains(&Layer::Dueling);
        let head_width = architecture.width() + if is_dueling { atoms } else { 0 };
        Self {
            architecture: architecture.clone(),
            engine,
            head: std::array::from_fn(|_| vec![0.0; batch.next_multiple_of(SAMPLES_AT_ONCE) * head_width]),
            head_width,
            dueling: is_dueling.then(|| Dueling::new(architecture.actions, atoms, batch)),
            taken: std::array::from_fn(|_| vec![0.0; batch.next_multiple_of(SAMPLES_AT_ONCE) * atoms]),
            action_values: ActionValues::new(architecture.outputs, batch * architecture.actions, level),
            noise: Noise::silent(architecture),
            is_muted: false,
        }
    }

    /// The network's layers.
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// Every action's atoms, for a batch. On the SIMD path a sample's outputs do not depend on the others.
    pub fn predict(&mut self, inputs: Batch) -> &[f32] {
        let length = self.forward(inputs);
        &outputs(&self.head, &self.dueling)[..length]
    }

    /// Every action's value, for a batch.
    pub fn values(&mut self, inputs: Batch) -> &[f32] {
        let length = self.forward(inputs);
        self.action_values.of(&outputs(&self.head, &self.dueling)[..length])
    }

    /// One step of the optimiser. `loss_gradient` gets the atoms of the action that each sample has `taken`, and
    /// fills in the derivative of the loss by each. Returns whether every parameter is still finite.
    pub fn fit(
        &mut self,
        inputs: Batch,
        taken: &[u32],
        optimizer: &Optimizer,
        loss_gradient: impl FnOnce(&[f32], &mut [f32]),
    ) -> bool {
        let length = taken.len() * self.architecture.outputs.atoms();
        if let Engine::Simd(network) = &mut self.engine
            && network.can_skip_other_actions()
        {
            let [outputs, deltas] = self.taken.each_mut().map(|buffer| &mut buffer[..length]);
            network.forward_taken(inputs, taken, outputs);
            loss_gradient(outputs, deltas);
            network.backward_taken(deltas);
            return network.descend(optimizer);
        }

        let has_unit_per_action = self.head_width == self.architecture.actions;
        match &mut self.engine {
            Engine::Simd(network) if has_unit_per_action && network.ends_in_dots() => {
                network.forward_picked(inputs, taken, &mut self.taken[0]);
            }
            _ => {
                self.forward(inputs);
                self.pick_outputs(taken);
            }
        }
        let [outputs, deltas] = &mut self.taken;
        loss_gradient(&outputs[..length], &mut deltas[..length]);
        self.spread_deltas(taken);
        let head_deltas = &self.head[1][..taken.len() * self.head_width];
        match &mut self.engine {
            Engine::Simd(network) => {
                network.backward(head_deltas);
                network.descend(optimizer)
            }
            Engine::Candle(network) => candle(network.descend(head_deltas, optimizer)),
        }
    }

    /// Gives the noisy layers, if there are any, new noise.
    #[inline]
    pub fn draw_noise(&mut self, stream: &mut Stream) {
        if !self.noise.is_empty() {
            self.noise.iter_mut().for_each(|noise| noise.draw(stream));
            self.pass_on_noise();
        }
    }

    /// Turns the noise off, or the same noise on again.
    #[inline]
    pub fn mute_noise(&mut self, is_muted: bool) {
        if !self.noise.is_empty() && self.is_muted != is_muted {
            self.is_muted = is_muted;
            self.pass_on_noise();
        }
    }

    /// Moves the parameters `share` of the way to those of `leader`, from which they started. A share of 1 copies them.
    ///
    /// # Panics
    /// If the two differ in architecture or backend.
    pub fn follow(&mut self, leader: &Self, share: f32) {
        assert_eq!(self.architecture.layers, leader.architecture.layers);
        match (&mut self.engine, &leader.engine) {
            (Engine::Simd(own), Engine::Simd(leader)) => own.follow(leader, share),
            (Engine::Candle(own), Engine::Candle(leader)) => candle(own.follow(leader, share)),
            _ => panic!("a network can follow only one on its own backend"),
        }
    }

    /// The parameters, laid out as [`Architecture::tensors`] says.
    pub fn tensors(&self) -> Vec<Vec<f32>> {
        match &self.engine {
            Engine::Simd(network) => network.tensors(),
            Engine::Candle(network) => candle(network.tensors()),
        }
    }

    /// The layers with their parameters.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot::Network { architecture: self.architecture.clone(), tensors: self.tensors() }
    }

    /// Shows `archive` the parameters, the optimiser's state and the noise.
    pub fn checkpoint(&mut self, archive: &mut Archive) {
        match &mut self.engine {
            Engine::Simd(network) => network.checkpoint(archive),
            Engine::Candle(network) => candle(network.checkpoint(archive)),
        }
        archive.value(&mut self.noise);
        self.pass_on_noise();
    }

    fn pass_on_noise(&mut self) {
        let noise = (!self.is_muted).then_some(self.noise.as_slice());
        match &mut self.engine {
            Engine::Simd(network) => network.set_noise(noise),
            Engine::Candle(network) => network.set_noise(noise),
        }
    }

    /// Fills the output buffers and returns the number of outputs.
    fn forward(&mut self, inputs: Batch) -> usize {
        let samples = inputs.picks.len();
        let head = &mut self.head[0];
        match &mut self.engine {
            _ if samples == 0 => {}
            Engine::Simd(network) => network.forward(inputs, head),
            Engine::Candle(network) => candle(network.forward(inputs, &mut head[..samples * self.head_width])),
        }
        if let Some(dueling) = &mut self.dueling {
            dueling.forward(&head[..samples * self.head_width]);
        }
        samples * self.architecture.width()
    }

    #[inline]
    fn pick_outputs(&mut self, taken: &[u32]) {
        let atoms = self.architecture.outputs.atoms();
        let actions = self.architecture.actions;
        let outputs = outputs(&self.head, &self.dueling);
        let picked = &mut self.taken[0];
        if atoms == 1 {
            let samples = picked.iter_mut().zip(places(taken, actions));
            return samples.for_each(|(picked, place)| *picked = outputs[place]);
        }
        for (picked, place) in picked.chunks_exact_mut(atoms).zip(places(taken, actions)) {
            picked.copy_from_slice(&outputs[place * atoms..][..atoms]);
        }
    }

    #[inline]
    fn spread_deltas(&mut self, taken: &[u32]) {
        let atoms = self.architecture.outputs.atoms();
        let actions = self.architecture.actions;
        let deltas = &self.taken[1];
        let head_deltas = &mut self.head[1][..taken.len() * self.head_width];
        if let Some(dueling) = &self.dueling {
            return dueling.backward(taken, deltas, head_deltas);
        }
        if self.head_width == 2 && actions == 2 {
            // The usual case runs as vectors.
            for ((row, &delta), &action) in head_deltas.as_chunks_mut().0.iter_mut().zip(deltas).zip(taken) {
                *row = [if action == 0 { delta } else { 0.0 }, if action == 0 { 0.0 } else { delta }];
            }
            return;
        }
        head_deltas.fill(0.0);
        if atoms == 1 {
            deltas.iter().zip(places(taken, actions)).for_each(|(&delta, place)| head_deltas[place] = delta);
        } else {
            for (deltas, place) in deltas.chunks_exact(atoms).zip(places(taken, actions)) {
                head_deltas[place * atoms..][..atoms].copy_from_slice(deltas);
            }
        }
    }
}

/// Where each sample's taken action is, among all actions of the batch.
#[inline(always)]
fn places(taken: &[u32], actions: usize) -> impl Iterator<Item = usize> {
    taken.iter().enumerate().map(move |(sample, &action)| sample * actions + action as usize)
}

fn outputs<'a>(head: &'a [Vec<f32>; 2], dueling: &'a Option<Dueling>) -> &'a [f32] {
    dueling.as_ref().map_or(&head[0], |dueling| &dueling.outputs)
}

fn candle<T>(result: candle_core::Result<T>) -> T {
    result.expect("candle fails only on shapes, and the architecture fixes those")
}
