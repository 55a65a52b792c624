//! A CSV file with a row per run or per episode.

use std::collections::HashMap;

use qsweep_core::{Episode, RunRecord};
use unicode_normalization::UnicodeNormalization;

use super::number::parse_count;
use super::sheet::{Sheet, excerpt};
use super::{Found, Log, Tally, episode};
use crate::measure::Measure;
use crate::{Error, Run};

pub(super) const ARM: &[&str] = &["arm", "algorithm", "algo", "agent", "method"];
const ENV: &[&str] = &["env", "environment", "env_id", "env_name", "task", "game"];
const SEED: &[&str] = &["seed", "run", "run_id", "trial"];
/// The last is the mark of a `runs.csv`, which has a reader of its own.
pub(super) const VALUE: &[&str] = &[
    "score",
    "return",
    "episode_return",
    "reward",
    "episode_reward",
    "r",
    "final_return",
    "evaluation_return",
    "mean_return",
    "budget_unit",
];
const LENGTH: &[&str] = &["length", "episode_length", "l"];

/// One row's figures, and where it stands in the file.
struct Entry {
    offset: usize,
    number: u64,
    episode: Episode,
    cut_off: bool,
}

/// The rows of one arm in one environment, by seed as the file spells it.
#[derive(Default)]
struct Group {
    runs: Vec<(String, Vec<Entry>)>,
    places: HashMap<String, usize>,
}

pub(super) fn read(sheet: &Sheet, tally: &mut Tally) -> Result<Vec<Found>, Error> {
    let (arm, env, value) = (sheet.required(ARM)?, sheet.column(ENV)?, sheet.numbers(sheet.required(VALUE)?));
    let (number, length, cut_off) = (sheet.column(&["episode"])?, sheet.column(LENGTH)?, sheet.column(&["cut_off"])?);
    let seed = if number.is_some() { Some(sheet.required(SEED)?) } else { sheet.column(SEED)? };
    let by_episode = number.is_some() || (length.is_some() && seed.is_some() && sheet.column(&["score"])?.is_none());
    let length = length.filter(|_| by_episode);
    // A column that is named after one of our measures can be set against a sweep.
    let heading = sheet.header[sheet.required(VALUE)?.0].trim().to_lowercase().replace([' ', '-'], "_");
    let measure = Measure::named(&heading).unwrap_or(Measure::Score);
    let bounds =
        sheet.column(&["score_poor"])?.map(|poor| Ok([poor, sheet.required(&["score_ideal"])?])).transpose()?;
    let bounds = bounds.map(|columns| columns.map(|column| sheet.numbers(column)));
    let (mut found, mut groups, mut places) = (Vec::<Found>::new(), Vec::<Group>::new(), HashMap::new());
    let mut bounds_of = HashMap::new();
    sheet.for_each_row(|row| {
        let names = (env.map_or(Ok(""), |env| row.name(env))?.to_owned(), row.name(arm)?.to_owned());
        let steps = length.map_or(Ok(1), |length| row.count(length, u32::MAX.into()))?;
        let entry = Entry {
            offset: row.offset,
            number: number
                .map_or(Ok(if by_episode { row.offset as u64 } else { 0 }), |number| row.count(number, u64::MAX))?,
            episode: episode(steps as u32, row.number(value)?),
            cut_off: row.flag(cut_off)?.unwrap_or(false),
        };
        if let Some([poor, ideal]) = bounds {
            let given = [row.number(poor)?, row.number(ideal)?];
            if (given[0] - given[1]).abs() < 1e-30 || *bounds_of.entry(names.0.clone()).or_insert(given) != given {
                return Err(
                    row.error("score_poor and score_ideal must differ, and be the same throughout an environment")
                );
            }
        }
        if !places.contains_key(&names) {
            let plain = |name: &str| name.trim_end_matches('.').nfkc().collect::<String>().to_lowercase();
            let earlier = found
                .iter()
                .map(|found| &found.cell.design)
                .flat_map(|old| [(&old.env, &names.0), (&old.arm, &names.1)]);
            if let Some((old, new)) = earlier.into_iter().find(|(old, new)| old != new && plain(old) == plain(new)) {
                let (old, new) = (excerpt(old), excerpt(new));
                return Err(row.error(format!("`{new}` is nearly `{old}`; spell them alike, or make them differ more")));
            }
        }
        let place = *places.entry(names).or_insert_with_key(|(env, arm)| {
            found.push(Found::new(env, arm));
            groups.push(Group::default());
            tally.cells += 1;
            found.len() - 1
        });
        let group = &mut groups[place];
        let spelled = seed.map(|seed| row.name(seed)).transpose()?;
        let key = spelled
            .map_or(group.runs.len().to_string(), |seed| parse_count(seed).map_or(seed.into(), |n| n.to_string()));
        let run = *group.places.entry(key).or_insert_with_key(|key| {
            group.runs.push((key.clone(), Vec::with_capacity(1)));
            tally.runs += 1;
            group.runs.len() - 1
        });
        group.runs[run].1.push(entry);
        tally.episodes += 1;
        tally.check().map_err(|limit| row.error(limit))
    })?;
    if let ([.., last], [_, .., Group { runs, .. }]) = (&found[..], &groups[..])
        && let [(_, entries)] = &runs[..]
        && entries.len() == 1
        && ["total", "grand total", "sum", "mean", "average"].contains(&last.cell.design.arm.to_lowercase().as_str())
    {
        return Err(sheet.error_at(entries[0].offset, "this row seems to sum up the others; remove it"));
    }
    let by_episode = by_episode && groups.iter().flat_map(|group| &group.runs).any(|(_, entries)| entries.len() > 1);
    for (found, group) in found.iter_mut().zip(groups) {
        found.cell.design.score_bounds = bounds_of.get(&found.cell.design.env).copied();
        add_runs(
            sheet,
            found,
            group,
            Layout { measure, by_episode, numbered: number.is_some(), has_lengths: length.is_some() },
        )?;
    }
    Ok(found)
}

