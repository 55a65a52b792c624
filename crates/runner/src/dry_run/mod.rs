//! `--dry-run`: the cells of a plan, and what sweeping them would cost.

mod trial;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use indicatif::HumanBytes;
use qsweep_core::text::{count, seed_count};
use qsweep_gym::Session;

use crate::listener::rounded;
use crate::plan::Cell;
use crate::store::Store;
use crate::training::{Stock, memory, thread_count, thread_pool};
use crate::{Error, Plan, SweepOptions};

/// The time for all trials together, and the least and most for one.
const TRIALS: Duration = Duration::from_secs(2);
const SHORTEST_TRIAL: Duration = Duration::from_millis(20);
const LONGEST_TRIAL: Duration = Duration::from_millis(500);

/// The runs of each cell that are sure to be trained, and the number that are stored.
fn to_train(plan: &Plan, options: &SweepOptions) -> Result<(Vec<usize>, usize), Error> {
    let store = Store::of(&options.out);
    store.check()?;
    // A store that holds nothing stands for one whose runs are all set aside.
    let store = if options.fresh { Store::of(&options.out.join("-")) } else { store };
    let mut stock = Stock::new(plan, &store, options.shard)?;
    let jobs = thread_pool(options.threads)?.install(|| stock.missing())?;
    let mut runs: Vec<_> = (0..plan.cells.len()).map(|slot| stock.agenda.runs_to_come(slot)).collect();
    jobs.iter().for_each(|job| runs[job.slot] += 1);
    Ok((runs, stock.reused))
}

/// Describes the sweep from short trial runs, and writes nothing.
pub(crate) fn dry_run(plan: &Plan, options: &SweepOptions) -> Result<String, Error> {
    let (runs, stored) = to_train(plan, options)?;
    let all: usize = runs.iter().sum();
    let threads = memory::allowance(plan, thread_count(options.threads))?.threads;
    let kinds: Vec<String> = plan.cells.iter().map(|cell| kind(cell)).collect();
    let allowance = (TRIALS / HashSet::<_>::from_iter(&kinds).len() as u32).clamp(SHORTEST_TRIAL, LONGEST_TRIAL);
    let width = |name: fn(&Cell) -> &str| plan.cells.iter().map(|cell| name(cell).chars().count()).fold(3, usize::max);
    let env_width = width(|cell| &cell.design.env);
    let arm_width = width(|cell| &cell.design.label);
    let line = |[env, arm, budget, runs, time]: [&str; 5]| {
        format!("{env:env_width$}  {arm:arm_width$}  {budget:>16}  {runs:>8}  {time}\n")
    };

    let mut text = line(["env", "arm", "budget", "to train", "time a run"]);
    let mut session = Session::new(options.cancel.clone());
    let mut costs = HashMap::new();
    let mut total = [0.0; 2];
    let mut longest = [0.0_f64; 2];
    for ((cell, kind), runs) in plan.cells.iter().zip(&kinds).zip(runs) {
        session.begin(1);
        let cost = costs
            .get(kind)
            .copied()
            .map_or_else(|| trial::cost(cell, plan.seeds.start, allowance, &mut session), Ok)?;
        costs.insert(kind, cost);
        for (bound, seconds) in cost.into_iter().enumerate().filter(|_| runs > 0) {
            total[bound] += seconds * runs as f64;
            longest[bound] = longest[bound].max(seconds);
        }
        let design = &cell.design;
        let budget = format!("{} {}", design.budget.amount(), design.budget.unit());
        text += &line([&design.env, &design.label, &budget, &runs.to_string(), &span(cost)]);
    }

    let bytes =
        memory::of_study(plan) + plan.examples().map(memory::of_thread).max().unwrap_or(0) * threads.min(all) as u64;
    let tuning = if plan.searches.is_empty() { "" } else { ", with tuning," };
    let (most, first) =
        if plan.question.settles_within.is_some() { ("at most ", " before the next look") } else { ("", "") };
    Ok(format!(
        "{text}\n{} and {}{tuning} make {most}{}: {stored} stored, {all} to train{first}.\n\
         Roughly {} on {}, in {:.0} of memory, judging by short trials. Nothing was written.",
        count(plan.cells.len(), "cell"),
        count(seed_count(&plan.seeds), "seed"),
        count(plan.runs(), "run"),
        span([0, 1].map(|bound| longest[bound].max(total[bound] / threads as f64))),
        count(threads, "thread"),
        HumanBytes(bytes),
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
