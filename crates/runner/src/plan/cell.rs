//! One arm at one point of its grid in one environment: all that a run needs but its seed.

use std::sync::Arc;

use qsweep_analysis::CellDesign;
use qsweep_core::settings::{Invalid, Settings, Table, Value};
use qsweep_core::{ExplorationSettings, Protocol, Spec};

use super::entries::{ARGUMENTS, as_text, split_argument};
use super::environment::Environment;
use super::fingerprint::{self, Fingerprint};
use super::learner::{Learner, Loaded};
use super::task::Task;
use crate::experiment::settings::{EnvSettings, RunSettings};
use crate::registry::RANDOM;

pub(crate) struct Cell {
    pub design: CellDesign,
    pub fingerprint: Fingerprint,
    /// Every setting that has an effect, under its dotted key.
    pub settings: Table,
    pub protocol: Protocol,
    pub env: Arc<Environment>,
    /// The environment as the agent meets it.
    pub spec: Spec,
    pub learner: Learner,
    /// Why no episode can be a success, if that is so.
    pub why_no_success: Option<String>,
    /// What it was made from, so that tuning can vary it.
    given: Table,
    algorithm: Loaded,
}

impl Cell {
    /// `names` is a design with only its names filled in. `given` has dotted keys, and so has the error.
    pub(super) fn new(
        names: CellDesign,
        env: Arc<Environment>,
        algorithm: Loaded,
        given: Table,
    ) -> Result<Self, Invalid> {
        let task =
            Task::new(EnvSettings::read(&section(&given, "env"))?, RunSettings::read(&section(&given, "run"))?, &env)?;
        let learner = algorithm.learner(&with_arguments_joined(&given), &task.spec)?;
        let mut protocol = Protocol { environments: learner.environments, ..task.protocol };

        let mut settings = Table::from_iter([("algorithm".into(), given["algorithm"].clone())]);
        settings.extend(with_arguments_apart(&learner.settings));
        if given["algorithm"].as_str() != Some(RANDOM) {
            let asked = ExplorationSettings::read(&given)?;
            let (exploration, resolved) =
                if learner.explores { asked.or_none() } else { asked }.resolve(protocol.budget);
            protocol.exploration = exploration;
            settings.extend(resolved.write());
        }
        settings.insert("env.name".into(), names.env.as_str().into());
        for (section, table) in [("env", env.settings.clone()), ("env", task.world.write()), ("run", task.run.write())]
        {
            settings.extend(table.into_iter().map(|(key, value)| (format!("{section}.{key}"), value)));
        }

        let limit = task.defaults.is_limit_changed.then_some("max_episode_steps");
        let design = CellDesign {
            settings: settings.iter().map(|(key, value)| (key.clone(), as_text(value))).collect(),
            departures: env
                .departures
                .iter()
                .map(String::as_str)
                .chain(limit)
                .map(|key| format!("env.{key}"))
                .collect(),
            budget: protocol.budget,
            solvable: task.run.success_return.is_some(),
            stop_when_solved: task.run.stop_when_solved,
            level: env.spec.level,
            aim: task.defaults.aim,
            score_bounds: task.world.score_bounds,
            recorded: env.spec.recorded.clone(),
            notes: [env.notes(), task.notes.clone()].concat(),
            ..names
        };
        Ok(Self {
            design,
            fingerprint: fingerprint::of_cell(&settings, &env, &learner, task.timeouts_matter(&env.spec)),
            settings,
            protocol,
            env,
            why_no_success: task.why_no_success(),
            spec: task.spec,
            learner,
            given,
            algorithm,
        })
    }

    /// The same cell with other values for some of its agent's keys.
    pub fn with(&self, changes: impl IntoIterator<Item = (String, Value)>) -> Result<Self, Invalid> {
        let mut given = self.given.clone();
        given.extend(changes);
        Self::new(self.design.clone(), self.env.clone(), self.algorithm.clone(), given)
    }

    /// The same cell with the default for one key.
    pub(super) fn without(&self, key: &str) -> Result<Self, Invalid> {
        let mut given = self.given.clone();
        given.remove(key);
        Self::new(self.design.clone(), self.env.clone(), self.algorithm.clone(), given)
    }

    /// "arm `dqn` on CartPole-v1".
    pub fn in_words(&self) -> String {
        format!("arm `{}` on {}", self.design.label, self.design.env)
    }
}

/// The entries of `table` whose keys start with `name` and a dot, without that start.
pub(crate) fn section(table: &Table, name: &str) -> Table {
    let inner =
        |(key, value): (&String, &Value)| Some((key.strip_prefix(name)?.strip_prefix('.')?.to_owned(), value.clone()));
    table.iter().filter_map(inner).collect()
}

/// Puts each key such as `td_target_kwargs.share` into its table.
pub(super) fn with_arguments_joined(flat: &Table) -> Table {
    let mut joined = flat.clone();
    joined.retain(|key, _| split_argument(key).is_none());
    for ((table, name), value) in flat.iter().filter_map(|(key, value)| Some((split_argument(key)?, value))) {
        if let Value::Table(arguments) = joined.entry(table).or_insert_with(|| Table::new().into()) {
            arguments.insert(name.into(), value.clone());
        }
    }
    joined
}

/// The inverse, for an agent's settings.
fn with_arguments_apart(settings: &Table) -> Table {
    let mut flat = Table::new();
    for (key, value) in settings {
        match value.as_table().filter(|_| ARGUMENTS.iter().any(|(table, _)| table == key)) {
            Some(arguments) => {
                flat.extend(arguments.iter().map(|(name, value)| (format!("{key}.{name}"), value.clone())))
            }
            None => flat.extend([(key.clone(), value.clone())]),
        }
    }
    flat
}
