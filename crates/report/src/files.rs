//! The files of a report: their names, and their writing.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use rayon::prelude::*;

/// The folder, within the results folder, of the files for a paper.
pub const PAPER_FOLDER: &str = "paper";
pub(crate) const PAPER_FILE: &str = "paper.tex";
/// The endings of a figure's two PDF files.
pub(crate) const PDF_ENDINGS: [&str; 2] = ["-column.pdf", "-page.pdf"];

const DOCUMENTS: [&str; 9] = [
    "report.html",
    "runs.csv",
    "summary.csv",
    "comparisons.csv",
    "curves.csv",
    "published.csv",
    "tuning.csv",
    "table.md",
    "table.tex",
];

const FIGURES: [&str; 16] = [
    "learning-curves",
    "learning-spread",
    "solved",
    "time-to-solve",
    "scores",
    "differences",
    "evaluation",
    "recorded",
    "success-rate",
    "staying-solved",
    "sensitivity",
    "heat-map",
    "pooled-scores",
    "performance-profiles",
    "td-loss",
    "largest-value",
];

/// Whether [`write`](crate::write) can ever create a file of this name, which may start with `paper/`.
pub fn is_output(name: &str) -> bool {
    let is_figure = |name: &str, endings: [&str; 2]| {
        endings.iter().filter_map(|ending| name.strip_suffix(ending)).any(|stem| FIGURES.contains(&stem))
    };
    match name.split_once('/') {
        Some((PAPER_FOLDER, name)) => name == PAPER_FILE || is_figure(name, PDF_ENDINGS),
        _ => DOCUMENTS.contains(&name) || is_figure(name, [".png", ".svg"]),
    }
}

/// A file's name, and what writes it.
pub(crate) type Output<'a> = (String, Box<dyn Fn(&mut dyn Write) -> io::Result<()> + Send + Sync + 'a>);

pub(crate) fn output<'a>(
    name: impl Into<String>,
    fill: impl Fn(&mut dyn Write) -> io::Result<()> + Send + Sync + 'a,
) -> Output<'a> {
    (name.into(), Box::new(fill))
}

/// Writes the files side by side, and returns their names.
pub(crate) fn write_all(folder: &Path, outputs: Vec<Output>) -> io::Result<Vec<String>> {
    let write = |(name, fill): Output| {
        assert!(is_output(&name), "{name} is missing from the list of outputs");
        let path = folder.join(&name);
        let written = std::fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| {
            let mut file = BufWriter::with_capacity(1 << 16, std::fs::File::create(&path)?);
            fill(&mut file).and_then(|()| file.flush())
        });
        written
            .map(|()| name.clone())
            .map_err(|error| io::Error::new(error.kind(), format!("cannot write {name}: {error}")))
    };
    outputs.into_par_iter().with_max_len(1).map(write).collect()
}
