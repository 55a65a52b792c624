//! Hundreds of seeds of Q-learning and DQN in seconds, with honest statistics.
//!
//! Data flows one way: an [`Experiment`] and a [`Registry`] give a [`Plan`], [`train`] gives its runs as a [`Study`],
//! and [`Analysis::new`] gives every number about those. [`sweep`] does all that, and writes the report. A run is a pure
//! function of its settings and seed, which is what makes resuming, sharding and replaying one seed possible.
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
//!
//! let study = qsweep::load(folder.path())?;
//! let analysis = qsweep::Analysis::new(&study);
//! assert_eq!(analysis.arms[0].summary(study.measure()).map(|summary| summary.runs), Some(30));
//! # Ok::<(), qsweep::Error>(())
//! ```
//!
//! To add an environment implement [`Env`], to add an algorithm implement [`Agent`], and to change DQN's rule make a
//! [`TdTarget`]; then put it in the [`Registry`]. The `own_env`, `own_agent` and `own_td_target` examples do so.
//! [`main`] gives such a program the whole
//! command line. Build it with `--release`.

mod cli;
mod compare;
mod console;
mod dry_run;
mod error;
mod experiment;
mod files;
mod listener;
mod plan;
mod registry;
mod reporting;
mod single_run;
mod store;
mod sweep;
mod training;
mod tuning;

pub use cli::{main, main_with};
pub use compare::{CompareOptions, compare};
pub use error::Error;
pub use experiment::Experiment;
pub use listener::{Listener, Progress};
pub use plan::Plan;
pub use qsweep_analysis::{self as analysis, Analysis, Study};
pub use qsweep_core::{
    Actions, Agent, Aim, Algorithm, Archive, Board, Budget, Cancel, Direction, Env, EnvError, EnvKind, GridShape,
    Lesson, Level, Observations, Part, Purpose, Recipe, RewardBounds, RunRecord, Scene, Shape, Snapshot, Spec, Square,
    Step, Stream, Terrain, Transition, Turn, choices, model, settings,
};
pub use qsweep_dqn::{TdNeeds, TdStep, TdTarget};
pub use qsweep_gym::Pickled;
pub use qsweep_logs as logs;
pub use qsweep_policy::Policy;
pub use registry::{CompileTdTarget, Registry};
pub use reporting::{ReportOptions, load, report, report_with};
pub use single_run::SingleRun;
pub use sweep::{Outcome, SweepOptions, sweep, train};
pub use training::Shard;
