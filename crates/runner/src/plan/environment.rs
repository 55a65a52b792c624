//! From an environment's name and keys to a way of making it, native or in Python.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use qsweep_core::settings::{Invalid, Key, Settings, Table};
use qsweep_core::{Env, EnvError, EnvKind, Spec};

use super::fingerprint;
use crate::Registry;
use crate::experiment::settings::{EnvSettings, GymSettings, MapFileSettings};
use crate::registry::Registered;

const GYM_PREFIX: &str = "gym:";

/// An environment by name, before it has settings.
#[derive(Clone)]
pub(crate) enum Named<'a> {
    Native(&'a Registered<EnvKind>),
    Gym { id: String, python: &'a Path },
}

impl<'a> Named<'a> {
    pub fn find(name: &str, registry: &'a Registry) -> Result<Self, String> {
        match name.trim().split_at_checked(GYM_PREFIX.len()) {
            Some((prefix, id)) if prefix.eq_ignore_ascii_case(GYM_PREFIX) => {
                Ok(Self::Gym { id: id.into(), python: &registry.python })
            }
            _ => registry
                .env(name)
                .map(Self::Native)
                .map_err(|cause| format!("{cause} (for Python's, write `gym:{name}`)")),
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Native(env) => env.kind.name.clone(),
            Self::Gym { id, .. } => format!("{GYM_PREFIX}{id}"),
        }
    }

    /// The keys that it has and others do not.
    pub fn own_keys(&self) -> Vec<Key> {
        match self {
            Self::Native(env) if env.kind.keys.iter().any(|key| key.name == "map") => {
                [env.kind.keys.clone(), MapFileSettings::keys()].concat()
            }
            Self::Native(env) => env.kind.keys.clone(),
            Self::Gym { .. } => GymSettings::keys(),
        }
    }

    pub fn keys(&self) -> Vec<Key> {
        [self.own_keys(), EnvSettings::keys()].concat()
    }

    /// Makes it once, to learn its spec. `given` holds only its own keys; `folder` is the experiment's.
    pub fn open(&self, given: &Table, folder: &Path) -> Result<Environment, Invalid> {
        match self {
            Self::Native(Registered { kind, origin }) => {
                let value =
                    |key: &Key| Some((key.name.to_owned(), given.get(key.name).or(key.default.as_ref())?.clone()));
                let settings: Table = kind.keys.iter().filter_map(value).collect();
                let spec = kind.make(&settings)?.spec();
                if spec.actions == 0
                    || spec.observations.width() == 0
                    || spec.observations == qsweep_core::Observations::Discrete(0)
                {
                    return Err(Invalid::new(
                        "name",
                        "the environment needs at least one action and one thing to observe",
                    ));
                }
                let identity = fingerprint::of_code(origin).map_err(|cause| Invalid::new("name", cause))?;
                Ok(Environment { spec, identity, settings, maker: Maker::Native(kind.clone()) })
            }
            Self::Gym { id, python } => {
                let mut settings = GymSettings::read(given)?;
                let named = settings.module_folder.iter().map(PathBuf::from);
                let absolute = |folder: PathBuf| folder.join(".").canonicalize().ok();
                let folders: Vec<_> = named.chain([folder.to_owned(), PathBuf::new()]).filter_map(absolute).collect();
                // Noting where the module is lets the saved experiment and policies find it from anywhere.
                let module = id.split_once(':').and_then(|(module, _)| module.split('.').next());
                let holds_module = |folder: &&PathBuf| {
                    module.is_some_and(|module| {
                        folder.join(module).is_dir() || folder.join(format!("{module}.py")).is_file()
                    })
                };
                settings.module_folder =
                    folders.iter().find(holds_module).map(|folder| folder.to_string_lossy().into());
                let kwargs = settings.kwargs.clone().unwrap_or_default();
                let source = qsweep_gym::Source { python: python.into(), id: id.clone(), kwargs, folders };
                let found = source.inspect().map_err(|error| Invalid::new("name", error.0))?;
                Ok(Environment {
                    spec: found.spec,
                    identity: found.fingerprint,
                    settings: settings.write(),
                    maker: Maker::Gym(source),
                })
            }
        }
    }
}

/// An environment with its own settings.
pub(crate) struct Environment {
    pub spec: Spec,
    /// Changes whenever its code does.
    pub identity: String,
    pub settings: Table,
    maker: Maker,
}

enum Maker {
    Native(Arc<EnvKind>),
    Gym(qsweep_gym::Source),
}

impl Environment {
    pub fn make(&self) -> Result<Box<dyn Env>, EnvError> {
        match &self.maker {
            Maker::Native(kind) => kind.make(&self.settings).map_err(|invalid| EnvError(invalid.to_string())),
            Maker::Gym(source) => source.make(),
        }
    }
}
