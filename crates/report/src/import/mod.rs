//! Results made elsewhere, read into a [`Study`] so that they go through the same analysis.

mod monitor;
mod number;
mod results;
mod sheet;
mod table;

use std::path::{Path, PathBuf};

use qsweep_core::{Budget, Episode, Level, RunRecord};

use crate::measure::Measure;
use crate::study::{Cell, distinct, named};
use crate::text::numbers::grouped;
use crate::text::{count, list};
use crate::{CellDesign, Error, Run, Study};
use sheet::Sheet;

/// One arm in one environment, as one path has it.
struct Found {
    cell: Cell,
    /// Runs that cannot be digested before the budget is known.
    logs: Vec<Log>,
    /// The measure that its source is about.
    measure: Measure,
    notes: Vec<String>,
    source: usize,
}

/// A run's episodes.
struct Log {
    seed: u64,
    record: RunRecord,
    has_lengths: bool,
}

/// How much has been read.
#[derive(Default)]
struct Tally {
    cells: usize,
    runs: usize,
    episodes: usize,
}

impl Tally {
    fn check(&self) -> Result<(), &'static str> {
        match self {
            Self { cells: 1001.., .. } => Err("there are more than 1000 arms, counting each once per environment"),
            Self { runs: 1_000_001.., .. } => Err("there are more than 1,000,000 runs"),
            Self { episodes: 20_000_001.., .. } => Err("there are more than 20,000,000 episodes"),
            _ => Ok(()),
        }
    }
}

impl Found {
    fn new(env: &str, arm: &str) -> Self {
        let design = CellDesign {
            env: env.into(),
            arm: arm.into(),
            label: arm.into(),
            grid: Vec::new(),
            settings: Vec::new(),
            budget: Budget::Episodes(0),
            solvable: false,
            stop_when_solved: false,
            level: Level::Return,
            score_bounds: None,
            published: Vec::new(),
        };
        Self { cell: Cell::new(design), logs: Vec::new(), measure: Measure::FinalReturn, notes: Vec::new(), source: 0 }
    }
}

fn episode(length: u32, total_reward: f64) -> Episode {
    Episode { length, total_reward, success: false, td_loss: None, largest_value: None }
}

/// What a user would call the file or folder.
fn name_of(path: &Path) -> String {
    let whole = if path.file_name().is_some() { std::path::absolute(path) } else { path.canonicalize() };
    let whole = whole.unwrap_or_else(|_| path.into());
    let name = match monitor::prefix(path) {
        _ if path.is_dir() => whole.file_name(),
        Some(prefix) if !prefix.is_empty() && prefix.parse::<u64>().is_err() => return prefix,
        None if !path.ends_with("runs.csv") => whole.file_stem(),
        _ => whole.parent().and_then(Path::file_name),
    };
    name.map_or_else(|| path.display().to_string(), |name| name.to_string_lossy().into())
}

impl Study {
    /// Reads CSV files with a row per run or per episode, Stable-Baselines3 monitor folders, and
    /// results folders. `lower_is_better` says that their scores and returns are costs.
    pub fn import(paths: &[PathBuf], lower_is_better: bool) -> Result<Self, Error> {
        let (mut found, mut tally, mut read) = (Vec::new(), Tally::default(), Vec::new());
        for (source, path) in paths.iter().enumerate() {
            let table = Some(path.join("runs.csv")).filter(|runs| runs.is_file()).unwrap_or_else(|| path.clone());
            let identity = table.canonicalize().unwrap_or_else(|_| table.clone());
            if read.contains(&identity) {
                return Err(Error::in_file(path, "the path is given twice"));
            }
            read.push(identity);
            let cells = read_path(&table, paths.len() > 1, &mut tally)?;
            if cells.is_empty() {
                return Err(Error::in_file(&table, "there are no rows under the header"));
            }
            found.extend(cells.into_iter().map(|cell| Found { source, ..cell }));
        }
        arrange(&mut found, paths)?;
        for found in found.chunk_by_mut(|a, b| a.cell.design.env == b.cell.design.env) {
            digest_logs(found);
        }
        Ok(Self {
            title: format!("Comparison of {}", list(distinct(found.iter().map(|found| &found.cell.design.arm)), 4)),
            measure: common_measure(&found, paths)?,
            seeds: None,
            lower_is_better,
            notes: distinct(found.iter().flat_map(|found| &found.notes).cloned()),
            cells: named(found.into_iter().map(|found| found.cell).collect()),
        })
    }
}

fn read_path(path: &Path, among_others: bool, tally: &mut Tally) -> Result<Vec<Found>, Error> {
    if path.is_dir() || monitor::prefix(path).is_some() {
        return monitor::read(path, among_others, tally);
    }
    let sheet = Sheet::open(path, &[table::ARM, table::VALUE])?;
    if sheet.column(&["budget_unit"])?.is_some() { results::read(&sheet, tally) } else { table::read(&sheet, tally) }
}