#[derive(Clone, Copy)]
struct Layout {
    /// What a row per run holds.
    measure: Measure,
    by_episode: bool,
    numbered: bool,
    has_lengths: bool,
}

fn add_runs(sheet: &Sheet, found: &mut Found, group: Group, layout: Layout) -> Result<(), Error> {
    let numeric = group.runs.iter().all(|(seed, _)| seed.parse::<u64>().is_ok());
    for ((spelled, mut entries), index) in group.runs.into_iter().zip(0..) {
        let seed = spelled.parse().ok().filter(|_| numeric).unwrap_or(index);
        entries.sort_by_key(|entry| entry.number);
        if let Some([first, second]) = entries.array_windows().find(|[a, b]| a.number == b.number) {
            let (arm, seed, line) = (excerpt(&found.cell.design.label), excerpt(&spelled), sheet.line_at(first.offset));
            let message = match layout.numbered {
                true => format!("episode {} of `{arm}`, seed {seed}, is also on line {line}", first.number),
                false => format!(
                    "seed {seed} of `{arm}` is also on line {line}; a row per episode needs an `episode` column"
                ),
            };
            return Err(sheet.error_at(second.offset, message));
        }
        if layout.by_episode {
            if layout.numbered && entries.array_windows().any(|[a, b]| b.number - a.number > 1) {
                found.notes =
                    vec!["Some episode numbers are skipped; the episodes given are taken as consecutive.".into()];
            }
            let last_episode_cut_off = entries.last().is_some_and(|entry| entry.cut_off);
            let episodes = entries.into_iter().map(|entry| entry.episode).collect();
            let record = RunRecord { episodes, last_episode_cut_off, ..RunRecord::default() };
            found.logs.push(Log { seed, record, has_lengths: layout.has_lengths });
        } else {
            let mut run = Run::blank(seed);
            run.set(layout.measure, entries[0].episode.total_reward);
            found.cell.runs.push(run);
            found.measure = layout.measure;
        }
    }
    Ok(())
}
