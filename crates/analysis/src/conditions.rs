//! What makes a comparison unfair: arms that were given another budget or another task.

use qsweep_core::text::{distinct, grouped};

use crate::{CellDesign, Measure, Sample};

/// Logs seldom end on the very same step.
const SLACK_OF_LOGS: f64 = 0.1;
/// The keys of an environment that change what an agent sees or learns from, and not how it is scored.
const NOT_THE_TASK: [&str; 9] = [
    "env.name",
    "env.reward",
    "env.time_limit",
    "env.action_mask",
    "env.aim",
    "env.record",
    "env.score_bounds",
    "env.timeout_seconds",
    "env.unshaped_returns",
];

/// One way in which two arms' conditions differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inequality {
    /// The key at fault, or `budget`.
    pub key: String,
    /// The arm's value and the baseline's, as text.
    pub values: [String; 2],
}

pub(crate) fn between(samples: [Sample; 2], measure: Measure) -> Vec<Inequality> {
    let designs = samples.map(Sample::design);
    let keys = distinct(designs.iter().flat_map(|design| &design.settings).map(|(key, _)| key.as_str()));
    // Of another tool's run, it is known only what the environment is called.
    let is_described = |design: &&CellDesign| design.setting("env.name").is_some();
    let differs = |key: &&str| match designs.iter().all(is_described) || !key.contains('.') {
        true => designs[0].setting(key) != designs[1].setting(key),
        false => designs.iter().any(|design| design.departures.iter().any(|departure| departure == key)),
    };
    let inequality = |key: &str| {
        let absent = |design| if is_described(&design) { "none" } else { "not known" };
        Inequality {
            key: key.into(),
            values: designs.map(|design| design.setting(key).unwrap_or(absent(design)).into()),
        }
    };
    let unequal = keys.into_iter().filter(|key| is_condition(key, designs, measure)).filter(differs).map(inequality);
    budgets(samples).into_iter().chain(unequal).collect()
}

fn is_condition(key: &str, designs: [&CellDesign; 2], measure: Measure) -> bool {
    match key {
        "logged" => designs.iter().all(|design| design.setting(key).is_some()),
        // Returns are taken from beneath the wrappers, so that shaped and plain arms can be compared.
        "env.wrappers" => designs.iter().any(|design| design.departures.iter().any(|departure| departure == key)),
        "run.success_return" | "run.success_within_steps" | "run.successes_to_solve" => measure.needs_success(),
        "run.stop_when_solved" => matches!(measure, Measure::Evaluation(_)),
        _ => key.starts_with("env.") && !NOT_THE_TASK.contains(&key),
    }
}

fn budgets(samples: [Sample; 2]) -> Option<Inequality> {
    let typical = |sample: Sample| {
        let mut spans: Vec<f64> = sample.runs().map(|run| run.span as f64).collect();
        if spans.is_empty() { 0.0 } else { qsweep_stats::quantile(&mut spans, 0.5) }
    };
    let amounts = samples.map(typical);
    let units = samples.map(|sample| sample.design().budget.unit());
    let slack = if samples.iter().all(|sample| sample.cell.is_ours) { 0.0 } else { SLACK_OF_LOGS };
    let are_apart = (amounts[0] - amounts[1]).abs() > slack * amounts[0].max(amounts[1]);
    let are_known = amounts[0].min(amounts[1]) > 0.0;
    (are_known && (are_apart || units[0] != units[1])).then(|| Inequality {
        key: "budget".into(),
        values: [0, 1].map(|side| format!("{} {}", grouped(amounts[side], 0), units[side])),
    })
}
