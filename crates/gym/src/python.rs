//! The interpreter, and what every child process of it is given.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use crate::child::{Child, Identity};

/// How to start Python.
#[derive(Clone)]
pub struct Python {
    /// The interpreter.
    pub interpreter: PathBuf,
    /// Where else modules may be, after the interpreter's own places.
    pub search_path: Vec<PathBuf>,
    /// Objects that no module could give, pickled and in Base64, by the name that stands for them.
    pub pickled: BTreeMap<String, String>,
    /// The child that inspected an environment last. Training takes it over, which saves starting one.
    spare: Arc<Mutex<Option<Child>>>,
}

impl Python {
    /// Just this interpreter.
    pub fn new(interpreter: impl Into<PathBuf>) -> Self {
        Self {
            interpreter: interpreter.into(),
            search_path: Vec::new(),
            pickled: BTreeMap::new(),
            spare: Arc::default(),
        }
    }

    pub(crate) fn keep_spare(&self, child: Option<Child>) {
        *self.spare.lock().unwrap_or_else(PoisonError::into_inner) = child;
    }

    pub(crate) fn take_spare(&self, identity: &Identity) -> Option<Child> {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner).take_if(|child| child.identity == *identity)
    }
}
