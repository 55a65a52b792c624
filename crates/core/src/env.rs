//! What an environment is.

use serde::{Deserialize, Serialize};

use crate::settings::{Invalid, Key, Settings, Table};
use crate::{Actions, Archive, Board, GridShape, Observations, Scene, Stream, choices};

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
    fn available(&self) -> Actions<'_> {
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

    /// Shows `archive` all of the environment's changing state. Without this, an interrupted run starts again.
    fn checkpoint(&mut self, archive: &mut Archive) {
        archive.give_up();
    }

    /// What the last step paid before any shaping. Asked only if [`Spec::shapes_rewards`] is set.
    fn unshaped_reward(&self) -> f64 {
        0.0
    }

    /// The numbers that [`Spec::recorded`] names, for the episode that has just ended.
    fn recorded(&self) -> &[f64] {
        &[]
    }

    /// Says which action the next step will take, or with `None` that a reset comes next, so that an environment
    /// in another process can send many of them at once. Called only if [`Spec::is_remote`] is set.
    fn announce(&mut self, _action: Option<usize>) {}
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

/// The figure of an episode that shows progress, and that learning curves therefore plot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Level {
    /// The return; more is better.
    #[default]
    Return,
    /// The length, where every finished episode has the same return; less is better.
    Length,
}

choices! {
    /// What the task is, which says whether a long episode is a good one.
    #[derive(Serialize, Deserialize)]
    pub enum Aim {
        /// To reach a goal. Shorter episodes are better, and one that runs out of time is no success.
        Goal = "goal",
        /// To last. Longer episodes are better.
        Survive = "survive",
    }
}

/// The least and the most that steps can pay.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RewardBounds {
    /// What any step can pay.
    pub each_step: [f64; 2],
    /// What the last step of an episode can pay on top of that.
    pub last_step: [f64; 2],
}

impl RewardBounds {
    /// Every step pays within this range.
    pub fn each_step(each_step: [f64; 2]) -> Self {
        Self { each_step, last_step: [0.0; 2] }
    }

    /// Only the last step pays.
    pub fn last_step(last_step: [f64; 2]) -> Self {
        Self { each_step: [0.0; 2], last_step }
    }

    /// The range of the sum of at most this many steps' rewards.
    pub fn over(self, steps: f64) -> [f64; 2] {
        let least = self.each_step[0].min(0.0) * steps + self.last_step[0].min(0.0);
        let most = self.each_step[1].max(0.0) * steps + self.last_step[1].max(0.0);
        [least, most]
    }
}

/// The fixed facts about an environment.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    /// What the agent sees.
    pub observations: Observations,
    /// How its numbers lie on a grid, if they do.
    pub grid: Option<GridShape>,
    /// Whether that grid is an image, which networks convolve by default.
    pub is_image: bool,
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
    /// A poor and an ideal return under its own time limit, which scale scores to compare them across environments.
    pub score_bounds: Option<[f64; 2]>,
    /// What learning curves plot.
    pub level: Level,
    /// What the task is, if it is one of these.
    pub aim: Option<Aim>,
    /// What steps can pay, if that is known.
    pub rewards: Option<RewardBounds>,
    /// Whether returns are the sums of [`Env::unshaped_reward`], rather than of the rewards learnt from.
    pub shapes_rewards: bool,
    /// The names of the numbers that [`Env::recorded`] gives.
    pub recorded: Vec<String>,
    /// Whether it wants to hear [`Env::announce`].
    pub is_remote: bool,
}

impl Spec {
    /// A spec with no limit, threshold or bounds.
    pub fn new(observations: Observations, actions: usize) -> Self {
        Self {
            observations,
            grid: None,
            is_image: false,
            actions,
            restricts_actions: false,
            max_episode_steps: None,
            success_return: None,
            success_within_steps: None,
            score_bounds: None,
            level: Level::Return,
            aim: None,
            rewards: None,
            shapes_rewards: false,
            recorded: Vec::new(),
            is_remote: false,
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
