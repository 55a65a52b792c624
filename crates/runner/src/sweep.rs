//! A sweep in its three steps: train, analyse, present.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use qsweep_analysis::Study;
use qsweep_core::Cancel;
use qsweep_core::text::count;

use crate::listener::Console;
use crate::store::Store;
use crate::training::{self, Trained};
use crate::{Error, Listener, Plan, ReportOptions, Shard, reporting};

/// How to run a sweep. None of it changes the results.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SweepOptions {
    /// The results folder.
    pub out: PathBuf,
    /// The number of threads; by default, one per core that this process may use.
    pub threads: Option<NonZeroUsize>,
    /// Train only this share of the runs, and write no report.
    pub shard: Option<Shard>,
    /// Train everything again, whatever is stored.
    pub fresh: bool,
    /// Also write `episodes.csv`.
    pub episodes_csv: bool,
    /// Also write `run-curves.csv`.
    pub run_curves: bool,
    /// Also write the `paper` folder.
    pub paper: bool,
    /// How often a long run saves its state.
    pub checkpoint_period: Duration,
    /// Stops the sweep from another thread, with [`Error::Interrupted`].
    pub cancel: Cancel,
    /// Show progress on standard error.
    pub progress: bool,
    /// Hears of the progress in place of standard error.
    pub listener: Option<Arc<dyn Listener>>,
}

impl SweepOptions {
    /// All runs on all cores, with progress shown.
    pub fn new(out: impl Into<PathBuf>) -> Self {
        Self {
            out: out.into(),
            threads: None,
            shard: None,
            fresh: false,
            episodes_csv: false,
            run_curves: false,
            paper: false,
            checkpoint_period: Duration::from_secs(45),
            cancel: Cancel::default(),
            progress: true,
            listener: None,
        }
    }

    pub(crate) fn listener(&self) -> Arc<dyn Listener> {
        self.listener.clone().unwrap_or_else(|| Arc::new(Console::new(self.progress)))
    }
}

/// What a sweep, a report or a comparison did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// The runs, for [`Analysis::new`](crate::Analysis::new). A shard has none.
    pub study: Option<Study>,
    /// The verdict and the main table.
    pub text: String,
    /// The files written.
    pub files: Vec<PathBuf>,
    /// The runs that were trained now.
    pub trained: usize,
    /// The runs that were found stored.
    pub reused: usize,
}

/// Trains and stores the runs that are missing from the results folder, and returns all of them. It writes no report.
pub fn train(plan: &Plan, options: &SweepOptions) -> Result<Study, Error> {
    let trained = training::train(plan, options, options.listener().as_ref(), true)?;
    trained.failures.map_or(Ok(trained.study), |failures| Err(Error::Failed(failures)))
}

/// Trains and stores the runs that are missing from the results folder, then writes tables and figures.
///
/// A run that panics or whose environment fails costs no other. The report is then written as partial, and
/// the error names every failed run.
pub fn sweep(plan: &Plan, options: &SweepOptions) -> Result<Outcome, Error> {
    sweep_or_gather(plan, options, true)
}

/// Without `trains`, it reports on what is stored.
pub(crate) fn sweep_or_gather(plan: &Plan, options: &SweepOptions, trains: bool) -> Result<Outcome, Error> {
    let listener = options.listener();
    let found = training::train(plan, options, listener.as_ref(), trains)?;
    let Trained { trained, reused, .. } = found;
    let folder = options.out.display();
    let outcome = match options.shard {
        Some(shard) => {
            let next = match found.awaits_others {
                true => format!(
                    "This study has up to {} rounds. When all shards are done, run them again.",
                    training::rounds(plan)
                ),
                false => format!("When all shards are done, `qsweep report {folder}` writes the tables and figures."),
            };
            Outcome {
                text: format!("Shard {shard}: {} trained, {reused} reused.\n{next}", count(trained, "run")),
                ..Outcome::default()
            }
        }
        None => {
            let store = Store::of(&options.out);
            let report = ReportOptions {
                threads: options.threads,
                paper: options.paper,
                listener: Some(listener),
                ..ReportOptions::default()
            };
            let written = store
                .lock_outputs()
                .and_then(|_turn| reporting::present_sweep(&store, &found.manifest, found.study, &report));
            written.map_err(|error| {
                Error::Failed(format!("{error}\nThe runs are stored; the same command writes the report."))
            })?
        }
    };
    match found.failures {
        None => Ok(Outcome { trained, reused, ..outcome }),
        Some(failed) if trained + reused == 0 => Err(Error::Failed(failed)),
        Some(failed) => {
            Err(Error::Failed(format!("{failed}\nThe other runs are kept in {folder}, whose report is partial.")))
        }
    }
}
