//! What the user's Python program brings: its experiment, its modules and the objects that it has defined.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use qsweep::settings::Table;
use qsweep::{Error, Experiment, Pickled, Registry};

use crate::caller::Caller;
use crate::rule;

/// A `qsweep._program.Program`.
#[derive(FromPyObject)]
pub struct Program {
    interpreter: PathBuf,
    folders: Vec<PathBuf>,
    search_path: Vec<PathBuf>,
    /// The pickle and the identity of each object.
    pickled: BTreeMap<String, (String, String)>,
    compile_rule: Py<PyAny>,
}

impl Program {
    pub fn registry(self, caller: &Caller) -> Registry {
        let pickled = self.pickled.into_iter().map(|(name, (bytes, identity))| (name, Pickled { bytes, identity }));
        Registry::default()
            .with_python(self.interpreter)
            .with_python_program(self.folders, self.search_path, pickled.collect())
            .with_td_target_compiler(rule::compiler(caller.clone(), Arc::new(self.compile_rule)))
            .with_cancel(caller.cancel.clone())
    }
}

/// A `qsweep._experiment.Request`.
#[derive(FromPyObject)]
pub struct Request {
    /// A file or a built-in name. Without one, `table` is the experiment.
    path: Option<PathBuf>,
    #[pyo3(from_py_with = table)]
    table: Table,
    /// Values by dotted key, as `--set` takes them.
    #[pyo3(from_py_with = table)]
    changes: Table,
    pub program: Program,
}

impl Request {
    pub fn experiment(&self) -> Result<Experiment, Error> {
        let mut experiment = match &self.path {
            Some(path) => Experiment::open(path)?,
            None => Experiment::from_table("experiment", self.table.clone()),
        };
        self.changes.iter().try_for_each(|(key, value)| experiment.set(&format!("{key}={value}")))?;
        Ok(experiment)
    }
}

pub fn table(dict: &Bound<PyAny>) -> PyResult<Table> {
    Ok(pythonize::depythonize(dict)?)
}
