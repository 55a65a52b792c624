//! A table with a step or episode column and a column for each run, as Weights & Biases exports a chart.

use qsweep_analysis::Log;
use qsweep_core::text::distinct;

use super::table::columns_of;
use super::{LAST_POSITION, Unread, torn_row_note};
use crate::metric::{self, Metric};
use crate::naming::is_run_name;
use crate::piece::{Format, Piece};
use crate::sheet::{Column, Sheet, excerpt};
use crate::walk::File;
use crate::{Error, Options, Role, option};

/// W&B calls a column `RUN - METRIC`, and adds two more with these endings.
const EXTREMES: [&str; 2] = ["__MIN", "__MAX"];

/// The columns that hold runs, each with the run's name and the metric's, if all but the axis do.
fn runs_of(sheet: &Sheet, axis: Column) -> Option<Vec<(Column, &str, &str)>> {
    let others = sheet.header.iter().enumerate().filter(|&(place, name)| place != axis.0 && !name.trim().is_empty());
    let others = others.filter(|(_, name)| !is_extreme(name));
    let split = |(place, heading): (usize, _)| match str::rsplit_once(heading, " - ") {
        Some((run, metric)) => Some((Column(place), run.trim(), metric.trim())),
        None => is_run_name(heading).then_some((Column(place), heading.trim(), "return")),
    };
    let runs = others.map(|(place, heading)| split((place, heading.as_str())));
    // In an export the runs are beyond doubt, whatever columns have been added.
    let runs = if is_export(sheet) { Some(runs.flatten().collect()) } else { runs.collect::<Option<Vec<_>>>() };
    runs.filter(|runs| !runs.is_empty())
}

fn is_extreme(heading: &str) -> bool {
    EXTREMES.iter().any(|ending| heading.trim().to_uppercase().ends_with(ending))
}

fn is_export(sheet: &Sheet) -> bool {
    sheet.header.iter().any(|heading| is_extreme(heading))
}

/// The column along which the runs lie, with its role, if the table is of this kind.
pub fn axis(sheet: &Sheet, options: &Options) -> Result<Option<(Column, Role)>, Error> {
    for role in [Role::Step, Role::Episode] {
        if let Some(axis) = columns_of(sheet, role, options)?.pop().filter(|&axis| runs_of(sheet, axis).is_some()) {
            return Ok(Some((axis, role)));
        }
    }
    if is_export(sheet) && runs_of(sheet, Column(0)).is_some() {
        let name = sheet.header[0].trim();
        let cause =
            format!("the chart's axis is `{}`; export it along the steps, or say what that counts:", excerpt(name));
        let choices = ["step", "episode"].map(|role| (option("column", &format!("{role}={name}")), String::new()));
        return Err(sheet.header_error(cause).with_options(choices));
    }
    Ok(None)
}

pub fn read<'a>(
    file: &'a File,
    mut sheet: Sheet,
    (axis, role): (Column, Role),
    options: &Options,
) -> Result<Vec<Piece<'a>>, Unread> {
    let reads_last_column = sheet.header.last().is_some_and(|heading| !is_extreme(heading));
    let mut notes = Vec::from_iter(sheet.drop_torn_row(|_| reads_last_column, None).then(|| torn_row_note(file)));
    if is_export(&sheet) && sheet.header[axis.0].trim() == "Step" {
        notes.push(format!(
            "In {}, `Step` is W&B's own count, which rises by one each time that the script logs, unless the script sets it. \
             For the environment's steps, export the chart along `global_step`.",
            file.path.display()
        ));
    }
    let mut runs = runs_of(&sheet, axis).unwrap_or_default();
    let metric: Metric = metric::choose(distinct(runs.iter().map(|run| run.2)), options)?;
    runs.retain(|run| run.2 == metric.name);
    let mut columns = Vec::new();
    for &(column, name, _) in &runs {
        let least = sheet.column(&[&format!("{name} - {}{}", metric.name, EXTREMES[0])])?;
        columns.push((sheet.numbers(column), least.map(|least| sheet.numbers(least))));
    }
    let mut logs = vec![Log::default(); runs.len()];
    let mut averaged = vec![0; runs.len()];
    sheet.for_each_row(|row| {
        for (place, &(value, least)) in columns.iter().enumerate() {
            let Some(value) = row.logged_number(value)? else { continue };
            logs[place].positions.push(row.count(axis, LAST_POSITION)?);
            logs[place].values.push(value);
            averaged[place] += usize::from(row.optional_number(least)?.is_some_and(|least| least != value));
        }
        Ok(())
    })?;
    let is_group = |place: &usize| runs[*place].1.contains(": ") && averaged[*place] > 0;
    if let Some(place) = (0..runs.len()).find(is_group) {
        let cause = "is the mean of a group of runs; turn off the chart's grouping, and export it again";
        return Err(sheet.header_error(format!("`{}` {cause}", excerpt(runs[place].1))).into());
    }
    if role == Role::Episode && logs.iter().any(|log| log.positions.contains(&0)) {
        logs.iter_mut().flat_map(|log| &mut log.positions).for_each(|episode| *episode += 1);
    }
    // A spreadsheet may have sorted the rows from the last to the first.
    for log in logs.iter_mut().filter(|log| log.positions.is_sorted_by(|a, b| a > b)) {
        log.positions.reverse();
        log.values.reverse();
    }
    let piece = |(run, log): (&(Column, &str, &str), Log)| Piece {
        is_in_steps: role == Role::Step,
        name: format!("{}{}", crate::naming::WITHIN_FILE, run.1),
        notes: notes.clone(),
        ..Piece::of_log(file, Format::Table, metric.clone(), log)
    };
    Ok(runs.iter().zip(logs).map(piece).collect())
}
