//! What an agent is.

use crate::model::Architecture;
use crate::{Actions, Archive, Budget};

/// A learner of action values. The episode loop does the exploring, and breaks ties.
pub trait Agent {
    /// A value for each action. Asking must not change what the agent learns later.
    fn values(&mut self, observation: &[f32]) -> &[f32];

    /// Learns from one step of training. Steps come in order, and none is left out.
    fn learn(&mut self, transition: &Transition) -> Lesson;

    /// The values of the `next` observation of the transition just learnt from. An agent that has
    /// already looked that observation up can override this to save doing so again.
    #[inline]
    fn next_values(&mut self, next: &[f32]) -> &[f32] {
        self.values(next)
    }

    /// The values that training acts on, where those are not the plain ones that evaluation acts on.
    #[inline(always)]
    fn acting_values(&mut self, turn: Turn) -> &[f32] {
        if turn.follows_step { self.next_values(turn.observation) } else { self.values(turn.observation) }
    }

    /// The values that evaluation acts on.
    #[inline]
    fn greedy_values(&mut self, turn: Turn) -> &[f32] {
        self.values(turn.observation)
    }

    /// Called before the first step, for an agent whose settings change along the budget.
    fn begin(&mut self, _budget: Budget) {}

    /// What the agent has learnt, if it can be saved.
    fn snapshot(&mut self) -> Option<Snapshot> {
        None
    }

    /// Shows `archive` all of the agent's changing state. Without this, an interrupted run starts again.
    fn checkpoint(&mut self, archive: &mut Archive) {
        archive.give_up();
    }

    /// Why the run must fail. It is asked when a loss is not finite, which is otherwise divergence, and at the end.
    fn failure(&mut self) -> Option<String> {
        None
    }

    /// What a reader of the run's results must know. It is asked at the end, and completes "In 3 of 9 runs, ...".
    fn caution(&mut self) -> Option<String> {
        None
    }
}

/// A state in which an action is needed.
#[derive(Clone, Copy, Debug)]
pub struct Turn<'a> {
    /// Which of the agent's environments it is in. They take turns, in order, and so do their transitions.
    pub environment: usize,
    /// What the agent sees.
    pub observation: &'a [f32],
    /// The actions on offer. The values of the others are ignored.
    pub available: Actions<'a>,
    /// Whether this is the `next` of that environment's last transition, rather than the start of an episode.
    pub follows_step: bool,
}

/// One step, as the agent learns from it.
#[derive(Clone, Copy, Debug)]
pub struct Transition<'a> {
    /// The observation before the step.
    pub observation: &'a [f32],
    /// The action taken.
    pub action: usize,
    /// The reward to learn from.
    pub reward: f32,
    /// The observation after the step; never that of a reset.
    pub next: &'a [f32],
    /// The actions on offer after the step.
    pub next_available: Actions<'a>,
    /// The task has ended: `next` has no value.
    pub terminated: bool,
    /// The episode stops here although the task has not ended: `next` has a value.
    pub truncated: bool,
    /// The chance of a random action at this step.
    pub epsilon: f64,
}

/// What one call of [`Agent::learn`] did. The default says that nothing was updated.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Lesson {
    /// The number of updates.
    pub updates: u32,
    /// The sum of their TD losses. A loss that is not finite marks the run as diverged.
    pub loss: f32,
    /// The largest action value that they saw.
    pub largest_value: f32,
}

impl Lesson {
    /// One update.
    #[inline]
    pub fn update(loss: f32, largest_value: f32) -> Self {
        Self { updates: 1, loss, largest_value }
    }

    /// This lesson and the next together.
    #[inline]
    pub fn and(self, next: Self) -> Self {
        if self.updates == 0 || next.updates == 0 {
            return if self.updates == 0 { next } else { self };
        }
        let largest_value = self.largest_value.max(next.largest_value);
        Self { updates: self.updates + next.updates, loss: self.loss + next.loss, largest_value }
    }
}

/// Everything that determines an agent's action values.
#[derive(Clone, Debug, PartialEq)]
pub enum Snapshot {
    /// A table.
    Table {
        /// Bins per dimension; empty for discrete observations.
        bins: Vec<usize>,
        /// The range that each dimension's bins divide.
        bounds: Vec<[f64; 2]>,
        /// The action values, a row per state.
        values: Vec<f32>,
    },
    /// A network.
    Network {
        /// Its layers.
        architecture: Architecture,
        /// The parameter tensors, in PyTorch's order and layout.
        tensors: Vec<Vec<f32>>,
    },
}
