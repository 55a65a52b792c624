//! The environments and algorithms that experiments can name.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use qsweep_core::settings::{Invalid, Settings, Table, Value, nearest, nested};
use qsweep_core::text::distinct;
use qsweep_core::{Agent, Algorithm, Cancel, EnvKind, Lesson, Recipe, Transition};
use qsweep_dqn::{Context, TdTarget};
use qsweep_gym::{Pickled, Python};
use qsweep_qnet::SimdLevel;
use sha2::{Digest, Sha256};

/// The algorithm that has no exploration settings, because it does nothing else.
pub(crate) const RANDOM: &str = "random";

/// Compiles the Python function called `module:function` with these `td_target_kwargs`. Its module may be in one
/// of the folders.
pub type CompileTdTarget = dyn Fn(&str, &Table, &[PathBuf]) -> Result<TdTarget, String> + Send + Sync;

/// The environments, algorithms and TD targets that experiments can name; the default has the built-in ones.
#[derive(Clone)]
pub struct Registry {
    pub(crate) envs: Vec<Registered<EnvKind>>,
    pub(crate) algorithms: Vec<Registered<Algorithm>>,
    td_targets: Vec<Registered<TdTargetKind>>,
    compile_td_target: Option<Arc<CompileTdTarget>>,
    level: SimdLevel,
    pub(crate) python: Python,
    /// Where the user's Python modules may be.
    pub(crate) folders: Vec<PathBuf>,
    pub(crate) cancel: Cancel,
}

pub(crate) struct Registered<T> {
    pub kind: Arc<T>,
    pub origin: Origin,
}

impl<T> Clone for Registered<T> {
    fn clone(&self) -> Self {
        Self { kind: self.kind.clone(), origin: self.origin.clone() }
    }
}

/// Whose code it is, which decides when its stored runs may be reused.
#[derive(Clone, PartialEq)]
pub(crate) enum Origin {
    BuiltIn,
    /// A user's, with the version that they declare.
    Version(String),
    /// A user's, known only by the executable that it is in.
    Executable,
}

type MakeTdTarget = dyn Fn(&Table) -> Result<TdTarget, String> + Send + Sync;

struct TdTargetKind {
    name: String,
    make: Box<MakeTdTarget>,
}

