//! Finds the files under a path, and knows each by its name.

use std::path::{Path, PathBuf};

use crate::piece::Format;
use crate::{Error, Remarks};

const DEEPEST: usize = 12;
const MOST_ENTRIES: usize = 4_000_000;
/// What marks a folder that qsweep wrote.
pub const STORE: &str = "qsweep-store";

/// A file in a format that is read.
pub struct File {
    pub path: PathBuf,
    /// Which of the given paths it lies under.
    pub source: usize,
    /// Whether it is that path itself.
    pub is_given: bool,
    pub format: Format,
}

pub fn check_distinct(paths: &[PathBuf]) -> Result<(), Error> {
    let real = paths.iter().map(|path| Ok((path.canonicalize().map_err(|cause| Error::in_file(path, cause))?, path)));
    let mut real = real.collect::<Result<Vec<_>, Error>>()?;
    real.sort();
    match real.array_windows().find(|[outer, inner]| inner.0.starts_with(&outer.0)) {
        Some([outer, inner]) if outer.0 == inner.0 => Err(Error::in_file(inner.1, "the path is given twice")),
        Some([outer, inner]) => {
            Err(Error::in_file(inner.1, format!("this lies within {}, so it would count twice", outer.1.display())))
        }
        None => Ok(()),
    }
}

/// The format of a file, or else what it is. A file that was named by itself is tried as a table.
fn recognise(name: &str, is_given: bool) -> Result<Format, &'static str> {
    let name = name.to_lowercase();
    Ok(match name.rsplit_once('.').map_or("", |(_, extension)| extension) {
        _ if name.contains("tfevents") && !name.ends_with(".profile-empty") => Format::Events,
        "csv" if name.ends_with("monitor.csv") || name.starts_with("monitor") => Format::Monitor,
        "csv" | "tsv" => Format::Table,
        "npz" if is_given || name.contains("eval") => Format::Evaluations,
        "npz" | "npy" => return Err("a NumPy array without steps; save it as a CSV file with a `step` column"),
        "xlsx" | "xls" | "ods" | "numbers" => return Err("a spreadsheet; save it as CSV"),
        "parquet" | "feather" | "h5" | "hdf5" | "db" | "sqlite" => return Err("a binary table; save it as CSV"),
        "json" | "jsonl" => return Err("JSON; save its numbers as a CSV file"),
        "wandb" => return Err("Weights & Biases' own log; use \"Export as CSV\" on its chart"),
        "pkl" | "pickle" => return Err("a Python pickle; save its numbers as a CSV file"),
        "pt" | "pth" | "ckpt" | "onnx" | "safetensors" | "cleanrl_model" => return Err("a saved model"),
        "zip" | "gz" | "tgz" | "tar" | "bz2" | "xz" | "7z" => {
            return Err("an archive or a saved model; unpack any logs in it");
        }
        "png" | "jpg" | "jpeg" | "svg" | "pdf" | "gif" | "mp4" => return Err("a picture or a film"),
        "yml" | "yaml" | "toml" | "py" | "ipynb" => return Err("code or settings"),
        _ if is_given => Format::Table,
        _ => return Err("no kind of log that qsweep reads"),
    })
}

pub fn files(source: usize, root: &Path, remarks: &mut Remarks) -> Result<Vec<File>, Error> {
    let mut files = Vec::new();
    let skipped_before = remarks.skipped.len();
    let mut entries = walkdir::WalkDir::new(root).follow_links(true).max_depth(DEEPEST).sort_by_file_name().into_iter();
    for _ in 0..MOST_ENTRIES {
        let entry = match entries.next() {
            None if files.is_empty() => return Err(nothing_in(root, &remarks.skipped[skipped_before..])),
            None => return Ok(files),
            Some(Ok(entry)) => entry,
            Some(Err(cause)) if cause.path().is_some_and(Path::is_symlink) => continue,
            Some(Err(cause)) => return Err(Error::in_file(root, cause)),
        };
        let name = entry.file_name().to_string_lossy();
        let is_given = entry.depth() == 0;
        // Hidden files include the "._" twins that macOS leaves in archives. A link such as `latest` is a twin too.
        let is_twin = entry.path_is_symlink() && lies_within(entry.path(), root);
        let is_hidden = !is_given && (name.starts_with('.') || name == "__MACOSX" || is_twin);
        if entry.file_type().is_dir() {
            let is_ours = !is_given && entry.path().join(STORE).is_dir();
            if is_ours {
                remarks.skipped.push((entry.into_path(), "a results folder of qsweep's; name it by itself".into()));
            }
            if is_ours || is_hidden {
                entries.skip_current_dir();
            }
        } else if !is_hidden {
            match recognise(&name, is_given) {
                Ok(format) => files.push(File { path: entry.into_path(), source, is_given, format }),
                Err(what) if is_given => return Err(Error::in_file(root, format!("this is {what}"))),
                Err(what) => remarks.skipped.push((entry.into_path(), what.into())),
            }
        }
    }
    Err(Error::in_file(root, format!("the folder holds more than {MOST_ENTRIES} files")))
}

fn lies_within(link: &Path, root: &Path) -> bool {
    matches!((link.canonicalize(), root.canonicalize()), (Ok(target), Ok(root)) if target.starts_with(&root))
}

fn nothing_in(root: &Path, skipped: &[(PathBuf, String)]) -> Error {
    let cause = "the folder holds no monitor, event, progress, evaluation or other CSV files";
    let others = skipped.iter().take(5).map(|(path, what)| (path.display().to_string(), format!("is {what}")));
    Error::in_file(root, cause).with_options(others)
}
