//! The digest of everything but the seed that a run depends on. Runs are stored and found under it.

use std::sync::OnceLock;

use qsweep_core::settings::Table;
use sha2::{Digest, Sha256};

use crate::registry::Origin;

/// Must go up whenever the same settings and seed give a different run. The golden test enforces it.
pub(crate) const NUMERICS_VERSION: u32 = 1;

/// Settings that no run depends on.
const IGNORED: [&str; 2] = ["env.score_bounds", "env.module_folder"];

pub(crate) type Fingerprint = [u8; 16];

/// `code` holds the identities of the environment's and the algorithm's code.
pub(super) fn of_cell(settings: &Table, code: [&str; 2]) -> Fingerprint {
    let mut lines: Vec<_> = settings.iter().filter(|(key, _)| !IGNORED.contains(&key.as_str())).collect();
    lines.sort_by_key(|(key, _)| *key);
    // Not JSON or TOML: the first has no infinity, and the second's spelling changes with its library.
    let digest = Sha256::digest(
        postcard::to_stdvec(&(
            NUMERICS_VERSION,
            code,
            lines.iter().map(|(key, value)| (key, tagged(value))).collect::<Vec<_>>(),
        ))
        .expect("lists of text serialise"),
    );
    std::array::from_fn(|index| digest[index])
}

/// Text that differs for any two values.
fn tagged(value: &toml::Value) -> String {
    use toml::Value;
    let framed = |parts: Vec<String>| parts.iter().map(|part| format!("{}:{part}", part.len())).collect::<String>();
    let body = match value {
        Value::String(text) => text.clone(),
        Value::Float(number) => number.to_bits().to_string(),
        Value::Array(items) => framed(items.iter().map(tagged).collect()),
        Value::Table(table) => framed(table.iter().flat_map(|(key, value)| [key.clone(), tagged(value)]).collect()),
        other => other.to_string(),
    };
    format!("{} {body}", value.type_str())
}

pub(super) fn of_code(origin: &Origin) -> Result<String, String> {
    static EXECUTABLE: OnceLock<Result<String, String>> = OnceLock::new();
    let read_executable = || match std::env::current_exe().and_then(std::fs::read) {
        Ok(bytes) => Ok(format!("executable {:x}", Sha256::digest(bytes))),
        Err(error) => {
            Err(format!("cannot read this executable to identify the code ({error}); register it with a version"))
        }
    };
    match origin {
        Origin::BuiltIn => Ok(String::new()),
        Origin::Version(version) => Ok(format!("version {version}")),
        Origin::Executable => EXECUTABLE.get_or_init(read_executable).clone(),
    }
}
