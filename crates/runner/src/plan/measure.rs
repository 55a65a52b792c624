//! The measure that an experiment is about, and whether its cells can give it.

use qsweep_analysis::{Measure, Quantity};
use qsweep_core::Level;
use qsweep_core::settings::nearest;
use qsweep_core::text::distinct;

use super::Cell;
use super::keys::look_up;
use crate::{Error, Experiment};

/// The column of this name.
pub(super) fn find(name: &str, recorded: &[String]) -> Result<String, String> {
    let all: Vec<_> =
        Measure::all(recorded).filter(|&measure| measure != Measure::Score).map(Measure::column).collect();
    let found =
        all.iter().find(|column| *column == name).or(all.iter().find(|column| column.eq_ignore_ascii_case(name)));
    found.cloned().ok_or_else(|| format!("unknown measure `{name}`; {}", nearest(name, all.iter().map(String::as_str))))
}

/// Why the runs of `cell` have no such measure, and the cure, if they have not.
pub(super) fn lacking(cell: &Cell, column: &str) -> Option<String> {
    let measure = Measure::named(column)?;
    let unit = cell.protocol.budget.unit();
    let arm = cell.in_words();
    Some(match (measure, &cell.why_no_success) {
        (_, Some(why)) if measure.needs_success() => format!("{arm} has no successes: {why}"),
        _ if measure.is_time() && measure != Measure::time_to_solve(cell.protocol.budget) => {
            format!("{arm} has a budget in {unit}, so its time to solve is `{unit}_to_solve`")
        }
        (Measure::Evaluation(_), _) if cell.protocol.evaluate_every.is_none() => {
            format!("{arm} is never evaluated; set `run.evaluate_every_{unit}`")
        }
        _ if measure.needs_whole_budget() && cell.protocol.stop_when_solved => format!(
            "{arm} stops when solved, so it never plays the episodes that `{column}` needs; set \
             `run.stop_when_solved = false`, or measure `{unit}_to_solve`"
        ),
        _ => match measure.quantity()? {
            Quantity::Recorded(name) if !cell.design.recorded.iter().any(|own| own == name) => {
                format!("{arm} does not record `{name}`; add it to `env.record`")
            }
            _ => return None,
        },
    })
}

pub(super) fn choose(experiment: &Experiment, cells: &[&Cell]) -> Result<String, Error> {
    let Some(node) = experiment.root.get("measure") else {
        let measure = if cells.iter().any(|cell| cell.protocol.stop_when_solved) {
            Measure::time_to_solve(cells[0].protocol.budget)
        } else if cells.iter().all(|cell| cell.design.level == Level::Length) {
            Measure::Mean(Quantity::Length)
        } else {
            Measure::Mean(Quantity::Return)
        };
        let refuse = |why| {
            Error::bad(
                &experiment.root.place,
                format!("runs that stop on solving can be compared only by `{}`, but {why}", measure.column()),
            )
        };
        return cells
            .iter()
            .find_map(|cell| lacking(cell, &measure.column()))
            .map_or(Ok(measure.column()), |why| Err(refuse(why)));
    };
    let recorded = distinct(cells.iter().flat_map(|cell| cell.design.recorded.iter().cloned()));
    let column = look_up(node, "measure", |name| find(name, &recorded))?;
    let is_length = Measure::named(&column).and_then(Measure::quantity) == Some(Quantity::Length);
    let aimless = cells.iter().find(|cell| is_length && cell.design.aim.is_none()).map(|cell| {
        format!(
            "{} does not say whether long episodes are good; set `env.aim` to \"goal\" or \"survive\"",
            cell.design.env
        )
    });
    cells
        .iter()
        .find_map(|cell| lacking(cell, &column))
        .or(aimless)
        .map_or(Ok(column), |why| Err(node.refuse("measure", why)))
}
