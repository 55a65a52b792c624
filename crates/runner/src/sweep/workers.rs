//! The threads that train, and the one that watches them.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use qsweep_core::RunRecord;
use qsweep_report::Run;

use super::SweepOptions;
use super::progress::Progress;
use super::queue::{Job, Queue};
use crate::console::counted;
use crate::plan::Cell;
use crate::reporting::Runs;
use crate::store::Appender;
use crate::{Error, Plan};

const REDRAW_PERIOD: Duration = Duration::from_millis(200);
const SYNC_PERIOD: Duration = Duration::from_secs(1);

/// The seeds that failed, by cell and cause.
#[derive(Default)]
pub(super) struct Failures(BTreeMap<(usize, String), Vec<u64>>);

struct Shared {
    queue: Queue,
    runs: Vec<Runs>,
    failures: Failures,
    steps: u64,
    /// Why the store takes no more runs.
    fatal: Option<Error>,
}

impl Shared {
    fn stop(&mut self, error: Error) {
        self.queue.abandon();
        self.fatal.get_or_insert(error);
    }
}

/// Trains and stores `jobs`, and returns the runs of each cell.
pub(super) fn train(
    plan: &Plan,
    jobs: Vec<Job>,
    appender: &Appender,
    pool: &rayon::ThreadPool,
    options: &SweepOptions,
) -> Result<(Vec<Runs>, Failures), Error> {
    let threads = pool.current_num_threads().min(jobs.len());
    let mut progress = (options.progress && threads > 0).then(|| Progress::start(jobs.len(), threads));
    let (queue, runs) = (Queue::new(jobs, plan.cells.len(), threads), plan.cells.iter().map(|_| Runs::new()).collect());
    let shared = Mutex::new(Shared { queue, runs, failures: Failures::default(), steps: 0, fatal: None });

    pool.in_place_scope(|scope| {
        // Nothing is ever sent: the channel closes when the last worker ends.
        let (working, all_done) = channel::<()>();
        for working in std::iter::repeat_n(working, threads) {
            let shared = &shared;
            scope.spawn(move |_| {
                work(plan, appender, shared);
                drop(working);
            });
        }
        let mut last_sync = Instant::now();
        while all_done.recv_timeout(REDRAW_PERIOD) == Err(RecvTimeoutError::Timeout) {
            let (finished, left) = lock(&shared).queue.progress();
            if let Some(progress) = &mut progress {
                progress.show(finished, left.map(|left| left / threads as u32));
            }
            if last_sync.elapsed() >= SYNC_PERIOD {
                last_sync = Instant::now();
                appender.sync().unwrap_or_else(|error| lock(&shared).stop(error));
            }
        }
    });

    let Shared { runs, failures, steps, fatal, .. } = shared.into_inner().unwrap_or_else(PoisonError::into_inner);
    if let Some(progress) = progress {
        progress.finish(runs.iter().map(Runs::len).sum(), steps);
    }
    let stored = fatal.map_or_else(|| appender.sync(), Err);
    stored.map_err(|error| {
        Error::Failed(format!("{error}\nThe runs stored so far are kept; the same command goes on from them."))
    })?;
    Ok((runs, failures))
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn work(plan: &Plan, appender: &Appender, shared: &Mutex<Shared>) {
    loop {
        let Some(job) = lock(shared).queue.take() else { return };
        let (cell, start) = (&plan.cells[job.cell], Instant::now());
        let result = run(cell, job.seed).map(|record| {
            appender.append(cell.fingerprint, job.seed, &record)?;
            let steps: u64 = record.episodes.iter().map(|episode| u64::from(episode.length)).sum();
            Ok((Run::new(job.seed, &record, &cell.design), steps))
        });
        let mut shared = lock(shared);
        shared.queue.finish(job, start.elapsed());
        match result {
            Ok(Ok((run, steps))) => {
                shared.runs[job.cell].insert(job.seed, run);
                shared.steps += steps;
            }
            Ok(Err(not_stored)) => shared.stop(not_stored),
            Err(cause) => shared.failures.0.entry((job.cell, cause)).or_default().push(job.seed),
        }
    }
}

fn run(cell: &Cell, seed: u64) -> Result<RunRecord, String> {
    // Nothing that a run touches outlives it, so a panic leaves nothing half changed.
    match catch_unwind(AssertUnwindSafe(|| cell.train(cell.recipe.make(seed).as_mut(), seed, None))) {
        Ok(result) => result.map_err(|error| error.0),
        Err(panic) => {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(format!("panicked: {}", message.unwrap_or("no message")))
        }
    }
}

impl Failures {
    /// Names every failed run, if there is one.
    pub fn describe(self, plan: &Plan) -> Option<String> {
        let count = self.0.values().map(Vec::len).sum();
        let lines = self.0.into_iter().map(|((cell, cause), mut seeds)| {
            seeds.sort_unstable();
            let stretches = seeds.chunk_by(|a, b| a + 1 == *b).map(|stretch| match stretch {
                [first, _, .., last] => format!("{first} to {last}"),
                few => few.iter().map(u64::to_string).collect::<Vec<_>>().join(", "),
            });
            let (design, plural) = (&plan.cells[cell].design, if seeds.len() == 1 { "" } else { "s" });
            format!(
                "\n  {} on {}, seed{plural} {}: {cause}",
                design.label,
                design.env,
                stretches.collect::<Vec<_>>().join(", ")
            )
        });
        (count > 0).then(|| format!("{} failed:{}", counted(count, "run"), lines.collect::<String>()))
    }
}
