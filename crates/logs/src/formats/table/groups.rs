//! Sorts a table's rows by environment, arm and seed.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::Layout;
use crate::Error;
use crate::arrange::{MOST_CELLS, MOST_RUNS, too_many};
use crate::formats::{LAST_POSITION, MOST_POINTS, too_many_points};
use crate::number::parse_count;
use crate::sheet::{Column, Row, Sheet, excerpt};

const TOTALS: [&str; 5] = ["total", "grand total", "sum", "mean", "average"];

/// One row's figures, and where it stands in the file.
pub struct Entry {
    pub offset: usize,
    pub step: u64,
    pub episode: u64,
    pub value: f64,
    pub length: u32,
    pub is_cut_off: bool,
}

/// The rows of one arm in one environment, by seed as the file spells it.
#[derive(Default)]
pub struct Group {
    pub env: Option<String>,
    pub arm: Option<String>,
    pub bounds: Option<[f64; 2]>,
    pub runs: Vec<(Option<String>, Vec<Entry>)>,
    places: HashMap<Option<String>, usize>,
}

impl Layout {
    /// `None` for a row of a log in which only other things were logged.
    fn entry(&self, row: &Row) -> Result<Option<Entry>, Error> {
        let value = if self.step.is_some() { row.logged_number(self.value)? } else { Some(row.number(self.value)?) };
        let Some(value) = value else { return Ok(None) };
        let count = |column: Option<Column>, at_most| column.map_or(Ok(0), |column| row.count(column, at_most));
        Ok(Some(Entry {
            offset: row.offset,
            step: count(self.step, LAST_POSITION)?,
            episode: count(self.episode, LAST_POSITION)?,
            value,
            // In a row per run it may be a mean, which is not used.
            length: count(self.length, u32::MAX.into()).or_else(|error| self.episode.map_or(Ok(0), |_| Err(error)))?
                as u32,
            is_cut_off: row.flag(self.cut_off)?.unwrap_or(false),
        }))
    }

    pub fn groups(&self, sheet: &Sheet) -> Result<Vec<Group>, Error> {
        let mut groups: Vec<Group> = Vec::new();
        let mut places = HashMap::new();
        let mut runs = 0;
        let mut points = 0;
        let mut totals = Vec::new();
        sheet.for_each_row(|row| {
            let env = self.env.map(|env| row.name(env).map(composed)).transpose()?;
            let parts = self.arm.iter().map(|&arm| row.name(arm)).collect::<Result<Vec<_>, _>>()?;
            let names = (env, (!parts.is_empty()).then(|| composed(&parts.join("/"))));
            if !places.contains_key(&names) {
                check_spelling(row, &groups, &names)?;
                places.insert(names.clone(), groups.len());
                groups.push(Group { env: names.0.clone(), arm: names.1.clone(), ..Group::default() });
            }
            if let Some([poor, ideal]) = self.bounds {
                let given = [row.number(poor)?, row.number(ideal)?];
                let first = groups.iter().filter(|group| group.env == names.0).find_map(|group| group.bounds);
                if (given[0] - given[1]).abs() < 1e-30 || first.is_some_and(|first| first != given) {
                    return Err(
                        row.error("score_poor and score_ideal must differ, and be the same throughout an environment")
                    );
                }
                groups[places[&names]].bounds = Some(given);
            }
            if totals.len() < 2 && !self.reads(Column(0)) && is_total(row.field(Column(0))) {
                totals.push(row.offset);
            }
            let cells = groups.len();
            let group = &mut groups[places[&names]];
            let spelled = self.seed.map(|seed| row.name(seed)).transpose()?;
            let seed = spelled.map(|seed| parse_count(seed).map_or(seed.into(), |number| number.to_string()));
            let run = *group.places.entry(seed).or_insert_with_key(|seed| {
                runs += 1;
                group.runs.push((seed.clone(), Vec::with_capacity(1)));
                group.runs.len() - 1
            });
            group.runs[run].1.extend(self.entry(row)?);
            points += 1;
            match points > MOST_POINTS {
                _ if cells > MOST_CELLS || runs > MOST_RUNS => Err(row.error(too_many(cells))),
                true => Err(row.error(too_many_points())),
                false => Ok(()),
            }
        })?;
        if let [_, .., Group { arm: Some(arm), runs, .. }] = &groups[..]
            && let [(_, entries)] = &runs[..]
            && let [only] = &entries[..]
            && is_total(arm)
        {
            totals = vec![only.offset];
        }
        if let ([offset], 2..) = (&totals[..], points) {
            return Err(sheet.error_at(*offset, "this row seems to sum up the others; remove it"));
        }
        check_seeds(sheet, &groups).map(|()| groups)
    }
}

fn is_total(name: &str) -> bool {
    TOTALS.iter().any(|total| total.eq_ignore_ascii_case(name))
}

/// Systems differ in whether an accent is a letter of its own.
fn composed(name: &str) -> String {
    if name.is_ascii() { name.into() } else { name.nfc().collect() }
}

/// Refuses a seed such as `NaN` or `mean` among numbers, which would make a run of a stray row.
fn check_seeds(sheet: &Sheet, groups: &[Group]) -> Result<(), Error> {
    let runs = || groups.iter().flat_map(|group| &group.runs);
    let words = || {
        runs()
            .filter_map(|(seed, entries)| Some((seed.as_ref()?, entries.first()?)))
            .filter(|(seed, _)| seed.parse::<i128>().is_err())
    };
    match words().next() {
        Some((seed, entry)) if 2 * words().count() < runs().count() => Err(sheet
            .error_at(entry.offset, format!("the seed `{}` is not a whole number, as the others are", excerpt(seed)))),
        _ => Ok(()),
    }
}

/// Refuses a new name that differs from an earlier one only as a slip would.
fn check_spelling(row: &Row, groups: &[Group], (env, arm): &(Option<String>, Option<String>)) -> Result<(), Error> {
    let loosely = |name: &str| name.trim_end_matches('.').nfkc().collect::<String>().to_lowercase();
    for (old, new) in groups.iter().flat_map(|group| [(&group.env, env), (&group.arm, arm)]) {
        if let (Some(old), Some(new)) = (old, new)
            && old != new
            && loosely(old) == loosely(new)
        {
            let [old, new] = [old, new].map(|name| excerpt(name));
            return Err(row.error(format!("`{new}` is nearly `{old}`; spell them alike, or make them differ more")));
        }
    }
    Ok(())
}
