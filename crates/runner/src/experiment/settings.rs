//! The keys that belong to no one environment or algorithm.

use std::ops::Range;

use qsweep_core::settings::{Field, Settings, Table, Value, expected, nested};
use qsweep_core::{Aim, MAX_EPISODES, Reward, TimeLimit, settings};

pub(crate) const MOST_TUNING_RUNS: u32 = 100_000;

/// A count of seeds from 0, or a range `"A..B"` without B.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Seeds(pub Range<u64>);

impl Field for Seeds {
    fn parse(value: &Value) -> Result<Self, String> {
        let bound = |text: &str| u64::parse(&text.trim().parse().ok()?).ok();
        let range = match value.as_str() {
            Some(text) => text.split_once("..").and_then(|(first, end)| Some(bound(first)?..bound(end)?)),
            None => u64::parse(value).ok().map(|count| 0..count),
        };
        let range = range.filter(|range| !range.is_empty());
        range.map(Self).ok_or_else(|| expected("a count of at least 1, or a range \"A..B\" with A below B", value))
    }

    fn value(&self) -> Option<Value> {
        if self.0.start == 0 { self.0.end.value() } else { format!("{:?}", self.0).value() }
    }
}

settings! {
    /// The top of an experiment file.
    pub(crate) struct TopSettings {
        /// The question that the report answers. Default: the experiment's name.
        title: Option<String> = None;
        /// How many seeds, counted from 0, or a range such as `"100..200"`. With `until_settled`, the most.
        seeds: Seeds = Seeds(0..100);
        /// The column of `runs.csv` that the verdict is about. Default: the time to solve if runs stop
        /// when solved, else `mean_return` (`mean_length` in a maze).
        measure: Option<String> = None;
        /// Whether less of the measure is better, as for a cost that `env.record` names.
        lower_is_better: bool = false;
        /// The arm that the others are compared with. Default: the first.
        baseline: Option<String> = None;
        /// A difference smaller than this does not matter, in the measure's unit. Arms can then be `equivalent`.
        margin: Option<f64> = None, 1e-30..=1e30;
        /// Add seeds in rounds, until each comparison is better, worse or equivalent.
        until_settled: bool = false;
        /// A folder to look for Python modules in first. Default: the experiment file's, then the working one.
        module_folder: Option<String> = None;
    }
}

settings! {
    /// The keys of `[tuning]`.
    pub(crate) struct TuningSettings {
        /// The training runs that each tuned arm may spend in each environment.
        runs: usize = 100, 1..=MOST_TUNING_RUNS;
        /// Whether each environment gets settings of its own, rather than one choice for all.
        per_environment: bool = true;
        /// Another value repeats the tuning independently.
        seed: u64 = 0, 0..=1_000_000;
    }
}

settings! {
    /// The keys of `[env]` that every environment has, besides `name`.
    pub(crate) struct EnvSettings {
        /// The time limit of an episode, in steps. Default: the environment's own, or else 10,000 in Rust and none in Python.
        max_episode_steps: Option<u32> = None, 1..=10_000_000;
        /// At the limit, `truncate` keeps the last state's value and `terminate` ends the task.
        time_limit: TimeLimit = TimeLimit::Truncate;
        /// What the agent learns from: the `native` reward, or the `outcome`: 0 on the way, and at
        /// termination +1 for a success, else -1.
        reward: Reward = Reward::Native;
        /// The returns `[poor, ideal]` that count as 0 and 1 in scores across environments. Default:
        /// the environment's, where they still apply; `gym:` environments have none.
        score_bounds: Option<[f64; 2]> = None, -1e30..=1e30;
        /// `goal` if short episodes are better and a timeout is no success, or `survive` if long ones are better.
        /// Default: what the environment declares.
        aim: Option<Aim> = None;
    }
}

