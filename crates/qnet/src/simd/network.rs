//! The list of layers, walked forward and backward.

use qsweep_core::Archive;
use qsweep_core::model::{Architecture, Layer};

use super::block::{Block, Feed, Observations, each_parameters, has_weights};
use super::descent::Clock;
use super::kernels::{Scalars, SimdLevel};
use super::layers::weights::Layout;
use super::shortcuts::merged_head::{FEW_OUTPUTS, MergedHead};
use super::shortcuts::taken_action::TakenAction;
use crate::noise::Noise;
use crate::{Batch, Optimizer};

pub(crate) struct SimdNetwork {
    level: SimdLevel,
    observations: Observations,
    blocks: Vec<Block>,
    merged_head: Option<MergedHead>,
    taken_action: Option<Box<TakenAction>>,
    clock: Clock,
    /// Whether the parameters or the noise have changed since the last forward pass.
    is_stale: bool,
}

impl SimdNetwork {
    pub fn new(architecture: &Architecture, mut tensors: &[Vec<f32>], level: SimdLevel, batch: usize) -> Self {
        let stages = architecture.stages();
        let mut blocks = Vec::new();
        for (index, stage) in stages.iter().enumerate() {
            if has_weights(stage) {
                blocks.push(Block::new(&architecture.inputs, &stages, index, tensors, batch));
            }
            tensors = &tensors[stage.tensors.len()..];
        }
        let merged_head = MergedHead::if_it_pays(&blocks, batch);
        // A dueling layer spreads the deltas over all actions.
        let has_many_outputs = architecture.width() > FEW_OUTPUTS && !architecture.layers.contains(&Layer::Dueling);
        let taken_action = match &blocks[..] {
            [.., below, Block { feed: Feed::Hidden, .. }] if has_many_outputs && merged_head.is_none() => Some(
                TakenAction::new(below.linear.units, architecture.actions, architecture.outputs.atoms(), batch).into(),
            ),
            _ => None,
        };
        let width = architecture.inputs.width();
        let observations = Observations { width, numbers: vec![0.0; batch * width] };
        Self { level, observations, blocks, merged_head, taken_action, clock: Clock::START, is_stale: true }
    }

    /// Writes the outputs end to end. `out` needs room for a whole number of [`super::SAMPLES_AT_ONCE`].
    pub fn forward(&mut self, batch: Batch, out: &mut [f32]) {
        let count = self.blocks.len();
        let ends_in_dots = self.ends_in_dots();
        self.forward_blocks(batch, count - usize::from(ends_in_dots));
        match &self.blocks[..] {
            [.., below, last] if ends_in_dots => last.linear.forward_last(self.level, &below.outputs, out),
            blocks => {
                let Block { linear, outputs, .. } = &blocks[count - 1];
                for (sample, out) in out.chunks_exact_mut(linear.units).take(outputs.rows).enumerate() {
                    out.copy_from_slice(&outputs.values.row(sample)[..linear.units]);
                }
            }
        }
    }

    /// Writes only the output that `units` names for each sample, if the network [`Self::ends_in_dots`].
    pub fn forward_picked(&mut self, batch: Batch, units: &[u32], out: &mut [f32]) {
        self.forward_blocks(batch, self.blocks.len() - 1);
        if let [.., below, last] = &self.blocks[..] {
            last.linear.forward_picked(self.level, &below.outputs, units, out);
        }
    }

    /// Whether the last layer has so few units that each output is a dot product of its own.
    pub fn ends_in_dots(&self) -> bool {
        self.blocks.last().is_some_and(|last| last.linear.weights.layout == Layout::ByUnit)
    }

    /// Fills in every gradient for the last [`Self::forward`], from the deltas of what that wrote.
    pub fn backward(&mut self, output_deltas: &[f32]) {
        let level = self.level;
        let count = self.blocks.len();
        let [earlier @ .., last] = self.blocks.as_mut_slice() else { return };
        let units = last.linear.units;
        let Some(below) = earlier.last_mut().filter(|_| matches!(last.feed, Feed::Hidden)) else {
            for (sample, deltas) in output_deltas.chunks_exact(units).enumerate() {
                last.outputs.deltas.row_mut(sample)[..units].copy_from_slice(deltas);
            }
            return self.backward_blocks(count, false);
        };
        let deltas = Scalars::packed(output_deltas, below.outputs.rows, units);
        last.linear.backward_biases_last(output_deltas);
        last.linear.backward(level, deltas, &mut below.outputs);
        if let (Some(merged), [.., below, hidden]) = (&mut self.merged_head, earlier) {
            merged.backward(level, deltas, below, hidden, &last.linear);
            self.backward_blocks(count - 2, true);
        } else {
            self.backward_blocks(count - 1, false);
        }
    }

