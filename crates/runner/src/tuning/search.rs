//! A tuner at work on a plan's cells.

use std::collections::HashMap;
use std::sync::Arc;

use qsweep_analysis::{Candidate, Run, Tuning};
use qsweep_core::settings::Value;
use qsweep_core::text::count;
use qsweep_stats::mean;

use super::tuner::Tuner;
use crate::Plan;
use crate::experiment::settings::MOST_TUNING_RUNS;
use crate::plan::{Cell, Search, as_text};

/// Tuning's seeds start here, far above any that an experiment is likely to ask for.
const FIRST_SEED: u64 = 1_000_000_000;

/// One run of one candidate, in one of the search's environments.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Trial {
    pub candidate: usize,
    run: usize,
    /// A place in the search's cells.
    pub env: usize,
}

pub(crate) struct Searching<'a> {
    plan: &'a Plan,
    pub search: &'a Search,
    tuner: Tuner,
    /// For each candidate, its cell in each environment.
    cells: Vec<Vec<Arc<Cell>>>,
    /// The scores in each environment, of the runs that are not complete. `None` is yet to come, and NaN has failed.
    open: HashMap<(usize, usize), Vec<Option<f64>>>,
    first_failure: Option<String>,
    is_over: bool,
}

impl<'a> Searching<'a> {
    pub fn new(plan: &'a Plan, search: &'a Search) -> Self {
        let tuner = Tuner::new(search.dimensions.clone(), plan.tuning.runs, plan.tuning.seed);
        Self { plan, search, tuner, cells: Vec::new(), open: HashMap::new(), first_failure: None, is_over: false }
    }

    /// Whether a round has ended, and the next has not been asked for.
    pub fn is_between_rounds(&self) -> bool {
        self.open.is_empty() && !self.is_over
    }

    pub fn is_over(&self) -> bool {
        self.is_over
    }

    /// The runs in each environment that have not been asked for yet.
    pub fn runs_to_come(&self) -> usize {
        self.tuner.left()
    }

    /// The trials of the next round, each with its cell and its seed.
    pub fn next_round(&mut self) -> Vec<(Trial, Arc<Cell>, u64)> {
        let Self { plan, search, cells, .. } = self;
        let mut admit = |values: &[Value]| {
            let changes =
                search.dimensions.iter().map(|dimension| dimension.key.name.clone()).zip(values.iter().cloned());
            let made: Result<Vec<_>, _> =
                search.cells.iter().map(|&place| plan.cells[place].with(changes.clone()).map(Arc::new)).collect();
            made.map(|made| cells.push(made)).is_ok()
        };
        let runs = self.tuner.next_round(&mut admit);
        self.is_over = runs.is_empty();
        let environments = self.search.cells.len();
        self.open = runs.iter().map(|&run| (run, vec![None; environments])).collect();

        let own = FIRST_SEED + self.plan.tuning.seed * u64::from(MOST_TUNING_RUNS);
        let verdicts = &self.plan.seeds;
        let overlaps = verdicts.start < own + u64::from(MOST_TUNING_RUNS) && own < verdicts.end;
        let first_seed = if overlaps { own + verdicts.end } else { own };
        let trials = runs
            .into_iter()
            .flat_map(|(candidate, run)| (0..environments).map(move |env| Trial { candidate, run, env }));
        trials
            .map(|trial| (trial, self.cells[trial.candidate][trial.env].clone(), first_seed + trial.run as u64))
            .collect()
    }

    pub fn record(&mut self, trial: Trial, result: Result<Run, String>) {
        let score = result.and_then(|run| self.score(&self.cells[trial.candidate][trial.env], &run));
        let key = (trial.candidate, trial.run);
        let Some(scores) = self.open.get_mut(&key) else { return };
        scores[trial.env] = Some(*score.as_ref().unwrap_or(&f64::NAN));
        if let Some(scores) = scores.iter().copied().collect::<Option<Vec<f64>>>() {
            self.open.remove(&key);
            self.tuner.record(
                trial.candidate,
                trial.run,
                Some(self.sign() * mean(&scores)).filter(|score| !score.is_nan()),
            );
        }
        // The least, so that it does not depend on which run ended first.
        self.first_failure = self.first_failure.take().into_iter().chain(score.err()).min();
    }

    /// Across environments, returns are scaled by their bounds and times by their budgets.
    fn score(&self, cell: &Cell, run: &Run) -> Result<f64, String> {
        let measure = self.plan.measure();
        let value = cell.design.value(run, measure).or(measure.is_share().then_some(0.0));
        let value = value.ok_or_else(|| format!("a run has no `{}`", measure.column()))?;
        Ok(match cell.design.score_bounds {
            _ if self.search.cells.len() == 1 => value,
            _ if measure.is_time() => value / cell.design.budget.amount() as f64,
            Some([poor, ideal]) if measure.is_return() => (value - poor) / (ideal - poor),
            _ => value,
        })
    }

    fn sign(&self) -> f64 {
        let less = self.plan.question.prefers_less(self.plan.measure(), &self.plan.cells[self.search.cells[0]].design);
        if less == Some(true) { -1.0 } else { 1.0 }
    }

    /// Once the search is over: the winner's cell in each environment with what was tried, or why there is none.
    pub fn outcome(&self) -> Result<(Vec<Arc<Cell>>, Tuning), String> {
        let winner = self.tuner.winner().ok_or_else(|| match &self.first_failure {
            Some(cause) => format!("every candidate of its tuning failed: {cause}"),
            None => "none of the settings that tuning drew was valid".into(),
        })?;
        let sound = self.tuner.candidates.iter().enumerate().filter(|(_, candidate)| !candidate.has_failed);
        let describe = |(_, candidate): (usize, &super::tuner::Candidate)| Candidate {
            values: candidate.values.iter().map(as_text).collect(),
            runs: candidate.scores.len(),
            mean: self.sign() * mean(&candidate.scores),
            first_score: candidate.is_of_first_round.then(|| self.sign() * candidate.scores[0]),
        };
        let design = &self.cells[winner][0].design;
        let tuning = Tuning {
            arm: design.arm.clone(),
            env: (self.search.cells.len() == 1).then(|| design.env.clone()),
            keys: self.search.dimensions.iter().map(|dimension| dimension.key.clone()).collect(),
            chosen: sound.clone().position(|(place, _)| place == winner).unwrap_or(0),
            candidates: sound.map(describe).collect(),
        };
        Ok((self.cells[winner].clone(), tuning))
    }

    /// What to tell the reader, if some candidates failed.
    pub fn note(&self) -> Option<String> {
        let failed = self.tuner.candidates.iter().filter(|candidate| candidate.has_failed).count();
        let cause = self.first_failure.as_ref()?.lines().next()?;
        let arm = self.plan.cells[self.search.cells[0]].in_words();
        Some(format!("The tuning of {arm} dropped {} with a failed run, such as: {cause}.", count(failed, "candidate")))
    }
}
