//! The functions that give a study.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pyo3::prelude::*;
use qsweep::{Analysis, CompareOptions, Error, Listener, Outcome, Plan, Registry, ReportOptions, SweepOptions};

use crate::caller::{Caller, wait_for};
use crate::program::Request;

/// The arguments of a `qsweep.Study`.
#[derive(IntoPyObject)]
pub struct Report {
    folder: PathBuf,
    verdict: String,
    files: Vec<PathBuf>,
    trained: usize,
    reused: usize,
}

impl Report {
    fn new(folder: PathBuf, outcome: Outcome) -> Self {
        Self { folder, verdict: outcome.text, files: outcome.files, trained: outcome.trained, reused: outcome.reused }
    }
}

/// How to write a report, and where to show progress if not on standard error.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Writing {
    threads: Option<NonZeroUsize>,
    paper: bool,
    episodes_csv: bool,
    run_curves: bool,
    display: Option<Py<PyAny>>,
}

impl Writing {
    fn options(self, caller: &Caller) -> ReportOptions {
        let mut options = ReportOptions::default();
        options.threads = self.threads;
        options.paper = self.paper;
        options.episodes_csv = self.episodes_csv;
        options.run_curves = self.run_curves;
        options.listener = self.display.map(|display| Arc::new(caller.relay(display)) as Arc<dyn Listener>);
        options
    }
}

/// The options of the command `compare`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Reading {
    pattern: Option<String>,
    metric: Option<String>,
    columns: Vec<String>,
    budget: Option<u64>,
    lower_is_better: bool,
    baseline: Option<String>,
    margin: Option<f64>,
}

#[pyfunction]
pub fn sweep(py: Python, request: Request, out: Option<PathBuf>, fresh: bool, writing: Writing) -> PyResult<Report> {
    wait_for(py, move |caller| {
        let experiment = request.experiment()?;
        let plan = Plan::new(&experiment, &request.program.registry(caller))?;
        caller.warn(plan.notes());
        let report = writing.options(caller);
        let mut options = SweepOptions::new(out.unwrap_or_else(|| experiment.results_folder()));
        options.fresh = fresh;
        options.cancel = caller.cancel.clone();
        options.threads = report.threads;
        options.paper = report.paper;
        options.episodes_csv = report.episodes_csv;
        options.run_curves = report.run_curves;
        options.listener = report.listener;
        qsweep::sweep(&plan, &options).map(|outcome| Report::new(options.out, outcome))
    })
}

#[pyfunction]
pub fn report(py: Python, folder: PathBuf, writing: Writing) -> PyResult<Report> {
    wait_for(py, move |caller| {
        qsweep::report_with(&folder, &writing.options(caller)).map(|outcome| Report::new(folder, outcome))
    })
}

/// Reports on the runs in `folder`, but into `scratch`. The files in `folder` may be stale, or not ours to replace.
#[pyfunction]
pub fn load(py: Python, folder: PathBuf, scratch: PathBuf) -> PyResult<Report> {
    wait_for(py, move |_| {
        let study = qsweep::load(&folder)?;
        let report = qsweep_report::write(&Analysis::new(&study), &scratch, &Default::default());
        let report = report.map_err(failure_at(&scratch))?;
        let files = report.files.iter().map(|name| scratch.join(name)).collect();
        let reused = study.cells.iter().map(|cell| cell.runs.len()).sum();
        Ok(Report { folder, verdict: report.text, files, trained: 0, reused })
    })
}

#[pyfunction]
pub fn compare(py: Python, paths: Vec<PathBuf>, out: PathBuf, reading: Reading, writing: Writing) -> PyResult<Report> {
    wait_for(py, move |caller| {
        let columns: Result<_, String> = reading.columns.iter().map(|column| column.parse()).collect();
        let mut options = CompareOptions::new(out);
        options.reading.columns = columns.map_err(|cause| Error::BadInput(format!("`columns`: {cause}")))?;
        options.reading.pattern = reading.pattern;
        options.reading.metric = reading.metric;
        options.reading.budget = reading.budget;
        options.lower_is_better = reading.lower_is_better;
        options.baseline = reading.baseline;
        options.margin = reading.margin;
        options.report = writing.options(caller);
        options.cancel = caller.cancel.clone();
        qsweep::compare(&paths, &options, &Registry::default()).map(|outcome| Report::new(options.out, outcome))
    })
}

fn failure_at(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |cause| Error::Failed(format!("{}: {cause}", path.display()))
}