/// Sorts the cells by environment, and tells apart arms that several paths call the same.
fn arrange(found: &mut [Found], paths: &[PathBuf]) -> Result<(), Error> {
    let envs = distinct(found.iter().map(|found| found.cell.design.env.clone()).filter(|env| !env.is_empty()));
    for found in found.iter_mut().filter(|found| found.cell.design.env.is_empty()) {
        match &envs[..] {
            [] => {}
            [only] => found.cell.design.env.clone_from(only),
            _ => {
                return Err(Error::in_file(
                    &paths[found.source],
                    "no environment is named here, but several are elsewhere",
                ));
            }
        }
    }
    found.sort_by_key(|found| envs.iter().position(|env| *env == found.cell.design.env));
    let clashes = |one: &Found, other: &Found| {
        let (ours, theirs) = (&one.cell.design, &other.cell.design);
        !std::ptr::eq(one, other) && ours.env == theirs.env && ours.label == theirs.label
    };
    let clashing = found.iter().filter(|one| found.iter().any(|other| clashes(one, other)));
    let clashing = distinct(clashing.map(|one| (one.source, one.cell.design.arm.clone())));
    let names: Vec<_> = paths.iter().map(|path| name_of(path)).collect();
    let unique = distinct(&names).len() == names.len();
    for Found { cell: Cell { design, .. }, source, .. } in found.iter_mut() {
        if clashing.contains(&(*source, design.arm.clone())) {
            let prefix = if unique { names[*source].clone() } else { paths[*source].display().to_string() };
            (design.arm, design.label) = (format!("{prefix}/{}", design.arm), format!("{prefix}/{}", design.label));
        }
    }
    match found.iter().find(|one| found.iter().any(|other| clashes(one, other))) {
        Some(one) => {
            Err(Error::in_file(&paths[one.source], format!("two arms are called `{}`", one.cell.design.label)))
        }
        None => Ok(()),
    }
}

/// Turns one environment's logs into runs. Their budget is the longest of them, in whichever of
/// episodes and steps they agree on more.
fn digest_logs(found: &mut [Found]) {
    let logs = || found.iter().flat_map(|found| &found.logs);
    let episodes: Vec<u64> = logs().map(|log| log.record.episodes.len() as u64).collect();
    let steps: Vec<u64> =
        logs().map(|log| log.record.episodes.iter().map(|episode| u64::from(episode.length)).sum()).collect();
    let longest = |sizes: &[u64]| sizes.iter().copied().max().unwrap_or(0);
    let evenness = |sizes: &[u64]| sizes.iter().sum::<u64>() as f64 / longest(sizes) as f64;
    let by_steps = logs().all(|log| log.has_lengths) && evenness(&steps) > evenness(&episodes);
    let (budget, sizes) = if by_steps {
        (Budget::Steps(longest(&steps)), steps)
    } else {
        (Budget::Episodes(longest(&episodes)), episodes)
    };
    let short = sizes.iter().filter(|&&size| (size as f64) < 0.9 * budget.amount() as f64).count();
    for Found { cell, logs, notes, .. } in found {
        for Log { seed, record, has_lengths } in logs.drain(..) {
            cell.design.budget = budget;
            let mut run = Run::new(seed, &record, &cell.design);
            (run.diverged, run.updates, run.steps) = (None, None, run.steps.filter(|_| has_lengths));
            if !has_lengths {
                [Measure::MeanLength, Measure::FinalLength].into_iter().for_each(|measure| run.set(measure, f64::NAN));
            }
            cell.runs.push(run);
        }
        cell.runs.sort_by_key(|run| run.seed);
        if short > 0 {
            let place = if cell.design.env.is_empty() { String::new() } else { format!(" on {}", cell.design.env) };
            notes.push(format!(
                "The longest run{place} has {} {}; the mean of the last ten episodes stands in for the rest of {} \
                 that ended well short of it.",
                grouped(budget.amount() as f64, 0),
                budget.unit(),
                count(short, "run"),
            ));
        }
    }
}

/// The first of the sources' own measures that they all have, or else the final return.
fn common_measure(found: &[Found], paths: &[PathBuf]) -> Result<Measure, Error> {
    let has = |found: &Found, measure| found.measure == measure || !found.cell.values(measure).is_empty();
    let wishes = distinct(found.iter().map(|found| found.measure).chain([Measure::FinalReturn]));
    let lacking = |measure| found.iter().find(|found| !has(found, measure));
    match (wishes.iter().find(|&&measure| lacking(measure).is_none()), lacking(wishes[0])) {
        _ if found.is_empty() => Err(Error::input("there is nothing to compare")),
        (None, Some(other)) => Err(Error::input(format!(
            "{} gives `{}` and {} gives `{}`, which cannot be compared; if the scores are returns, call their column what they are: `final_return`, `evaluation_return` or `mean_return`",
            paths[found[0].source].display(),
            found[0].measure.column(),
            paths[other.source].display(),
            other.measure.column(),
        ))),
        (common, _) => Ok(common.copied().unwrap_or(wishes[0])),
    }
}
