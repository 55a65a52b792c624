//! A `runs.csv` of ours, with the main measure and the curves from the files beside it.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use qsweep_core::{Budget, Level};
use qsweep_stats::Estimate;

use super::sheet::{Column, Row, Sheet};
use super::{Found, Tally};
use crate::analysis::{Curve, CurveKind, Point};
use crate::csv_files::RUN_COLUMNS;
use crate::measure::Measure;
use crate::{CellDesign, Error, Run};

type Places = HashMap<(String, String), usize>;

pub(super) fn read(sheet: &Sheet, tally: &mut Tally) -> Result<Vec<Found>, Error> {
    let (mut found, places) = read_runs(sheet, tally)?;
    let beside =
        |name| Some(sheet.path.with_file_name(name)).filter(|path| sheet.path.ends_with("runs.csv") && path.is_file());
    let (measure, partial) = beside("summary.csv").map_or(Ok((None, false)), |path| read_summary(&path))?;
    let solvable: HashSet<_> =
        found.iter().filter(|found| found.cell.solved() > 0).map(|found| found.cell.design.env.clone()).collect();
    for Found { cell, measure: main, notes, .. } in &mut found {
        let has_scores = cell.runs.iter().any(|run| run.get(Measure::Score).is_some());
        *main = measure.unwrap_or(if has_scores { Measure::Score } else { Measure::MeanReturn });
        cell.design.solvable = solvable.contains(&cell.design.env) || main.is_time() || *main == Measure::Solved;
        cell.design.stop_when_solved = cell.values(Measure::SuccessAfterSolving).is_empty();
        if !cell.design.solvable {
            cell.runs.iter_mut().for_each(|run| run.set(Measure::Solved, f64::NAN));
        }
        notes
            .extend(partial.then(|| {
                format!("PARTIAL: {} comes from an unfinished sweep, and may flatter.", sheet.path.display())
            }));
    }
    if let Some(path) = beside("curves.csv") {
        read_curves(&path, &mut found, &places)?;
    }
    Ok(found)
}

fn read_runs(sheet: &Sheet, tally: &mut Tally) -> Result<(Vec<Found>, Places), Error> {
    let columns = RUN_COLUMNS.iter().map(|name| sheet.required(&[name])).collect::<Result<Vec<_>, _>>()?;
    let &[env, arm, seed, solved, diverged, episodes, steps, updates, amount, unit] = &columns[..] else {
        unreachable!()
    };
    let mut measures = Vec::new();
    for measure in Measure::ALL.into_iter().filter(|&measure| measure != Measure::Solved) {
        measures.push((measure, sheet.column(&[measure.column()])?.map(|column| sheet.numbers(column))));
    }
    let (mut found, mut places, mut seen) = (Vec::<Found>::new(), Places::new(), HashSet::new());
    sheet.for_each_row(|row| {
        let mut run = Run::blank(row.count(seed, u64::MAX)?);
        run.diverged = row.flag(Some(diverged))?;
        run.episodes = row.optional_count(Some(episodes))?;
        run.steps = row.optional_count(Some(steps))?;
        run.updates = row.optional_count(Some(updates))?;
        run.set(Measure::Solved, row.flag(Some(solved))?.map_or(f64::NAN, |solved| u8::from(solved).into()));
        for &(measure, numbers) in &measures {
            run.set(measure, row.optional_number(numbers)?.unwrap_or(f64::NAN));
        }
        let budget = match (row.optional_count(Some(amount))?, row.field(unit)) {
            (Some(amount), "episodes") => Budget::Episodes(amount),
            (Some(amount), "steps") => Budget::Steps(amount),
            (None, "") => Budget::Episodes(0),
            _ => return Err(row.error("the budget needs an amount, and `episodes` or `steps` for its unit")),
        };
        if (run.get(Measure::Solved) == Some(1.0)) != run.get(Measure::time_to_solve(budget)).is_some() {
            return Err(row.error("a run has a time to solve if it solved, and only then"));
        }
        row.name(arm)?;
        let place = *places.entry((row.exact(env).into(), row.exact(arm).into())).or_insert_with_key(|(env, arm)| {
            let mut new = Found::new(env, arm);
            (new.cell.design.budget, new.cell.ours) = (budget, run.updates.is_some());
            restore_grid(&mut new.cell.design, sheet, row);
            found.push(new);
            tally.cells += 1;
            found.len() - 1
        });
        let cell = &mut found[place].cell;
        let lacks = |measure: Measure| {
            cell.runs.first().is_some_and(|first| first.get(measure).is_some() != run.get(measure).is_some())
        };
        if let Some(measure) =
            Measure::ALL.into_iter().find(|&m| !m.is_time() && m != Measure::SuccessAfterSolving && lacks(m))
        {
            return Err(row.error(format!("the {} is empty in this row or in the arm's first", measure.column())));
        }
        if !seen.insert((place, run.seed)) || cell.design.budget != budget {
            return Err(row.error("an earlier row of this arm has the same seed, or another budget"));
        }
        cell.runs.push(run);
        tally.runs += 1;
        tally.check().map_err(|limit| row.error(limit))
    })?;
    if sheet.path.ends_with("runs.csv") && !sheet.text.ends_with('\n') {
        return Err(sheet.error_at(sheet.text.len(), "the last line has no end, so the file may have been cut short"));
    }
    Ok((found, places))
}

