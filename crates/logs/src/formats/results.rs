//! A results folder of ours: its stored runs, or else its `runs.csv` with the files beside that.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::Path;

use qsweep_analysis::{Cell, CellDesign, Curve, CurveKind, Estimate, Measure, Point, Quantity, Question, Run, Study};
use qsweep_core::settings::nearest;
use qsweep_core::text::distinct;
use qsweep_core::{Budget, Level};

use crate::arrange::{MOST_CELLS, MOST_RUNS, too_many};
use crate::sheet::{Column, Row, Sheet};
use crate::{Error, Found, Host, Options};

const RUNS_FILE: &str = "runs.csv";
/// The column that no other table has.
const MARK: &str = "budget_unit";

type Places = HashMap<(String, String), usize>;

/// The study at `path`, if it is such a folder or such a file.
pub fn open(path: &Path, options: &Options, host: &dyn Host) -> Result<Option<Study>, Error> {
    let table = if path.is_dir() { path.join(RUNS_FILE) } else { path.into() };
    let study = match host.open_store(path, options.budget) {
        Some(study) => study?,
        None if !has_mark(&table) => return Ok(None),
        None if options.budget.is_some() => {
            return Err(Error::in_file(&table, "`--budget` cannot cut a run that is one row"));
        }
        None => read(&table)?,
    };
    let measure =
        options.wanted_metric().filter(|name| study.measures().iter().any(|measure| measure.column() == *name));
    let measure = measure.map_or_else(|| study.question.measure.clone(), String::from);
    Ok(Some(Study { question: Question { measure, ..study.question }, ..study }))
}

/// Where there are only results folders, refuses the options that would have no effect.
pub fn check_options(found: &[Found], options: &Options) -> Result<(), Error> {
    let Some(first) = found.first() else { return Ok(()) };
    let cause = match options.wanted_metric() {
        Some(name) if found.iter().all(|found| found.measure != name) => {
            let is_known = |measure: &Measure| first.cell.runs.iter().any(|run| run.get(*measure).is_some());
            let known = Vec::from_iter(Measure::all(&first.cell.design.recorded).filter(is_known).map(Measure::column));
            format!("there is no measure `{name}`; {}", nearest(name, known.iter().map(String::as_str)))
        }
        _ if options.pattern.is_some() => "a results folder names its own arms, so `--pattern` has no use".into(),
        _ => return Ok(()),
    };
    Err(Error::in_file(&first.files[0], cause))
}

fn has_mark(table: &Path) -> bool {
    let mut start = Vec::new();
    let _ = std::fs::File::open(table).and_then(|file| file.take(1 << 12).read_to_end(&mut start));
    // Without its zeros, UTF-16 spells the mark as UTF-8 does.
    start.retain(|&byte| byte != 0);
    String::from_utf8_lossy(&start).to_lowercase().contains(MARK)
}

fn read(path: &Path) -> Result<Study, Error> {
    let sheet = Sheet::open(path, &[MARK])?;
    let (mut cells, places) = read_runs(&sheet)?;
    if cells.is_empty() {
        return Err(Error::in_file(path, "there are no rows under the header"));
    }
    let beside = |name| Some(path.with_file_name(name)).filter(|other| path.ends_with(RUNS_FILE) && other.is_file());
    let Summary { measure, is_partial, mut solvable } =
        beside("summary.csv").map_or(Ok(Summary::default()), |path| read_summary(&path))?;
    let has_scores = cells[0].runs[0].get(Measure::Score).is_some();
    let measure = measure.unwrap_or_else(|| if has_scores { "score" } else { "mean_return" }.into());
    let has_solved = |cell: &&Cell| cell.runs.iter().any(|run| run.get(Measure::Solved) == Some(1.0));
    solvable.extend(cells.iter().filter(has_solved).map(|cell| cell.design.env.clone()));
    for Cell { design, runs, .. } in &mut cells {
        design.solvable = (solvable.contains(&design.env) && runs[0].get(Measure::Solved).is_some())
            || Measure::named(&measure).is_some_and(Measure::needs_success);
        let stopped_early = |run: &Run| {
            let length = if matches!(design.budget, Budget::Steps(_)) { run.steps } else { run.episodes };
            run.get(Measure::Solved) == Some(1.0) && length.is_some_and(|length| length < run.span)
        };
        design.stop_when_solved = runs.iter().any(stopped_early);
        for run in runs.iter_mut() {
            // An earlier release filled in the episodes that a stopped run never played.
            let unknown =
                Measure::FIXED.into_iter().filter(|measure| design.stop_when_solved && measure.needs_whole_budget());
            unknown.chain((!design.solvable).then_some(Measure::Solved)).for_each(|measure| run.set(measure, f64::NAN));
        }
        runs.sort_by_key(|run| run.seed);
    }
    if let Some(path) = beside("curves.csv") {
        read_curves(&path, &mut cells, &places)?;
    }
    let partial =
        is_partial.then(|| format!("PARTIAL: {} comes from an unfinished sweep, and may flatter.", path.display()));
    let question = Question { measure, notes: partial.into_iter().collect(), ..Question::default() };
    Ok(Study { question, seeds: None, cells, tunings: Vec::new() })
}

