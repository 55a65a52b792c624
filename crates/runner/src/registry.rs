//! The environments and algorithms that experiments can name.

use std::path::PathBuf;
use std::sync::Arc;

use qsweep_core::settings::nearest;
use qsweep_core::{Agent, Algorithm, EnvKind, Lesson, Recipe, Transition};
use qsweep_qnet::SimdLevel;

/// The algorithm that has no exploration settings, because it does nothing else.
pub(crate) const RANDOM: &str = "random";

/// The environments and algorithms that experiments can name; the default has the built-in ones.
pub struct Registry {
    pub(crate) envs: Vec<Registered<EnvKind>>,
    pub(crate) algorithms: Vec<Registered<Algorithm>>,
    pub(crate) python: PathBuf,
}

pub(crate) struct Registered<T> {
    pub kind: Arc<T>,
    pub origin: Origin,
}

/// Whose code it is, which decides when its stored runs may be reused.
pub(crate) enum Origin {
    BuiltIn,
    /// A user's, with the version that they declare.
    Version(String),
    /// A user's, known only by the executable that it is in.
    Executable,
}

impl Default for Registry {
    fn default() -> Self {
        fn built_in<T>(kind: T) -> Registered<T> {
            Registered { kind: Arc::new(kind), origin: Origin::BuiltIn }
        }
        let algorithms = [random()].into_iter().chain(qsweep_tabular::algorithms()).chain(networks(SimdLevel::best()));
        Self {
            envs: qsweep_envs::catalog().into_iter().map(built_in).collect(),
            algorithms: algorithms.map(built_in).collect(),
            python: if cfg!(windows) { "python" } else { "python3" }.into(),
        }
    }
}

impl Registry {
    /// Adds an environment, in place of any of the same name.
    ///
    /// With a `version`, stored runs are reused until you change it. Without one, only the very same
    /// executable reuses them.
    pub fn with_env(mut self, kind: EnvKind, version: Option<&str>) -> Self {
        self.envs.retain(|other| !other.kind.name.eq_ignore_ascii_case(&kind.name));
        self.envs.push(Registered::of_user(kind, version));
        self
    }

    /// Adds an algorithm, in place of any of the same name. `version` is as in [`Self::with_env`].
    pub fn with_algorithm(mut self, algorithm: Algorithm, version: Option<&str>) -> Self {
        self.algorithms.retain(|other| !other.kind.name.eq_ignore_ascii_case(&algorithm.name));
        self.algorithms.push(Registered::of_user(algorithm, version));
        self
    }

    /// Chooses the interpreter for `gym:` environments; the default is `python3`.
    pub fn with_python(self, python: impl Into<PathBuf>) -> Self {
        Self { python: python.into(), ..self }
    }

    /// Makes the built-in networks use the named instruction set.
    pub(crate) fn use_simd(&mut self, name: &str) -> Result<(), String> {
        let levels = SimdLevel::available();
        let Some(&level) = levels.iter().find(|level| level.name().eq_ignore_ascii_case(name)) else {
            let names: Vec<_> = levels.iter().map(|level| level.name()).collect();
            return Err(format!("this processor cannot run `{name}`; choose from {}", names.join(", ")));
        };
        for network in networks(level) {
            let same = |old: &&mut Registered<Algorithm>| {
                matches!(old.origin, Origin::BuiltIn) && old.kind.name == network.name
            };
            if let Some(old) = self.algorithms.iter_mut().find(same) {
                old.kind = Arc::new(network);
            }
        }
        Ok(())
    }

    pub(crate) fn env(&self, name: &str) -> Result<&Registered<EnvKind>, String> {
        find(&self.envs, name, "environment", |kind| &kind.name)
    }

    pub(crate) fn algorithm(&self, name: &str) -> Result<&Registered<Algorithm>, String> {
        find(&self.algorithms, name, "algorithm", |kind| &kind.name)
    }
}

impl<T> Registered<T> {
    fn of_user(kind: T, version: Option<&str>) -> Self {
        Self {
            kind: Arc::new(kind),
            origin: version.map_or(Origin::Executable, |version| Origin::Version(version.into())),
        }
    }
}

fn find<'a, T>(
    all: &'a [Registered<T>],
    name: &str,
    what: &str,
    name_of: fn(&T) -> &String,
) -> Result<&'a Registered<T>, String> {
    all.iter().find(|each| name_of(&each.kind).eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
        format!("unknown {what} `{name}`; {}", nearest(name, all.iter().map(|each| name_of(&each.kind).as_str())))
    })
}

fn networks(level: SimdLevel) -> [Algorithm; 2] {
    [qsweep_dqn::algorithm(level), qsweep_dqn_target::algorithm(level)]
}

fn random() -> Algorithm {
    /// Values every action alike, so that even its greedy choice is random.
    struct Indifferent(Vec<f32>);

    impl Agent for Indifferent {
        fn values(&mut self, _: &[f32]) -> &[f32] {
            &self.0
        }
        fn learn(&mut self, _: &Transition) -> Lesson {
            Lesson::default()
        }
    }

    Algorithm::new(RANDOM, "Acts at random and learns nothing", |(), spec| {
        let actions = spec.actions;
        Ok(Recipe::new(&(), move |_| Indifferent(vec![0.0; actions])))
    })
}
