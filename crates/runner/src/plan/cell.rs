//! One arm at one point of its grid in one environment: all that a run needs but its seed.

use std::sync::Arc;

use qsweep_core::settings::{Invalid, Settings, Table};
use qsweep_core::{
    Agent, Algorithm, Budget, EnvError, EpisodeRules, Exploration, ExplorationSettings, MAX_EVALUATIONS, Protocol,
    Recipe, Reward, RunRecord, Spec, Watcher,
};
use qsweep_report::CellDesign;

use super::entries::as_text;
use super::environment::Environment;
use super::fingerprint::{self, Fingerprint};
use crate::experiment::settings::{EnvSettings, RunSettings};
use crate::registry::{RANDOM, Registered};

const DEFAULT_EPISODES: u64 = 500;

pub(crate) struct Cell {
    pub design: CellDesign,
    pub fingerprint: Fingerprint,
    /// Every setting that has an effect, under its dotted key.
    pub settings: Table,
    pub protocol: Protocol,
    pub env: Arc<Environment>,
    pub recipe: Recipe,
}

/// What a cell is called.
pub(super) struct Names<'a> {
    pub env: &'a str,
    pub arm: &'a str,
    pub grid: Vec<(String, String)>,
}

impl Cell {
    /// `given` has dotted keys, and so has the error.
    pub(super) fn new(
        names: Names,
        env: Arc<Environment>,
        algorithm: &Registered<Algorithm>,
        given: &Table,
    ) -> Result<Self, Invalid> {
        let (mut world, mut run) =
            (EnvSettings::read(&section(given, "env"))?, RunSettings::read(&section(given, "run"))?);
        let mut protocol = resolve_protocol(&mut world, &mut run, &env.spec)?;
        let recipe = algorithm.kind.recipe(given, &env.spec)?;

        let mut settings = Table::from_iter([("algorithm".into(), algorithm.kind.name.clone().into())]);
        settings.extend(recipe.settings.clone());
        if algorithm.kind.name != RANDOM {
            let exploration;
            (protocol.exploration, exploration) = ExplorationSettings::read(given)?.resolve(protocol.budget);
            settings.extend(exploration.write());
        }
        settings.insert("env.name".into(), names.env.into());
        for (section, table) in [("env", env.settings.clone()), ("env", world.write()), ("run", run.write())] {
            settings.extend(table.into_iter().map(|(key, value)| (format!("{section}.{key}"), value)));
        }

        let code = fingerprint::of_code(&algorithm.origin).map_err(|cause| Invalid::new("algorithm", cause))?;
        let point: Vec<_> = names.grid.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let design = CellDesign {
            env: names.env.into(),
            arm: names.arm.into(),
            label: if point.is_empty() { names.arm.into() } else { format!("{}[{}]", names.arm, point.join(",")) },
            grid: names.grid,
            settings: settings
                .iter()
                .filter(|(key, _)| *key != "env.module_folder")
                .map(|(key, value)| (key.clone(), as_text(value)))
                .collect(),
            budget: protocol.budget,
            solvable: run.success_return.is_some(),
            stop_when_solved: run.stop_when_solved,
            level: env.spec.level,
            score_bounds: world.score_bounds,
            published: Vec::new(),
        };
        Ok(Self {
            design,
            fingerprint: fingerprint::of_cell(&settings, [&env.identity, &code]),
            settings,
            protocol,
            env,
            recipe,
        })
    }

    /// Trains `agent`, which must be this seed's untrained one.
    pub fn train(
        &self,
        agent: &mut dyn Agent,
        seed: u64,
        watcher: Option<&mut dyn Watcher>,
    ) -> Result<RunRecord, EnvError> {
        qsweep_core::train(&self.protocol, &|| self.env.make(), agent, seed, watcher)
    }

    /// Why its runs have no such measure, if they have not.
    pub(super) fn lacks(&self, measure: &str) -> Option<String> {
        let unit = self.protocol.budget.unit();
        let arm = format!("arm `{}` on {}", self.design.label, self.design.env);
        if measure.contains("solv") && !self.design.solvable {
            Some(format!("{arm} has no notion of success; set `run.success_return`"))
        } else if measure.ends_with("_to_solve") && !measure.starts_with(unit) {
            Some(format!("{arm} has a budget in {unit}, so its time to solve is `{unit}_to_solve`"))
        } else if measure.starts_with("evaluation") && self.protocol.evaluate_every.is_none() {
            Some(format!("{arm} is never evaluated; set `run.evaluate_every_{unit}`"))
        } else if measure == "success_after_solving" && self.protocol.stop_when_solved {
            Some(format!("{arm} stops when solved; set `run.stop_when_solved = false`"))
        } else {
            None
        }
    }
}

/// The entries of `table` whose keys start with `name` and a dot, without that start.
pub(crate) fn section(table: &Table, name: &str) -> Table {
    let inner = |(key, value): (&String, &toml::Value)| {
        Some((key.strip_prefix(name)?.strip_prefix('.')?.to_owned(), value.clone()))
    };
    table.iter().filter_map(inner).collect()
}

/// Fills in the defaults that come from the environment. The protocol explores at random so far.
fn resolve_protocol(world: &mut EnvSettings, run: &mut RunSettings, spec: &Spec) -> Result<Protocol, Invalid> {
    let max_steps =
        *world.max_episode_steps.get_or_insert(spec.max_episode_steps.unwrap_or(EpisodeRules::DEFAULT_MAX_STEPS));
    world.score_bounds = world.score_bounds.or(spec.score_bounds);
    run.success_return = run.success_return.or(spec.success_return);
    run.success_within_steps = run.success_within_steps.or(spec.success_within_steps);
    if world.score_bounds.is_some_and(|[poor, ideal]| poor == ideal) {
        return Err(Invalid::new("env.score_bounds", "the two bounds must differ"));
    }
    for (key, needs_success) in
        [("env.reward", world.reward == Reward::Outcome), ("run.stop_when_solved", run.stop_when_solved)]
    {
        if needs_success && run.success_return.is_none() {
            return Err(Invalid::new(key, "this environment has no notion of success; set `run.success_return`"));
        }
    }

    let budget =
        run.steps.map_or_else(|| Budget::Episodes(*run.episodes.get_or_insert(DEFAULT_EPISODES)), Budget::Steps);
    let evaluate_every =
        run.evaluate_every_steps.map(Budget::Steps).or(run.evaluate_every_episodes.map(Budget::Episodes));
    if let Some(period) = evaluate_every
        .filter(|period| period.unit() == budget.unit() && budget.amount() / period.amount() > MAX_EVALUATIONS)
    {
        let key = format!("run.evaluate_every_{}", period.unit());
        return Err(Invalid::new(&key, format!("the limit is {MAX_EVALUATIONS} evaluations in a run")));
    }
    let RunSettings {
        success_return,
        success_within_steps,
        successes_to_solve,
        stop_when_solved,
        evaluation_episodes,
        ..
    } = *run;
    let rules = EpisodeRules {
        max_steps,
        time_limit: world.time_limit,
        reward: world.reward,
        success_return,
        success_within_steps,
    };
    let exploration = Exploration::RANDOM;
    Ok(Protocol {
        rules,
        budget,
        exploration,
        successes_to_solve,
        stop_when_solved,
        evaluate_every,
        evaluation_episodes,
    })
}
