//! `report.html`: one file with no script and nothing to fetch.

use std::io::{self, Write};

use qsweep_stats::RESAMPLES;

use crate::analysis::Analysis;
use crate::chart::Figure;
use crate::measure::Measure;
use crate::study::Cell;
use crate::text::markup::{html, html_text};
use crate::text::{capitalised, findings, settings, table, verdict};

/// Figures wider than this, in points, have several panels side by side.
const WIDE: f64 = 800.0;

pub(crate) fn write(analysis: &Analysis, figures: &[Figure], out: &mut dyn Write) -> io::Result<()> {
    let verdict =
        verdict::paragraphs(analysis).iter().map(|text| format!("<p>{}</p>\n", html_text(text))).collect::<String>();
    let sections = [
        ("Verdict", format!("<div class=\"verdict\">\n{verdict}</div>\n")),
        ("Results", results(analysis)),
        ("Figures", figures.iter().map(figure).collect::<io::Result<_>>()?),
        ("Settings", differing_settings(analysis)),
        ("Replay", replay(analysis)),
        ("Method", method(analysis)),
    ];
    let sections = sections.iter().filter(|(_, body)| !body.is_empty());
    let title = html_text(&analysis.study.title);
    writeln!(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">")?;
    writeln!(out, "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">")?;
    writeln!(
        out,
        "<title>{title}</title>\n<style>\n{}</style>\n</head>\n<body>\n<h1>{title}</h1>",
        include_str!("page.css")
    )?;
    if let Some(warning) = findings::missing(analysis.study) {
        writeln!(out, "<p class=\"partial\">{}</p>", html_text(&warning))?;
    }
    let links: Vec<_> = sections.clone().map(|(name, _)| format!("<a href=\"#{name}\">{name}</a>")).collect();
    writeln!(out, "<nav>{}</nav>", links.join(" "))?;
    for (name, body) in sections {
        write!(out, "<h2 id=\"{name}\">{name}</h2>\n{body}")?;
    }
    writeln!(out, "</body>\n</html>")
}

fn results(analysis: &Analysis) -> String {
    let tables = [Some(table::main(analysis)), table::comparisons(analysis), table::pooled(analysis)];
    let mut text: String = tables.iter().flatten().map(html).collect();
    for measure in
        Measure::ALL.into_iter().filter(|&measure| measure != analysis.study.measure && measure != Measure::Solved)
    {
        if analysis.arms.iter().any(|arm| arm.summary(measure).is_some()) {
            let table = html(&table::of_measure(analysis, measure));
            text += &format!("<details><summary>{}</summary>\n{table}</details>\n", capitalised(measure.words()));
        }
    }
    text
}

fn figure(figure: &Figure) -> io::Result<String> {
    let (svg, width) = figure.svg(false)?;
    let (title, caption) = (html_text(&figure.title), html_text(&figure.caption));
    let class = if width > WIDE { "scroll wide" } else { "scroll" };
    Ok(format!(
        "<h3>{title}</h3>\n<figure><div class=\"{class}\" role=\"img\" aria-label=\"{title}\">\n{svg}</div>\n\
         <figcaption>{caption}</figcaption></figure>\n"
    ))
}

fn differing_settings(analysis: &Analysis) -> String {
    let tables: String = settings::tables(analysis.study).iter().map(html).collect();
    let lead = "<p>The settings that differ between arms. <code>experiment.toml</code> has them all.</p>\n";
    if tables.is_empty() { tables } else { format!("{lead}{tables}") }
}

fn replay(analysis: &Analysis) -> String {
    let study = analysis.study;
    let commands = |cell: &Cell| {
        let design = &cell.design;
        let sign = if study.prefers_less(study.measure, &design.env) { 1.0 } else { -1.0 };
        let cost = |run| Some((sign * cell.value(run, study.measure)?, run));
        let mut runs: Vec<_> = cell.runs.iter().filter_map(cost).collect();
        // Among runs that never solved, the worst is the one that earned least.
        let earned = |run: &crate::Run| run.get(Measure::MeanReturn).unwrap_or(0.0);
        runs.sort_by(|a, b| a.0.total_cmp(&b.0).then(earned(b.1).total_cmp(&earned(a.1))));
        let env = if analysis.has_several_environments() { option("env", &design.env)? } else { String::new() };
        let start = format!("qsweep train experiment.toml{}{env}", option("arm", &design.label)?);
        let (worst, median) = (runs.last()?.1.seed, runs[(runs.len() - 1) / 2].1.seed);
        Some([median, worst].map(|seed| html_text(&format!("{start} --seed {seed}"))).join("\n"))
    };
    let lines: Vec<_> = study.cells.iter().filter(|_| study.seeds.is_some()).filter_map(commands).collect();
    if lines.is_empty() {
        return String::new();
    }
    format!(
        "<p>Run inside this folder, each pair trains an arm's median seed and then its worst, exactly as in the \
         sweep. Add <code>--plot run.png</code> or <code>--gif run.gif</code> to see one.</p>\n<pre>{}</pre>\n",
        lines.join("\n\n")
    )
}

/// ` --name VALUE`, quoted for a POSIX shell.
fn option(name: &str, value: &str) -> Option<String> {
    let joint = if value.starts_with('-') { '=' } else { ' ' };
    Some(format!(" --{name}{joint}{}", shlex::try_quote(value).ok()?))
}

fn method(analysis: &Analysis) -> String {
    let intervals = format!(
        "Intervals of means, medians, differences and probabilities are 95% percentile bootstraps of whole runs, from \
         {RESAMPLES} seeded resamples. The share solved has Wilson's interval, and mean curves have Student's."
    );
    let points = [
        (true, intervals.as_str()),
        (
            !analysis.comparisons.is_empty(),
            "A difference is clear if its interval leaves out zero and its t-test (paired by seed where qsweep trained \
             both arms on the same seeds, else Welch's) is significant at 5% after Holm's \
             correction over all comparisons \
             on the main measure. Other measures are described, not tested. \"Seeds to settle\" would show a true \
             difference of the observed size four times in five.",
        ),
        (
            analysis.study.cells.iter().any(|cell| cell.design.solvable),
            "Time to solve is censored: a run that never solved counts as the full budget, and is never left out.",
        ),
        (
            analysis.study.cells.iter().any(|cell| cell.diverged() > 0),
            "Diverged runs play on at random, and stay in every count.",
        ),
        (!analysis.choices.is_empty(), "A grid's best cell is chosen on the even seeds and scored on the odd ones."),
        (
            analysis.pooled.is_some(),
            "Across environments, scores are normalised by bounds fixed beforehand and resampled within each \
             environment. \
             The interquartile mean and the performance profiles are those of Agarwal et al. (2021).",
        ),
        (
            analysis.arms.iter().any(|arm| !arm.checks.is_empty()),
            "A published mean is consistent if it lies within the central 95% of means of equally many of our runs.",
        ),
    ];
    let items =
        points.iter().filter(|(applies, _)| *applies).map(|(_, text)| format!("<li>{}</li>\n", html_text(text)));
    format!("<ul>\n{}</ul>\n", items.collect::<String>())
}
