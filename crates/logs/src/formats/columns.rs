//! A table with a step column and a column for each run, as Weights & Biases exports a chart.

use qsweep_analysis::Log;
use qsweep_core::text::distinct;

use super::{Unread, cut_off_note};
use crate::Options;
use crate::metric::{self, Metric};
use crate::naming::is_run_name;
use crate::piece::{Format, Piece};
use crate::sheet::{Column, Sheet, excerpt};
use crate::walk::File;

/// W&B calls a column `RUN - METRIC`, and adds two more with these endings.
const EXTREMES: [&str; 2] = ["__MIN", "__MAX"];

/// The columns that hold runs, each with the run's name and the metric's, if the table is of this kind.
pub fn runs_of(sheet: &Sheet, step: Column) -> Option<Vec<(Column, &str, &str)>> {
    let others = sheet.header.iter().enumerate().filter(|&(place, name)| place != step.0 && !name.trim().is_empty());
    let others = others.filter(|(_, name)| !EXTREMES.iter().any(|ending| name.trim().to_uppercase().ends_with(ending)));
    let split = |(place, heading): (usize, _)| match str::rsplit_once(heading, " - ") {
        Some((run, metric)) => Some((Column(place), run.trim(), metric.trim())),
        None => is_run_name(heading).then_some((Column(place), heading.trim(), "return")),
    };
    others
        .map(|(place, heading)| split((place, heading.as_str())))
        .collect::<Option<Vec<_>>>()
        .filter(|runs| !runs.is_empty())
}

pub fn read<'a>(file: &'a File, mut sheet: Sheet, step: Column, options: &Options) -> Result<Vec<Piece<'a>>, Unread> {
    let notes = Vec::from_iter(sheet.drop_torn_row(|_| true).then(|| cut_off_note(file)));
    let mut runs = runs_of(&sheet, step).unwrap_or_default();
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
            logs[place].positions.push(row.count(step, u64::MAX)?);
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
    let piece = |(run, log): (&(Column, &str, &str), Log)| Piece {
        name: format!("{}{}", crate::naming::WITHIN_FILE, run.1),
        notes: notes.clone(),
        ..Piece::of_log(file, Format::Table, metric.clone(), log)
    };
    Ok(runs.iter().zip(logs).map(piece).collect())
}
