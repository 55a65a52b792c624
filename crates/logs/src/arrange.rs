//! Lays the arms from all paths side by side.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use qsweep_analysis::{Measure, Question, Sample, Study};
use qsweep_core::text::{distinct, grouped, list, printable};

use crate::naming::whole;
use crate::{Error, Found, Reading, Remarks};

pub const MOST_CELLS: usize = 1000;
pub const MOST_RUNS: usize = 2_000_000;

/// The limit that has been passed, where there are this many cells.
pub fn too_many(cells: usize) -> String {
    if cells > MOST_CELLS {
        format!("there are more than {MOST_CELLS} arms, counting each once per environment")
    } else {
        format!("there are more than {} runs", grouped(MOST_RUNS as f64, 0))
    }
}

/// The cells of a results folder. The first folder's question is kept for the whole comparison.
pub fn cells_of(study: Study, source: usize, path: &Path, remarks: &mut Remarks) -> Vec<Found> {
    let is_partial = study.cells.iter().any(|cell| study.lacks_runs(cell));
    remarks
        .notes
        .extend(is_partial.then(|| format!("PARTIAL: {} holds an unfinished sweep, and may flatter.", path.display())));
    remarks.notes.extend(study.question.notes.iter().cloned());
    let content = if study.seeds.is_some() { "its stored runs" } else { "its table of runs" };
    let found = |cell| Found {
        cell,
        measure: study.question.measure.clone(),
        source: Some(source),
        files: vec![path.into()],
        content: content.into(),
    };
    let found = study.cells.iter().filter(|cell| !cell.runs.is_empty()).cloned().map(found).collect();
    remarks.own_question.get_or_insert(study.question);
    found
}

/// What a user would call the file or folder.
fn name_of(path: &Path) -> String {
    let whole = whole(path);
    let name = match path.is_dir() {
        true => whole.file_name(),
        false if path.ends_with("runs.csv") => whole.parent().and_then(Path::file_name),
        false => whole.file_stem(),
    };
    name.map_or_else(|| path.display().to_string(), |name| name.to_string_lossy().into())
}

pub fn study(mut found: Vec<Found>, paths: &[PathBuf], remarks: Remarks) -> Result<(Study, Reading), Error> {
    if found.is_empty() {
        return Err(Error(printable(&format!("there is nothing to compare. {}", remarks.notes.join(" ")))));
    }
    if found.len() > MOST_CELLS || found.iter().map(|found| found.cell.runs.len()).sum::<usize>() > MOST_RUNS {
        return Err(Error(too_many(found.len())));
    }
    if paths.len() > 1 {
        join_environments(&mut found);
    }
    fill_in_environment(&mut found)?;
    tell_arms_apart(&mut found, paths)?;
    let envs = distinct(found.iter().map(|found| found.cell.design.env.clone()));
    found.sort_by_key(|found| envs.iter().position(|env| *env == found.cell.design.env));
    share_bounds(&mut found);

    let measure = common_measure(&found)?;
    let reading = Reading::new(&found, &measure, &remarks.skipped);
    let question = Question {
        title: format!("Comparison of {}", list(distinct(found.iter().map(|found| found.cell.design.arm_name())), 4)),
        notes: abridged(remarks.notes),
        measure: measure.clone(),
        ..remarks.own_question.filter(|own| own.measure == measure).unwrap_or_default()
    };
    let cells = found.into_iter().map(|found| found.cell).collect();
    Ok((Study { question, seeds: None, cells, tunings: Vec::new() }, reading))
}

fn abridged(mut notes: Vec<String>) -> Vec<String> {
    const MOST_NOTES: usize = 10;
    notes.dedup();
    if notes.len() > MOST_NOTES {
        let rest = notes.split_off(MOST_NOTES - 1).len();
        notes.push(format!("There are {rest} more remarks like these."));
    }
    distinct(notes)
}

/// `gym:CartPole-v1` and `gym:my_module:CartPole-v1` are the `CartPole-v1` of a log, unless one sweep has both.
fn join_environments(found: &mut [Found]) {
    let id = |env: &str| qsweep_analysis::plain_env_name(env).to_owned();
    let names: Vec<_> = distinct(found.iter().map(|found| (found.source, found.cell.design.env.clone())));
    for Found { cell, source, .. } in found {
        let own = id(&cell.design.env);
        let alike = || names.iter().filter(|(_, env)| id(env) == own && *env != cell.design.env);
        if alike().next().is_some() && alike().all(|(other, _)| other != source) {
            cell.design.env = own;
        }
    }
}

