//! The same report for results that other tools made.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use qsweep_analysis::Study;
use qsweep_core::Cancel;
use qsweep_core::settings::{Table, nearest};
use qsweep_core::text::{count, distinct, grouped};
use qsweep_logs::Host;

use crate::reporting::{load_cut, present, put};
use crate::store::{Comparison, READING_FILE, Store, is_output};
use crate::training::thread_pool;
use crate::{Error, Listener, Outcome, Registry, ReportOptions};

const PROGRESS_PERIOD: Duration = Duration::from_secs(2);
/// From this size on, reading takes long enough to say that it has begun.
const MANY_BYTES: u64 = 10_000_000;

/// How to read and judge other tools' results.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompareOptions {
    /// The results folder.
    pub out: PathBuf,
    /// How to read the input.
    pub reading: qsweep_logs::Options,
    /// Whether scores and returns are costs.
    pub lower_is_better: bool,
    /// The arm that the others are compared with; by default the first.
    pub baseline: Option<String>,
    /// A difference that is too small to matter.
    pub margin: Option<f64>,
    /// How to write the report.
    pub report: ReportOptions,
    /// Stops the reading from another thread.
    pub cancel: Cancel,
}

impl CompareOptions {
    /// It infers what is beyond doubt.
    pub fn new(out: impl Into<PathBuf>) -> Self {
        Self {
            out: out.into(),
            reading: Default::default(),
            lower_is_better: false,
            baseline: None,
            margin: None,
            report: ReportOptions::default(),
            cancel: Cancel::default(),
        }
    }
}

struct Reader<'a> {
    listener: &'a dyn Listener,
    cancel: &'a Cancel,
    last_word: Mutex<Instant>,
}

impl Host for Reader<'_> {
    fn open_store(&self, folder: &Path, budget: Option<u64>) -> Option<Result<Study, qsweep_logs::Error>> {
        let store = Store::of(folder);
        let is_ours = store.holds_a_sweep() || store.comparison().is_ok_and(|comparison| comparison.is_some());
        is_ours.then(|| load_cut(folder, budget).map_err(|error| qsweep_logs::Error(error.to_string())))
    }

    fn begin(&self, files: usize, bytes: u64) {
        if bytes >= MANY_BYTES {
            self.listener.remark(&format!("Reading {} MB in {}.", bytes / 1_000_000, count(files, "file")));
        }
    }

    fn progress(&self, read: usize, files: usize) -> Result<(), qsweep_logs::Error> {
        if let Some(mut last_word) = self.last_word.try_lock().ok().filter(|last| last.elapsed() > PROGRESS_PERIOD) {
            *last_word = Instant::now();
            self.listener.remark(&format!("Read {} of {}.", grouped(read as f64, 0), count(files, "file")));
        }
        if self.cancel.is_cancelled() { Err(qsweep_logs::Error(String::new())) } else { Ok(()) }
    }
}

/// Reads logs, tables of scores and results folders, and writes the same tables and figures as a sweep. The text
/// starts with how they were read.
pub fn compare(paths: &[PathBuf], options: &CompareOptions, registry: &Registry) -> Result<Outcome, Error> {
    let store = Store::of(&options.out);
    check_out(paths, &store)?;
    let listener = options.report.listener();
    let reader = Reader { listener: listener.as_ref(), cancel: &options.cancel, last_word: Instant::now().into() };
    let read = thread_pool(options.report.threads)?.install(|| qsweep_logs::read(paths, &options.reading, &reader));
    if options.cancel.is_cancelled() {
        return Err(Error::Interrupted);
    }
    let (mut study, reading) = read?;
    apply(options, &mut study)?;
    add_known_facts(&mut study, registry);

    store.claim()?;
    let _turn = store.lock_outputs()?;
    let cells = study.cells.iter().map(|cell| cell.design.clone()).collect();
    let comparison = Comparison { question: study.question.clone(), cells, reading: reading.full };
    let outcome = present(&store, study, &options.report, |staging| {
        put(staging, READING_FILE, &comparison.reading).map(|name| vec![name])
    })?;
    store.set_comparison(&comparison)?;
    Ok(Outcome { text: format!("{}\n{}", reading.short, outcome.text), ..outcome })
}

fn check_out(paths: &[PathBuf], store: &Store) -> Result<(), Error> {
    if store.holds_a_sweep() {
        return Err(Error::bad(store.results.display(), "holds a sweep's results; choose another --out"));
    }
    let folder_of = |path: &PathBuf| {
        let path = path.canonicalize().ok()?;
        if is_output(path.file_name()?.to_str()?) { path.parent().map(Path::to_owned) } else { Some(path) }
    };
    match paths.iter().find(|&path| store.results.canonicalize().is_ok_and(|out| Some(out) == folder_of(path))) {
        Some(path) => {
            Err(Error::bad(path.display(), "the report would be written over this input; choose another --out"))
        }
        None => Ok(()),
    }
}

fn apply(options: &CompareOptions, study: &mut Study) -> Result<(), Error> {
    let arms = distinct(study.cells.iter().map(|cell| cell.design.arm.as_str()));
    if let Some(baseline) = options.baseline.as_ref().filter(|baseline| !arms.contains(&baseline.as_str())) {
        return Err(Error::bad("--baseline", format!("there is no arm `{baseline}`; {}", nearest(baseline, arms))));
    }
    if options.margin.is_some_and(|margin| !(margin > 0.0 && margin.is_finite())) {
        return Err(Error::bad("--margin", "it must be a number above zero"));
    }
    let question = &mut study.question;
    question.lower_is_better |= options.lower_is_better;
    question.baseline = options.baseline.clone().or(question.baseline.take());
    question.margin = options.margin.or(question.margin);
    Ok(())
}

/// A log of a built-in environment's namesake gets that one's bounds and aim, if it holds returns.
fn add_known_facts(study: &mut Study, registry: &Registry) {
    let is_cost = study.question.lower_is_better;
    for cell in study.cells.iter_mut().filter(|cell| cell.design.setting("env.name").is_none()) {
        let design = &mut cell.design;
        let Some(spec) = registry.env(&design.env).ok().and_then(|env| Some(env.kind.make(&Table::new()).ok()?.spec()))
        else {
            continue;
        };
        let holds_returns = !is_cost && design.setting("logged").is_none_or(|logged| logged.starts_with("returns"));
        design.score_bounds = design.score_bounds.or(spec.score_bounds.filter(|_| holds_returns));
        design.aim = design.aim.or(spec.aim);
    }
}
