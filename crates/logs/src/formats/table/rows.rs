//! Whether a table's rows are runs, episodes or logged steps.

use qsweep_analysis::Log;
use qsweep_core::text::list;

use super::{Entry, Group, Layout};
use crate::sheet::{Sheet, excerpt};
use crate::{Error, Role};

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

/// Parallel environments now and then end episodes on the same step.
fn most_ties(rows: usize) -> usize {
    rows / 4
}

impl Layout {
    pub fn rows(&self, sheet: &Sheet, groups: &[Group]) -> Result<Rows, Error> {
        let runs = || groups.iter().flat_map(|group| &group.runs).map(|(_, entries)| entries);
        let is_same_throughout = |entries: &Vec<Entry>| entries.iter().all(|entry| entry.step == entries[0].step);
        // A column called `steps` beside the episodes' numbers may hold their lengths.
        let steps_rise = |entries: &Vec<Entry>| {
            let mut order: Vec<_> = entries.iter().map(|entry| (entry.episode, entry.step)).collect();
            order.sort_unstable();
            let ties = order.array_windows().filter(|[a, b]| a.1 == b.1).count();
            order.is_sorted_by_key(|&(_, step)| step) && ties <= most_ties(order.len())
        };
        let has_one_row_each = runs().all(|entries| entries.len() <= 1);
        let is_named = self.names_runs();
        let rows_may_be_episodes = self.seed.is_some() || !is_named || self.given.contains(&Role::Length);
        Ok(match (self.step, self.episode) {
            _ if has_one_row_each && is_named => Rows::Runs,
            (Some(_), Some(_)) if runs().all(|entries| entries.len() < 2 || steps_rise(entries)) => Rows::Steps,
            (_, Some(_)) if self.given.contains(&Role::Length) => Rows::EpisodesInOrder,
            // Only a budget of steps cuts an episode off.
            (_, Some(_)) if self.length.is_some() && runs().flatten().any(|entry| entry.is_cut_off) => {
                Rows::EpisodesInOrder
            }
            (_, Some(_)) => Rows::NumberedEpisodes,
            (Some(_), None) if is_named && self.seed.is_none() && runs().all(is_same_throughout) => Rows::Runs,
            (Some(_), None) => Rows::Steps,
            (None, None) if self.length.is_some() && rows_may_be_episodes && sheet.column(&["score"])?.is_none() => {
                match runs().flatten().find(|entry| entry.length == 0) {
                    Some(entry) => return Err(sheet.error_at(entry.offset, "the length is not a count of steps")),
                    None => Rows::EpisodesInOrder,
                }
            }
            (None, None) => Rows::Runs,
        })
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
        if !by_episode {
            self.check_order(sheet, entries)?;
        }
        entries.sort_by_key(place);
        let mut repeats = entries.array_windows().filter(|[a, b]| place(a) == place(b));
        let allowed = if was_in_order && !by_episode { most_ties(entries.len()) } else { 0 };
        let Some([first, second]) = repeats.nth(allowed) else { return Ok(()) };
        let spare = self.spare(sheet).into_iter().map(|column| format!("`{}`", excerpt(&sheet.header[column.0])));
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
