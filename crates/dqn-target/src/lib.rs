//! What a fixed target network adds to DQN: the frozen copy, its sync, Polyak averaging and Double DQN.
//!
//! Everything else is `qsweep-dqn`'s agent, so the two differ in nothing but the source of next-state values.

use qsweep_core::{Algorithm, Recipe, settings};
use qsweep_dqn::{Blueprint, Dqn, DqnSettings, NextValues, Replay};
use qsweep_qnet::{Network, SimdLevel};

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

/// The `dqn-target` algorithm, whose SIMD backend runs at `level`.
pub fn algorithm(level: SimdLevel) -> Algorithm {
    let about = "DQN whose TD targets come from a frozen copy of the network";
    Algorithm::new("dqn-target", about, move |(dqn, target): (DqnSettings, TargetSettings), spec| {
        let blueprint = Blueprint::new(dqn, spec, level)?;
        let settings = (blueprint.settings.clone(), target.clone());
        let memory = blueprint.memory(2.0, size_of::<Remembered>() as f64);
        let make = move |seed| Dqn::new(&blueprint, seed, |tensors| TargetNetwork::new(&blueprint, &target, tensors));
        Recipe::new(&settings, make).needing(&memory)
    })
}

/// A frozen copy of the network (Mnih and others, 2015).
struct TargetNetwork {
    settings: TargetSettings,
    frozen: Network,
    /// Counts the syncs. It may wrap, since no transition is kept for anywhere near that many.
    generation: u32,
    /// A transition's next value cannot change until the next sync, so each slot remembers its last.
    remembered: Vec<Remembered>,
    stale_slots: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
struct Remembered {
    generation: u32,
    value: f32,
}

impl TargetNetwork {
    fn new(blueprint: &Blueprint, settings: &TargetSettings, tensors: &[Vec<f32>]) -> Self {
        let DqnSettings { replay_capacity, batch_size, .. } = blueprint.settings;
        let (remembered, stale_slots) = (Vec::with_capacity(replay_capacity), vec![0; batch_size]);
        Self { settings: settings.clone(), frozen: blueprint.network(tensors), generation: 0, remembered, stale_slots }
    }

    /// The frozen network's largest next action value.
    fn largest(&mut self, replay: &Replay, slots: &[u32], values: &mut [f32]) {
        let (remembered, stale_slots, generation) =
            (&mut self.remembered[..], &mut self.stale_slots[..], self.generation);
        let mut stale = 0;
        for &slot in slots {
            stale_slots[stale] = slot;
            stale += usize::from(remembered[slot as usize].generation != generation);
        }
        let (stale, actions) = (&stale_slots[..stale], self.frozen.architecture().outputs);
        for (&slot, row) in stale.iter().zip(self.frozen.predict(replay.next_observations(stale)).chunks_exact(actions))
        {
            remembered[slot as usize] = Remembered { generation, value: replay.next_available(slot).max(row) };
        }
        values.iter_mut().zip(slots).for_each(|(value, &slot)| *value = remembered[slot as usize].value);
    }

    /// The frozen network's value of the online network's best next action (van Hasselt and others, 2016).
    fn double(&mut self, online: &mut Network, replay: &Replay, slots: &[u32], values: &mut [f32]) {
        let (next, actions) = (replay.next_observations(slots), online.architecture().outputs);
        let rows = online.predict(next).chunks_exact(actions).zip(self.frozen.predict(next).chunks_exact(actions));
        for ((value, &slot), (online, frozen)) in values.iter_mut().zip(slots).zip(rows) {
            *value = frozen[replay.next_available(slot).first_best(online)];
        }
    }
}

impl NextValues for TargetNetwork {
    fn estimate(&mut self, online: &mut Network, replay: &Replay, slots: &[u32], values: &mut [f32]) {
        if self.settings.double {
            self.double(online, replay, slots, values)
        } else {
            self.largest(replay, slots, values)
        }
    }

    fn stored(&mut self, slot: usize) {
        self.remembered.resize(self.remembered.len().max(slot + 1), Remembered::default());
        self.remembered[slot].generation = self.generation.wrapping_sub(1);
    }

    fn stepped(&mut self, step: u64, online: &Network) {
        if step.is_multiple_of(self.settings.sync_every_steps) {
            self.frozen.follow(online, self.settings.sync_share as f32);
            self.generation = self.generation.wrapping_add(1);
        }
    }
}
