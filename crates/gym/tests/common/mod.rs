//! What the tests of the bridge share. `QSWEEP_PYTHON` names the interpreter.
#![allow(dead_code, reason = "each test file uses its own share")]

use std::path::Path;

use qsweep_core::{Cancel, Env, EnvError, Purpose, Role, Step, Stream};
use qsweep_gym::{Environment, Instance, Python, Session, Source, Wrapper};

pub fn python() -> Python {
    Python::new(std::env::var_os("QSWEEP_PYTHON").unwrap_or("python3".into()))
}

/// An environment whose module lies in `folder`, with keyword arguments written as TOML.
pub fn source_in(folder: &Path, id: &str, kwargs: &str) -> Source {
    Source { kwargs: kwargs.parse().unwrap(), folders: vec![folder.into()], ..Source::new(python(), id) }
}

/// One whose module lies beside the tests.
pub fn source(id: &str, kwargs: &str) -> Source {
    source_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests"), id, kwargs)
}

pub fn wrapped(source: Source, wrappers: &[(&str, &str)]) -> Source {
    let wrapper = |&(name, kwargs): &(&str, &str)| Wrapper { name: name.into(), kwargs: kwargs.parse().unwrap() };
    Source { wrappers: wrappers.iter().map(wrapper).collect(), ..source }
}

pub fn inspect(source: Source) -> Environment {
    source.inspect(&Cancel::default()).unwrap()
}

pub fn session() -> Session {
    Session::new(Cancel::default())
}

/// An instance that has been reset.
pub struct Player {
    pub env: Instance,
    pub stream: Stream,
    pub observation: Vec<f32>,
}

impl Player {
    pub fn new(session: &mut Session, env: &Environment, seed: u64, role: Role) -> Result<Self, EnvError> {
        let observation = vec![0.0; env.spec.observations.width()];
        let mut player =
            Self { env: session.make(env, seed, role)?, stream: Stream::new(seed, Purpose::Resets), observation };
        player.reset().map(|()| player)
    }

    pub fn of(source: Source) -> Result<Self, EnvError> {
        Self::new(&mut session(), &source.inspect(&Cancel::default())?, 0, Role::Training(0))
    }

    pub fn reset(&mut self) -> Result<(), EnvError> {
        self.env.reset(&mut self.stream, &mut self.observation)
    }

    pub fn step(&mut self, action: usize) -> Result<Step, EnvError> {
        self.env.step(action, &mut self.stream, &mut self.observation)
    }
}
