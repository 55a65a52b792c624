//! What arms, cells and places are called in sentences.

use qsweep_analysis::{Analysis, CellDesign, Described, Study, plain_env_name};
use qsweep_core::text::{distinct, list};

/// What is shown for an environment: its name without `gym:` and its module, if that tells it from the others.
pub(crate) fn of_env<'a>(study: &Study, env: &'a str) -> &'a str {
    let plain = plain_env_name(env);
    let is_shared = study.cells.iter().any(|cell| cell.design.env != env && plain_env_name(&cell.design.env) == plain);
    if is_shared { env } else { plain }
}

/// "Acrobot-v1: " before a paragraph, where the study has several environments.
pub(crate) fn place(study: &Study, env: &str) -> String {
    if study.has_several_environments() { format!("{}: ", of_env(study, env)) } else { String::new() }
}

/// "dqn on Acrobot-v1", or just "dqn" where there is one environment.
pub(crate) fn in_place(study: &Study, arm: &Described) -> String {
    if study.has_several_environments() {
        format!("{} on {}", arm.name, of_env(study, arm.env()))
    } else {
        arm.name.clone()
    }
}

/// What is shown for the arm of this name.
pub(crate) fn of_arm<'a>(study: &'a Study, arm: &'a str) -> &'a str {
    study.cells.iter().find(|cell| cell.design.arm == arm).map_or(arm, |cell| cell.design.arm_name())
}

/// The key to names that leave out their grid's keys.
pub(crate) fn key(study: &Study) -> Option<String> {
    let pattern = |design: &CellDesign| {
        let keys: Vec<_> = design.grid.iter().map(|(key, _)| key.as_str()).collect();
        (!keys.is_empty()).then(|| format!("{}[{}]", design.arm_name(), keys.join(",")))
    };
    let patterns = distinct(study.cells.iter().filter_map(|cell| pattern(&cell.design)));
    study.has_short_names().then(|| format!("Cells are named {}.", list(patterns, 8)))
}

/// What a table or a figure of arms must say about the runs that stand for them.
pub(crate) fn about_arms(analysis: &Analysis) -> Option<String> {
    if !analysis.study.has_several_arms() {
        return key(analysis.study);
    }
    let grids = analysis.arms.iter().any(|arm| arm.sample.is_held_out);
    let grids = grids.then_some("An arm with a grid is shown at its best cell, on the seeds that did not choose it.");
    let tuned = (!analysis.study.tunings.is_empty()).then_some("A tuned arm is shown at its chosen setting.");
    Some(Vec::from_iter(grids.into_iter().chain(tuned)).join(" ")).filter(|text| !text.is_empty())
}

/// What marks a table or figure of a partial report, which may be shown on its own.
pub(crate) fn partial_mark(study: &Study) -> Option<String> {
    study.cells.iter().any(|cell| study.lacks_runs(cell)).then(|| "PARTIAL: some runs are missing.".into())
}
