//! The `paper` folder: each figure as a PDF in two widths, and a LaTeX file that uses them.

use qsweep_analysis::Analysis;
use qsweep_chart::{Aliases, Figure, Medium};
use qsweep_core::text::distinct;

use crate::files::{Output, PAPER_FILE, PAPER_FOLDER, PDF_ENDINGS, output};
use crate::tables::{self, Table, latex};
use crate::text::{self, method, verdict};

/// A longer table would not fit a page, and is cut into several.
const MOST_ROWS: usize = 48;
const TABLE_WIDTH: usize = 125;

const PREAMBLE: &str = r"% Written by qsweep. It compiles with pdfLaTeX as it is, and its parts can be copied into a paper.
% Each figure is here in two widths: NAME-column.pdf is 3.25 inches wide, and NAME-page.pdf 6.75 inches.
\documentclass[10pt,twocolumn]{article}
\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\usepackage[letterpaper,textwidth=6.75in,textheight=9in,columnsep=0.25in]{geometry}
\usepackage{booktabs,graphicx}
\sloppy
\begin{document}
";

pub(crate) fn outputs<'a>(analysis: &'a Analysis, figures: Vec<&'a Figure>, aliases: &'a Aliases) -> Vec<Output<'a>> {
    let source = document(analysis, &figures);
    let mut outputs = vec![output(format!("{PAPER_FOLDER}/{PAPER_FILE}"), move |out| out.write_all(source.as_bytes()))];
    for figure in figures {
        for (ending, medium) in PDF_ENDINGS.into_iter().zip([Medium::PaperColumn, Medium::PaperPage]) {
            let name = format!("{PAPER_FOLDER}/{}{ending}", figure.name);
            outputs.push(output(name, move |out| out.write_all(&figure.pdf(medium, aliases)?)));
        }
    }
    outputs
}

fn document(analysis: &Analysis, figures: &[&Figure]) -> String {
    let title = &analysis.study.question.title;
    let mut body = format!("\\section*{{{}}}\n\n", latex::text(title));
    let findings = text::warnings::missing(analysis).into_iter().chain(verdict::without_advice(analysis));
    body.extend(findings.chain(text::warnings::all(analysis)).map(|paragraph| latex::text(&paragraph) + "\n\n"));
    body += &format!(
        "\\paragraph{{Method.}}\n{}\n\n",
        Vec::from_iter(method::in_full(analysis).iter().map(|point| latex::text(point))).join("\n")
    );
    for (number, part) in parts(tables::main(analysis).narrowed(TABLE_WIDTH)).iter().enumerate() {
        let label = if number == 0 { "results".into() } else { format!("results-{}", number + 1) };
        body += &(part.latex("table*", title, &label) + "\n");
    }
    body.extend(
        tables::pooled(analysis)
            .iter()
            .flat_map(|table| parts(table.clone()))
            .take(1)
            .map(|table| table.latex("table*", "Across environments", "pooled") + "\n"),
    );
    body.extend(figures.iter().map(|figure| float(figure)));
    format!("{PREAMBLE}\n{}\\end{{document}}\n", settable(analysis, body))
}

fn float(figure: &Figure) -> String {
    let is_single = matches!(&figure.blocks[..], [block] if block.panels.len() == 1);
    let (kind, ending) = if is_single { ("figure", PDF_ENDINGS[0]) } else { ("figure*", PDF_ENDINGS[1]) };
    let stop = if figure.title.ends_with('?') { "" } else { "." };
    format!(
        "\\begin{{{kind}}}\n  \\centering\n  \\includegraphics[width=\\linewidth,height=0.88\\textheight,keepaspectratio]{{{name}{ending}}}\n  \
         \\caption{{{}}}\n  \\label{{fig:{name}}}\n\\end{{{kind}}}\n\n",
        latex::text(&format!("{}{stop} {}", figure.title, figure.caption)),
        name = figure.name,
    )
}

/// `table`, cut into tables that each fit a page.
fn parts(mut table: Table) -> Vec<Table> {
    let sections = std::mem::take(&mut table.sections);
    let mut parts = vec![table.clone()];
    for section in sections {
        for rows in section.rows.chunks(MOST_ROWS) {
            let used: usize = parts[parts.len() - 1].sections.iter().map(|section| section.rows.len() + 1).sum();
            parts.extend((used + rows.len() > MOST_ROWS).then(|| table.clone()));
            let last = parts.len() - 1;
            parts[last].sections.push(tables::Section { heading: section.heading.clone(), rows: rows.into() });
        }
    }
    parts
}

/// `source` with numbers for the names whose letters pdfLaTeX lacks, as in the figures.
fn settable(analysis: &Analysis, mut source: String) -> String {
    for (name, alias) in crate::figures::aliases_where(analysis.study, |name| !name.chars().all(latex::can_set)) {
        source = source.replace(&latex::text(&name), &alias);
    }
    distinct(source.chars().filter(|&letter| !latex::can_set(letter)))
        .into_iter()
        .fold(source, |source, letter| source.replace(letter, "?"))
}
