//! The environment and agent traits of qsweep, and its one episode loop.
//!
//! A run is a pure function of its settings and its seed: all randomness comes from the seed's
//! [`Stream`]s, and all mathematics from `libm` or from IEEE operations, which are the same everywhere.

mod actions;
mod agent;
mod board;
mod env;
mod episode;
mod exploration;
mod random;
mod record;
mod scene;
pub mod settings;
mod training;

pub use actions::Actions;
pub use agent::{Agent, Algorithm, Lesson, MAX_AGENT_BYTES, Recipe, Snapshot, Transition};
pub use board::{Board, Direction, Square, Terrain};
pub use env::{Env, EnvError, EnvKind, Level, Observations, Spec, Step};
pub use episode::{EpisodeRules, Greedy, Outcome, Pilot, Reward, TimeLimit, World};
pub use exploration::{Exploration, ExplorationSettings, Schedule};
pub use random::{Purpose, Stream};
pub use record::{Budget, Episode, Evaluation, Moment, RunRecord};
pub use scene::{Color, Point, Scene, Shape};
pub use training::{MAX_EPISODES, MAX_EVALUATIONS, Protocol, Watcher, train};
