//! Where the user's Python modules are, said in a way that survives a move and gives nothing away.

use std::path::{Component, Path, PathBuf};

/// The first of `folders` that holds the module of `module:name`.
pub(super) fn holding(name: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    let module = name.split_once(':')?.0.split('.').next()?;
    folders.iter().find(|folder| folder.join(module).is_dir() || folder.join(format!("{module}.py")).is_file()).cloned()
}

/// The way from the folder `from` to `to`, unless it leads through the top of the file system, and so would spell out
/// an absolute path.
pub(crate) fn relative(to: &Path, from: &Path) -> Option<String> {
    let [to, from] = [to, from].map(real);
    let shared = to.components().zip(from.components()).take_while(|(a, b)| a == b);
    shared.map(|(part, _)| part).find(|part| matches!(part, Component::Normal(_)))?;
    let names: Vec<_> =
        pathdiff::diff_paths(to, from)?.iter().map(|name| name.to_string_lossy().into_owned()).collect();
    Some(if names.is_empty() { ".".into() } else { names.join("/") })
}

/// The path without links, as far as it exists yet.
fn real(path: &Path) -> PathBuf {
    let whole = std::path::absolute(path.join(".")).unwrap_or_else(|_| path.into());
    let existing = |above: &Path| Some(dunce::canonicalize(above).ok()?.join(whole.strip_prefix(above).ok()?));
    whole.ancestors().find_map(existing).unwrap_or(whole.clone())
}
