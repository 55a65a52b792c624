//! What an environment is.

use serde::{Deserialize, Serialize};

use crate::settings::{Invalid, Key, Settings, Table};
use crate::{Actions, Board, Scene, Stream};

/// A world with discrete actions. It applies no time limit itself: the episode loop does.
///
/// All its randomness must come from the streams that it is handed.
pub trait Env {
    /// What the environment looks like from outside. The answer must never change.
    fn spec(&self) -> Spec;

    /// Starts an episode and writes the first observation.
    fn reset(&mut self, stream: &mut Stream, observation: &mut [f32]) -> Result<(), EnvError>;

    /// Takes an available action and writes the next observation.
    fn step(&mut self, action: usize, stream: &mut Stream, observation: &mut [f32]) -> Result<Step, EnvError>;

    /// The actions that may be taken now. Asked only if [`Spec::restricts_actions`] is set.
    fn available(&self) -> Actions {
        Actions::ALL
    }

    /// The present state as plain shapes, for animations.
    fn draw(&self) -> Option<Scene> {
        None
    }

    /// The floor plan, if the states are the squares of a grid.
    fn board(&self) -> Option<Board> {
        None
    }
}

/// What one step gave.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// The reward.
    pub reward: f64,
    /// The task has ended, so the next state has no value.
    pub terminated: bool,
    /// The environment has cut the episode short, though the next state has a value.
    pub truncated: bool,
}

impl Step {
    /// A step that the environment did not truncate.
    #[inline]
    pub fn new(reward: f64, terminated: bool) -> Self {
        Self { reward, terminated, truncated: false }
    }
}

/// Why an environment could not go on. It fails the run that met it, and no other.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct EnvError(pub String);

/// The kind of observation that an environment gives.
#[derive(Clone, Debug, PartialEq)]
pub enum Observations {
    /// One of this many states, written as its index in a slice of one number.
    Discrete(usize),
    /// A vector, with the range that table agents divide into bins by default for each dimension.
    /// Observations may leave their range, and a range that is not known is infinite.
    Continuous(Vec<[f64; 2]>),
}

impl Observations {
    /// The length of an observation's slice.
    pub fn width(&self) -> usize {
        match self {
            Self::Discrete(_) => 1,
            Self::Continuous(ranges) => ranges.len(),
        }
    }
}

/// The figure of an episode that shows progress, and that learning curves therefore plot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Level {
    /// The return; more is better.
    #[default]
    Return,
    /// The length, where every finished episode has the same return; less is better.
    Length,
}

/// The fixed facts about an environment.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    /// What the agent sees.
    pub observations: Observations,
    /// The number of actions.
    pub actions: usize,
    /// Whether [`Env::available`] ever leaves an action out.
    pub restricts_actions: bool,
    /// The environment's own time limit, in steps.
    pub max_episode_steps: Option<u32>,
    /// The return from which an episode is a success by default (Gymnasium's `reward_threshold`).
    pub success_return: Option<f64>,
    /// The most steps that a success may take by default.
    pub success_within_steps: Option<u32>,
    /// A poor and an ideal return, which scale scores to compare them across environments.
    pub score_bounds: Option<[f64; 2]>,
    /// What learning curves plot.
    pub level: Level,
}

impl Spec {
    /// A spec with no limit, threshold or bounds.
    pub fn new(observations: Observations, actions: usize) -> Self {
        Self {
            observations,
            actions,
            restricts_actions: false,
            max_episode_steps: None,
            success_return: None,
            success_within_steps: None,
            score_bounds: None,
            level: Level::Return,
        }
    }
}

type Maker = dyn Fn(&Table) -> Result<Box<dyn Env>, Invalid> + Send + Sync;

/// An environment that experiments can name, with the settings that it takes.
pub struct EnvKind {
    /// The name in experiment files.
    pub name: String,
    /// One line for `qsweep list`.
    pub about: String,
    /// Its own keys in the `[env]` table.
    pub keys: Vec<Key>,
    make: Box<Maker>,
}

impl EnvKind {
    /// An environment made from settings of type `S`; use `()` for none.
    pub fn new<S: Settings, E: Env + 'static>(
        name: &str,
        about: &str,
        make: impl Fn(S) -> Result<E, Invalid> + Send + Sync + 'static,
    ) -> Self {
        let make = move |table: &Table| Ok(Box::new(make(S::read(table)?)?) as Box<dyn Env>);
        Self { name: name.into(), about: about.into(), keys: S::keys(), make: Box::new(make) }
    }

    /// A fresh instance. Keys that are missing from `settings` take their defaults.
    pub fn make(&self, settings: &Table) -> Result<Box<dyn Env>, Invalid> {
        (self.make)(settings)
    }
}
