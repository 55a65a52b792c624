//! From an environment's name and keys to a way of making it, in Rust or in Python.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use qsweep_core::settings::{Invalid, Key, Settings, Table};
use qsweep_core::text::distinct;
use qsweep_core::{Env, EnvError, EnvKind, Observations, Role, Spec};
use qsweep_gym::{Handle, Session, Source, Trained, Wrapper};

use super::{fingerprint, strip_prefix};
use crate::Registry;
use crate::experiment::settings::{EnvSettings, GymSettings, MapFileSettings, WrapperEntry};
use crate::registry::{Origin, Registered};

pub(crate) const GYM_PREFIX: &str = "gym:";
const MOST_RECORDED: usize = 20;
/// Recorded numbers with these names would share their columns with our own.
const TAKEN_NAMES: [&str; 8] = ["return", "length", "solved", "episode", "step", "seed", "td_loss", "largest_value"];

/// An environment by name, before it has settings.
#[derive(Clone)]
pub(crate) enum Named {
    Native(Registered<EnvKind>),
    Gym(String),
}

/// An environment with its own settings.
pub(crate) struct Environment {
    pub spec: Spec,
    /// Changes whenever its code does.
    pub identity: String,
    pub settings: Table,
    /// Those of the settings that make it another task than its name stands for.
    pub departures: Vec<String>,
    /// Its keys, unless it is a user's Rust type. Those that were added later do not count at their defaults.
    pub built_in_keys: Vec<Key>,
    maker: Maker,
}

enum Maker {
    Native(Arc<EnvKind>),
    Gym(Box<qsweep_gym::Environment>),
}

impl Named {
    pub fn find(name: &str, registry: &Registry) -> Result<Self, String> {
        match strip_prefix(name, GYM_PREFIX) {
            Some(id) => Ok(Self::Gym(id.into())),
            None => registry
                .env(name)
                .cloned()
                .map(Self::Native)
                .map_err(|cause| format!("{cause} (for Python's, write `gym:{name}`)")),
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Native(env) => env.kind.name.clone(),
            Self::Gym(id) => format!("{GYM_PREFIX}{id}"),
        }
    }

    /// The keys that it has and others do not.
    pub fn own_keys(&self) -> Vec<Key> {
        match self {
            Self::Native(env) if env.kind.keys.iter().any(|key| key.name == "map") => {
                [env.kind.keys.clone(), MapFileSettings::keys()].concat()
            }
            Self::Native(env) => env.kind.keys.clone(),
            Self::Gym(_) => GymSettings::keys(),
        }
    }

    pub fn keys(&self) -> Vec<Key> {
        [self.own_keys(), EnvSettings::keys()].concat()
    }

    /// The part of an `[env]` table that making it depends on. Python applies a time limit itself.
    pub fn needed(&self, mut given: Table) -> Table {
        let own_keys = self.own_keys();
        let is_pythons_limit = |name: &str| name == "max_episode_steps" && matches!(self, Self::Gym(_));
        given.retain(|name, _| own_keys.iter().any(|key| key.name == name) || is_pythons_limit(name));
        given
    }

    /// Makes it once, to learn its spec.
    pub fn open(&self, given: &Table, registry: &Registry, trained: Option<&Trained>) -> Result<Environment, Invalid> {
        match self {
            Self::Native(env) => open_native(env, given),
            Self::Gym(id) => open_gym(id, given, registry, trained),
        }
    }
}

fn open_native(Registered { kind, origin }: &Registered<EnvKind>, given: &Table) -> Result<Environment, Invalid> {
    let value = |key: &Key| Some((key.name.to_owned(), given.get(key.name).or(key.default.as_ref())?.clone()));
    let settings: Table = kind.keys.iter().filter_map(value).collect();
    let spec = kind.make(&settings)?.spec();
    if spec.actions == 0 || spec.observations.width() == 0 || spec.observations == Observations::Discrete(0) {
        return Err(Invalid::new("name", "the environment needs at least one action and one thing to observe"));
    }
    let departing = kind.keys.iter().filter(|key| settings.get(key.name) != key.default.as_ref());
    Ok(Environment {
        spec,
        identity: fingerprint::of_code(origin, &kind.name).map_err(|cause| Invalid::new("name", cause))?,
        departures: departing.map(|key| key.name.into()).collect(),
        settings,
        built_in_keys: if *origin == Origin::BuiltIn { kind.keys.clone() } else { Vec::new() },
        maker: Maker::Native(kind.clone()),
    })
}

