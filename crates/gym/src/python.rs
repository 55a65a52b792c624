//! The interpreter, and what every child process of it is given.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::spare::Spare;

/// How to start Python.
#[derive(Clone)]
pub struct Python {
    /// The interpreter.
    pub interpreter: PathBuf,
    /// Where else modules may be, after the interpreter's own places.
    pub search_path: Vec<PathBuf>,
    /// Objects that no module could give, by the name that stands for them.
    pub pickled: BTreeMap<String, Pickled>,
    pub(crate) spare: Arc<Spare>,
}

/// Something that a notebook or a script has defined.
#[derive(Clone, Debug)]
pub struct Pickled {
    /// Its pickle, in Base64.
    pub bytes: String,
    /// A digest of its code and of what that refers to. A pickle would change with the number of a line.
    pub identity: String,
}

impl Python {
    /// The identities of the pickled objects that these settings name.
    pub(crate) fn identities_in(&self, json: &str) -> String {
        let is_named = |name: &String| json.contains(crate::json::of(name).trim_start_matches('"'));
        self.pickled
            .iter()
            .filter(|(name, _)| is_named(name))
            .map(|(_, pickled)| format!(" {}", pickled.identity))
            .collect()
    }

    /// Just this interpreter.
    pub fn new(interpreter: impl Into<PathBuf>) -> Self {
        Self {
            interpreter: interpreter.into(),
            search_path: Vec::new(),
            pickled: BTreeMap::new(),
            spare: Arc::default(),
        }
    }
}
