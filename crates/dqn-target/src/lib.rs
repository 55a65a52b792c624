//! What a fixed target network adds to DQN: the frozen copy, its sync, Polyak averaging and Double DQN.
//!
//! Everything else is `qsweep-dqn`'s agent, so the two differ in nothing but the source of next-state values.

use qsweep_core::settings::Invalid;
use qsweep_core::{Algorithm, Archive, settings};
use qsweep_dqn::{Blueprint, Context, NextValues, Replay, Targets};
use qsweep_qnet::Network;

settings! {
    /// The settings of the target network.
    struct TargetSettings {
        /// Environment steps from one sync of the target network to the next.
        sync_every_steps: u64 = 100, 1.0..=1e15;
        /// The share of the way to the online network that a sync moves the target: 1 copies it, and less
        /// is Polyak averaging (tau).
        sync_share: f64 = 1.0, 1e-9..=1.0;
        /// Double DQN: the online network picks the next action, and the target network values it.
        double: bool = false;
    }
}

/// The `dqn-target` algorithm.
pub fn algorithm(context: Context) -> Algorithm {
    let about = "DQN whose TD targets come from a frozen copy of the network";
    Algorithm::new("dqn-target", about, move |(dqn, target): (_, TargetSettings), spec| {
        let blueprint = Blueprint::new(dqn, spec, &context)?;
        if target.double && blueprint.td_target.is_some() {
            let cause = "a `td_target` replaces the whole target; set `double = false`, and use `next_online` in it";
            return Err(Invalid::new("double", cause));
        }
        blueprint
            .into_recipe(&target.clone(), 2, move |blueprint, tensors| TargetNetwork::new(blueprint, &target, tensors))
    })
}

/// A frozen copy of the network (Mnih and others, 2015).
struct TargetNetwork {
    settings: TargetSettings,
    frozen: Network,
    /// `None` where a target can change at every step: with Double DQN, with noise, or with a sync that often.
    memory: Option<Memory>,
}

impl TargetNetwork {
    fn new(blueprint: &Blueprint, settings: &TargetSettings, tensors: &[Vec<f32>]) -> Self {
        let targets_last = !settings.double && !blueprint.settings.noisy && settings.sync_every_steps > 1;
        let memory = targets_last.then(|| Memory::new(blueprint));
        let frozen = blueprint.network.network(tensors, blueprint.settings.batch_size);
        Self { settings: settings.clone(), frozen, memory }
    }
}

impl NextValues for TargetNetwork {
    fn estimate(&mut self, online: &mut Network, replay: &Replay, slots: &[u32], targets: &mut Targets) {
        let mut write = |slots: &[u32], targets: &mut Targets| {
            let next = replay.next_observations(slots);
            let valuing = self.frozen.predict(next);
            // Double DQN (van Hasselt and others, 2016) lets the online network choose the action.
            let choosing = if self.settings.double { online.predict(next) } else { valuing };
            targets.write(replay, slots, choosing, valuing);
        };
        match &mut self.memory {
            // One atom is a constant here, so that copying a target is one move.
            Some(memory) if memory.atoms == 1 => memory.recall(1, slots, targets, write),
            Some(memory) => memory.recall(memory.atoms, slots, targets, write),
            None => write(slots, targets),
        }
    }

    fn frozen(&mut self) -> Option<&mut Network> {
        Some(&mut self.frozen)
    }

    fn stored(&mut self, slot: usize) {
        self.memory.iter_mut().for_each(|memory| memory.forget(slot));
    }

    fn stepped(&mut self, step: u64, online: &Network) {
        if step.is_multiple_of(self.settings.sync_every_steps) {
            self.frozen.follow(online, self.settings.sync_share as f32);
            self.memory.iter_mut().for_each(Memory::forget_all);
        }
    }

    fn checkpoint(&mut self, archive: &mut Archive) {
        self.frozen.checkpoint(archive);
        if let Some(memory) = &mut self.memory {
            archive.value(&mut memory.generation);
            archive.value(&mut memory.generations);
            archive.value(&mut memory.targets);
        }
    }
}

/// A transition's target cannot change until the next sync, so each slot remembers its last.
struct Memory {
    atoms: usize,
    /// Counts the syncs. It may wrap, since no transition is kept for anywhere near that many.
    generation: u32,
    /// For each slot, the generation of its target, and that target's atoms.
    generations: Vec<u32>,
    targets: Vec<f32>,
    /// Room for the slots of a batch whose target is not remembered.
    stale: Vec<u32>,
}

impl Memory {
    fn new(blueprint: &Blueprint) -> Self {
        let atoms = blueprint.network.architecture.outputs.atoms();
        let capacity = blueprint.settings.replay_capacity;
        Self {
            atoms,
            generation: 0,
            generations: Vec::with_capacity(capacity),
            targets: Vec::with_capacity(capacity * atoms),
            stale: vec![0; blueprint.settings.batch_size],
        }
    }

    fn forget(&mut self, slot: usize) {
        if slot >= self.generations.len() {
            self.generations.resize(slot + 1, 0);
            self.targets.resize((slot + 1) * self.atoms, 0.0);
        }
        self.generations[slot] = self.generation.wrapping_sub(1);
    }

    fn forget_all(&mut self) {
        self.generation = self.generation.wrapping_add(1);
    }

    /// Fills `targets` for `slots`, and has `write` work out only those that are not remembered.
    #[inline(always)]
    fn recall(&mut self, atoms: usize, slots: &[u32], targets: &mut Targets, write: impl FnOnce(&[u32], &mut Targets)) {
        let generation = self.generation;
        let generations = &mut self.generations[..];
        let remembered = &mut self.targets[..];
        let stale = &mut self.stale[..];
        let atoms_of = |slot: u32| slot as usize * atoms..(slot as usize + 1) * atoms;
        let mut count = 0;
        for &slot in slots {
            // Which slots are stale is a coin toss to the branch predictor, so each is noted, and only those are kept.
            stale[count] = slot;
            count += usize::from(std::mem::replace(&mut generations[slot as usize], generation) != generation);
        }
        write(&stale[..count], targets);
        for (&slot, target) in stale[..count].iter().zip(targets.values.chunks_exact(atoms)) {
            remembered[atoms_of(slot)].copy_from_slice(target);
        }
        for (&slot, target) in slots.iter().zip(targets.values.chunks_exact_mut(atoms)) {
            target.copy_from_slice(&remembered[atoms_of(slot)]);
        }
    }
}
