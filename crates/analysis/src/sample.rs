//! The runs that stand for an arm. The best of a grid's noisy means is too good, so it is scored on other seeds.

use qsweep_stats as stats;

use crate::{Cell, CellDesign, Measure, Run, Study};

/// A cell's runs: all of them, or those that played no part in choosing it.
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    /// The cell.
    pub cell: &'a Cell,
    /// Whether only the odd seeds count, because the even ones chose a cell.
    pub is_held_out: bool,
}

fn is_held_out(run: &Run) -> bool {
    run.seed % 2 == 1
}

impl<'a> Sample<'a> {
    /// All the runs of a cell.
    pub fn whole(cell: &'a Cell) -> Self {
        Self { cell, is_held_out: false }
    }

    /// The cell among those of one arm that did best on the even seeds.
    pub(crate) fn best_of(study: &Study, cells: &'a [Cell]) -> Self {
        let measure = study.measure();
        let sign = if study.prefers_less(measure, &cells[0]) == Some(true) { 1.0 } else { -1.0 };
        // A single seed cannot be split, and gives no interval and no verdict either.
        let has_both = |cell: &Cell| cell.runs.iter().any(is_held_out) && !cell.runs.iter().all(is_held_out);
        let splits = cells.len() > 1 && cells.iter().any(has_both);
        let cost = |cell: &'a Cell| {
            let choosing = cell.runs.iter().filter(|run| !splits || !is_held_out(run));
            let values: Vec<_> = choosing.filter_map(|run| cell.design.value(run, measure)).collect();
            (!values.is_empty()).then(|| (cell, sign * stats::mean(&values)))
        };
        let best = cells.iter().filter_map(cost).min_by(|a, b| a.1.total_cmp(&b.1));
        Self { cell: best.map_or(&cells[0], |(cell, _)| cell), is_held_out: splits }
    }

    /// The cell's design.
    pub fn design(self) -> &'a CellDesign {
        &self.cell.design
    }

    /// The runs, by seed.
    pub fn runs(self) -> impl Iterator<Item = &'a Run> + Clone {
        self.cell.runs.iter().filter(move |run| !self.is_held_out || is_held_out(run))
    }

    /// The number of runs.
    pub fn size(self) -> usize {
        self.runs().count()
    }

    /// The measure of each run that has it.
    pub fn values(self, measure: Measure) -> Vec<f64> {
        self.runs().filter_map(|run| self.design().value(run, measure)).collect()
    }

    /// How many runs solved the task.
    pub fn solved(self) -> usize {
        self.runs().filter(|run| run.get(Measure::Solved) == Some(1.0)).count()
    }

    /// How many diverged.
    pub fn diverged(self) -> usize {
        self.runs().filter(|run| run.diverged == Some(true)).count()
    }

    /// Whether both are of one cell.
    pub fn is_of(self, cell: &Cell) -> bool {
        std::ptr::eq(self.cell, cell)
    }
}
