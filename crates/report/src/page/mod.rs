//! `report.html`: one file with no script and nothing to fetch. Its downloads are inside it.

mod replay;

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use qsweep_analysis::{Analysis, Measure};
use qsweep_chart::Medium;
use qsweep_core::text::capitalised;
use rayon::prelude::*;

use crate::tables::markup::html_text;
use crate::tables::{self, Table};
use crate::text::{self, method, verdict, warnings};
use crate::{Drawn, Options};

pub(crate) fn write(analysis: &Analysis, drawn: &[Drawn], options: &Options, out: &mut dyn Write) -> io::Result<()> {
    let answer = format!("<div class=\"verdict\">\n{}</div>\n", paragraphs(verdict::paragraphs(analysis)));
    let points: String = method::in_full(analysis).iter().map(|point| format!("<li>{}</li>\n", prose(point))).collect();
    let sections = [
        ("Verdict", answer + &table(&tables::main(analysis), "table")? + &paragraphs(text::remarks(analysis))),
        ("Figures", drawn.par_iter().map(figure).collect::<io::Result<Vec<_>>>()?.concat()),
        ("Details", details(analysis)?),
        ("Replay", replay::commands(analysis, options)),
        ("Method", format!("<ul>\n{points}</ul>\n")),
    ];
    let sections = sections.iter().filter(|(_, body)| !body.is_empty());
    let title = html_text(&analysis.study.question.title);
    writeln!(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">")?;
    writeln!(out, "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">")?;
    writeln!(
        out,
        "<title>{title}</title>\n<style>\n{}</style>\n</head>\n<body>\n<h1>{title}</h1>",
        include_str!("page.css")
    )?;
    if let Some(warning) = warnings::missing(analysis) {
        writeln!(out, "<p class=\"partial\">{}</p>", html_text(&warning))?;
    }
    let links: Vec<_> = sections.clone().map(|(name, _)| format!("<a href=\"#{name}\">{name}</a>")).collect();
    writeln!(out, "<nav>{}</nav>", links.join(" "))?;
    for (name, body) in sections {
        write!(out, "<h2 id=\"{name}\">{name}</h2>\n{body}")?;
    }
    writeln!(out, "</body>\n</html>")
}

/// What stands between backquotes is set as code.
fn prose(text: &str) -> String {
    let text = html_text(text);
    let is_balanced = text.matches('`').count().is_multiple_of(2);
    let part = |(place, part): (usize, &str)| if place % 2 == 1 { format!("<code>{part}</code>") } else { part.into() };
    if is_balanced { text.split('`').enumerate().map(part).collect() } else { text }
}

fn paragraphs(texts: Vec<String>) -> String {
    texts.iter().map(|text| format!("<p>{}</p>\n", prose(text))).collect()
}

/// A line of links, each to a file's name, its type and its bytes.
fn downloads(files: &[(String, &str, &[u8])]) -> String {
    let link = |(name, kind, bytes): &(String, &str, &[u8])| {
        format!("<a download=\"{name}\" href=\"data:{kind};base64,{}\">{name}</a>", BASE64_STANDARD.encode(bytes))
    };
    format!("<span class=\"downloads\">Download {}</span>", Vec::from_iter(files.iter().map(link)).join(" or "))
}

fn table(table: &Table, name: &str) -> io::Result<String> {
    let links = downloads(&[(format!("{name}.csv"), "text/csv", &table.csv()?)]);
    Ok(format!("{}<p class=\"note\">{} {links}</p>\n", table.html(), prose(&table.note())))
}

fn folded(title: &str, body: &str) -> String {
    format!("<details><summary>{}</summary>\n{body}</details>\n", html_text(title))
}

fn details(analysis: &Analysis) -> io::Result<String> {
    let study = analysis.study;
    let open = [
        (tables::comparisons(analysis), "differences"),
        (tables::pooled(analysis), "pooled-scores"),
        (tables::choices(analysis), "chosen-settings"),
        (tables::published(analysis), "published-figures"),
    ];
    let mut text = String::new();
    for (found, name) in open {
        text.extend(found.map(|found| table(&found, name)).transpose()?);
    }
    let mut closed = vec![
        (tables::cells(analysis), "Every cell of the grids".into(), "cells".into()),
        (tables::settings(study, &analysis.arms), "Settings".into(), "settings".into()),
    ];
    for measure in study.measures().into_iter().skip(1).filter(|&measure| measure != Measure::Solved) {
        let is_measured = analysis.arms.iter().any(|arm| arm.summary(measure).is_some());
        let name: String =
            measure.column().chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '-' }).collect();
        closed.push((
            is_measured.then(|| tables::of_measure(analysis, &analysis.arms, measure, false)),
            capitalised(&measure.words()),
            name,
        ));
    }
    for (found, title, name) in closed {
        text.extend(found.map(|found| table(&found, &name)).transpose()?.map(|body| folded(&title, &body)));
    }
    Ok(text)
}

/// A phone gets a layout of its own, with one panel to a row.
fn figure(Drawn { figure, png, svg }: &Drawn) -> io::Result<String> {
    let (wide, width) = figure.svg(Medium::Screen)?;
    let (narrow, _) = figure.svg(Medium::Phone)?;
    let title = html_text(&figure.title);
    let name = figure.name;
    let links = downloads(&[
        (format!("{name}.png"), "image/png", png),
        (format!("{name}.svg"), "image/svg+xml", svg.as_bytes()),
    ]);
    Ok(format!(
        "<figure><h3>{title}</h3>\n<div role=\"img\" aria-label=\"{title}\">\n<div class=\"wide\" style=\"max-width: {:.0}px\">{wide}</div>\n\
         <div class=\"narrow\">{narrow}</div></div>\n<figcaption>{} {links}</figcaption></figure>\n",
        1.15 * width,
        html_text(&figure.caption),
    ))
}