fn fill_in_environment(found: &mut [Found]) -> Result<(), Error> {
    let envs = distinct(found.iter().map(|found| found.cell.design.env.clone()).filter(|env| !env.is_empty()));
    for Found { cell, files, .. } in found.iter_mut().filter(|found| found.cell.design.env.is_empty()) {
        match &envs[..] {
            [] => {}
            [only] => cell.design.env.clone_from(only),
            _ => {
                let cure = "put `{env}` in `--pattern`, or add an `env` column";
                return Err(Error::in_file(
                    &files[0],
                    format!("no environment is named here, but several are elsewhere; {cure}"),
                ));
            }
        }
    }
    Ok(())
}

/// Puts the path's name before arms that several paths call the same.
fn tell_arms_apart(found: &mut [Found], paths: &[PathBuf]) -> Result<(), Error> {
    let clashing = |found: &[Found]| {
        let mut first = HashMap::new();
        let mut clashing = Vec::new();
        for one in found {
            let design = &one.cell.design;
            let other: &Found = first.entry((&design.env, &design.arm)).or_insert(one);
            if other.source != one.source {
                clashing.extend([other, one].map(|found| (found.source, design.arm.clone())));
            }
        }
        clashing
    };
    let names: Vec<_> = paths.iter().map(|path| name_of(path)).collect();
    let are_unique = distinct(&names).len() == names.len();
    let before = clashing(found);
    for Found { cell, source, .. } in found.iter_mut() {
        if let Some(place) = source.filter(|_| before.contains(&(*source, cell.design.arm.clone()))) {
            let prefix = if are_unique { names[place].clone() } else { paths[place].display().to_string() };
            let design = &mut cell.design;
            [&mut design.arm, &mut design.label]
                .into_iter()
                .chain(&mut design.arm_label)
                .for_each(|name| *name = format!("{prefix}/{name}"));
        }
    }
    match clashing(found).first() {
        Some((_, arm)) => Err(Error(printable(&format!("two arms are called `{arm}`; rename one")))),
        None => Ok(()),
    }
}

/// What a results folder knows of its environment holds for the logs beside it.
fn share_bounds(found: &mut [Found]) {
    for found in found.chunk_by_mut(|a, b| a.cell.design.env == b.cell.design.env) {
        let designs = || found.iter().map(|found| &found.cell.design);
        let bounds = designs().find_map(|design| design.score_bounds);
        let aim = designs().find_map(|design| design.aim);
        for Found { cell, .. } in found.iter_mut().filter(|found| found.cell.design.setting("env.name").is_none()) {
            cell.design.score_bounds = cell.design.score_bounds.or(bounds);
            cell.design.aim = cell.design.aim.or(aim);
        }
    }
}

/// The first of the sources' own measures that they all have, or else a return that they all have.
fn common_measure(found: &[Found]) -> Result<String, Error> {
    let has = |found: &Found, name: &str| {
        let sample = Sample::whole(&found.cell);
        let is_known = |measure| sample.runs().any(|run| found.cell.design.value(run, measure).is_some());
        found.measure == name || Measure::named(name).is_some_and(is_known)
    };
    let wishes = distinct(found.iter().map(|found| found.measure.as_str()).chain(["final_return"]));
    let lacking = |name: &str| found.iter().find(|found| !has(found, name));
    if let Some(common) = wishes.iter().find(|name| lacking(name).is_none()) {
        return Ok((*common).into());
    }
    let other = lacking(wishes[0]).unwrap_or(&found[0]);
    let cure = if found.iter().any(|found| found.cell.design.stop_when_solved) {
        "runs that stop on solving have no final return, so sweep again with `run.stop_when_solved = false`"
    } else {
        "if the scores are returns, call their column what they are: `final_return`, `evaluation_return` or `mean_return`"
    };
    let [one, two] = [&found[0], other].map(|found| format!("{} gives `{}`", found.files[0].display(), found.measure));
    Err(Error(printable(&format!("{one} and {two}, which cannot be compared; {cure}"))))
}
