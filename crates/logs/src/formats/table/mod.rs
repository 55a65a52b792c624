//! A table with a row per run, per episode or per logged step. SB3's `progress.csv` and TensorBoard's downloads are
//! such tables.

mod groups;
mod layout;
mod rows;

use groups::{Entry, Group};
use layout::{Layout, NAMES, columns_of};
use qsweep_analysis::Log;
use rows::Rows;

use super::{Unread, columns, cut_off_note};
use crate::metric::{self, Metric, plain};
use crate::piece::{Content, Format, Piece};
use crate::sheet::{Column, Sheet, excerpt};
use crate::walk::File;
use crate::{Error, Options, Role, option};

fn open(file: &File, options: &Options) -> Result<Sheet, Unread> {
    let has_role = |names: &[String]| {
        let known = NAMES.iter().flat_map(|(_, names)| names.iter().copied());
        let mut roles = known.chain(options.columns.iter().map(|column| column.1.as_str())).map(plain);
        roles.any(|role| names.contains(&role))
    };
    let has_value = |names: &[String]| names.iter().any(|name| Metric::candidate(name, options).is_some());
    let has_both = |names: &[String]| has_role(names) && has_value(names);
    let sheet =
        Sheet::read_text(&file.path).and_then(|text| Sheet::new(&file.path, text, &[&has_both, &has_role, &has_value]));
    sheet.map_err(Unread::Foreign)
}

pub fn read<'a>(file: &'a File, options: &Options) -> Result<Vec<Piece<'a>>, Unread> {
    let mut sheet = open(file, options)?;
    let step = columns_of(&sheet, Role::Step, options)?.pop();
    if let Some(step) = step.filter(|&step| columns::runs_of(&sheet, step).is_some()) {
        return columns::read(file, sheet, step, options);
    }
    let stem = file.path.file_stem().unwrap_or_default().to_string_lossy();
    let is_download = Vec::from_iter(sheet.header.iter().map(|name| plain(name))) == ["wall_time", "step", "value"];
    // TensorBoard names a download `run-RUN-tag-TAG`, or after the run alone.
    let (name, metric) = match stem.strip_prefix("run-").and_then(|rest| rest.rsplit_once("-tag-")) {
        Some((run, tag)) if is_download => (run, metric::choose([tag], options)?),
        _ if is_download => (&*stem, Metric { name: "Value".into(), rank: 0, is_evaluation: false }),
        _ => {
            let has_role =
                |name: &&str| NAMES.iter().flat_map(|(_, names)| *names).any(|role| plain(role) == plain(name));
            let is_asked = |name: &&str| options.wanted_metric().is_some_and(|wanted| plain(wanted) == plain(name));
            let names = sheet.header.iter().map(String::as_str).filter(|name| !name.trim().is_empty());
            (&*stem, metric::choose(names.filter(|name| is_asked(name) || !has_role(name)), options)?)
        }
    };
    let layout = Layout::new(&sheet, if is_download { "value" } else { &metric.name }, is_download, options)?;
    let is_log = layout.step.is_some() || layout.episode.is_some();
    if !is_log && layout.arm.is_empty() && layout.seed.is_none() {
        let cause = "the header has no `arm`, `seed`, `step` or `episode` column; say which there is:";
        let roles = ["arm", "seed", "step"].map(|role| (option("column", &format!("{role}=NAME")), String::new()));
        return Err(Unread::Foreign(sheet.header_error(cause).with_options(roles)));
    }
    let is_read = |column: Column| column.0 == layout.value.column().0 || Some(column) == layout.step;
    let notes = Vec::from_iter((is_log && sheet.drop_torn_row(is_read)).then(|| cut_off_note(file)));
    let mut groups = layout.groups(&sheet)?;
    if groups.is_empty() && !layout.arm.is_empty() {
        return Err(Error::in_file(&file.path, "there are no rows under the header").into());
    }
    let rows = layout.rows(&sheet, &groups)?;
    groups.resize_with(groups.len().max(1), Group::default);

    let piece = |group: Group| {
        let mut runs = Vec::new();
        for (seed, entries) in group.runs {
            match rows {
                Rows::Runs => runs.extend(scores(&sheet, group.arm.as_deref(), seed, &entries)?),
                _ => runs.push((seed, Content::Log(layout.log(&sheet, rows, entries)?.into()))),
            }
        }
        Ok(Piece {
            name: name.into(),
            arm: group.arm,
            env: group.env,
            score_bounds: group.bounds,
            is_in_steps: rows != Rows::NumberedEpisodes,
            runs,
            notes: notes.clone(),
            ..Piece::of_log(file, Format::Table, metric.clone(), Log::default())
        })
    };
    groups.into_iter().map(piece).collect()
}

fn scores(
    sheet: &Sheet,
    arm: Option<&str>,
    seed: Option<String>,
    entries: &[Entry],
) -> Result<Vec<(Option<String>, Content)>, Error> {
    match (seed, entries) {
        (Some(seed), [first, second, ..]) => {
            let arm = arm.map_or(String::new(), |arm| format!(" of `{}`", excerpt(arm)));
            let line = sheet.line_at(first.offset);
            let cure = "a row per episode needs an `episode` or a `step` column, and `--column ROLE=NAME` can name one";
            Err(sheet.error_at(second.offset, format!("seed {}{arm} is also on line {line}; {cure}", excerpt(&seed))))
        }
        (seed @ Some(_), [only]) => Ok(vec![(seed, Content::Score(only.value))]),
        _ => Ok(entries.iter().map(|entry| (None, Content::Score(entry.value))).collect()),
    }
}
