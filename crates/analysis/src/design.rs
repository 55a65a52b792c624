//! A study without its runs. These types are stored as JSON, so a new field needs a default.

use std::ops::Range;

use qsweep_core::{Aim, Budget, Level};
use serde::{Deserialize, Serialize};

use crate::Tuning;

/// What a study asks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    /// The question in words.
    pub title: String,
    /// The column of `runs.csv` that the verdict is about.
    pub measure: String,
    /// Whether scores, returns and recorded numbers are costs.
    pub lower_is_better: bool,
    /// The arm that the others are compared with; by default the first.
    pub baseline: Option<String>,
    /// A difference in the measure that is too small to matter.
    pub margin: Option<f64>,
    /// If seeds were added in rounds until the comparisons were settled, the most that were allowed.
    pub settles_within: Option<u64>,
    /// What the reader must know about how the runs were made or read.
    pub notes: Vec<String>,
}

/// A sweep without its runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Design {
    /// What it asks.
    #[serde(flatten)]
    pub question: Question,
    /// The seeds that a cell may have.
    pub seeds: Range<u64>,
    /// The cells: environment by environment, and within one in the order of the file.
    pub cells: Vec<CellDesign>,
    /// How the tuned arms got their settings.
    #[serde(default)]
    pub tunings: Vec<Tuning>,
}

impl Design {
    /// The seeds that `cell` should have.
    pub fn seeds_of(&self, cell: &CellDesign) -> Range<u64> {
        cell.seeds_within(&self.seeds)
    }
}

/// One arm at one point of its grid, in one environment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CellDesign {
    /// The environment's name.
    pub env: String,
    /// The arm's name in the file.
    pub arm: String,
    /// What figures and tables call the arm, if not by that name.
    pub arm_label: Option<String>,
    /// The cell's name in the `arm` column and for `--arm`: `arm`, or `arm[key=value,key=value]` on a grid.
    pub label: String,
    /// The grid's keys with this cell's values, as text; empty without a grid.
    pub grid: Vec<(String, String)>,
    /// Every resolved setting as text, `algorithm` first; some keys start with `env.` or `run.`.
    pub settings: Vec<(String, String)>,
    /// The keys by which its task departs from the one that the environment's name stands for.
    pub departures: Vec<String>,
    /// How long a run may train. Its amount is 0 where that is not known.
    pub budget: Budget,
    /// How many of the study's seeds it has, where settling needed fewer than all.
    pub seed_count: Option<u64>,
    /// Whether episodes can be successes at all; if not, `solved` and time to solve mean nothing.
    pub solvable: bool,
    /// Whether a run ends once solved.
    pub stop_when_solved: bool,
    /// What the learning curve plots.
    pub level: Level,
    /// What the task is, which says whether long episodes are good.
    pub aim: Option<Aim>,
    /// A poor and an ideal return, for scores across environments.
    pub score_bounds: Option<[f64; 2]>,
    /// The names of the numbers that each episode records.
    pub recorded: Vec<String>,
    /// What others have reported for this cell.
    pub published: Vec<Published>,
    /// What the reader must know about its environment. Each completes "On CartPole-v1, ...".
    pub notes: Vec<String>,
}

impl Default for CellDesign {
    fn default() -> Self {
        Self::new("", "")
    }
}

impl CellDesign {
    /// An arm about which nothing else is known.
    pub fn new(env: &str, arm: &str) -> Self {
        Self {
            env: env.into(),
            arm: arm.into(),
            arm_label: None,
            label: arm.into(),
            grid: Vec::new(),
            settings: Vec::new(),
            departures: Vec::new(),
            budget: Budget::Episodes(0),
            seed_count: None,
            solvable: false,
            stop_when_solved: false,
            level: Level::Return,
            aim: None,
            score_bounds: None,
            recorded: Vec::new(),
            published: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// What figures and tables call its arm.
    pub fn arm_name(&self) -> &str {
        self.arm_label.as_deref().unwrap_or(&self.arm)
    }

    /// `[key=value,key=value]`, or `[value,value]` without keys; empty without a grid.
    pub fn grid_point(&self, with_keys: bool) -> String {
        let part = |(key, value): &(String, String)| if with_keys { format!("{key}={value}") } else { value.clone() };
        if self.grid.is_empty() {
            return String::new();
        }
        format!("[{}]", self.grid.iter().map(part).collect::<Vec<_>>().join(","))
    }

    /// The value of a setting.
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.settings.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    pub(crate) fn seeds_within(&self, seeds: &Range<u64>) -> Range<u64> {
        seeds.start..self.seed_count.map_or(seeds.end, |count| seeds.end.min(seeds.start.saturating_add(count)))
    }
}

/// Results that someone else reported.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Published {
    /// Where they come from.
    pub source: String,
    /// The column of `runs.csv` that they correspond to.
    pub measure: String,
    /// Their mean.
    pub mean: f64,
    /// The number of runs behind the mean.
    pub runs: usize,
    /// The single runs, if the source lists them.
    pub values: Vec<f64>,
}

/// An environment's name without `gym:` and its module.
pub fn plain_env_name(env: &str) -> &str {
    env.strip_prefix("gym:").and_then(|rest| rest.rsplit(':').next()).unwrap_or(env)
}
