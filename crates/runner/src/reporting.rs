//! From a store to a study, and from a study to the files of its results folder.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use qsweep_analysis::{Analysis, CellDesign, Run, Study};
use qsweep_core::text::count;
use qsweep_core::{Budget, RunRecord};
use rayon::prelude::*;

use crate::listener::Console;
use crate::plan::folders;
use crate::store::{EPISODES_FILE, EXPERIMENT_FILE, Manifest, READING_FILE, RUN_CURVES_FILE, Store, TUNED_FILE};
use crate::training::thread_pool;
use crate::{Error, Listener, Outcome};

/// From this many runs on, a report takes long enough to say that it has begun.
const MANY_RUNS: usize = 50_000;

/// How to write a report.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReportOptions {
    /// The number of threads; by default, one per core.
    pub threads: Option<NonZeroUsize>,
    /// Also write the `paper` folder. Once it is there, every later report keeps it up to date.
    pub paper: bool,
    /// Also write `episodes.csv`.
    pub episodes_csv: bool,
    /// Also write `run-curves.csv`.
    pub run_curves: bool,
    /// Hears of warnings and progress in place of standard error.
    pub listener: Option<Arc<dyn Listener>>,
}

impl ReportOptions {
    pub(crate) fn listener(&self) -> Arc<dyn Listener> {
        self.listener.clone().unwrap_or_else(|| Arc::new(Console::new(true)))
    }
}

/// Rebuilds the tables and figures of a results folder from its stored runs. It trains nothing, and needs
/// neither Python nor any registered type. `threads` is by default one per core.
pub fn report(folder: &Path, threads: Option<NonZeroUsize>) -> Result<Outcome, Error> {
    report_with(folder, &ReportOptions { threads, ..ReportOptions::default() })
}

/// [`report`], with further files.
pub fn report_with(folder: &Path, options: &ReportOptions) -> Result<Outcome, Error> {
    let store = Store::of(folder);
    if let Some(comparison) = store.comparison()? {
        if options.episodes_csv || options.run_curves {
            return Err(Error::bad(
                folder.display(),
                "a comparison keeps no episodes; the logs that it read have them",
            ));
        }
        store.check()?;
        let _turn = store.lock_outputs()?;
        return present(&store, load(folder)?, options, |staging| {
            put(staging, READING_FILE, &comparison.reading).map(|name| vec![name])
        });
    }
    store.manifest()?;
    store.check()?;
    let _turn = store.lock_outputs()?;
    // Read again: a sweep may have changed it during the wait.
    let manifest = store.manifest()?;
    let study = thread_pool(options.threads)?.install(|| gather(&store, &manifest, None))?;
    let reused = study.cells.iter().map(|cell| cell.runs.len()).sum();
    Ok(Outcome { reused, ..present_sweep(&store, &manifest, study, options)? })
}

/// The study in a results folder. It writes nothing.
pub fn load(folder: &Path) -> Result<Study, Error> {
    load_cut(folder, None)
}

/// The same, with every run cut to a budget.
pub(crate) fn load_cut(folder: &Path, budget: Option<u64>) -> Result<Study, Error> {
    let store = Store::of(folder);
    let Some(comparison) = store.comparison()? else { return gather(&store, &store.manifest()?, budget) };
    let options = qsweep_logs::Options { budget, ..Default::default() };
    let (mut study, _) = qsweep_logs::read(&[folder.into()], &options, &())?;
    for cell in &mut study.cells {
        let known =
            comparison.cells.iter().find(|design| design.env == cell.design.env && design.label == cell.design.label);
        known.inspect(|&design| cell.design = design.clone());
    }
    Ok(Study { question: comparison.question, ..study })
}

fn gather(store: &Store, manifest: &Manifest, budget: Option<u64>) -> Result<Study, Error> {
    let index = store.index()?;
    let mut design = manifest.design.clone();
    for (cell, amount) in design.cells.iter_mut().filter_map(|cell| Some((cell, budget?))) {
        if amount > cell.budget.amount() {
            let length = format!("{} {}", cell.budget.amount(), cell.budget.unit());
            return Err(Error::bad(
                store.results.display(),
                format!("its runs end after {length}, short of `--budget {amount}`"),
            ));
        }
        cell.budget =
            if matches!(cell.budget, Budget::Steps(_)) { Budget::Steps(amount) } else { Budget::Episodes(amount) };
    }
    let of_cell = |(place, cell): (usize, &CellDesign)| {
        let is_cut = cell.budget != manifest.design.cells[place].budget;
        let digest = |seed, record| if is_cut { cut(seed, record, cell) } else { Ok(Run::new(seed, &record, cell)) };
        let read =
            |seed| Some(manifest.record(&index, place, seed).transpose()?.and_then(|record| digest(seed, record)));
        design.seeds_of(cell).into_par_iter().filter_map(read).collect()
    };
    let runs =
        design.cells.par_iter().enumerate().map(of_cell).collect::<io::Result<_>>().map_err(|error| {
            match error.kind() {
                io::ErrorKind::InvalidInput => Error::bad(store.results.display(), error),
                _ => Error::at(&store.results)(error),
            }
        })?;
    Ok(Study::new(design, runs))
}

