//! What an analysis is about: the design of a study, and its runs.

use std::ops::Range;

use qsweep_core::Aim;
use qsweep_core::text::distinct;
use qsweep_stats::{Looks, MISS};

use crate::{CellDesign, Curve, Design, Measure, Quantity, Question, Run, Tuning};

/// Where any cell's name would be longer than this, all names leave out their grids' keys.
const LONGEST_NAME: usize = 40;

/// A design with its runs: all that a report is made from.
#[derive(Clone, Debug)]
pub struct Study {
    /// What it asks.
    pub question: Question,
    /// The seeds that a cell may have; `None` for imported results, which cannot be replayed.
    pub seeds: Option<Range<u64>>,
    /// Environment by environment, and within one, arm by arm.
    pub cells: Vec<Cell>,
    /// How the tuned arms got their settings.
    pub tunings: Vec<Tuning>,
}

/// One arm at one point of its grid in one environment, with its runs.
#[derive(Clone, Debug)]
pub struct Cell {
    /// What it is.
    pub design: CellDesign,
    /// Sorted by seed.
    pub runs: Vec<Run>,
    /// Whether qsweep trained the runs, so that equal seeds mean equal start states and weights.
    pub is_ours: bool,
    /// The curves of an earlier report, where the runs have come without their own.
    pub curves: Vec<Curve>,
}

impl Study {
    /// The sweep with these runs for each cell. Missing runs make its report partial.
    pub fn new(design: Design, runs: Vec<Vec<Run>>) -> Self {
        let mut runs = runs.into_iter();
        let cell = |design| Cell { is_ours: true, ..Cell::new(design, runs.next().unwrap_or_default()) };
        Self {
            question: design.question,
            seeds: Some(design.seeds),
            cells: design.cells.into_iter().map(cell).collect(),
            tunings: design.tunings,
        }
    }

    /// The measure that the verdict is about.
    pub fn measure(&self) -> Measure<'_> {
        Measure::named(&self.question.measure).unwrap_or(Measure::Mean(Quantity::Return))
    }

    /// Every measure that a run could have, the main one first.
    pub fn measures(&self) -> Vec<Measure<'_>> {
        distinct([self.measure()].into_iter().chain(Measure::all(self.recorded())))
    }

    /// The names of all recorded numbers.
    pub fn recorded(&self) -> Vec<&String> {
        distinct(self.cells.iter().flat_map(|cell| &cell.design.recorded))
    }

    /// The cells of each environment.
    pub fn environments(&self) -> impl Iterator<Item = &[Cell]> {
        self.cells.chunk_by(|a, b| a.design.env == b.design.env)
    }

    /// Whether there is more than one environment.
    pub fn has_several_environments(&self) -> bool {
        self.environments().nth(1).is_some()
    }

    /// Whether there is more than one arm. If there is not, its grid's cells are what is compared.
    pub fn has_several_arms(&self) -> bool {
        self.cells.iter().any(|cell| cell.design.arm != self.cells[0].design.arm)
    }

    /// The seeds that `cell` should have.
    pub fn seeds_of(&self, cell: &Cell) -> Option<Range<u64>> {
        self.seeds.as_ref().map(|seeds| cell.design.seeds_within(seeds))
    }

    /// Whether `cell` has fewer runs than the sweep asked for.
    pub fn lacks_runs(&self, cell: &Cell) -> bool {
        self.seeds_of(cell).is_some_and(|seeds| (cell.runs.len() as u64) < seeds.end.saturating_sub(seeds.start))
    }

    /// How many times the study was allowed to look at its results and stop.
    pub fn looks(&self) -> usize {
        self.question.settles_within.map_or(1, |most| Looks::up_to(most).counts().len())
    }

    /// The chance of a miss that an interval may have, so as to be a 95% interval after all those looks.
    pub(crate) fn miss(&self) -> f64 {
        self.question.settles_within.map_or(MISS, |most| Looks::up_to(most).miss())
    }

    /// Whether less of `measure` is better in `cell`; `None` for the length of episodes in a task with no aim.
    pub fn prefers_less(&self, measure: Measure, cell: &Cell) -> Option<bool> {
        self.question.prefers_less(measure, &cell.design)
    }

    /// Whether the names of cells leave out their grids' keys.
    pub fn has_short_names(&self) -> bool {
        let is_long = |design: &CellDesign| design.grid.len() > 1 && design.label.len() > LONGEST_NAME;
        self.cells.iter().any(|cell| is_long(&cell.design))
    }
}

impl Question {
    /// See [`Study::prefers_less`].
    pub fn prefers_less(&self, measure: Measure, cell: &CellDesign) -> Option<bool> {
        let is_main = || measure.quantity() == Measure::named(&self.measure).and_then(Measure::quantity);
        match measure.quantity() {
            Some(Quantity::Length) => cell.aim.map(|aim| aim == Aim::Goal),
            Some(_) => Some(self.lower_is_better && is_main()),
            None => Some(measure.is_time() || (measure == Measure::Score && self.lower_is_better)),
        }
    }
}

impl Cell {
    /// Another tool's cell. A mean of episodes that some run lacks is taken from all, since the rest are no fair
    /// sample: where runs stop on solving, they are the ones that failed.
    pub fn new(design: CellDesign, mut runs: Vec<Run>) -> Self {
        runs.sort_by_key(|run| run.seed);
        for measure in Measure::all(&design.recorded).filter(|measure| measure.quantity().is_some()) {
            let having = runs.iter().filter(|run| run.get(measure).is_some()).count();
            if 0 < having && having < runs.len() {
                runs.iter_mut().for_each(|run| run.set(measure, f64::NAN));
            }
        }
        Self { design, runs, is_ours: false, curves: Vec::new() }
    }
}

impl CellDesign {
    /// The measure as it is summarised: an unsolved run takes the full budget to solve.
    pub fn value(&self, run: &Run, measure: Measure) -> Option<f64> {
        if !measure.is_time() {
            return run.get(measure);
        }
        let is_defined = self.solvable && measure == Measure::time_to_solve(self.budget);
        is_defined.then(|| run.get(measure).unwrap_or(self.budget.amount() as f64))
    }
}
