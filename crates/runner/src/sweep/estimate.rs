//! `--dry-run`: the cells of a plan, and what sweeping them would cost.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use indicatif::HumanBytes;

use super::progress::rounded;
use super::{SweepOptions, manifest, missing, thread_count, trial};
use crate::console::counted;
use crate::plan::Cell;
use crate::store::Store;
use crate::{Error, Plan};

/// The time for all trials together, and the least and most for one.
const TRIALS: Duration = Duration::from_secs(2);
const SHORTEST_TRIAL: Duration = Duration::from_millis(20);
const LONGEST_TRIAL: Duration = Duration::from_millis(500);

/// Roughly: the process with its report, each run's digest, and an episode of a run in progress.
const BASE_BYTES: f64 = 40e6;
const BYTES_PER_RUN: f64 = 2500.0;
const BYTES_PER_EPISODE: f64 = 70.0;

/// Describes the sweep from short trial runs, and writes nothing.
pub(crate) fn dry_run(plan: &Plan, options: &SweepOptions) -> Result<String, Error> {
    let store = Store::of(&options.out);
    store.check()?;
    let (jobs, stored) =
        missing(plan, options.shard, &store.index(&manifest(plan, options).fingerprints, &plan.seeds)?);
    let mut runs = vec![0; plan.cells.len()];
    jobs.iter().for_each(|job| runs[job.cell] += 1);

    let kinds: Vec<String> = plan.cells.iter().map(kind).collect();
    let allowance = (TRIALS / HashSet::<_>::from_iter(&kinds).len() as u32).clamp(SHORTEST_TRIAL, LONGEST_TRIAL);
    let width = |name: fn(&Cell) -> &str| plan.cells.iter().map(|cell| name(cell).chars().count()).fold(3, usize::max);
    let (env_width, arm_width) = (width(|cell| &cell.design.env), width(|cell| &cell.design.label));
    let line = |env: &str, arm: &str, budget: &str, runs: &str, time: &str| {
        format!("{env:env_width$}  {arm:arm_width$}  {budget:>16}  {runs:>8}  {time}\n")
    };

    let (mut text, mut costs) = (line("env", "arm", "budget", "to train", "time a run"), HashMap::new());
    let (mut total, mut longest, mut run_bytes) = ([0.0; 2], [0.0_f64; 2], 0.0_f64);
    for ((cell, kind), runs) in plan.cells.iter().zip(&kinds).zip(runs) {
        let cost = costs.get(kind).copied().map_or_else(|| trial::cost(cell, plan.seeds.start, allowance), Ok)?;
        costs.insert(kind, cost);
        for (bound, seconds) in cost.seconds.into_iter().enumerate().filter(|_| runs > 0) {
            (total[bound], longest[bound]) = (total[bound] + seconds * f64::from(runs), longest[bound].max(seconds));
        }
        run_bytes = run_bytes.max(cell.recipe.bytes as f64 + BYTES_PER_EPISODE * cost.episodes);
        let (design, budget) = (&cell.design, format!("{} {}", cell.design.budget.amount(), cell.design.budget.unit()));
        text += &line(&design.env, &design.label, &budget, &runs.to_string(), &span(cost.seconds));
    }

    let threads = thread_count(options.threads);
    let bytes = BASE_BYTES + run_bytes * threads.min(jobs.len()) as f64 + BYTES_PER_RUN * plan.runs() as f64;
    Ok(format!(
        "{text}\n{} and {} make {}: {stored} stored, {} to train.\n\
         Roughly {} on {}, in {:.0} of memory, judging by short trials. Nothing was written.",
        counted(plan.cells.len(), "cell"),
        counted(plan.runs() / plan.cells.len(), "seed"),
        counted(plan.runs(), "run"),
        jobs.len(),
        span([0, 1].map(|bound| longest[bound].max(total[bound] / threads as f64))),
        counted(threads, "thread"),
        HumanBytes(bytes as u64),
    ))
}

/// Cells that differ only in rates, such as the step size, cost alike and share one trial.
fn kind(cell: &Cell) -> String {
    format!("{:?}", Vec::from_iter(cell.settings.iter().filter(|(_, value)| !value.is_float())))
}

fn span(seconds: [f64; 2]) -> String {
    let [least, most] = seconds.map(rounded);
    if least == most { least } else { format!("{least} to {most}") }
}
