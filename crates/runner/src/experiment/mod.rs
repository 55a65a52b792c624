//! An experiment as the user wrote it: TOML that remembers where each value came from.

mod document;
pub(crate) mod settings;

use std::path::{Path, PathBuf};

pub(crate) use document::{Content, Node, Place};
use qsweep_core::settings::{Table, Value, nearest};
use qsweep_core::text::read_file;
use qsweep_gym::Trained;

use crate::Error;

/// The largest experiment or map file.
pub(crate) const MOST_MEBIBYTES: u64 = 1;

/// An experiment that has been parsed but not yet checked; [`Plan::new`](crate::Plan::new) checks it.
#[derive(Clone, Debug)]
pub struct Experiment {
    pub(crate) name: String,
    pub(crate) text: String,
    /// What paths in the file are relative to.
    pub(crate) folder: PathBuf,
    pub(crate) root: Node,
    /// The arms to keep; all of them if empty.
    pub(crate) arms: Vec<String>,
    /// Overrides `backend` in every arm that has that key.
    pub(crate) backend: Option<Node>,
    /// What a saved policy brings to its Python environment.
    pub(crate) trained: Option<Trained>,
}

impl Experiment {
    /// A built-in experiment by name, or else a TOML file by path.
    pub fn open(name_or_path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = name_or_path.as_ref();
        if let Some((name, text)) =
            qsweep_experiments::ALL.iter().find(|(name, _)| path.as_os_str().eq_ignore_ascii_case(name))
        {
            return Self::parse(name, text);
        }
        if !path.exists() {
            let hint = nearest(&path.to_string_lossy(), qsweep_experiments::ALL.iter().map(|(name, _)| *name));
            return Err(Error::bad(path.display(), format!("no such file or built-in experiment; {hint}")));
        }
        let text = read_file(path, MOST_MEBIBYTES).map_err(|cause| Error::bad(path.display(), cause))?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let folder = path.parent().unwrap_or(Path::new("")).to_owned();
        Ok(Self { name: name.into(), folder, ..Self::parse(&path.to_string_lossy(), &text)? })
    }

    /// An experiment from TOML text. `name` stands for the file in messages.
    pub fn parse(name: &str, text: &str) -> Result<Self, Error> {
        Ok(Self::new(name, text, Node::parse(name, text)?))
    }

    /// An experiment from the values that its file would hold. `name` stands for the file in messages.
    pub fn from_table(name: &str, table: Table) -> Self {
        Self::new(name, &table.to_string(), Node::at(Place::Whole(name.into()), table.into()))
    }

    fn new(name: &str, text: &str, root: Node) -> Self {
        Self {
            name: name.into(),
            text: text.into(),
            folder: PathBuf::new(),
            root,
            arms: Vec::new(),
            backend: None,
            trained: None,
        }
    }

    /// Where its results go by default.
    pub fn results_folder(&self) -> PathBuf {
        // A file called `...toml` must not put its results above `results`.
        Path::new("results")
            .join(Some(self.name.trim_matches('.')).filter(|name| !name.is_empty()).unwrap_or("experiment"))
    }

    /// What `path` names, where `node` is the value that holds it. An option counts from the working folder.
    pub(crate) fn locate(&self, node: &Node, path: &str) -> PathBuf {
        if node.place.is_option() { path.into() } else { self.folder.join(path) }
    }

    /// Changes one value, as `--set` does: `arm.dqn.hidden=[64,64]`. Text needs no quotes unless it looks like a number.
    pub fn set(&mut self, assignment: &str) -> Result<(), Error> {
        let place = Place::Option(format!("--set {assignment}").into());
        // A quoted key may itself hold a `=`, so try each one in turn.
        let splits = || assignment.match_indices('=').map(|(at, _)| (&assignment[..at], assignment[at + 1..].trim()));
        let as_toml = splits().take(8).find_map(|(key, value)| Some((dotted_key(key)?, value)));
        let as_typed =
            || splits().next().map(|(key, value)| (key.split('.').map(|part| part.trim().to_owned()).collect(), value));
        let (path, value): (Vec<String>, _) =
            as_toml.or_else(as_typed).ok_or_else(|| Error::bad(&place, "expected KEY=VALUE"))?;
        let value = match value.parse() {
            Ok(value) => value,
            Err(error) if value.starts_with(['[', '{', '"']) => {
                return Err(Error::bad(&place, toml::de::Error::message(&error)));
            }
            Err(_) => Value::String(value.into()),
        };
        self.root.set(&path, Node::at(place, value))
    }

    /// Keeps only this arm and any others named in the same way, as `--arm` does.
    pub fn select_arm(&mut self, name: &str) {
        self.arms.push(name.into());
    }
}

/// The parts of a key in TOML's syntax.
fn dotted_key(key: &str) -> Option<Vec<String>> {
    let (mut value, mut path) = (Value::Table(format!("{key} = 0").parse().ok()?), Vec::new());
    while let Value::Table(table) = value {
        let (part, inner) = table.into_iter().next()?;
        path.push(part);
        value = inner;
    }
    Some(path)
}
