//! Where the value of the next state comes from.

use qsweep_qnet::Network;

use crate::Replay;

/// The source of next-state values in TD targets.
pub trait NextValues {
    /// Writes the value of the next observation of each transition in `slots`.
    fn estimate(&mut self, online: &mut Network, replay: &Replay, slots: &[u32], values: &mut [f32]);

    /// Called when a slot gets a new transition.
    fn stored(&mut self, _slot: usize) {}

    /// Called at the end of every environment step, whether it had an update or not. Steps count from 1.
    fn stepped(&mut self, _step: u64, _online: &Network) {}
}

/// The network that is learning gives its own targets: the largest of its next action values.
pub struct OnlineValues;

impl NextValues for OnlineValues {
    fn estimate(&mut self, online: &mut Network, replay: &Replay, slots: &[u32], values: &mut [f32]) {
        let actions = online.architecture().outputs;
        let rows = online.predict(replay.next_observations(slots)).chunks_exact(actions);
        for ((value, &slot), row) in values.iter_mut().zip(slots).zip(rows) {
            *value = replay.next_available(slot).max(row);
        }
    }
}