/// The run as far as its cell's budget.
fn cut(seed: u64, mut record: RunRecord, cell: &CellDesign) -> io::Result<Run> {
    let amount = cell.budget.amount();
    let ends: Vec<u64> = record.end_steps().collect();
    let kept = match cell.budget {
        Budget::Episodes(_) => ends.len().min(amount as usize),
        Budget::Steps(_) => ends.partition_point(|&end| end <= amount),
    };
    record.steps = ends[..kept].last().copied().unwrap_or(0);
    if let Budget::Steps(span) = cell.budget {
        qsweep_analysis::check_cut(record.steps, span)
            .map_err(|cause| io::Error::new(io::ErrorKind::InvalidInput, cause))?;
    }
    record.episodes.truncate(kept);
    record.unfinished.clear();
    record.evaluations.retain(|evaluation| cell.budget.position(evaluation.at) <= amount);
    record.solved.take_if(|moment| cell.budget.position(*moment) > amount);
    let mut run = Run::new(seed, &record, cell);
    // The record has these only for the whole run.
    run.updates = None;
    run.diverged.take_if(|diverged| *diverged);
    Ok(run)
}

/// Writes a file into the staging folder, and returns its name.
fn put_with(staging: &Path, name: &str, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<String> {
    let mut file = BufWriter::with_capacity(1 << 16, File::create(staging.join(name))?);
    fill(&mut file).and_then(|()| file.flush()).map(|()| name.into())
}

pub(crate) fn put(staging: &Path, name: &str, text: &str) -> io::Result<String> {
    put_with(staging, name, |file| file.write_all(text.as_bytes()))
}

/// Replaces the outputs of a sweep. The caller holds the lock on them.
pub(crate) fn present_sweep(
    store: &Store,
    manifest: &Manifest,
    study: Study,
    options: &ReportOptions,
) -> Result<Outcome, Error> {
    let design = &manifest.design;
    let recorded: Vec<String> = study.recorded().into_iter().cloned().collect();
    let with_episodes = manifest.exports.episodes_csv || options.episodes_csv;
    let with_curves = manifest.exports.run_curves || options.run_curves;
    let index = (with_episodes || with_curves).then(|| store.index()).transpose()?;
    let records = || {
        let runs = design
            .cells
            .iter()
            .enumerate()
            .flat_map(|(place, cell)| design.seeds_of(cell).map(move |seed| (place, cell, seed)));
        runs.filter_map(|(place, cell, seed)| {
            Some(manifest.record(index.as_ref()?, place, seed).transpose()?.map(|record| (cell, seed, record)))
        })
    };
    present(store, study, options, |staging| {
        let names = [
            Some(put(staging, EXPERIMENT_FILE, &manifest.experiment)),
            manifest.tuned.as_ref().map(|text| put(staging, TUNED_FILE, text)),
            with_episodes
                .then(|| put_with(staging, EPISODES_FILE, |file| qsweep_report::write_episodes(&mut records(), file))),
            with_curves.then(|| {
                put_with(staging, RUN_CURVES_FILE, |file| {
                    qsweep_report::write_run_curves(&mut records(), &recorded, file)
                })
            }),
        ];
        names.into_iter().flatten().collect()
    })
}

/// Analyses a study and replaces the outputs, among which are those that `more` writes. The caller holds the lock.
pub(crate) fn present(
    store: &Store,
    study: Study,
    options: &ReportOptions,
    more: impl FnOnce(&Path) -> io::Result<Vec<String>>,
) -> Result<Outcome, Error> {
    let listener = options.listener();
    let pool = thread_pool(options.threads)?;
    let runs: usize = study.cells.iter().map(|cell| cell.runs.len()).sum();
    let say = |text: String| (runs >= MANY_RUNS).then(|| listener.remark(&text));
    say(format!("Analysing {}.", count(runs, "run")));
    let analysis = pool.install(|| Analysis::new(&study));
    say("Writing the tables and figures.".into());

    // The page must give away no absolute path, but one that the user typed as relative is theirs to share.
    let as_typed =
        Some(&store.results).filter(|path| path.is_relative()).map(|path| path.to_string_lossy().replace('\\', "/"));
    let folder = as_typed
        .or_else(|| folders::relative(&store.results, Path::new(".")))
        .map(|path| path.trim_end_matches('/').to_owned());
    let report_options = qsweep_report::Options {
        paper: options.paper || store.has_paper()?,
        folder: folder.filter(|path| path != "."),
    };
    let mut text = String::new();
    let write = |staging: &Path| {
        let report = pool.install(|| qsweep_report::write(&analysis, staging, &report_options))?;
        text = report.text;
        Ok([report.files, more(staging)?].concat())
    };
    let files = store.replace_outputs(write, listener.as_ref())?;
    Ok(Outcome { study: Some(study), text, files, ..Outcome::default() })
}