/// Splits a label such as `arm[key=value]`, where the row's own columns bear that out.
fn restore_grid(design: &mut CellDesign, sheet: &Sheet, row: &Row) {
    let pairs =
        sheet.header.iter().enumerate().map(|(place, key)| (key.trim_start_matches("grid."), row.exact(Column(place))));
    let start = |key, value| ['[', ','].iter().find_map(|before| design.label.find(&format!("{before}{key}={value}")));
    let mut grid: Vec<_> = pairs.filter_map(|(key, value)| Some((start(key, value)?, key, value))).collect();
    grid.sort_unstable();
    let suffix =
        format!("[{}]", grid.iter().map(|(_, key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(","));
    if let Some(arm) = design.label.strip_suffix(&suffix).filter(|_| !grid.is_empty()) {
        design.arm = arm.into();
        design.grid = grid.into_iter().map(|(_, key, value)| (key.into(), value.into())).collect();
    }
}

/// The main measure, which comes first, and whether the sweep was partial.
fn read_summary(path: &Path) -> Result<(Option<Measure>, bool), Error> {
    let sheet = Sheet::open(path, &[&["measure"]])?;
    let (measure, note, mut main, mut partial) =
        (sheet.required(&["measure"])?, sheet.required(&["note"])?, None, false);
    sheet.for_each_row(|row| {
        main = main.or(Measure::named(row.field(measure)));
        partial |= row.field(note).contains("partial");
        Ok(())
    })?;
    Ok((main, partial))
}

fn read_curves(path: &Path, found: &mut [Found], places: &Places) -> Result<(), Error> {
    let sheet = Sheet::open(path, &[&["curve"]])?;
    let column = |name| sheet.required(&[name]);
    let (env, arm, name, statistic, runs) =
        (column("env")?, column("arm")?, column("curve")?, column("statistic")?, column("n")?);
    let (position, levels) =
        (sheet.numbers(column("position")?), [column("estimate")?, column("low")?, column("high")?]);
    sheet.for_each_row(|row| {
        let Some(&place) = places.get(&(row.exact(env).into(), row.exact(arm).into())) else { return Ok(()) };
        let cell = &mut found[place].cell;
        // Curves of other runs than those in runs.csv, as after rows were deleted, are left out.
        if row.count(runs, u64::MAX)? != cell.runs.len() as u64 {
            return Ok(());
        }
        if row.field(name) == "length" {
            cell.design.level = Level::Length;
        }
        let is_named = |kind: &CurveKind| kind.columns(cell.design.level) == [row.field(name), row.field(statistic)];
        let kind = CurveKind::ALL
            .into_iter()
            .find(is_named)
            .ok_or_else(|| row.error("no curve has this name and statistic"))?;
        // These may be infinite, unlike any other number that is read.
        let [value, low, high] =
            levels.map(|column| row.field(column).parse::<f64>().ok().filter(|level| !level.is_nan()));
        let value = value.ok_or_else(|| row.error("the estimate is not a number"))?;
        let point = Point {
            position: row.number(position)?,
            level: Estimate { value, interval: low.zip(high).map(Into::into) },
        };
        match cell.curves.iter_mut().find(|curve| curve.kind == kind) {
            Some(curve) => curve.points.push(point),
            None => cell.curves.push(Curve { kind, points: vec![point] }),
        }
        Ok(())
    })
}