fn open_gym(id: &str, given: &Table, registry: &Registry, trained: Option<&Trained>) -> Result<Environment, Invalid> {
    let mut settings = GymSettings::read(given)?;
    let record = settings.record.clone().unwrap_or_default();
    if let Some(name) = record.iter().find(|name| TAKEN_NAMES.contains(&name.as_str())) {
        return Err(Invalid::new(
            "record",
            format!("qsweep has a `{name}` of its own; give it another name in `info`"),
        ));
    }
    if record.len() > MOST_RECORDED || distinct(&record).len() < record.len() {
        return Err(Invalid::new("record", format!("it takes up to {MOST_RECORDED} names, each once")));
    }
    let wrapper = |WrapperEntry(entry): &WrapperEntry| Wrapper {
        name: entry.name.clone(),
        kwargs: entry.kwargs.clone().unwrap_or_default(),
    };
    let source = Source {
        folders: distinct(
            settings.module_folder.take().map(PathBuf::from).into_iter().chain(registry.folders.iter().cloned()),
        ),
        kwargs: settings.kwargs.clone().unwrap_or_default(),
        wrappers: settings.wrappers.iter().flatten().map(wrapper).collect(),
        max_episode_steps: EnvSettings::read(given)?.max_episode_steps,
        action_mask: settings.action_mask,
        record,
        unshaped_returns: settings.unshaped_returns,
        seed_every_reset: settings.seed_every_reset,
        timeout: Duration::from_secs_f64(settings.timeout_seconds),
        trained: trained.cloned(),
        ..Source::new(registry.python.clone(), id)
    };
    let found = source.inspect(&registry.cancel).map_err(|error| Invalid::new("name", error.0))?;
    settings.action_mask = found.source.action_mask;

    // Gymnasium's own CartPole has the aim of ours.
    let namesake = registry.env(id).ok().filter(|env| env.origin == Origin::BuiltIn);
    let aim = namesake.and_then(|env| env.kind.make(&Table::new()).ok()?.spec().aim);
    let cuts_episodes = found.source.wrappers.iter().any(|wrapper| wrapper.name.contains("TimeLimit"));
    let wrappers_count = settings.wrappers.is_some() && (cuts_episodes || !settings.unshaped_returns);
    let departures = [("kwargs", !found.source.kwargs.is_empty()), ("wrappers", wrappers_count)];
    Ok(Environment {
        spec: Spec { aim, ..found.spec.clone() },
        identity: found.identity.clone(),
        settings: settings.write(),
        departures: departures.into_iter().filter(|&(_, departs)| departs).map(|(key, _)| key.into()).collect(),
        built_in_keys: GymSettings::keys(),
        maker: Maker::Gym(found.into()),
    })
}

impl Environment {
    pub fn python(&self) -> Option<&qsweep_gym::Environment> {
        if let Maker::Gym(python) = &self.maker { Some(python) } else { None }
    }

    /// The instance that has this role in the run with this seed, with a handle to it if it lives in Python.
    pub fn make(
        &self,
        session: &mut Session,
        seed: u64,
        role: Role,
    ) -> Result<(Box<dyn Env>, Option<Handle>), EnvError> {
        match &self.maker {
            Maker::Native(kind) => {
                Ok((kind.make(&self.settings).map_err(|invalid| EnvError(invalid.to_string()))?, None))
            }
            Maker::Gym(python) => {
                let instance = session.make(python, seed, role)?;
                let handle = instance.handle();
                Ok((Box::new(instance), Some(handle)))
            }
        }
    }

    /// What a reader must know about it. Each completes "On CartPole-v1, ...".
    pub fn notes(&self) -> Vec<String> {
        let is_masked = self.settings.get("action_mask") == Some(&true.into());
        let is_offered = self.python().is_none_or(|python| python.offers_mask);
        let notes = [
            (is_masked && is_offered, "the action mask is honoured in exploration, targets and evaluation"),
            (is_masked && !is_offered, "no action mask was seen at the start, although `env.action_mask` asks for one"),
            (
                self.spec.shapes_rewards,
                "returns are reported from beneath the wrappers, without any shaping (`env.unshaped_returns`)",
            ),
            (self.python().is_some_and(|python| !python.is_reproducible), IRREPRODUCIBLE),
        ];
        notes.into_iter().filter(|&(applies, _)| applies).map(|(_, note)| note.into()).collect()
    }

    /// The folder that holds its modules, unless they are installed.
    pub fn module_folder(&self) -> Option<PathBuf> {
        let source = &self.python()?.source;
        let mut names = [&source.id].into_iter().chain(source.wrappers.iter().map(|wrapper| &wrapper.name));
        names.find_map(|name| super::folders::holding(name, &source.folders))
    }
}

pub(crate) const IRREPRODUCIBLE: &str = "runs are irreproducible, since the same seed and actions gave other episodes a second time. \
    Stored runs are still reused while its code and files stay the same; `--fresh` trains them again";