settings! {
    /// The keys of `gym:` environments.
    pub(crate) struct GymSettings {
        /// Keyword arguments for `gymnasium.make`, such as `{ gravity = -5.0 }`.
        kwargs: Option<Table> = None;
        /// Wrappers from the innermost, each `"module:Class"` or `{ name = "module:Class", kwargs = { ... } }`.
        wrappers: Option<Vec<WrapperEntry>> = None;
        /// Honour `info["action_mask"]` or `action_masks()`. Default: if the environment offers either.
        action_mask: Option<bool> = None;
        /// Numbers in each episode's last `info`. Each gives the measures `mean_NAME` and `final_NAME`, and a curve.
        record: Option<Vec<String>> = None;
        /// Report returns from beneath `wrappers` and reward wrappers. The agent still learns from the shaped reward.
        unshaped_returns: bool = true;
        /// Pass a new seed to every `reset`, and not only to the first.
        seed_every_reset: bool = false;
        /// A run fails if making, resetting or stepping the environment takes longer than this.
        timeout_seconds: f64 = 60.0, 0.1..=1e6;
        /// A folder to look for this environment's modules in first.
        module_folder: Option<String> = None;
    }
}

settings! {
    /// One entry of `wrappers`.
    pub(crate) struct WrapperSettings {
        /// The class or function, as `module:name`.
        name: String = String::new();
        /// Its arguments besides the environment.
        kwargs: Option<Table> = None;
    }
}

/// A wrapper, which may be written as just its name.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct WrapperEntry(pub WrapperSettings);

impl Field for WrapperEntry {
    fn parse(value: &Value) -> Result<Self, String> {
        let settings = match value {
            Value::String(name) => WrapperSettings { name: name.clone(), kwargs: None },
            Value::Table(_) => nested(value)?,
            _ => return Err(expected("\"module:Class\" or a table with `name` and `kwargs`", value)),
        };
        if settings.name.is_empty() { Err("a wrapper needs a `name`".into()) } else { Ok(Self(settings)) }
    }

    fn value(&self) -> Option<Value> {
        if self.0.kwargs.is_some() { self.0.write().value() } else { self.0.name.value() }
    }
}

settings! {
    /// The keys of an agent that is a Python class.
    pub(crate) struct AgentSettings {
        /// Values for its constructor's parameters that have defaults, such as `agent_kwargs.learning_rate = 1e-3`.
        agent_kwargs: Option<Table> = None;
    }
}

settings! {
    /// The key that every environment with a `map` also has.
    pub(crate) struct MapFileSettings {
        /// A text file that holds the `map`, relative to the experiment file.
        map_file: Option<String> = None;
    }
}

settings! {
    /// The keys of `[run]`.
    pub(crate) struct RunSettings {
        /// The budget, in episodes. Default: 500, unless `steps` is given.
        episodes: Option<u64> = None, 1..=MAX_EPISODES as u32;
        /// The budget, in environment steps.
        steps: Option<u64> = None, 1..=1_000_000_000;
        /// The return from which an episode is a success. Default: the environment's reward threshold, where it still applies.
        success_return: Option<f64> = None;
        /// The most steps that a success may take. Default: no limit, but the shortest path in a maze.
        success_within_steps: Option<u32> = None, 1..=u32::MAX;
        /// Successful episodes in a row that solve the task.
        successes_to_solve: u64 = 10, 1..=MAX_EPISODES as u32;
        /// End a run once it has solved the task.
        stop_when_solved: bool = false;
        /// Evaluate greedily after this many episodes each time, and at the end. Default: never.
        evaluate_every_episodes: Option<u64> = None, 1.0..=1e15;
        /// The same, in steps.
        evaluate_every_steps: Option<u64> = None, 1.0..=1e15;
        /// Episodes in one evaluation.
        evaluation_episodes: u32 = 10, 1..=100_000;
        /// Where evaluation cuts an episode of a Python environment that has no time limit, unless training has had a
        /// longer one. Default: 10,000.
        evaluation_max_steps: Option<u32> = None, 1..=u32::MAX;
    }
}

settings! {
    /// One entry of an arm's `published` list.
    pub(crate) struct PublishedSettings {
        /// Who reported the result. Required.
        source: Option<String> = None;
        /// The environment that it is for; required if the arm has several.
        env: Option<String> = None;
        /// The column of `runs.csv` that it corresponds to. Default: the experiment's `measure`.
        measure: Option<String> = None;
        /// The result of each run.
        values: Option<Vec<f64>> = None, -1e30..=1e30;
        /// In place of `values`: their mean.
        mean: Option<f64> = None, -1e30..=1e30;
        /// With `mean`: the number of runs behind it.
        runs: Option<usize> = None, 1..=10_000;
    }
}
