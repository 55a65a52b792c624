//! Trains the runs of a plan that are not stored yet, on all cores.

mod estimate;
mod progress;
mod queue;
mod shard;
mod trial;
mod workers;

use std::num::NonZeroUsize;
use std::path::PathBuf;

pub(crate) use estimate::dry_run;
use queue::Job;
pub use shard::Shard;

use crate::console::{counted, remark};
use crate::store::{Index, Manifest, Store};
use crate::{Error, Plan, reporting};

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
    /// Also write `episodes.csv`.
    pub episodes_csv: bool,
    /// Show progress on standard error.
    pub progress: bool,
}

impl SweepOptions {
    /// All runs on all cores, with progress shown.
    pub fn new(out: impl Into<PathBuf>) -> Self {
        Self { out: out.into(), threads: None, shard: None, episodes_csv: false, progress: true }
    }
}

/// What a sweep or a report did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// The table and the verdict.
    pub text: String,
    /// The files written.
    pub files: Vec<PathBuf>,
    /// The runs that were trained now.
    pub trained: usize,
    /// The runs that were found stored.
    pub reused: usize,
}

/// Trains and stores the runs that are missing from the results folder, then writes tables and figures.
///
/// A run that panics or whose environment fails costs no other. The report is then written as partial, and
/// the error names every failed run.
pub fn sweep(plan: &Plan, options: &SweepOptions) -> Result<Outcome, Error> {
    let store = Store::of(&options.out);
    store.claim()?;
    let _work = store.lock_work(options.shard)?;
    let manifest = manifest(plan, options);
    store.set_manifest(&manifest)?;
    let index = store.index(&manifest.fingerprints, &plan.seeds)?;
    let (jobs, reused) = missing(plan, options.shard, &index);
    if options.progress && reused > 0 {
        let rest = if jobs.is_empty() {
            "nothing is left to train".into()
        } else {
            format!("training the other {}", jobs.len())
        };
        remark(format!("Reusing {} stored in {}; {rest}.", counted(reused, "run"), options.out.display()));
    }

    if options.progress && index.all_seeds != plan.seeds {
        remark(format!("Runs of other seeds are stored too; `--seeds {:?}` would include them.", index.all_seeds));
    }

    let pool = thread_pool(options.threads)?;
    let (fresh, failures) = workers::train(plan, jobs, &store.appender(), &pool, options)?;
    let trained = fresh.iter().map(reporting::Runs::len).sum();
    let mut outcome = Outcome { trained, reused, ..Outcome::default() };
    if let Some(shard) = options.shard {
        let next = format!(
            "When all shards are done, `qsweep report {}` writes the tables and figures.",
            options.out.display()
        );
        outcome.text = format!("Shard {shard}: {} trained, {reused} reused.\n{next}", counted(trained, "run"));
    } else {
        let _turn = store.lock_outputs()?;
        let report = pool.install(|| {
            let mut runs = reporting::digest(&store, &manifest, &index)?;
            runs.iter_mut().zip(fresh).for_each(|(runs, fresh)| runs.extend(fresh));
            reporting::write(&store, &manifest, runs)
        });
        let report = report.map_err(|error| {
            Error::Failed(format!("{error}\nThe runs are stored; the same command writes the report."))
        })?;
        (outcome.text, outcome.files) = (report.text, report.files);
    }
    match failures.describe(plan) {
        None => Ok(outcome),
        Some(failed) if trained + reused == 0 => Err(Error::Failed(failed)),
        Some(failed) => Err(Error::Failed(format!(
            "{failed}\nThe other runs are kept in {}, whose report is partial.",
            options.out.display()
        ))),
    }
}

fn manifest(plan: &Plan, options: &SweepOptions) -> Manifest {
    let fingerprints = plan.cells.iter().map(|cell| cell.fingerprint).collect();
    Manifest {
        design: plan.design(),
        fingerprints,
        experiment: plan.resolved.clone(),
        episodes_csv: options.episodes_csv,
    }
}

/// The shard's runs that are not stored, and the number of those that are. They come seed by seed, so that
/// all cells advance together.
fn missing(plan: &Plan, shard: Option<Shard>, index: &Index) -> (Vec<Job>, usize) {
    let all = plan.seeds.clone().flat_map(|seed| (0..plan.cells.len()).map(move |cell| Job { cell, seed }));
    let mut jobs: Vec<Job> = all.filter(|job| shard.is_none_or(|shard| shard.holds(*job, &plan.seeds))).collect();
    let own = jobs.len();
    jobs.retain(|job| !index.has(plan.cells[job.cell].fingerprint, job.seed));
    let stored = own - jobs.len();
    (jobs, stored)
}

fn thread_count(wanted: Option<NonZeroUsize>) -> usize {
    wanted.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
}

/// A pool of our own: the global one is kept at one thread for candle's sake.
pub(crate) fn thread_pool(threads: Option<NonZeroUsize>) -> Result<rayon::ThreadPool, Error> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count(threads)).build();
    pool.map_err(|error| Error::Failed(format!("cannot start the threads: {error}")))
}
