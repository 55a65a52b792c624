//! Tables that can be read in more than one way.

use std::collections::HashMap;

use super::{Entry, Group, Layout};
use crate::metric::plain;
use crate::sheet::{Column, Sheet, excerpt};
use crate::{Error, Role, option};

/// More rows than this of a bare `reward` are as likely to be episodes as runs.
const MOST_UNNAMED_RUNS: usize = 30;
/// A setting has no more values than this.
const MOST_SETTINGS: usize = 12;

/// How many rows each arm has with each value of a column.
type Tally = HashMap<(String, String), usize>;

impl Layout {
    /// Refuses to take rows without a seed for runs, where they could be the points of one run.
    pub fn check_rows_are_runs(&self, sheet: &Sheet, groups: &[Group]) -> Result<(), Error> {
        let most_rows =
            groups.iter().flat_map(|group| &group.runs).map(|(_, entries)| entries.len()).max().unwrap_or(0);
        if self.seed.is_some() || most_rows < 2 {
            return Ok(());
        }
        self.check_no_counter(sheet)?;
        let name = sheet.header[self.value.column().0].trim();
        let is_doubtful = match plain(name).as_str() {
            "reward" | "return" => most_rows > MOST_UNNAMED_RUNS,
            other => ["r", "episode_reward", "episode_return", "episodic_return"].contains(&other),
        };
        if self.given.contains(&Role::Value) || !is_doubtful {
            return Ok(());
        }
        let cause =
            "the rows could be runs or episodes. If they are episodes, add an `episode` column; otherwise say so:";
        let as_runs = (option("column", &format!("score={name}")), "each row is a run".into());
        Err(sheet.header_error(cause).with_options([as_runs]))
    }

    /// Refuses to take rows for runs where a column of an unknown name counts up, as a step would.
    fn check_no_counter(&self, sheet: &Sheet) -> Result<(), Error> {
        let is_index = |name: &str| ["", "unnamed:_0", "index", "id", "#", "no", "no."].contains(&plain(name).as_str());
        let mut counters = self.spare(sheet);
        counters.retain(|column| !is_index(&sheet.header[column.0]));
        let mut last: HashMap<(usize, Vec<String>), f64> = HashMap::new();
        let mut rises = 0;
        if !counters.is_empty() {
            sheet.for_each_row(|row| {
                let names: Vec<String> =
                    self.arm.iter().chain(&self.env).map(|&column| row.field(column).into()).collect();
                counters.retain(|&column| {
                    let Ok(number) = row.field(column).parse::<f64>() else { return false };
                    let before = last.insert((column.0, names.clone()), number);
                    rises += usize::from(before.is_some());
                    before.is_none_or(|before| before < number)
                });
                Ok(())
            })?;
        }
        let Some(counter) = counters.first().filter(|_| rises >= 4) else { return Ok(()) };
        let name = sheet.header[counter.0].trim();
        let readings = [("step", "the rows of an arm are points of one run"), ("seed", "each row is a run")];
        let options = readings.map(|(role, meaning)| (option("column", &format!("{role}={name}")), meaning.into()));
        Err(sheet
            .header_error(format!("`{name}` counts up within each arm, so it could be either:"))
            .with_options(options))
    }

    /// Refuses steps that go up and down within a run, unless the table or the user leaves only one reading.
    pub fn check_order(&self, sheet: &Sheet, entries: &[Entry]) -> Result<(), Error> {
        let Some(column) = self.step.filter(|_| !self.given.contains(&Role::Step)) else { return Ok(()) };
        let name = sheet.header[column.0].trim();
        let may_be_lengths = plain(name).ends_with('s');
        let is_reversed = entries.is_sorted_by(|a, b| a.step >= b.step);
        let Some([before, after]) = entries.array_windows().find(|[a, b]| b.step < a.step) else { return Ok(()) };
        if is_reversed || (self.seed.is_some() && !may_be_lengths) {
            return Ok(());
        }
        let cause = format!(
            "`{}` goes back from {} to {}. If another run starts here, add a `seed` column; otherwise say how to read it:",
            excerpt(name),
            before.step,
            after.step
        );
        let readings = [("step", "the rows are out of order"), ("length", "each row is an episode of that length")];
        let options = readings.map(|(role, meaning)| (option("column", &format!("{role}={name}")), meaning.into()));
        Err(sheet.error_at(after.offset, cause).with_options(options))
    }

    /// A column that is not read, but parts an arm's rows into a few large groups, as a setting would. With it come the
    /// options that would make arms of those.
    pub fn splitting_column(&self, sheet: &Sheet, groups: &[Group]) -> Result<Option<(String, String)>, Error> {
        let mut candidates: Vec<(Column, Tally)> =
            self.spare(sheet).into_iter().map(|column| (column, HashMap::new())).collect();
        if candidates.is_empty() {
            return Ok(None);
        }
        sheet.for_each_row(|row| {
            candidates.retain_mut(|(column, rows)| {
                let arm = self.arm.iter().chain(&self.env).map(|&column| row.field(column)).collect();
                *rows.entry((arm, row.field(*column).into())).or_default() += 1;
                let is_outcome =
                    ["", "true", "false", "yes", "no"].contains(&row.field(*column).to_lowercase().as_str());
                !is_outcome && rows.len() <= MOST_SETTINGS * groups.len()
            });
            Ok(())
        })?;
        let splits = |rows: &Tally| rows.len() > groups.len() && rows.values().all(|&count| count > 1);
        let heading = |column: &Column| sheet.header[column.0].trim();
        Ok(candidates.iter().find(|(_, rows)| splits(rows)).map(|(column, _)| {
            let options =
                self.arm.iter().chain([column]).map(|column| option("column", &format!("arm={}", heading(column))));
            (excerpt(heading(column)), Vec::from_iter(options).join(" "))
        }))
    }
}
