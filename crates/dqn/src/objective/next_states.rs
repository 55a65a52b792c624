//! The max in the TD target: the best action in each next state.

use qsweep_core::Actions;

use crate::{Entry, Replay};

/// What the networks make of the next states of some stored transitions.
pub struct NextStates<'a> {
    /// Where the transitions are.
    pub replay: &'a Replay,
    /// Which ones they are.
    pub slots: &'a [u32],
    /// The number of actions.
    pub actions: usize,
    /// For each transition, the value of each action. These choose the best.
    pub values: &'a [f32],
    /// For each transition, the atoms of each action. These say what the best is worth.
    pub outputs: &'a [f32],
}

impl NextStates<'_> {
    /// Calls `td_target` with each transition, the atoms of its best next action, and its place in `targets`.
    #[inline(always)]
    pub(super) fn each(&self, atoms: usize, targets: &mut [f32], mut td_target: impl FnMut(Entry, &[f32], &mut [f32])) {
        // The same code, compiled once more for the usual case.
        if self.actions == 2 && !self.replay.has_masks() {
            self.each_among(2, |_| Actions::ALL, atoms, targets, &mut td_target);
        } else {
            self.each_among(self.actions, |slot| self.replay.next_available(slot), atoms, targets, &mut td_target);
        }
    }

    #[inline(always)]
    fn each_among<'a>(
        &self,
        actions: usize,
        available: impl Fn(u32) -> Actions<'a>,
        atoms: usize,
        targets: &mut [f32],
        td_target: &mut impl FnMut(Entry, &[f32], &mut [f32]),
    ) {
        let states = self.values.chunks_exact(actions).zip(self.outputs.chunks_exact(actions * atoms));
        for ((&slot, target), (values, outputs)) in self.slots.iter().zip(targets.chunks_exact_mut(atoms)).zip(states) {
            let best = available(slot).first_best(values);
            td_target(self.replay.entry(slot), &outputs[best * atoms..][..atoms], target);
        }
    }
}
