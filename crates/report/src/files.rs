//! The files of a report: their names, and how they are replaced.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::Error;

const DOCUMENTS: [&str; 8] = [
    "report.html",
    "runs.csv",
    "summary.csv",
    "comparisons.csv",
    "curves.csv",
    "published.csv",
    "table.md",
    "table.tex",
];

const FIGURES: [&str; 15] = [
    "learning-curves",
    "learning-spread",
    "solved",
    "time-to-solve",
    "scores",
    "differences",
    "evaluation",
    "success-rate",
    "staying-solved",
    "sensitivity",
    "heat-map",
    "pooled-scores",
    "performance-profiles",
    "td-loss",
    "largest-value",
];

fn output_names() -> impl Iterator<Item = String> {
    let figures = FIGURES.iter().flat_map(|name| [format!("{name}.png"), format!("{name}.svg")]);
    DOCUMENTS.into_iter().map(String::from).chain(figures)
}

/// Whether [`write`](crate::write) can ever create a file of this name.
pub fn is_output(file_name: &str) -> bool {
    output_names().any(|name| name == file_name)
}

/// Replaces the file at `path` with what `fill` writes, or leaves it as it was.
pub fn write_atomically(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    let written = AtomicWriteFile::open(path).and_then(|file| {
        let mut buffered = BufWriter::with_capacity(1 << 16, file);
        fill(&mut buffered)?;
        buffered.into_inner()?.commit()
    });
    written.map_err(|reason| Error::output(path, reason))
}

/// Writes one of the report's files into `folder`, and returns its path.
pub(crate) fn write_output(
    folder: &Path,
    name: &str,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<PathBuf, Error> {
    assert!(is_output(name), "{name} is missing from the list of outputs");
    let path = folder.join(name);
    write_atomically(&path, fill).map(|()| path)
}
