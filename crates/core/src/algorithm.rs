//! What an experiment names to get an agent.

use crate::settings::{Invalid, Key, Settings, Table};
use crate::{Agent, Spec, Student};

/// The most memory that one agent may need.
pub const MAX_AGENT_BYTES: u64 = 4 << 30;

/// A checked way to build the agent of any seed.
pub struct Recipe {
    /// Every setting that has an effect, defaults included.
    pub settings: Table,
    /// Roughly the memory of one agent.
    pub bytes: u64,
    /// How many environments an agent plays side by side.
    pub environments: usize,
    /// Whether its agents explore by themselves, so that epsilon is 0 by default.
    pub explores: bool,
    /// Changes whenever any code of the user's does that the settings only name.
    pub identity: String,
    make: Box<dyn Fn(u64) -> Box<dyn Student> + Send + Sync>,
}

impl Recipe {
    /// A recipe whose agents `make` builds from the run's seed.
    pub fn new<A: Agent + 'static>(settings: &impl Settings, make: impl Fn(u64) -> A + Send + Sync + 'static) -> Self {
        Self {
            settings: settings.write(),
            bytes: 0,
            environments: 1,
            explores: false,
            identity: String::new(),
            make: Box::new(move |seed| Box::new(make(seed))),
        }
    }

    /// States the memory of one agent as shares that each key answers for, and refuses too much.
    pub fn needing(mut self, shares: &[(&str, f64)]) -> Result<Self, Invalid> {
        let total: f64 = shares.iter().map(|share| share.1).sum();
        match shares.iter().max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((key, _)) if total > MAX_AGENT_BYTES as f64 => {
                let needed = total / f64::from(1 << 30);
                let limit = MAX_AGENT_BYTES >> 30;
                Err(Invalid::new(key, format!("one run would need {needed:.1} GiB, and the limit is {limit} GiB")))
            }
            _ => {
                self.bytes = total as u64;
                Ok(self)
            }
        }
    }

    /// The untrained agent of the run with this seed.
    pub fn make(&self, seed: u64) -> Box<dyn Student> {
        (self.make)(seed)
    }
}

type Planner = dyn Fn(&Table, &Spec) -> Result<Recipe, Invalid> + Send + Sync;

/// An algorithm that experiments can name, with the settings that it takes.
pub struct Algorithm {
    /// The name in experiment files.
    pub name: String,
    /// One line for `qsweep list`.
    pub about: String,
    /// Its own keys in an arm.
    pub keys: Vec<Key>,
    plan: Box<Planner>,
}

impl Algorithm {
    /// An algorithm with settings of type `S`; use `()` for none.
    pub fn new<S: Settings>(
        name: &str,
        about: &str,
        plan: impl Fn(S, &Spec) -> Result<Recipe, Invalid> + Send + Sync + 'static,
    ) -> Self {
        let plan = move |table: &Table, spec: &Spec| plan(S::read(table)?, spec);
        Self { name: name.into(), about: about.into(), keys: S::keys(), plan: Box::new(plan) }
    }

    /// Checks `settings` against an environment. Missing keys take their defaults.
    pub fn recipe(&self, settings: &Table, spec: &Spec) -> Result<Recipe, Invalid> {
        (self.plan)(settings, spec)
    }
}
