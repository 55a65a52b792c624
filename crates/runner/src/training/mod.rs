//! Trains the runs of a plan that are not stored yet, and returns them as data.
//!
//! The `agenda` says which runs are wanted, `stock` finds those that are stored, and the `foreman` gives the others
//! to the `workers`, round after round.

mod agenda;
mod foreman;
mod keys;
pub(crate) mod memory;
mod progress;
mod queue;
mod replay;
mod saving;
mod shard;
mod stock;
mod trainee;
mod workers;

use std::num::NonZeroUsize;

use agenda::Agenda;
pub(crate) use agenda::Job;
use foreman::Foreman;
use keys::Scope;
use qsweep_analysis::Study;
use qsweep_core::text::count;
use replay::Watched;
pub use shard::Shard;
pub(crate) use stock::Stock;
pub(crate) use trainee::Trainee;

use crate::plan::IRREPRODUCIBLE;
use crate::store::{Exports, Guard, Manifest, Store};
use crate::{Error, Listener, Plan, SweepOptions};

/// What training leaves for the report.
pub(crate) struct Trained {
    pub study: Study,
    pub manifest: Manifest,
    pub trained: usize,
    pub reused: usize,
    /// Whether runs of other shards are missing that later rounds depend on.
    pub awaits_others: bool,
    /// Names every failed run, if there is one.
    pub failures: Option<String>,
    /// Keeps other sweeps out of the folder.
    pub _lock: Guard,
}

/// The most rounds that a plan can take, each of which must wait for the last.
pub(crate) fn rounds(plan: &Plan) -> usize {
    Agenda::new(plan).rounds()
}

pub(crate) fn thread_count(wanted: Option<NonZeroUsize>) -> usize {
    wanted.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
}

/// A pool of our own: the global one is kept at one thread for candle's sake.
pub(crate) fn thread_pool(threads: Option<NonZeroUsize>) -> Result<rayon::ThreadPool, Error> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count(threads)).build();
    pool.map_err(|error| Error::Failed(format!("cannot start the threads: {error}")))
}

/// Without `trains`, it only gathers what is stored.
pub(crate) fn train(
    plan: &Plan,
    options: &SweepOptions,
    listener: &dyn Listener,
    trains: bool,
) -> Result<Trained, Error> {
    if options.fresh && options.shard.is_some() {
        return Err(Error::bad(
            "--fresh",
            "each shard would set aside the runs of the others; use another --out, or the Slurm script",
        ));
    }
    let store = &Store::of(&options.out);
    let allowance = || memory::allowance(plan, thread_count(options.threads));
    // Where runs are stored, none may be left to train. Otherwise a refusal comes before anything is written.
    if trains && !store.holds_a_sweep() {
        allowance()?;
    }
    store.claim()?;
    let lock = store.lock_work(options.shard)?;
    let appender = &store.appender();
    let pool = &thread_pool(options.threads)?;
    let mut stock = Stock::new(plan, store, options.shard)?;
    let mut watched = replay::watched(plan);
    if options.fresh {
        stock.keys.set_aside(0..plan.cells.len(), Scope::Cell, appender)?;
    }
    for env in &mut watched {
        env.check_stored(plan, &stock.index, &mut stock.keys, (appender, &options.cancel, listener))?;
    }

    let jobs = pool.install(|| stock.missing())?;
    tell_of_stored(plan, options, &stock, jobs.len(), listener);
    let mut result = Ok(0);
    if trains && !jobs.is_empty() {
        let allowance = allowance()?;
        if allowance.threads < thread_count(options.threads).min(jobs.len()) {
            listener.remark(&format!("The free memory has room for only {}.", count(allowance.threads, "thread")));
        }
        store.set_manifest(&manifest(plan, options, &stock, &watched))?;
        let foreman = Foreman { plan, options, listener, stock: &mut stock, watched: &mut watched, pool, allowance };
        result = foreman.train(jobs, store, appender).map_err(|error| match error {
            Error::Failed(cause) => {
                Error::Failed(format!("{cause}\nThe runs stored so far are kept; the same command goes on from them."))
            }
            other => other,
        });
        for env in &mut watched {
            result = result
                .and_then(|trained| env.check_unchanged(&mut stock.keys, appender, &options.cancel).map(|()| trained));
        }
    }
    let manifest = manifest(plan, options, &stock, &watched);
    let stored = store.set_manifest(&manifest);
    Ok(Trained {
        trained: result.and_then(|trained| stored.map(|()| trained))?,
        reused: stock.reused,
        awaits_others: stock.awaits_others,
        failures: stock.agenda.failures(),
        study: Study::new(manifest.design.clone(), stock.agenda.into_runs()),
        manifest,
        _lock: lock,
    })
}

fn tell_of_stored(plan: &Plan, options: &SweepOptions, stock: &Stock, missing: usize, listener: &dyn Listener) {
    if stock.reused > 0 {
        let rest = match missing {
            0 => "nothing is left to train".into(),
            _ if stock.agenda.rounds() > 1 => "going on from there".into(),
            _ => format!("training the other {missing}"),
        };
        listener.remark(&format!(
            "Reusing {} stored in {}; {rest}.",
            count(stock.reused, "run"),
            options.out.display()
        ));
    }
    let mut all = plan.seeds.clone();
    for (slot, cell) in plan.cells.iter().enumerate().filter(|_| plan.searches.is_empty()) {
        let mut seeds = stock.index.seeds(stock.keys.of_runs(slot, cell));
        all = [seeds.next(), seeds.next_back()]
            .into_iter()
            .flatten()
            .fold(all, |all, seed| all.start.min(seed)..all.end.max(seed.saturating_add(1)));
    }
    if all != plan.seeds {
        listener.remark(&format!("Runs of other seeds are stored too; `--seeds {all:?}` would include them."));
    }
}

fn manifest(plan: &Plan, options: &SweepOptions, stock: &Stock, watched: &[Watched]) -> Manifest {
    let mut design = stock.agenda.design();
    for &slot in watched.iter().filter(|env| env.is_irreproducible).flat_map(|env| &env.slots) {
        let notes = &mut design.cells[slot].notes;
        notes.extend(notes.iter().all(|note| note != IRREPRODUCIBLE).then(|| IRREPRODUCIBLE.into()));
    }
    let cells: Vec<_> = stock.agenda.cells().collect();
    let key = |(slot, cell): (usize, &Option<_>)| cell.map_or([0; 16], |cell| stock.keys.of_runs(slot, cell));
    let winners: Vec<_> =
        plan.searches.iter().flat_map(|search| &search.cells).filter_map(|&slot| cells[slot]).collect();
    Manifest::new(
        design,
        cells.iter().enumerate().map(key).collect(),
        plan.resolved.text(&options.out, &[]),
        (!winners.is_empty()).then(|| plan.resolved.text(&options.out, &winners)),
        Exports { episodes_csv: options.episodes_csv, run_curves: options.run_curves },
    )
}
