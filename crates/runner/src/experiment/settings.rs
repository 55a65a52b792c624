//! The keys that belong to no one environment or algorithm.

use std::ops::Range;

use qsweep_core::settings::{Field, Table, Value, expected};
use qsweep_core::{MAX_EPISODES, Reward, TimeLimit, settings};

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
        /// How many seeds, counted from 0, or a range such as `"100..200"`.
        seeds: Seeds = Seeds(0..100);
        /// The column of `runs.csv` that the verdict is about. Default: the time to solve if runs stop
        /// when solved, else `mean_return` (`mean_length` in a maze).
        measure: Option<String> = None;
    }
}

settings! {
    /// The keys of `[env]` that every environment has, besides `name`.
    pub(crate) struct EnvSettings {
        /// The time limit of an episode, in steps. Default: the environment's own, or else 10,000.
        max_episode_steps: Option<u32> = None, 1..=10_000_000;
        /// At the limit, `truncate` keeps the last state's value and `terminate` ends the task.
        time_limit: TimeLimit = TimeLimit::Truncate;
        /// What the agent learns from: the `native` reward, or the `outcome`: 0 on the way, and at
        /// termination +1 for a success, else -1.
        reward: Reward = Reward::Native;
        /// The returns `[poor, ideal]` that count as 0 and 1 in scores across environments. Default:
        /// the environment's; `gym:` environments have none.
        score_bounds: Option<[f64; 2]> = None, -1e30..=1e30;
    }
}

settings! {
    /// The keys of `gym:` environments.
    pub(crate) struct GymSettings {
        /// Keyword arguments for `gymnasium.make`, such as `{ gravity = -5.0 }`.
        kwargs: Option<Table> = None;
        /// A folder to look for the module in first. Default: the experiment file's, then the working one.
        module_folder: Option<String> = None;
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
        /// The return from which an episode is a success. Default: the environment's reward threshold.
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
