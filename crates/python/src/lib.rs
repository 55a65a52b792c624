//! `qsweep._native`, the compiled half of the Python package. `python/qsweep/_native.pyi` gives its types.
//!
//! Work runs on a thread of its own, without the interpreter's lock. The Python thread that asked for it waits in
//! [`caller`], where it hears of interrupts, shows progress and compiles rules.

mod caller;
mod program;
mod rule;
mod single_run;
mod studies;

use std::ffi::OsString;

use pyo3::prelude::*;

use crate::program::Program;

/// The `qsweep` command. It returns the exit status.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>, program: Program) -> PyResult<u8> {
    caller::wait_for(py, move |caller| Ok(qsweep::main_with(program.registry(caller), arguments)))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::main;
    #[pymodule_export]
    use super::single_run::{Greedy, train};
    #[pymodule_export]
    use super::studies::{compare, load, report, sweep};
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