/// The names that have both a `mean_` and a `final_` column, and are not our own.
fn recorded_names(sheet: &Sheet) -> Vec<String> {
    let recorded = sheet.header.iter().filter_map(|heading| match Measure::named(heading)? {
        Measure::Mean(Quantity::Recorded(name)) if sheet.header.contains(&format!("final_{name}")) => {
            Some(name.to_owned())
        }
        _ => None,
    });
    distinct(recorded)
}

fn read_runs(sheet: &Sheet) -> Result<(Vec<Cell>, Places), Error> {
    let column = |name| sheet.required(&[name]);
    let [env, arm, seed, solved, diverged] = ["env", "arm", "seed", "solved", "diverged"].map(column);
    let [episodes, steps, updates, amount, unit] = ["episodes", "steps", "updates", "budget", MARK].map(column);
    let [env, arm, seed, solved, diverged] = [env?, arm?, seed?, solved?, diverged?];
    let [episodes, steps, updates, amount, unit] = [episodes?, steps?, updates?, amount?, unit?];
    let cut_off = sheet.column(&["cut_off"])?;
    let recorded = recorded_names(sheet);
    let mut measures = Vec::new();
    for measure in Measure::all(&recorded).filter(|&measure| measure != Measure::Solved) {
        measures.push((measure, sheet.column(&[&measure.column()])?.map(|column| sheet.numbers(column))));
    }
    let mut cells: Vec<Cell> = Vec::new();
    let mut places = Places::new();
    let mut seen = HashSet::new();
    sheet.for_each_row(|row| {
        let budget = match (row.optional_count(Some(amount))?, row.field(unit).to_lowercase().as_str()) {
            (Some(amount), "episodes") => Budget::Episodes(amount),
            (Some(amount), "steps") => Budget::Steps(amount),
            (None, "") => Budget::Episodes(0),
            _ => return Err(row.error("the budget needs an amount, and `episodes` or `steps` for its unit")),
        };
        let mut run = Run::blank(row.count(seed, u64::MAX)?);
        run.diverged = row.flag(Some(diverged))?;
        run.episodes = row.optional_count(Some(episodes))?;
        run.steps = row.optional_count(Some(steps))?;
        run.updates = row.optional_count(Some(updates))?;
        run.span = budget.amount();
        run.is_stuck = row.flag(cut_off)? == Some(true);
        run.set(Measure::Solved, row.flag(Some(solved))?.map_or(f64::NAN, f64::from));
        for &(measure, numbers) in &measures {
            run.set(measure, row.optional_number(numbers)?.unwrap_or(f64::NAN));
        }
        if (run.get(Measure::Solved) == Some(1.0)) != run.get(Measure::time_to_solve(budget)).is_some() {
            return Err(row.error("a run has a time to solve if it solved, and only then"));
        }
        row.name(arm)?;
        let place = *places.entry((row.exact(env).into(), row.exact(arm).into())).or_insert_with_key(|(env, arm)| {
            let mut design = CellDesign { budget, recorded: recorded.clone(), ..CellDesign::new(env, arm) };
            restore_grid(&mut design, sheet, row);
            cells.push(Cell { is_ours: run.updates.is_some(), ..Cell::new(design, Vec::new()) });
            cells.len() - 1
        });
        let cell = &mut cells[place];
        let differs = |measure: &Measure| {
            cell.runs.first().is_some_and(|first| first.get(*measure).is_some() != run.get(*measure).is_some())
        };
        if let Some(measure) = Measure::all(&recorded)
            .filter(|measure| !measure.is_time() && *measure != Measure::SuccessAfterSolving)
            .find(differs)
        {
            return Err(row.error(format!("the {} is empty in this row or in the arm's first", measure.column())));
        }
        let has_other_budget =
            cell.design.budget.unit() != budget.unit() || (cell.is_ours && cell.design.budget != budget);
        if !seen.insert((place, run.seed)) || has_other_budget {
            return Err(row.error("an earlier row of this arm has the same seed, or another budget"));
        }
        cell.runs.push(run);
        if cells.len() > MOST_CELLS || seen.len() > MOST_RUNS { Err(row.error(too_many(cells.len()))) } else { Ok(()) }
    })?;
    if sheet.path.ends_with(RUNS_FILE) && !sheet.text.ends_with('\n') {
        return Err(sheet.error_at(sheet.text.len(), "the last line has no end, so the file may have been cut short"));
    }
    Ok((cells, places))
}

