//! What an agent is.

use crate::settings::{Invalid, Key, Settings, Table};
use crate::{Actions, Spec};

/// The most memory that one agent may need.
pub const MAX_AGENT_BYTES: u64 = 4 << 30;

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

    /// What the agent has learnt, if it can be saved.
    fn snapshot(&mut self) -> Option<Snapshot> {
        None
    }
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
    pub next_available: Actions,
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
    /// A multilayer perceptron.
    Network {
        /// The widths of the hidden layers.
        hidden: Vec<usize>,
        /// Whether a LayerNorm comes before each ReLU.
        layer_norm: bool,
        /// Whether the last layer gives a state value and advantages.
        dueling: bool,
        /// The parameter tensors, in PyTorch's order and layout.
        tensors: Vec<Vec<f32>>,
    },
}

/// A checked way to build the agent of any seed.
pub struct Recipe {
    /// Every setting that has an effect, defaults included.
    pub settings: Table,
    /// Roughly the memory of one agent.
    pub bytes: u64,
    make: Box<dyn Fn(u64) -> Box<dyn Agent> + Send + Sync>,
}

impl Recipe {
    /// A recipe whose agents `make` builds from the run's seed.
    pub fn new<A: Agent + 'static>(settings: &impl Settings, make: impl Fn(u64) -> A + Send + Sync + 'static) -> Self {
        Self { settings: settings.write(), bytes: 0, make: Box::new(move |seed| Box::new(make(seed))) }
    }

    /// States the memory of one agent as shares that each key answers for, and refuses too much.
    pub fn needing(mut self, shares: &[(&str, f64)]) -> Result<Self, Invalid> {
        let total: f64 = shares.iter().map(|share| share.1).sum();
        match shares.iter().max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((key, _)) if total > MAX_AGENT_BYTES as f64 => {
                let (needed, limit) = (total / f64::from(1 << 30), MAX_AGENT_BYTES >> 30);
                Err(Invalid::new(key, format!("one run would need {needed:.1} GiB, and the limit is {limit} GiB")))
            }
            _ => {
                self.bytes = total as u64;
                Ok(self)
            }
        }
    }

    /// The untrained agent of the run with this seed.
    pub fn make(&self, seed: u64) -> Box<dyn Agent> {
        (self.make)(seed)
    }
}

type Planner = dyn Fn(&Table, &Spec) -> Result<Recipe, Invalid> + Send + Sync;

/// An algorithm that experiments can name, with the settings that it takes.
pub struct Algorithm {
    /// The name in experiment files.
    pub name: String,
    /// One line for `qsweep list`.
    pub about: String,
    /// Its own keys in an arm.
    pub keys: Vec<Key>,
    plan: Box<Planner>,
}

impl Algorithm {
    /// An algorithm with settings of type `S`; use `()` for none.
    pub fn new<S: Settings>(
        name: &str,
        about: &str,
        plan: impl Fn(S, &Spec) -> Result<Recipe, Invalid> + Send + Sync + 'static,
    ) -> Self {
        let plan = move |table: &Table, spec: &Spec| plan(S::read(table)?, spec);
        Self { name: name.into(), about: about.into(), keys: S::keys(), plan: Box::new(plan) }
    }

    /// Checks `settings` against an environment. Missing keys take their defaults.
    pub fn recipe(&self, settings: &Table, spec: &Spec) -> Result<Recipe, Invalid> {
        (self.plan)(settings, spec)
    }
}
