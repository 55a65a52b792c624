//! What a report is about: the design of a study, and its runs.

use std::ops::Range;

use qsweep_core::{Budget, Level};
use serde::{Deserialize, Serialize};

use crate::Run;
use crate::analysis::Curve;
use crate::measure::Measure;

/// A sweep without its runs. It is stored with them, so a change to it needs a new store format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Design {
    /// The question.
    pub title: String,
    /// The column of `runs.csv` that the verdict is about; one of [`measures`](crate::measures).
    pub measure: String,
    /// The seeds that every cell should have.
    pub seeds: Range<u64>,
    /// The cells: environment by environment, and within one in the order of the file.
    pub cells: Vec<CellDesign>,
}

/// One arm at one point of its grid, in one environment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CellDesign {
    /// The environment's name.
    pub env: String,
    /// The arm's name in the file.
    pub arm: String,
    /// The cell's name in the `arm` column and for `--arm`: `arm`, or `arm[key=value,key=value]` on a grid.
    pub label: String,
    /// The grid's keys with this cell's values, as text; empty without a grid.
    pub grid: Vec<(String, String)>,
    /// Every resolved setting as text, `algorithm` first; some keys start with `env.` or `run.`.
    pub settings: Vec<(String, String)>,
    /// How long a run may train.
    pub budget: Budget,
    /// Whether episodes can be successes at all; if not, `solved` and time to solve mean nothing.
    pub solvable: bool,
    /// Whether a run ends once solved.
    pub stop_when_solved: bool,
    /// What the learning curve plots.
    pub level: Level,
    /// A poor and an ideal return, for scores across environments.
    pub score_bounds: Option<[f64; 2]>,
    /// What others have reported for this cell.
    pub published: Vec<Published>,
}

impl CellDesign {
    /// `arm[value,value]`, which tables show in place of a long label.
    pub fn short_label(&self) -> String {
        let values: Vec<_> = self.grid.iter().map(|(_, value)| value.as_str()).collect();
        format!("{}[{}]", self.arm, values.join(","))
    }
}

/// Results that someone else reported.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Published {
    /// Where they come from.
    pub source: String,
    /// The column of `runs.csv` that they correspond to.
    pub measure: String,
    /// Their mean.
    pub mean: f64,
    /// The number of runs behind the mean.
    pub runs: usize,
    /// The single runs, if the source lists them.
    pub values: Vec<f64>,
}

/// A design with its runs: all that a report is made from.
#[derive(Debug)]
pub struct Study {
    pub(crate) title: String,
    pub(crate) measure: Measure,
    /// The seeds that every cell should have; `None` for imported results, which cannot be replayed.
    pub(crate) seeds: Option<Range<u64>>,
    /// Environment by environment.
    pub(crate) cells: Vec<Cell>,
    /// Whether scores and returns are costs.
    pub(crate) lower_is_better: bool,
    /// What the reader must know about how imported results were read.
    pub(crate) notes: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Cell {
    pub design: CellDesign,
    /// What people are shown: the label, without the grid's keys where they make it too long.
    pub name: String,
    /// Sorted by seed.
    pub runs: Vec<Run>,
    /// Whether qsweep trained the runs, so that equal seeds mean equal start states and weights.
    pub ours: bool,
    /// The curves of an earlier report, where the runs have come without their own.
    pub curves: Vec<Curve>,
}

impl Study {
    /// The study with these runs for each cell, sorted by seed. Missing runs make its report partial.
    pub fn new(design: Design, runs: Vec<Vec<Run>>) -> Self {
        let mut runs = runs.into_iter();
        let cell = |design| Cell { runs: runs.next().unwrap_or_default(), ours: true, ..Cell::new(design) };
        Self {
            title: design.title,
            measure: Measure::named(&design.measure).unwrap_or(Measure::MeanReturn),
            seeds: Some(design.seeds),
            cells: named(design.cells.into_iter().map(cell).collect()),
            lower_is_better: false,
            notes: Vec::new(),
        }
    }

    /// Gives imported environments that lack them a poor and an ideal return, by name, so that their
    /// scores can be pooled.
    pub fn with_score_bounds(mut self, bounds: impl Fn(&str) -> Option<[f64; 2]>) -> Self {
        for Cell { design, .. } in self.cells.iter_mut().filter(|_| !self.lower_is_better) {
            design.score_bounds = design.score_bounds.or_else(|| bounds(&design.env));
        }
        self
    }

    /// The cells of each environment.
    pub(crate) fn environments(&self) -> impl Iterator<Item = &[Cell]> {
        self.cells.chunk_by(|a, b| a.design.env == b.design.env)
    }

    /// Whether `cell` has fewer runs than the sweep asked for.
    pub(crate) fn lacks_runs(&self, cell: &Cell) -> bool {
        self.seeds.as_ref().is_some_and(|seeds| (cell.runs.len() as u64) < seeds.end.saturating_sub(seeds.start))
    }

    /// Whether less of `measure` is better. Long episodes are good where they earn the return, as in
    /// CartPole, and bad where the task is to finish.
    pub(crate) fn prefers_less(&self, measure: Measure, env: &str) -> bool {
        if !measure.is_length() {
            return measure.is_time() || (measure.is_return() && self.lower_is_better);
        }
        let pays_per_step = |run: &Run| match (run.get(Measure::MeanReturn), run.get(Measure::MeanLength)) {
            (Some(earned), Some(length)) => earned >= 0.999 * length,
            _ => false,
        };
        let mut cells = self.cells.iter().filter(|cell| cell.design.env == env);
        cells.any(|cell| cell.design.level == Level::Length || !cell.runs.first().is_none_or(pays_per_step))
    }
}

/// `cells` with their names set.
pub(crate) fn named(mut cells: Vec<Cell>) -> Vec<Cell> {
    const LONGEST_LABEL: usize = 40;
    let long = cells.iter().map(|cell| &cell.design).filter(|design| design.label.len() > LONGEST_LABEL);
    let long = distinct(long.map(|design| design.arm.clone()));
    for Cell { design, name, .. } in &mut cells {
        let shorten = design.grid.len() > 1 && long.contains(&design.arm);
        *name = if shorten { design.short_label() } else { design.label.clone() };
    }
    cells
}

impl Cell {
    /// Without runs, and not yet [`named`].
    pub fn new(design: CellDesign) -> Self {
        Self { design, name: String::new(), runs: Vec::new(), ours: false, curves: Vec::new() }
    }

    /// The measure as it is summarised: an unsolved run takes the full budget to solve.
    pub fn value(&self, run: &Run, measure: Measure) -> Option<f64> {
        if !measure.is_time() {
            return run.get(measure);
        }
        let defined = self.design.solvable && measure == Measure::time_to_solve(self.design.budget);
        defined.then(|| run.get(measure).unwrap_or(self.design.budget.amount() as f64))
    }

    pub fn values(&self, measure: Measure) -> Vec<f64> {
        self.runs.iter().filter_map(|run| self.value(run, measure)).collect()
    }

    pub fn solved(&self) -> usize {
        self.runs.iter().filter(|run| run.get(Measure::Solved) == Some(1.0)).count()
    }

    pub fn diverged(&self) -> usize {
        self.runs.iter().filter(|run| run.diverged == Some(true)).count()
    }
}

/// The distinct items, in the order in which they first appear.
pub(crate) fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}
