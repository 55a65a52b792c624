//! What an experiment says about a Python environment.

use std::path::PathBuf;
use std::time::Duration;

use qsweep_core::EnvError;
use qsweep_core::settings::{Table, Value};

use crate::child::Identity;
use crate::{Python, json};

/// Everything needed to make a Gymnasium environment.
#[derive(Clone)]
pub struct Source {
    /// The interpreter.
    pub python: Python,
    /// Where to look for modules before anywhere else.
    pub folders: Vec<PathBuf>,
    /// `LunarLander-v3`, `my_module:MyEnv-v0`, `my_module:MyClass` or `my_module:my_function`.
    pub id: String,
    /// Keyword arguments for `gymnasium.make`.
    pub kwargs: Table,
    /// From the innermost.
    pub wrappers: Vec<Wrapper>,
    /// A time limit in place of its own.
    pub max_episode_steps: Option<u32>,
    /// Whether to honour a mask. By default it is, if there is one.
    pub action_mask: Option<bool>,
    /// The numbers to take from each episode's last `info`.
    pub record: Vec<String>,
    /// Whether returns are taken from beneath the wrappers.
    pub unshaped_returns: bool,
    /// Whether every reset gets a seed, and not only the first.
    pub seed_every_reset: bool,
    /// How long Python may take over one answer.
    pub timeout: Duration,
    /// Set to play a saved policy.
    pub trained: Option<Trained>,
}

/// A class or function that takes an environment and gives another.
#[derive(Clone, Debug, PartialEq)]
pub struct Wrapper {
    /// As `module:name`.
    pub name: String,
    /// Its other arguments.
    pub kwargs: Table,
}

/// What a run has left in its environment.
#[derive(Clone, Debug, PartialEq)]
pub struct Trained {
    /// The run's seed, from which the task is drawn.
    pub seed: u64,
    /// What [`Handle::statistics`](crate::Handle::statistics) gave.
    pub statistics: serde_json::Value,
}

impl Source {
    /// The environment of this id with every default.
    pub fn new(python: Python, id: &str) -> Self {
        Self {
            python,
            folders: Vec::new(),
            id: id.into(),
            kwargs: Table::new(),
            wrappers: Vec::new(),
            max_episode_steps: None,
            action_mask: None,
            record: Vec::new(),
            unshaped_returns: true,
            seed_every_reset: false,
            timeout: Duration::from_secs(60),
            trained: None,
        }
    }

    /// Environments share a process only if they import the same modules, since two may register one id.
    pub(crate) fn child_identity(&self) -> Identity {
        let names = [&self.id].into_iter().chain(self.wrappers.iter().map(|wrapper| &wrapper.name));
        let modules = names.map(|name| name.rsplit_once(':').map_or("", |(module, _)| module).to_owned());
        Identity {
            interpreter: self.python.interpreter.clone(),
            folders: self.folders.clone(),
            modules: modules.collect(),
        }
    }

    /// As the worker takes it. `learning_layer` is the place of a wrapper that learns.
    pub(crate) fn to_json(&self, learning_layer: Option<usize>) -> String {
        let wrapper = |Wrapper { name, kwargs }: &Wrapper| {
            Value::Table(Table::from_iter([
                ("name".into(), name.as_str().into()),
                ("kwargs".into(), kwargs.clone().into()),
            ]))
        };
        let no_statistics = serde_json::json!([]);
        json::object(&[
            ("id", json::of(&self.id)),
            ("kwargs", json::of_toml(&self.kwargs.clone().into())),
            ("wrappers", json::of_toml(&Value::Array(self.wrappers.iter().map(wrapper).collect()))),
            ("max_episode_steps", json::of(&self.max_episode_steps)),
            ("action_mask", json::of(&self.action_mask)),
            ("record", json::of(&self.record)),
            ("unshaped_returns", json::of(&self.unshaped_returns)),
            ("seed_every_reset", json::of(&self.seed_every_reset)),
            ("normalisers", json::of(self.trained.as_ref().map_or(&no_statistics, |trained| &trained.statistics))),
            ("learning_layer", json::of(&learning_layer)),
        ])
    }

    pub(crate) fn fault(&self, cause: impl std::fmt::Display) -> EnvError {
        EnvError(format!("gym:{}: {cause}", self.id))
    }
}
