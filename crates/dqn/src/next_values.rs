//! Which network values the next state.

use qsweep_core::{Archive, Stream};
use qsweep_qnet::distribution::ActionValues;
use qsweep_qnet::{Network, SimdLevel};

use crate::objective::{NextStates, Objective};
use crate::{Blueprint, Replay};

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
            level,
        }
    }

    /// Writes the targets of `slots`. Both other arguments hold a network's outputs for the next observations:
    /// `choosing` says which action is best, by its mean, and `valuing` what that action is worth.
    #[inline]
    pub fn write(&mut self, replay: &Replay, slots: &[u32], choosing: &[f32], valuing: &[f32]) {
        let values = self.action_values.of(choosing);
        let next = NextStates { replay, slots, actions: self.actions, values, outputs: valuing };
        self.objective.td_targets(self.level, next, &mut self.values);
    }
}
