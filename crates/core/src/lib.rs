//! The environment and agent traits of qsweep, and its one loop.
//!
//! A run is a pure function of its settings and its seed: all randomness comes from the seed's
//! [`Stream`]s, and all mathematics from `libm` or from IEEE operations, which are the same everywhere.
//! A [`World`] takes one step in one environment, and a [`Run`] is the value that strings such steps together.

mod actions;
mod agent;
mod algorithm;
mod archive;
mod board;
mod cancel;
mod env;
mod exploration;
pub mod model;
mod observations;
pub mod palette;
mod random;
mod record;
mod run;
mod scene;
pub mod settings;
pub mod text;
mod world;

pub use actions::Actions;
pub use agent::{Agent, Lesson, Snapshot, Transition, Turn};
pub use algorithm::{Algorithm, MAX_AGENT_BYTES, Recipe};
pub use archive::Archive;
pub use board::{Board, Direction, Square, Terrain};
pub use cancel::Cancel;
pub use env::{Aim, Env, EnvError, EnvKind, Level, RewardBounds, Spec, Step};
pub use exploration::{Exploration, ExplorationSettings, Schedule};
pub use observations::{GridShape, Observations, Part};
pub use random::{Purpose, Stream};
pub use record::{Budget, Episode, Evaluation, Moment, RunRecord};
pub use run::{MAX_EPISODES, MAX_EVALUATIONS, Protocol, Run, Student};
pub use scene::{Color, Point, Scene, Shape};
pub use world::{EpisodeRules, Outcome, Reward, Role, TimeLimit, World};
