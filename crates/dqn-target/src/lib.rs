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
        let memory = blueprint.memory(2.0, 8.0 + 4.0 * spec.actions as f64);
        let make = move |seed| Dqn::new(&blueprint, seed, |tensors| TargetNetwork::new(&blueprint, &target, tensors));
        Recipe::new(&settings, make).needing(&memory)
    })
}

/// A frozen copy of the network (Mnih and others, 2015).
///
/// Its values for a stored transition cannot change until the next sync, so they are remembered.
struct TargetNetwork {
    settings: TargetSettings,
    frozen: Network,
    /// Counts the frozen networks so far, from 1.
    generation: u64,
    /// For each slot, the next action values, and the generation that gave them; 0 for none.
    remembered: Vec<f32>,
    remembered_generation: Vec<u64>,
    stale_slots: Vec<u32>,
}

impl TargetNetwork {
    fn new(blueprint: &Blueprint, settings: &TargetSettings, tensors: &[Vec<f32>]) -> Self {
        let DqnSettings { replay_capacity, batch_size, .. } = blueprint.settings;
        Self {
            settings: settings.clone(),
            frozen: blueprint.network(tensors),
            generation: 1,
            remembered: vec![0.0; replay_capacity * blueprint.architecture.outputs],
            remembered_generation: vec![0; replay_capacity],
            stale_slots: vec![0; batch_size],
        }
    }

    /// Brings the remembered values of `slots` up to date.
    fn refresh(&mut self, replay: &Replay, slots: &[u32]) {
        let mut stale = 0;
        for &slot in slots {
            self.stale_slots[stale] = slot;
            stale += usize::from(
                std::mem::replace(&mut self.remembered_generation[slot as usize], self.generation) != self.generation,
            );
        }
        let (stale, actions) = (&self.stale_slots[..stale], self.frozen.architecture().outputs);
        let values = self.frozen.predict(replay.next_observations(stale));
        // Action by action: a copy per row would be a call to `memcpy` for two or three numbers.
        for action in 0..actions {
            for (&slot, row) in stale.iter().zip(values.chunks_exact(actions)) {
                self.remembered[slot as usize * actions + action] = row[action];
            }
        }
    }
}

impl NextValues for TargetNetwork {
    fn estimate(&mut self, online: &mut Network, replay: &Replay, slots: &[u32], values: &mut [f32]) {
        self.refresh(replay, slots);
        let actions = self.frozen.architecture().outputs;
        // van Hasselt, Guez and Silver, 2016.
        let online_values = self.settings.double.then(|| online.predict(replay.next_observations(slots)));
        for (sample, (value, &slot)) in values.iter_mut().zip(slots).enumerate() {
            let available = replay.entries()[slot as usize].next_available;
            let frozen = &self.remembered[slot as usize * actions..][..actions];
            *value = match online_values {
                Some(online) => frozen[available.first_best(&online[sample * actions..][..actions])],
                None => available.max(frozen),
            };
        }
    }

    fn stored(&mut self, slot: usize) {
        self.remembered_generation[slot] = 0;
    }

    fn stepped(&mut self, step: u64, online: &Network) {
        if step.is_multiple_of(self.settings.sync_every_steps) {
            self.frozen.follow(online, self.settings.sync_share as f32);
            self.generation += 1;
        }
    }
}
