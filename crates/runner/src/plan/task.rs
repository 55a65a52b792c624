//! The task as an experiment sets it. A default threshold or bound is used only where it still applies.

use qsweep_core::settings::Invalid;
use qsweep_core::{
    Aim, Budget, EpisodeRules, Exploration, Level, MAX_EVALUATIONS, Protocol, Reward, RewardBounds, Spec,
};

use super::environment::Environment;
use crate::experiment::settings::{EnvSettings, RunSettings};

const DEFAULT_EPISODES: u64 = 500;
/// Under a budget of episodes, a Python environment fails its run here, rather than never end.
const CEILING_STEPS: u32 = 1_000_000;

/// What an environment's own figures are worth under some time limit.
pub(crate) struct Defaults {
    pub aim: Option<Aim>,
    pub is_limit_changed: bool,
    pub success_return: Option<f64>,
    pub score_bounds: Option<[f64; 2]>,
    /// Why its threshold is not used, if it has one that is not.
    pub why_no_threshold: Option<String>,
}

/// The most that an episode of this length can return, if that is known.
fn most_return(spec: &Spec, limit: Option<u32>) -> Option<f64> {
    Some(spec.rewards?.over(limit?.into())[1])
}

impl Defaults {
    /// `is_as_registered` is false where arguments or wrappers may have changed the returns.
    pub fn new(spec: &Spec, limit: Option<u32>, aim: Option<Aim>, is_as_registered: bool) -> Self {
        let aim = aim.or(spec.aim).or((spec.level == Level::Length).then_some(Aim::Goal));
        let own_limit = spec.max_episode_steps.unwrap_or(EpisodeRules::DEFAULT_MAX_STEPS);
        let changed_limit = limit.filter(|&limit| limit != own_limit);
        let why_no_threshold = spec.success_return.and_then(|threshold| match changed_limit {
            _ if !is_as_registered => {
                Some(format!("its threshold of {threshold} may not hold with these arguments or wrappers"))
            }
            // To reach the goal with that return is the same feat under any limit.
            Some(_) if aim == Some(Aim::Goal) => None,
            Some(steps) if most_return(spec, limit).is_some_and(|most| most < threshold) => {
                Some(format!("its threshold of {threshold} cannot be reached in {steps} steps"))
            }
            Some(steps) => Some(format!("its threshold of {threshold} is not meant for a time limit of {steps} steps")),
            None => None,
        });
        let pays_only_at_the_end = spec.rewards.is_some_and(|rewards| rewards.each_step == [0.0; 2]);
        let score_bounds = spec.score_bounds.and_then(|[poor, ideal]| match changed_limit.map(f64::from) {
            Some(steps) if aim == Some(Aim::Survive) && ideal == f64::from(own_limit) => {
                (steps > 2.0 * poor).then_some([poor, steps])
            }
            Some(_) if !pays_only_at_the_end => None,
            _ => Some([poor, ideal]),
        });
        Self {
            aim,
            is_limit_changed: changed_limit.is_some(),
            success_return: spec.success_return.filter(|_| why_no_threshold.is_none()),
            score_bounds,
            why_no_threshold,
        }
    }
}

/// The `[env]` and `[run]` settings of a cell with every default filled in, and what follows from them.
pub(super) struct Task {
    pub world: EnvSettings,
    pub run: RunSettings,
    /// It explores at random in one environment so far.
    pub protocol: Protocol,
    /// The environment as its agent meets it.
    pub spec: Spec,
    pub defaults: Defaults,
    pub notes: Vec<String>,
}

