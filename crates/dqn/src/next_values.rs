//! Which network values the next state.

use qsweep_core::model::Outputs;
use qsweep_core::{Actions, Archive, Stream};
use qsweep_qnet::distribution::ActionValues;
use qsweep_qnet::{Network, SimdLevel};

use crate::objective::{Objective, value};
use crate::{Blueprint, Entry, Replay};

/// The source of next-state values in TD targets.
pub trait NextValues {
    /// Writes the TD target of each transition in `slots`, with the help of `targets`.
    fn estimate(&mut self, online: &mut Network, replay: &Replay, slots: &[u32], targets: &mut Targets);

    /// The target network, if there is one.
    fn frozen(&mut self) -> Option<&mut Network> {
        None
    }

    /// Called when a slot gets a new transition.
    fn stored(&mut self, _slot: usize) {}

    /// Called at the end of every environment step, whether it had an update or not. Steps count from 1.
    fn stepped(&mut self, _step: u64, _online: &Network) {}

    /// Shows `archive` all changing state.
    fn checkpoint(&mut self, _archive: &mut Archive) {}

    /// Gives the target network noise of its own.
    #[inline]
    fn draw_noise(&mut self, stream: &mut Stream) {
        self.frozen().into_iter().for_each(|frozen| frozen.draw_noise(stream));
    }
}

/// The network that is learning gives its own targets.
pub struct OnlineValues;

impl NextValues for OnlineValues {
    fn estimate(&mut self, online: &mut Network, replay: &Replay, slots: &[u32], targets: &mut Targets) {
        let next = online.predict(replay.next_observations(slots));
        targets.write(replay, slots, next, next);
    }
}

/// The TD targets of a batch.
pub struct Targets {
    /// The atoms of each, end to end.
    pub values: Vec<f32>,
    pub(crate) objective: Objective,
    action_values: ActionValues,
    actions: usize,
    outputs: Outputs,
    level: SimdLevel,
}

impl Targets {
    pub(crate) fn new(blueprint: &Blueprint) -> Self {
        let batch = blueprint.settings.batch_size;
        let actions = blueprint.network.architecture.actions;
        let outputs = blueprint.network.architecture.outputs;
        let level = blueprint.network.level;
        Self {
            values: vec![0.0; batch * outputs.atoms()],
            objective: Objective::new(outputs, blueprint.settings.loss, batch),
            action_values: ActionValues::new(outputs, batch * actions, level),
            actions,
            outputs,
            level,
        }
    }

    /// Writes the targets of `slots`. Both other arguments hold a network's outputs for the next observations:
    /// `choosing` says which action is best, by its mean, and `valuing` what that action is worth.
    #[inline]
    pub fn write(&mut self, replay: &Replay, slots: &[u32], choosing: &[f32], valuing: &[f32]) {
        let Self { values, objective, .. } = self;
        let actions = self.actions;
        let atoms = self.outputs.atoms();
        let next_values = self.action_values.of(choosing);
        if self.outputs == Outputs::Value {
            for (sample, (&slot, target)) in slots.iter().zip(values).enumerate() {
                let best = best_action(replay.next_available(slot), next_values, sample * actions, actions);
                let Entry { reward, discount, .. } = replay.entry(slot);
                *target = value::td_target(reward, discount, valuing[best]);
            }
            return;
        }
        self.level.vectorized(
            #[inline(always)]
            || {
                for (sample, (&slot, target)) in slots.iter().zip(values.chunks_exact_mut(atoms)).enumerate() {
                    let best = best_action(replay.next_available(slot), next_values, sample * actions, actions);
                    let next = &valuing[best * atoms..][..atoms];
                    objective.td_target(replay.entry(slot), next, target);
                }
            },
        );
    }
}

/// The place in `values` of the best of a sample's actions, which start at `first`.
#[inline(always)]
fn best_action(available: Actions, values: &[f32], first: usize, actions: usize) -> usize {
    first + available.first_best(&values[first..][..actions])
}
