//! Turns run records into tables, figures and a verdict. It trains nothing.
//!
//! Each record is first digested into a small [`Run`]. A [`Study`] of those, or of other tools' results,
//! is analysed once, and [`write()`] renders that one analysis as text, CSV files, figures and a page.

mod analysis;
mod csv_files;
mod error;
mod files;
mod measure;
mod run;
mod study;
mod text;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use csv_files::write_episodes;
pub use error::Error;
pub use files::{is_output, write_atomically};
pub use measure::measures;
pub use run::Run;
pub use study::{CellDesign, Design, Published, Study};

use analysis::Analysis;
use files::write_output;
use text::{markup, table};

/// What [`write()`] made.
#[derive(Debug)]
pub struct Report {
    /// The tables and the verdict, for a terminal.
    pub text: String,
    /// The files written.
    pub files: Vec<PathBuf>,
}

type Document = fn(&Analysis, &mut dyn Write) -> io::Result<()>;

/// Writes the study's tables, figures and page into `folder`, and removes those of an earlier report
/// that it does not replace. The bytes do not depend on the size of rayon's pool.
pub fn write(study: &Study, folder: &Path) -> Result<Report, Error> {
    std::fs::create_dir_all(folder).map_err(|reason| Error::output(folder, reason))?;
    let analysis = Analysis::new(study);
    let mut documents: Vec<(&str, Document)> = vec![
        ("runs.csv", csv_files::runs),
        ("summary.csv", csv_files::summary),
        ("comparisons.csv", csv_files::comparisons),
        ("curves.csv", csv_files::curves),
        ("table.md", |analysis, out| out.write_all(markup::markdown(&table::main(analysis)).as_bytes())),
        ("table.tex", |analysis, out| {
            out.write_all(markup::latex(&table::main(analysis), &analysis.study.title).as_bytes())
        }),
    ];
    if analysis.arms.iter().any(|arm| !arm.checks.is_empty()) {
        documents.push(("published.csv", csv_files::published));
    }
    let documents = documents.par_iter().map(|(name, fill)| write_output(folder, name, |out| fill(&analysis, out)));
    let files = documents.collect::<Result<Vec<_>, _>>()?;
    files::remove_stale(folder, &files)?;
    Ok(Report { text: text::terminal(&analysis), files })
}

impl Study {
    /// Not yet available.
    pub fn import(_paths: &[PathBuf], _lower_is_better: bool) -> Result<Study, Error> {
        Err(Error::input("reading other tools' results is not built yet"))
    }
}

/// Not yet available.
pub fn plot_run(_: &Path, _: &str, _: &qsweep_core::RunRecord, _: &CellDesign) -> Result<(), Error> {
    Err(Error::input("plotting a run is not built yet"))
}