impl Task {
    pub fn new(mut world: EnvSettings, mut run: RunSettings, env: &Environment) -> Result<Self, Invalid> {
        let python = env.python();
        let fallback = python.is_none().then_some(EpisodeRules::DEFAULT_MAX_STEPS);
        let limit = world.max_episode_steps.or(env.spec.max_episode_steps).or(fallback);
        let defaults =
            Defaults::new(&env.spec, limit, world.aim, python.is_none_or(|python| python.is_as_registered()));
        world.max_episode_steps = limit;
        world.score_bounds = world.score_bounds.or(defaults.score_bounds);
        if world.score_bounds.is_some_and(|[poor, ideal]| poor == ideal) {
            return Err(Invalid::new("env.score_bounds", "the two bounds must differ"));
        }
        run.success_return = run.success_return.or(defaults.success_return);
        run.success_within_steps = run.success_within_steps.or(env.spec.success_within_steps);
        let budget =
            run.steps.map_or_else(|| Budget::Episodes(*run.episodes.get_or_insert(DEFAULT_EPISODES)), Budget::Steps);
        let cap = run.evaluation_max_steps.take().unwrap_or(EpisodeRules::DEFAULT_MAX_STEPS);
        run.evaluation_max_steps = limit.is_none().then_some(cap);

        // Python applies its own limit, beneath the wrappers that may skip frames.
        let max_steps = match (python, budget) {
            (None, _) => limit.unwrap_or(EpisodeRules::DEFAULT_MAX_STEPS),
            (Some(_), Budget::Steps(_)) => u32::MAX,
            (Some(_), Budget::Episodes(_)) => limit.unwrap_or(0).max(CEILING_STEPS),
        };
        let rules = EpisodeRules {
            max_steps,
            time_limit: world.time_limit,
            reward: world.reward,
            success_return: run.success_return,
            success_within_steps: run.success_within_steps,
            timeouts_fail: defaults.aim == Some(Aim::Goal),
        };
        let protocol = Protocol {
            rules,
            budget,
            exploration: Exploration::RANDOM,
            environments: 1,
            successes_to_solve: run.successes_to_solve,
            stop_when_solved: run.stop_when_solved,
            evaluate_every: evaluation_period(&run, budget)?,
            evaluation_episodes: run.evaluation_episodes,
            evaluation_cap: python.map(|_| cap.max(limit.unwrap_or(0))),
        };
        let rewards =
            if world.reward == Reward::Outcome { Some(RewardBounds::last_step([-1.0, 1.0])) } else { env.spec.rewards };
        let spec = Spec { max_episode_steps: limit, rewards, ..env.spec.clone() };

        let unreachable = run
            .success_return
            .zip(limit)
            .filter(|&(threshold, _)| most_return(&env.spec, limit).is_some_and(|most| most < threshold));
        let unreachable = unreachable
            .map(|(threshold, steps)| format!("`run.success_return = {threshold}` cannot be reached in {steps} steps"));
        let mut task = Self { world, run, protocol, spec, defaults, notes: unreachable.into_iter().collect() };
        task.check_success()?;
        Ok(task)
    }

    /// Why no episode can be a success, and the cure, if that is so.
    pub fn why_no_success(&self) -> Option<String> {
        let why = self.defaults.why_no_threshold.as_deref().unwrap_or("it has no notion of success");
        self.run.success_return.is_none().then(|| format!("{why}; set `run.success_return`"))
    }

    fn check_success(&mut self) -> Result<(), Invalid> {
        let Some(why) = self.why_no_success() else { return Ok(()) };
        let needs =
            [("env.reward", self.world.reward == Reward::Outcome), ("run.stop_when_solved", self.run.stop_when_solved)];
        if let Some((key, _)) = needs.into_iter().find(|&(_, needs_success)| needs_success) {
            return Err(Invalid::new(key, format!("this needs successes, but in this environment {why}")));
        }
        self.notes.extend(
            self.defaults.why_no_threshold.as_ref().map(|_| format!("\"solved\" is not measured, since {why}")),
        );
        Ok(())
    }

    /// Whether an episode that runs out of time could have the return of a success. The rule that it is none changes
    /// only such runs, so only they are told from those that were stored without it.
    pub fn timeouts_matter(&self, own: &Spec) -> bool {
        let rules = self.protocol.rules;
        let is_changed =
            self.defaults.is_limit_changed || rules.success_return != own.success_return || own.aim.is_none();
        let could_reach = |threshold| {
            own.rewards.is_none_or(|rewards| rewards.each_step[1] * f64::from(rules.max_steps) >= threshold)
        };
        rules.timeouts_fail && is_changed && rules.success_return.is_some_and(could_reach)
    }
}

fn evaluation_period(run: &RunSettings, budget: Budget) -> Result<Option<Budget>, Invalid> {
    match run.evaluate_every_steps.map(Budget::Steps).or(run.evaluate_every_episodes.map(Budget::Episodes)) {
        Some(period) if period.unit() == budget.unit() && budget.amount() / period.amount() > MAX_EVALUATIONS => {
            let key = format!("run.evaluate_every_{}", period.unit());
            Err(Invalid::new(&key, format!("the limit is {MAX_EVALUATIONS} evaluations in a run")))
        }
        period => Ok(period),
    }
}
