//! Whether a table's rows are runs, episodes or logged steps.

use std::collections::HashMap;

use qsweep_analysis::Log;
use qsweep_core::text::list;

use super::{Entry, Group, Layout};
use crate::metric::plain;
use crate::sheet::{Column, Sheet, excerpt};
use crate::{Error, option};

/// What the rows of one run stand for.
#[derive(Clone, Copy, PartialEq)]
pub enum Rows {
    /// Each is a run by itself.
    Runs,
    Steps,
    NumberedEpisodes,
    /// Episodes in the file's order, placed by their lengths.
    EpisodesInOrder,
}

impl Layout {
    pub fn rows(&self, sheet: &Sheet, groups: &[Group]) -> Result<Rows, Error> {
        let runs = || groups.iter().flat_map(|group| &group.runs).map(|(_, entries)| entries);
        let is_same_throughout = |entries: &Vec<Entry>| entries.iter().all(|entry| entry.step == entries[0].step);
        // A column called `steps` beside the episodes' numbers may hold their lengths.
        let steps_rise = |entries: &Vec<Entry>| {
            let mut order: Vec<_> = entries.iter().map(|entry| (entry.episode, entry.step)).collect();
            order.sort_unstable();
            order.array_windows().all(|[a, b]| a.1 <= b.1)
                && order.first().map(|first| first.1) < order.last().map(|last| last.1)
        };
        let has_one_row_each = runs().all(|entries| entries.len() <= 1);
        let is_named = !self.arm.is_empty() || self.seed.is_some();
        Ok(match (self.step, self.episode) {
            _ if has_one_row_each && is_named => Rows::Runs,
            (Some(_), Some(_)) if runs().all(|entries| entries.len() < 2 || steps_rise(entries)) => Rows::Steps,
            // Only a budget of steps cuts an episode off.
            (_, Some(_)) if self.length.is_some() && runs().flatten().any(|entry| entry.is_cut_off) => {
                Rows::EpisodesInOrder
            }
            (_, Some(_)) => Rows::NumberedEpisodes,
            (Some(_), None) if is_named && self.seed.is_none() && runs().all(is_same_throughout) => Rows::Runs,
            (Some(_), None) => Rows::Steps,
            (None, None) if self.length.is_some() && self.seed.is_some() && sheet.column(&["score"])?.is_none() => {
                match runs().flatten().find(|entry| entry.length == 0) {
                    Some(entry) => return Err(sheet.error_at(entry.offset, "the length is not a count of steps")),
                    None => Rows::EpisodesInOrder,
                }
            }
            (None, None) => self.check_no_counter(sheet).map(|()| Rows::Runs)?,
        })
    }

    /// Refuses to take rows for runs where a column of an unknown name counts up, as a step would.
    fn check_no_counter(&self, sheet: &Sheet) -> Result<(), Error> {
        let known = [&self.arm[..], &Vec::from_iter(self.env), &[self.value.column()]].concat();
        let is_index = |name: &str| ["", "unnamed:_0", "index", "id", "#", "no", "no."].contains(&plain(name).as_str());
        let mut counters: Vec<Column> = (0..sheet.header.len()).map(Column).collect();
        counters.retain(|column| self.seed.is_none() && !known.contains(column) && !is_index(&sheet.header[column.0]));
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

    pub fn log(&self, sheet: &Sheet, rows: Rows, mut entries: Vec<Entry>) -> Result<Log, Error> {
        if !self.is_download {
            self.check_repeats(sheet, rows, &mut entries)?;
        }
        let last = entries.pop_if(|entry| entry.is_cut_off && self.length.is_some());
        let first_number = u64::from(entries.first().is_some_and(|first| first.episode == 0));
        let position = |reached: &mut u64, entry: &Entry| {
            *reached = match rows {
                Rows::Steps => entry.step,
                Rows::EpisodesInOrder => *reached + u64::from(entry.length),
                _ => entry.episode + first_number,
            };
            Some(*reached)
        };
        let has_every_episode = entries.array_windows().all(|[a, b]| b.episode.abs_diff(a.episode) <= 1);
        let has_lengths = self.length.is_some() && has_every_episode && entries.iter().all(|entry| entry.length > 0);
        Ok(Log {
            positions: entries.iter().scan(0, position).collect(),
            values: entries.iter().map(|entry| entry.value).collect(),
            lengths: entries.iter().filter(|_| has_lengths).map(|entry| entry.length).collect(),
            cut_off: last.map(|entry| (entry.length, entry.value)),
            is_evaluation: false,
        })
    }

    /// Sorts a run's rows, and refuses rows that must be of several runs.
    fn check_repeats(&self, sheet: &Sheet, rows: Rows, entries: &mut [Entry]) -> Result<(), Error> {
        let by_episode = self.episode.is_some();
        let place = |entry: &Entry| if by_episode { entry.episode } else { entry.step };
        if rows == Rows::EpisodesInOrder && !by_episode {
            return Ok(());
        }
        let was_in_order = entries.is_sorted_by_key(place);
        entries.sort_by_key(place);
        let mut repeats = entries.array_windows().filter(|[a, b]| place(a) == place(b));
        // Parallel environments now and then end episodes on the same step.
        let allowed = if was_in_order && !by_episode { entries.len() / 4 } else { 0 };
        let Some([first, second]) = repeats.nth(allowed) else { return Ok(()) };
        let used = [self.env, self.seed, self.step, self.episode, self.length, Some(self.value.column())];
        let is_spare = |place: &usize| !used.contains(&Some(Column(*place))) && !self.arm.contains(&Column(*place));
        let spare =
            (0..sheet.header.len()).filter(is_spare).map(|place| format!("`{}`", excerpt(&sheet.header[place])));
        let cure = match list(spare, 6) {
            spare if spare.is_empty() => "the table needs a `seed` column that tells its runs apart".into(),
            spare => {
                format!("if one of {spare} tells runs apart, name it with `--column seed=NAME` or `--column arm=NAME`")
            }
        };
        let unit = if by_episode { "episode" } else { "step" };
        let line = sheet.line_at(first.offset);
        Err(sheet
            .error_at(second.offset, format!("{unit} {} of this run is also on line {line}; {cure}", place(first))))
    }
}
