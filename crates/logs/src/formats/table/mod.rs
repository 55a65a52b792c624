//! A table with a row per run, per episode or per logged step. SB3's `progress.csv` and TensorBoard's downloads are
//! such tables.

mod doubts;
mod groups;
mod layout;
mod rows;

use groups::{Entry, Group};
pub use layout::columns_of;
use layout::{Layout, NAMES};
use qsweep_analysis::Log;
use rows::Rows;

use super::{Unread, columns, torn_row_note};
use crate::metric::{self, Metric, Undecided, plain};
use crate::piece::{Content, Format, Piece};
use crate::sheet::{Sheet, excerpt};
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
    let text = Sheet::read_text(&file.path)?;
    // SB3 opens its progress file before it has anything to write.
    if text.is_empty() && !file.is_given {
        return Err(Undecided { is_ambiguous: false, names: Vec::new() }.into());
    }
    Sheet::new(&file.path, text, &[&has_both, &has_role, &has_value]).map_err(Unread::Foreign)
}

/// The run and the tag, where TensorBoard has named a download `run-RUN-tag-TAG`. A browser numbers a second such file.
fn run_and_tag(stem: &str) -> Option<(&str, &str)> {
    let (run, tag) = stem.strip_prefix("run-")?.rsplit_once("-tag-")?;
    let unnumbered = tag.strip_suffix(')').and_then(|tag| tag.rsplit_once('('));
    Some((run, unnumbered.filter(|(_, copy)| copy.parse::<u32>().is_ok()).map_or(tag, |(tag, _)| tag)))
}

pub fn read<'a>(file: &'a File, options: &Options) -> Result<Vec<Piece<'a>>, Unread> {
    let mut sheet = open(file, options)?;
    if let Some(axis) = columns::axis(&sheet, options)? {
        return columns::read(file, sheet, axis, options);
    }
    let stem = file.path.file_stem().unwrap_or_default().to_string_lossy();
    let has = |wanted: &&str| sheet.header.iter().any(|name| plain(name) == *wanted);
    // A table that was put together from downloads names their runs.
    let names_runs = NAMES.iter().any(|(role, names)| matches!(role, Role::Arm | Role::Seed) && names.iter().any(has));
    let is_download = ["wall_time", "step", "value"].iter().all(has) && !names_runs && options.columns.is_empty();
    let (name, metric) = match run_and_tag(&stem) {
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
    let is_log = layout.step.is_some() || layout.episode.is_some() || (layout.length.is_some() && !layout.names_runs());
    if !is_log && !layout.names_runs() {
        let cause = "the header has no `arm`, `seed`, `step` or `episode` column; say which there is:";
        let roles = ["arm", "seed", "step"].map(|role| (option("column", &format!("{role}=NAME")), String::new()));
        return Err(Unread::Foreign(sheet.header_error(cause).with_options(roles)));
    }
    let axis = layout.episode.or(layout.step).filter(|_| layout.names_runs());
    let is_torn = is_log && sheet.drop_torn_row(|column| layout.reads(column), axis);
    let mut notes = Vec::from_iter(is_torn.then(|| torn_row_note(file)));
    let mut groups = layout.groups(&sheet)?;
    if groups.is_empty() && !layout.arm.is_empty() {
        return Err(Error::in_file(&file.path, "there are no rows under the header").into());
    }
    let rows = layout.rows(&sheet, &groups)?;
    let mut splitting = None;
    if rows == Rows::Runs {
        layout.check_rows_are_runs(&sheet, &groups)?;
        splitting = layout.splitting_column(&sheet, &groups)?;
    }
    notes.extend(splitting.iter().map(|(name, options)| {
        format!(
            "Runs of one arm in {} differ in `{name}`, and are pooled. `{options}` would part them.",
            file.path.display()
        )
    }));
    groups.resize_with(groups.len().max(1), Group::default);

    let cure = splitting.map(|(_, options)| options);
    let piece = |group: Group| {
        let mut runs = Vec::new();
        for (seed, entries) in group.runs {
            match rows {
                Rows::Runs => runs.extend(scores(&sheet, group.arm.as_deref(), seed, &entries, cure.as_deref())?),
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
    parting_options: Option<&str>,
) -> Result<Vec<(Option<String>, Content)>, Error> {
    match (seed, entries) {
        (Some(seed), [first, second, ..]) => {
            let arm = arm.map_or(String::new(), |arm| format!(" of `{}`", excerpt(arm)));
            let line = sheet.line_at(first.offset);
            let cure = parting_options.map_or(
                "a row per episode needs an `episode` or a `step` column, and `--column ROLE=NAME` can name one".into(),
                |options| format!("if they are of different arms, say so with `{options}`"),
            );
            Err(sheet.error_at(second.offset, format!("seed {}{arm} is also on line {line}; {cure}", excerpt(&seed))))
        }
        (seed @ Some(_), [only]) => Ok(vec![(seed, Content::Score(only.value))]),
        _ => Ok(entries.iter().map(|entry| (None, Content::Score(entry.value))).collect()),
    }
}
