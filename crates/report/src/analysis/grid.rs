//! An arm's best cell. The best of many noisy means is too good, so it is scored on fresh seeds.

use qsweep_stats::{self as stats, Estimate};

use crate::study::Cell;
use crate::{Run, Study};

/// The cell of one arm's grid that did best on the even seeds.
pub(crate) struct Choice<'a> {
    pub cell: &'a Cell,
    /// How many cells it was chosen from.
    pub candidates: usize,
    /// The main measure's mean on the odd seeds.
    pub held_out: Estimate,
    pub held_out_runs: usize,
}

pub(super) fn is_held_out(run: &Run) -> bool {
    run.seed % 2 == 1
}

pub(super) fn choose(study: &Study) -> Vec<Choice<'_>> {
    let grids = study.environments().flat_map(|cells| cells.chunk_by(|a, b| a.design.arm == b.design.arm));
    grids.filter(|cells| cells.len() > 1).filter_map(|cells| choose_among(study, cells)).collect()
}

fn choose_among<'a>(study: &Study, cells: &'a [Cell]) -> Option<Choice<'a>> {
    let half = |cell: &Cell, held_out: bool| {
        let runs = cell.runs.iter().filter(|run| is_held_out(run) == held_out);
        Some(runs.filter_map(|run| cell.value(run, study.measure)).collect::<Vec<_>>()).filter(|half| !half.is_empty())
    };
    let sign = if study.prefers_less(study.measure, &cells[0].design.env) { 1.0 } else { -1.0 };
    let costs: Vec<_> = cells.iter().filter_map(|cell| Some((cell, sign * stats::mean(&half(cell, false)?)))).collect();
    let &(cell, _) = costs.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
    let scores = half(cell, true)?;
    Some(Choice { cell, candidates: costs.len(), held_out: stats::means(&[&scores])[0], held_out_runs: scores.len() })
}
