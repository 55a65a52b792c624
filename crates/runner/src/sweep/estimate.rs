//! `--dry-run`: the cells of a plan, and what sweeping them would cost.

use std::fmt::Write;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use indicatif::HumanBytes;
use qsweep_core::{Agent, Budget, Episode, Watcher};

use super::progress::rounded;
use super::{SweepOptions, manifest, missing, thread_count};
use crate::console::counted;
use crate::plan::Cell;
use crate::store::Store;
use crate::{Error, Plan};

/// The time for all trial runs together, and the least and most for one cell.
const TRIALS: Duration = Duration::from_secs(2);
const SHORTEST_TRIAL: Duration = Duration::from_millis(50);
const LONGEST_TRIAL: Duration = Duration::from_millis(500);

/// Measured: the process with its report, and each run's digest.
const BASE_BYTES: u64 = 60 << 20;
const BYTES_PER_RUN: u64 = 3000;

/// Describes the sweep from short trial runs, and writes nothing.
pub(crate) fn dry_run(plan: &Plan, options: &SweepOptions) -> Result<String, Error> {
    let index = Store::of(&options.out).index(&manifest(plan, options).fingerprints, &plan.seeds)?;
    let (jobs, stored) = missing(plan, options.shard, &index);
    let mut runs = vec![0; plan.cells.len()];
    jobs.iter().for_each(|job| runs[job.cell] += 1);

    // In a large grid only every so many cells get a trial, which then stands for their neighbours.
    let allowance = (TRIALS / plan.cells.len() as u32).clamp(SHORTEST_TRIAL, LONGEST_TRIAL);
    let stride = (allowance * plan.cells.len() as u32).div_duration_f64(TRIALS).round().max(1.0) as usize;
    let width = |name: fn(&Cell) -> &str| plan.cells.iter().map(|cell| name(cell).chars().count()).fold(3, usize::max);
    let (env_width, arm_width) = (width(|cell| &cell.design.env), width(|cell| &cell.design.label));
    let mut text = format!(
        "{:env_width$}  {:arm_width$}  {:>18}  {:>8}  {:>10}\n",
        "env", "arm", "budget", "to train", "time a run"
    );
    let (mut seconds, mut total, mut longest) = (0.0, 0.0, 0.0_f64);
    for (number, (cell, runs)) in plan.cells.iter().zip(runs).enumerate() {
        if number % stride == 0 {
            seconds = seconds_per_run(cell, plan.seeds.start, allowance)?;
        }
        total += seconds * f64::from(runs);
        longest = longest.max(if runs > 0 { seconds } else { 0.0 });
        let (design, budget) = (&cell.design, format!("{} {}", cell.design.budget.amount(), cell.design.budget.unit()));
        let _ = writeln!(
            text,
            "{:env_width$}  {:arm_width$}  {budget:>18}  {runs:>8}  {:>10}",
            design.env,
            design.label,
            rounded(seconds)
        );
    }

    let threads = thread_count(options.threads);
    let agent_bytes = plan.cells.iter().map(|cell| cell.recipe.bytes).max().unwrap_or(0);
    let bytes = BASE_BYTES + agent_bytes * threads.min(jobs.len()) as u64 + BYTES_PER_RUN * plan.runs() as u64;
    let (cells, seeds) = (counted(plan.cells.len(), "cell"), counted(plan.runs() / plan.cells.len(), "seed"));
    let (time, threads) = (rounded(longest.max(total / threads as f64)), counted(threads, "thread"));
    Ok(format!(
        "{text}\n{cells} and {seeds} make {}: {stored} stored, {} to train.\n\
         Roughly {time} on {threads}, in {} of memory, judging by short trials. Nothing was written.",
        counted(plan.runs(), "run"),
        jobs.len(),
        HumanBytes(bytes),
    ))
}

/// Times whole runs if they are quick, and otherwise scales up the start of one.
fn seconds_per_run(cell: &Cell, first_seed: u64, allowance: Duration) -> Result<f64, Error> {
    // Starting Python is not part of a run.
    cell.env.make()?;
    let start = Instant::now();
    let (mut whole_runs, mut spent) = (0, Duration::ZERO);
    loop {
        let mut trial = Trial { deadline: start + allowance, ..Trial::new() };
        cell.train(cell.recipe.make(first_seed + whole_runs).as_mut(), first_seed + whole_runs, Some(&mut trial))?;
        match trial.stopped {
            Some(_) if whole_runs > 0 => return Ok(spent.as_secs_f64() / whole_runs as f64),
            Some(seconds_per_step) => return Ok(seconds_per_step * trial.expected_steps(cell.protocol.budget)),
            None => (whole_runs, spent) = (whole_runs + 1, start.elapsed()),
        }
        if spent > allowance {
            return Ok(spent.as_secs_f64() / whole_runs as f64);
        }
    }
}

struct Trial {
    deadline: Instant,
    /// The step and time from which the pace is measured: the first update, since a warm-up is much faster.
    since: (u64, Instant),
    learning: bool,
    steps: u64,
    recent_length: Option<f64>,
    /// The seconds per step, if the deadline ended the run.
    stopped: Option<f64>,
}

impl Trial {
    fn new() -> Self {
        let now = Instant::now();
        Self { deadline: now, since: (0, now), learning: false, steps: 0, recent_length: None, stopped: None }
    }

    fn expected_steps(&self, budget: Budget) -> f64 {
        match budget {
            Budget::Steps(steps) => steps as f64,
            Budget::Episodes(episodes) => episodes as f64 * self.recent_length.unwrap_or(self.steps as f64),
        }
    }
}

impl Watcher for Trial {
    fn step(&mut self, steps: u64, updates: u64) -> ControlFlow<()> {
        self.steps = steps;
        if updates > 0 && !self.learning {
            (self.learning, self.since) = (true, (steps, Instant::now()));
        }
        // Reading the clock costs as much as a table agent's whole step.
        let timed = steps - self.since.0;
        if timed > 0
            && (timed < 1000 || timed.is_multiple_of(64))
            && Instant::now() > self.deadline.max(self.since.1 + SHORTEST_TRIAL)
        {
            self.stopped = Some(self.since.1.elapsed().as_secs_f64() / timed as f64);
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }

    fn episode(&mut self, episodes: &[Episode], _: &mut dyn Agent) {
        if self.stopped.is_none() {
            let recent = &episodes[episodes.len().saturating_sub(10)..];
            self.recent_length =
                Some(recent.iter().map(|episode| f64::from(episode.length)).sum::<f64>() / recent.len() as f64);
        }
    }
}
