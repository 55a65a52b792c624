//! Hundreds of seeds of Q-learning and DQN in seconds, with honest statistics.
//!
//! Data flows one way: an [`Experiment`] and a [`Registry`] give a [`Plan`], and [`sweep`] trains its runs,
//! stores them and reports on them. A run is a pure function of its settings and seed, which is what makes
//! resuming, sharding and replaying one seed possible without checkpoints.
//!
//! ```
//! use qsweep::{Experiment, Plan, Registry, SweepOptions};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! let mut experiment = Experiment::open("maze")?;
//! experiment.set("seeds=30")?;
//! let plan = Plan::new(&experiment, &Registry::default())?;
//! let outcome = qsweep::sweep(&plan, &SweepOptions::new(folder.path()))?;
//! assert_eq!(outcome.trained, 30);
//! println!("{}", outcome.text);
//! # Ok::<(), qsweep::Error>(())
//! ```
//!
//! To add an environment implement [`Env`], and to add an algorithm implement [`Agent`]; then put it in the
//! [`Registry`]. The `own_env` and `own_agent` examples do so. [`main`] gives such a program the whole
//! command line. Build it with `--release`.

mod cli;
mod console;
mod error;
mod experiment;
mod plan;
mod registry;
mod reporting;
mod store;
mod sweep;

pub use cli::main;
pub use error::Error;
pub use experiment::Experiment;
pub use plan::Plan;
pub use qsweep_core::{
    Actions, Agent, Algorithm, Board, Direction, Env, EnvError, EnvKind, Lesson, Level, Observations, Purpose, Recipe,
    Scene, Shape, Snapshot, Spec, Square, Step, Stream, Terrain, Transition, choices, settings,
};
pub use qsweep_policy::Policy;
pub use registry::Registry;
pub use reporting::report;
pub use sweep::{Outcome, Shard, SweepOptions, sweep};
