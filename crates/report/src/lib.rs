//! Presents an [`Analysis`] as text, CSV files, figures, a page and the parts of a paper. It computes no statistics.

mod csv_files;
mod figures;
mod files;
mod page;
mod paper;
mod tables;
mod terminal;
mod text;

use std::io;
use std::path::Path;

pub use csv_files::{Records, write_episodes, write_run_curves};
pub use figures::{PlotFormat, plot_run};
use files::{Output, output};
pub use files::{PAPER_FOLDER, is_output};
use qsweep_analysis::Analysis;
use qsweep_chart::{Figure, Medium};
use rayon::prelude::*;

/// What to write besides the usual files.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether to write the `paper` folder.
    pub paper: bool,
    /// The results folder as seen from the working one, for the commands that replay a run.
    pub folder: Option<String>,
}

/// What [`write()`] made.
#[derive(Debug)]
pub struct Report {
    /// The verdict and the main table, for a terminal.
    pub text: String,
    /// The names of the files written; the figures come in the order of the page.
    pub files: Vec<String>,
}

/// A figure with its two files.
struct Drawn {
    figure: Figure,
    png: Vec<u8>,
    svg: String,
}

/// Writes the tables, the figures and the page into `folder`. The bytes do not depend on the size of rayon's pool.
pub fn write(analysis: &Analysis, folder: &Path, options: &Options) -> io::Result<Report> {
    let study = analysis.study;
    let aliases = &figures::aliases(study);
    let draw = |figure: Figure| Ok(Drawn { png: figure.png(aliases)?, svg: figure.svg(Medium::File)?.0, figure });
    let drawn: Vec<Drawn> =
        figures::all(analysis).into_par_iter().with_max_len(1).map(draw).collect::<io::Result<_>>()?;
    let table = tables::main(analysis);

    let mut outputs: Vec<Output> = vec![
        output("report.html", |out| page::write(analysis, &drawn, options, out)),
        output("runs.csv", |out| csv_files::runs(analysis, out)),
        output("summary.csv", |out| csv_files::summary(analysis, out)),
        output("comparisons.csv", |out| csv_files::comparisons(analysis, out)),
        output("curves.csv", |out| csv_files::curves(analysis, out)),
        output("table.md", |out| out.write_all(table.markdown().as_bytes())),
        output("table.tex", |out| out.write_all(table.latex_file(&study.question.title).as_bytes())),
    ];
    if analysis.cells.iter().any(|cell| !cell.checks.is_empty()) {
        outputs.push(output("published.csv", |out| csv_files::published(analysis, out)));
    }
    if !study.tunings.is_empty() {
        outputs.push(output("tuning.csv", |out| csv_files::tuning(study, out)));
    }
    for Drawn { figure, png, svg } in &drawn {
        outputs.push(output(format!("{}.png", figure.name), |out| out.write_all(png)));
        outputs.push(output(format!("{}.svg", figure.name), |out| out.write_all(svg.as_bytes())));
    }
    if options.paper {
        outputs.extend(paper::outputs(analysis, drawn.iter().map(|drawn| &drawn.figure).collect(), aliases));
    }
    let files = files::write_all(folder, outputs)?;
    Ok(Report { text: terminal::text(analysis, figures::aliases_note(study)), files })
}