impl Default for Registry {
    fn default() -> Self {
        fn built_in<T>(kind: T) -> Registered<T> {
            Registered { kind: Arc::new(kind), origin: Origin::BuiltIn }
        }
        let algorithms =
            [random()].into_iter().chain(qsweep_tabular::algorithms()).chain(networks(&Context::default()));
        Self {
            envs: qsweep_envs::catalog().into_iter().map(built_in).collect(),
            algorithms: algorithms.map(built_in).collect(),
            td_targets: Vec::new(),
            compile_td_target: None,
            level: SimdLevel::best(),
            python: Python::new(if cfg!(windows) { "python" } else { "python3" }),
            folders: Vec::new(),
            cancel: Cancel::default(),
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

    /// Adds a rule that `td_target` can name, with `td_target_kwargs` of type `S`; use `()` for none. `version` is as
    /// in [`Self::with_env`].
    pub fn with_td_target<S: Settings>(
        mut self,
        name: &str,
        make: impl Fn(S) -> TdTarget + Send + Sync + 'static,
        version: Option<&str>,
    ) -> Self {
        let make = move |kwargs: &Table| {
            let settings: S = nested(&Value::Table(kwargs.clone()))?;
            let kwargs = settings.write();
            let mut td_target = make(settings);
            td_target.kwargs = kwargs;
            Ok(td_target)
        };
        self.td_targets.retain(|other| !other.kind.name.eq_ignore_ascii_case(name));
        self.td_targets.push(Registered::of_user(TdTargetKind { name: name.into(), make: Box::new(make) }, version));
        self
    }

    /// Lets `td_target` name Python functions, as the Python package does.
    pub fn with_td_target_compiler(self, compile: Arc<CompileTdTarget>) -> Self {
        Self { compile_td_target: Some(compile), ..self }
    }

    /// Chooses the interpreter for `gym:` environments and `py:` agents; the default is `python3`.
    pub fn with_python(mut self, python: impl Into<PathBuf>) -> Self {
        self.python.interpreter = python.into();
        self
    }

    /// Tells that interpreter what a Python program knows: where its own modules and the installed ones are, and
    /// the objects that it has defined, pickled and in Base64.
    pub fn with_python_program(
        mut self,
        folders: Vec<PathBuf>,
        search_path: Vec<PathBuf>,
        pickled: BTreeMap<String, Pickled>,
    ) -> Self {
        self.folders = folders;
        self.python.search_path = search_path;
        self.python.pickled = pickled;
        self
    }

    /// Lets `cancel` stop the planning of an experiment, which waits for Python.
    pub fn with_cancel(self, cancel: Cancel) -> Self {
        Self { cancel, ..self }
    }

    /// Makes the built-in networks use the named instruction set.
    pub fn with_simd(self, name: &str) -> Result<Self, String> {
        let levels = SimdLevel::available();
        let names = Vec::from_iter(levels.iter().map(|level| level.name())).join(", ");
        let level = levels.into_iter().find(|level| level.name().eq_ignore_ascii_case(name));
        Ok(Self { level: level.ok_or(format!("this processor cannot run `{name}`; choose from {names}"))?, ..self })
    }

    /// The registry for one experiment, whose Python modules are looked for in these folders first.
    pub(crate) fn searching(&self, first: impl IntoIterator<Item = PathBuf>) -> Self {
        let all = first.into_iter().chain(self.folders.iter().cloned()).chain([PathBuf::new()]);
        let folders = distinct(all.filter_map(|folder| dunce::canonicalize(folder.join(".")).ok()));
        let mut registry = Self { folders, ..self.clone() };
        let finder = registry.clone();
        let find = move |name: &str, kwargs: &Table| {
            finder.td_target(name, kwargs).map_err(|cause| Invalid::new("td_target", cause))
        };
        for network in networks(&Context { level: self.level, find_td_target: Arc::new(find) }) {
            let is_same =
                |old: &&mut Registered<Algorithm>| old.origin == Origin::BuiltIn && old.kind.name == network.name;
            if let Some(old) = registry.algorithms.iter_mut().find(is_same) {
                old.kind = Arc::new(network);
            }
        }
        registry
    }

    fn td_target(&self, name: &str, kwargs: &Table) -> Result<TdTarget, String> {
        match (find(&self.td_targets, name, "TD target", |kind| &kind.name), &self.compile_td_target) {
            (Ok(Registered { kind, origin }), _) => {
                let mut td_target = (kind.make)(kwargs)?;
                td_target.identity = origin.identity()?;
                Ok(td_target)
            }
            (Err(_), Some(compile)) => compile(name, kwargs, &self.folders),
            (Err(unknown), None) if !self.td_targets.is_empty() => Err(unknown),
            (Err(_), None) => {
                Err("a Python function needs the `qsweep` command of the Python package, which compiles it; \
                                   install that with pip, and run the same command"
                    .into())
            }
        }
    }

    pub(crate) fn env(&self, name: &str) -> Result<&Registered<EnvKind>, String> {
        find(&self.envs, name, "environment", |kind| &kind.name)
    }

    pub(crate) fn algorithm(&self, name: &str) -> Result<&Registered<Algorithm>, String> {
        find(&self.algorithms, name, "algorithm", |kind| &kind.name)
    }
}

impl Origin {
    /// Changes whenever the code does.
    pub fn identity(&self) -> Result<String, String> {
        static EXECUTABLE: OnceLock<Result<String, String>> = OnceLock::new();
        let read_executable = || match std::env::current_exe().and_then(std::fs::read) {
            Ok(bytes) => {
                let digits: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
                Ok(format!("executable {digits}"))
            }
            Err(error) => {
                Err(format!("cannot read this executable to identify the code ({error}); register it with a version"))
            }
        };
        match self {
            Self::BuiltIn => Ok(String::new()),
            Self::Version(version) => Ok(format!("version {version}")),
            Self::Executable => EXECUTABLE.get_or_init(read_executable).clone(),
        }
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

fn networks(context: &Context) -> [Algorithm; 3] {
    [
        qsweep_dqn::algorithm(context.clone()),
        qsweep_dqn_target::algorithm(context.clone()),
        qsweep_pqn::algorithm(context.level),
    ]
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