/// Splits a label such as `arm[key=value]`, where the row's own columns bear that out.
fn restore_grid(design: &mut CellDesign, sheet: &Sheet, row: &Row) {
    let pairs =
        sheet.header.iter().enumerate().map(|(place, key)| (key.trim_start_matches("grid."), row.exact(Column(place))));
    let start = |key, value| ['[', ','].iter().find_map(|before| design.label.find(&format!("{before}{key}={value}")));
    let mut grid: Vec<_> = pairs.filter_map(|(key, value)| Some((start(key, value)?, key, value))).collect();
    grid.sort_unstable();
    design.grid = grid.into_iter().map(|(_, key, value)| (key.into(), value.into())).collect();
    match design.label.strip_suffix(&design.grid_point(true)) {
        Some(arm) => design.arm = arm.into(),
        None => design.grid.clear(),
    }
}

/// What only `summary.csv` tells.
#[derive(Default)]
struct Summary {
    /// The main measure, which comes first.
    measure: Option<String>,
    is_partial: bool,
    /// The environments that have a rule for solving, even if no run met it.
    solvable: HashSet<String>,
}

fn read_summary(path: &Path) -> Result<Summary, Error> {
    let sheet = Sheet::open(path, &["measure"])?;
    let env = sheet.required(&["env"])?;
    let measure = sheet.required(&["measure"])?;
    let note = sheet.required(&["note"])?;
    let mut summary = Summary::default();
    sheet.for_each_row(|row| {
        let measure = Measure::named(row.field(measure));
        summary.measure = summary.measure.take().or(measure.map(Measure::column));
        summary.is_partial |= row.field(note).contains("partial");
        summary.solvable.extend((measure == Some(Measure::Solved)).then(|| row.exact(env).into()));
        Ok(())
    })?;
    Ok(summary)
}

fn read_curves(path: &Path, cells: &mut [Cell], places: &Places) -> Result<(), Error> {
    let sheet = Sheet::open(path, &["curve"])?;
    let column = |name| sheet.required(&[name]);
    let [env, arm, name, statistic, runs] = ["env", "arm", "curve", "statistic", "n"].map(column);
    let [env, arm, name, statistic, runs] = [env?, arm?, name?, statistic?, runs?];
    let position = sheet.numbers(column("position")?);
    let levels = [column("estimate")?, column("low")?, column("high")?];
    let first_stop = |cell: &Cell| {
        let times = cell.runs.iter().filter_map(|run| run.get(Measure::time_to_solve(cell.design.budget)));
        times.filter(|_| cell.design.stop_when_solved).fold(f64::INFINITY, f64::min)
    };
    let first_stops: Vec<f64> = cells.iter().map(first_stop).collect();
    sheet.for_each_row(|row| {
        let Some(&place) = places.get(&(row.exact(env).into(), row.exact(arm).into())) else { return Ok(()) };
        let cell = &mut cells[place];
        // Curves of other runs than those in runs.csv, as after rows were deleted, are left out.
        if row.count(runs, u64::MAX)? != cell.runs.len() as u64 {
            return Ok(());
        }
        if row.field(name) == "length" {
            cell.design.level = Level::Length;
        }
        let is_named = |kind: &CurveKind| kind.columns(cell.design.level) == [row.field(name), row.field(statistic)];
        let kind = CurveKind::all(&cell.design.recorded).find(is_named);
        let kind = kind.ok_or_else(|| row.error("no curve has this name and statistic"))?;
        // These may be infinite, unlike any other number that is read.
        let [value, low, high] =
            levels.map(|column| row.field(column).parse::<f64>().ok().filter(|level| !level.is_nan()));
        let value = value.ok_or_else(|| row.error("the estimate is not a number"))?;
        let level = Estimate { value, interval: low.zip(high).map(Into::into) };
        let point = Point { position: row.number(position)?, level };
        match cell.curves.iter_mut().find(|curve| curve.kind == kind) {
            _ if kind != CurveKind::Solved && point.position > first_stops[place] => {}
            Some(curve) => curve.points.push(point),
            None => cell.curves.push(Curve { kind, points: vec![point] }),
        }
        Ok(())
    })
}
