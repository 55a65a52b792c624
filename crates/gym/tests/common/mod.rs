//! What the tests of the bridge share.

use std::path::Path;

use qsweep_gym::Source;

/// An environment whose module lies in `folder`, with keyword arguments written as TOML.
pub fn source_in(folder: &Path, id: &str, kwargs: &str) -> Source {
    let python = std::env::var_os("QSWEEP_PYTHON").unwrap_or("python3".into()).into();
    Source { python, id: id.into(), kwargs: kwargs.parse().unwrap(), folders: vec![folder.into()] }
}
