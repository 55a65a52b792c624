//! From an algorithm's name and keys to a way of making its agents, in Rust or in Python.

use std::sync::Arc;

use qsweep_core::settings::{Invalid, Key, Settings, Table};
use qsweep_core::{Algorithm, Budget, EnvError, ExplorationSettings, Recipe, Spec, Student};
use qsweep_gym::{AgentClass, AgentHandle, Session};

use super::{fingerprint, strip_prefix};
use crate::Registry;
use crate::experiment::settings::AgentSettings;
use crate::registry::{Origin, RANDOM, Registered};

pub(crate) const PYTHON_PREFIX: &str = "py:";

/// An algorithm by name.
#[derive(Clone)]
pub(crate) enum Method {
    Native(Registered<Algorithm>),
    /// A class, as `module:Class`.
    Python(String),
}

/// An algorithm that is ready to be given settings.
#[derive(Clone)]
pub(crate) enum Loaded {
    Native(Registered<Algorithm>),
    Python(Arc<AgentClass>),
}

/// An algorithm with its settings, in one environment.
pub(crate) struct Learner {
    /// Every setting that has an effect, defaults included.
    pub settings: Table,
    /// Roughly the memory of one agent.
    pub bytes: u64,
    pub environments: usize,
    pub explores: bool,
    /// Changes whenever its code does.
    pub identity: String,
    /// Its keys, if it is built in. Those that were added later do not count at their defaults.
    pub built_in_keys: Vec<Key>,
    maker: Maker,
}

enum Maker {
    Native(Recipe),
    Python(Arc<AgentClass>, Table),
}

impl Method {
    pub fn find(name: &str, registry: &Registry) -> Result<Self, String> {
        match strip_prefix(name, PYTHON_PREFIX) {
            Some(class) => Ok(Self::Python(class.into())),
            None if name.contains(':') && registry.algorithm(name).is_err() => {
                Err(format!("a Python class is named `{PYTHON_PREFIX}{name}`"))
            }
            None => registry.algorithm(name).cloned().map(Self::Native),
        }
    }

    pub fn all(registry: &Registry) -> Vec<Self> {
        registry.algorithms.iter().cloned().map(Self::Native).chain([Self::Python("module:Class".into())]).collect()
    }

    pub fn name(&self) -> String {
        match self {
            Self::Native(algorithm) => algorithm.kind.name.clone(),
            Self::Python(class) => format!("{PYTHON_PREFIX}{class}"),
        }
    }

    /// Its own keys, and those of exploration.
    pub fn keys(&self) -> Vec<Key> {
        let own = match self {
            Self::Native(algorithm) if algorithm.kind.name == RANDOM => return Vec::new(),
            Self::Native(algorithm) => algorithm.kind.keys.clone(),
            Self::Python(_) => AgentSettings::keys(),
        };
        [own, ExplorationSettings::keys()].concat()
    }

    /// Imports a Python class, and checks the names of its settings in `given`.
    pub fn load(&self, given: &Table, registry: &Registry) -> Result<Loaded, Invalid> {
        match self {
            Self::Native(algorithm) => Ok(Loaded::Native(algorithm.clone())),
            Self::Python(name) => {
                let kwargs = AgentSettings::read(given)?.agent_kwargs.unwrap_or_default();
                let class = AgentClass::inspect(&registry.python, &registry.folders, name, &kwargs, &registry.cancel);
                class.map(|class| Loaded::Python(class.into())).map_err(|error| Invalid::new("algorithm", error.0))
            }
        }
    }
}

impl Loaded {
    pub fn learner(&self, given: &Table, spec: &Spec) -> Result<Learner, Invalid> {
        match self {
            Self::Native(Registered { kind, origin }) => {
                let recipe = kind.recipe(given, spec)?;
                let code =
                    fingerprint::of_code(origin, &kind.name).map_err(|cause| Invalid::new("algorithm", cause))?;
                Ok(Learner {
                    settings: recipe.settings.clone(),
                    bytes: recipe.bytes,
                    environments: recipe.environments,
                    explores: recipe.explores,
                    identity: code + &recipe.identity,
                    built_in_keys: if *origin == Origin::BuiltIn { kind.keys.clone() } else { Vec::new() },
                    maker: Maker::Native(recipe),
                })
            }
            Self::Python(class) => {
                let mut kwargs = class.defaults.clone();
                kwargs.extend(AgentSettings::read(given)?.agent_kwargs.unwrap_or_default());
                Ok(Learner {
                    settings: AgentSettings { agent_kwargs: Some(kwargs.clone()) }.write(),
                    bytes: class.bytes,
                    environments: 1,
                    explores: class.explores,
                    identity: class.identity.clone(),
                    built_in_keys: Vec::new(),
                    maker: Maker::Python(class.clone(), kwargs),
                })
            }
        }
    }
}

impl Learner {
    pub fn is_python(&self) -> bool {
        matches!(self.maker, Maker::Python(..))
    }

    /// The untrained agent of the run with this seed.
    pub fn make(
        &self,
        session: &mut Session,
        spec: &Spec,
        budget: Budget,
        seed: u64,
    ) -> Result<(Box<dyn Student>, Option<AgentHandle>), EnvError> {
        match &self.maker {
            Maker::Native(recipe) => Ok((recipe.make(seed), None)),
            Maker::Python(class, kwargs) => {
                class.make(session, kwargs, spec, budget, seed).map(|(agent, handle)| (agent, Some(handle)))
            }
        }
    }
}
