//! The settings and the conditions that tell arms apart.

use qsweep_analysis::{CellDesign, Comparison, Inequality};
use qsweep_core::text::{count, distinct, list};

/// A sentence names at most this many differences.
const MOST_NAMED: usize = 4;
const LONGEST_VALUE: usize = 60;

/// The keys that do not have one value in all `designs`.
pub(crate) fn differing<'a>(designs: &[&'a CellDesign]) -> Vec<&'a str> {
    let mut keys = distinct(designs.iter().flat_map(|design| &design.settings).map(|(key, _)| key.as_str()));
    keys.retain(|key| designs.iter().any(|design| design.setting(key) != designs[0].setting(key)));
    keys
}

fn excerpt(value: &str) -> String {
    let line = value.split_whitespace().collect::<Vec<_>>().join(" ");
    line.chars().take(LONGEST_VALUE).chain(line.chars().nth(LONGEST_VALUE).map(|_| '…')).collect()
}

/// "the time limit is 150 steps against 200".
pub(crate) fn conditions(comparison: &Comparison) -> String {
    let describe = |Inequality { key, values }: &Inequality| {
        let [ours, theirs] = values.each_ref().map(|value| excerpt(value));
        match key.as_str() {
            "budget" => format!("the budget is {ours} against {theirs}"),
            "logged" => format!("what was logged is {ours} against {theirs}"),
            "env.max_episode_steps" => format!("the time limit ({key}) is {ours} against {theirs}"),
            _ => format!("{key} is {ours} against {theirs}"),
        }
    };
    list(comparison.inequalities.iter().map(describe), MOST_NAMED)
}

/// What the arm does differently from the baseline, besides its conditions, if their settings are known.
pub(crate) fn sentence(comparison: &Comparison) -> Option<String> {
    let designs @ [arm, baseline] = comparison.samples.map(|sample| sample.design());
    arm.setting("algorithm").zip(baseline.setting("algorithm"))?;
    let mut keys = differing(&designs);
    // An option that is off in one arm, and that the other lacks, makes no difference.
    keys.retain(|key| designs.iter().any(|design| design.setting(key).is_some_and(|value| value != "false")));
    let is_named = |key: &str, found: &Inequality| {
        found.key == key || (found.key == "budget" && ["run.steps", "run.episodes"].contains(&key))
    };
    keys.retain(|key| !comparison.inequalities.iter().any(|found| is_named(key, found)));
    let describe = |key: &&str| match designs.map(|design| design.setting(key).map(excerpt)) {
        [Some(ours), Some(theirs)] => format!("{key} = {ours} (against {theirs})"),
        [Some(ours), None] => format!("{key} = {ours}"),
        [None, _] => format!("no {key}"),
    };
    if keys.len() <= MOST_NAMED {
        return match keys.is_empty() {
            true => comparison.inequalities.is_empty().then(|| "Their settings are the same.".into()),
            false => Some(format!("What differs: {}.", list(keys.iter().map(describe), MOST_NAMED))),
        };
    }
    // What concerns the environment or the run is never lost among an algorithm's keys.
    let (named, rest): (Vec<&str>, Vec<&str>) =
        keys.iter().partition(|&key| *key == keys[0] || key.starts_with("env.") || key.starts_with("run."));
    let rest = (!rest.is_empty()).then(|| count(rest.len(), "other setting"));
    Some(format!("What differs: {}.", list(named.iter().map(describe).chain(rest), usize::MAX)))
}