    /// Whether [`Self::forward_taken`] and [`Self::backward_taken`] may stand in for the two above.
    pub fn can_skip_other_actions(&self) -> bool {
        self.taken_action.is_some()
    }

    /// Writes the atoms of each sample's `taken` action end to end.
    pub fn forward_taken(&mut self, batch: Batch, taken: &[u32], out: &mut [f32]) {
        let Some(mut shortcut) = self.taken_action.take() else { return };
        self.forward_blocks(shortcut.sorted(batch, taken), self.blocks.len() - 1);
        if let [.., below, last] = &mut self.blocks[..] {
            shortcut.forward(self.level, &last.linear, &mut below.outputs, out);
        }
        self.taken_action = Some(shortcut);
    }

    pub fn backward_taken(&mut self, output_deltas: &[f32]) {
        if let (Some(shortcut), [.., below, last]) = (&mut self.taken_action, &mut self.blocks[..]) {
            shortcut.backward(self.level, &mut last.linear, output_deltas, &mut below.outputs);
        }
        self.backward_blocks(self.blocks.len() - 1, false);
    }

    /// Goes forward through the first `count` blocks.
    #[inline(never)]
    fn forward_blocks(&mut self, batch: Batch, count: usize) {
        if std::mem::take(&mut self.is_stale) {
            self.blocks.iter_mut().for_each(|block| block.linear.refresh(self.level));
        }
        let [first, later @ ..] = &mut self.blocks[..count] else { return };
        first.forward_first(self.level, batch, &mut self.observations);
        let mut inputs = &mut first.outputs;
        for block in later {
            block.forward(self.level, inputs);
            inputs = &mut block.outputs;
        }
    }

    /// Goes backward through the first `count` blocks, the last of which has the deltas of its outputs, and may
    /// already be `past_activation`.
    fn backward_blocks(&mut self, count: usize, mut past_activation: bool) {
        let mut blocks = &mut self.blocks[..count];
        while let [earlier @ .., block] = blocks {
            if !std::mem::take(&mut past_activation) {
                block.backward_activation(self.level);
            }
            match earlier.last_mut() {
                Some(below) => block.backward(self.level, &mut below.outputs),
                None => block.backward_first(self.level, &self.observations),
            }
            blocks = earlier;
        }
    }

    /// A step of the optimiser, after a backward pass. Returns whether every parameter is still finite.
    pub fn descend(&mut self, optimizer: &Optimizer) -> bool {
        let level = self.level;
        for Block { linear, .. } in self.blocks.iter_mut().filter(|block| block.linear.weights.is_noisy()) {
            linear.weights.backward_through_noise(level);
            linear.biases.backward_through_noise(level);
        }
        let squared_norm = || self.blocks.iter().flat_map(Block::parameters).map(|each| each.squared_norm(level)).sum();
        let step = self.clock.tick(optimizer, optimizer.clip_factor(squared_norm));
        self.is_stale = true;
        step.apply(level, &mut self.blocks)
    }

    /// `noise` has an entry for each noisy layer.
    pub fn set_noise(&mut self, noise: Option<&[Noise]>) {
        let noisy = self.blocks.iter_mut().filter(|block| block.linear.weights.is_noisy());
        noisy.enumerate().for_each(|(index, block)| block.linear.set_noise(noise.map(|noise| &noise[index])));
        self.is_stale = true;
    }

    pub fn follow(&mut self, leader: &Self, share: f32) {
        let leaders = leader.blocks.iter().flat_map(Block::parameters);
        each_parameters(&mut self.blocks).zip(leaders).for_each(|(own, leader)| own.follow(self.level, leader, share));
        self.is_stale = true;
    }

    pub fn tensors(&self) -> Vec<Vec<f32>> {
        self.blocks.iter().flat_map(Block::tensors).collect()
    }

    pub fn checkpoint(&mut self, archive: &mut Archive) {
        each_parameters(&mut self.blocks).for_each(|parameters| parameters.checkpoint(archive));
        archive.value(&mut self.clock);
        self.is_stale = true;
    }
}
