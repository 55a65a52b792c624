//! Turns run records into tables, figures and a verdict. It trains nothing.
//!
//! Each record is first digested into a small [`Run`]. A [`Study`] of those, or of other tools' results,
//! is analysed once, and [`write()`] renders that one analysis as text, CSV files, figures and a page.

mod analysis;
mod chart;
mod csv_files;
mod error;
mod figures;
mod files;
mod import;
mod measure;
mod page;
mod run;
mod study;
mod text;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use csv_files::write_episodes;
pub use error::Error;
pub use figures::plot_run;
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

/// A file's name, and what writes it.
type Output<'a> = (String, Box<dyn Fn(&mut dyn Write) -> io::Result<()> + Sync + 'a>);

fn output<'a>(name: impl Into<String>, fill: impl Fn(&mut dyn Write) -> io::Result<()> + Sync + 'a) -> Output<'a> {
    (name.into(), Box::new(fill))
}

/// Writes the study's tables, figures and page into `folder`.
/// The bytes do not depend on the size of rayon's pool.
pub fn write(study: &Study, folder: &Path) -> Result<Report, Error> {
    std::fs::create_dir_all(folder).map_err(|reason| Error::output(folder, reason))?;
    let analysis = &Analysis::new(study);
    let (figures, aliases, table) = (figures::all(analysis), &figures::aliases(study), table::main(analysis));
    let mut outputs = vec![
        output("report.html", |out| page::write(analysis, &figures, out)),
        output("runs.csv", |out| csv_files::runs(analysis, out)),
        output("summary.csv", |out| csv_files::summary(analysis, out)),
        output("comparisons.csv", |out| csv_files::comparisons(analysis, out)),
        output("curves.csv", |out| csv_files::curves(analysis, out)),
        output("table.md", |out| out.write_all(markup::markdown(&table).as_bytes())),
        output("table.tex", |out| out.write_all(markup::latex(&table, &study.title).as_bytes())),
    ];
    if analysis.arms.iter().any(|arm| !arm.checks.is_empty()) {
        outputs.push(output("published.csv", |out| csv_files::published(analysis, out)));
    }
    for figure in &figures {
        outputs.push(output(format!("{}.png", figure.name), |out| out.write_all(&figure.png(aliases)?)));
        outputs.push(output(format!("{}.svg", figure.name), |out| out.write_all(figure.svg(true)?.0.as_bytes())));
    }
    let written = outputs.par_iter().with_max_len(1).map(|(name, fill)| write_output(folder, name, fill));
    let files = written.collect::<Result<Vec<_>, _>>()?;
    Ok(Report { text: text::terminal(analysis, figures::aliases_note(study)), files })
}
