//! The CSV files of a results folder.

use std::borrow::Cow;
use std::fmt::{Display, Write as _};
use std::io::{self, Write};
use std::path::Path;

use qsweep_core::RunRecord;
use qsweep_stats::{self as stats, Estimate, Pairing};

use crate::analysis::{Analysis, Point};
use crate::measure::Measure;
use crate::study::distinct;
use crate::{CellDesign, Error, write_atomically};

/// The `env` of rows that are about all environments.
const POOLED: &str = "all";

/// Whether a spreadsheet would run `text` as a formula, with or without its leading apostrophes.
fn is_formula(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    bare.starts_with(['=', '+', '-', '@', '\t', '\r']) && !bare.parse::<f64>().is_ok_and(f64::is_finite)
}

/// Keeps a name as text in a spreadsheet, by the apostrophe that spreadsheets use for it.
fn guard(text: &str) -> Cow<'_, str> {
    if is_formula(text) { format!("'{text}").into() } else { text.into() }
}

/// The inverse of [`guard`].
pub(crate) fn unguard(field: &str) -> &str {
    field.strip_prefix('\'').filter(|text| is_formula(text)).unwrap_or(field)
}

/// Builds rows field by field.
struct Rows<'a> {
    writer: csv::Writer<&'a mut dyn Write>,
    row: csv::ByteRecord,
    digits: String,
}

impl<'a> Rows<'a> {
    fn new<'h>(out: &'a mut dyn Write, header: impl IntoIterator<Item = &'h str>) -> io::Result<Self> {
        let mut rows =
            Self { writer: csv::Writer::from_writer(out), row: csv::ByteRecord::new(), digits: String::new() };
        rows.texts(header).end()?;
        Ok(rows)
    }

    fn texts<'t>(&mut self, texts: impl IntoIterator<Item = &'t str>) -> &mut Self {
        texts.into_iter().for_each(|text| self.row.push_field(guard(text).as_bytes()));
        self
    }

    fn cell(&mut self, design: &CellDesign) -> &mut Self {
        self.texts([&*design.env, &design.label])
    }

    fn value(&mut self, value: impl Display) -> &mut Self {
        self.digits.clear();
        write!(self.digits, "{value}").expect("a String takes any text");
        self.row.push_field(self.digits.as_bytes());
        self
    }

    fn optional(&mut self, value: Option<impl Display>) -> &mut Self {
        match value {
            Some(value) => self.value(value),
            None => self.value(""),
        }
    }

    fn estimate(&mut self, estimate: Estimate, show: fn(f64) -> Number) -> &mut Self {
        let bound = |side: usize| estimate.interval.map(|interval| show(interval[side]));
        self.value(show(estimate.value)).optional(bound(0)).optional(bound(1))
    }

    fn end(&mut self) -> io::Result<()> {
        self.writer.write_byte_record(&self.row)?;
        self.row.clear();
        Ok(())
    }

    fn finish(mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// The shortest text that reads back as the same number, without a page of zeros.
struct Number(f64);

impl Number {
    /// To five significant digits, which is finer than a figure shows.
    fn plotted(value: f64) -> Self {
        Self(format!("{value:.4e}").parse().unwrap_or(value))
    }
}

impl Display for Number {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let plain = self.0 == 0.0 || (1e-5..1e16).contains(&self.0.abs());
        if plain { write!(out, "{}", self.0 + 0.0) } else { write!(out, "{:e}", self.0) }
    }
}

/// Writes `episodes.csv`, a row per episode, holding one run in memory at a time.
pub fn write_episodes<'a>(
    path: &Path,
    runs: impl Iterator<Item = Result<(&'a CellDesign, u64, RunRecord), io::Error>>,
) -> Result<(), Error> {
    write_atomically(path, |out| {
        let mut rows = Rows::new(out, ["env", "arm", "seed", "episode", "length", "return", "cut_off"])?;
        for run in runs {
            let (design, seed, record) = run?;
            for (episode, number) in record.episodes.iter().zip(1..) {
                rows.cell(design).value(seed).value(number).value(episode.length).value(Number(episode.total_reward));
                rows.value(record.last_episode_cut_off && number == record.episodes.len()).end()?;
            }
        }
        rows.finish()
    })
}

/// The columns of `runs.csv` before its measures.
pub(crate) const RUN_COLUMNS: [&str; 10] =
    ["env", "arm", "seed", "solved", "diverged", "episodes", "steps", "updates", "budget", "budget_unit"];

pub(crate) fn runs(analysis: &Analysis, out: &mut dyn Write) -> io::Result<()> {
    let cells = &analysis.study.cells;
    let wanted = |&measure: &Measure| match measure {
        Measure::Solved => false,
        Measure::EpisodesToSolve | Measure::StepsToSolve | Measure::MeanReturn | Measure::FinalReturn => true,
        _ => measure == analysis.study.measure || analysis.arms.iter().any(|arm| arm.summary(measure).is_some()),
    };
    let measures: Vec<_> = Measure::ALL.into_iter().filter(wanted).collect();
    let keys = distinct(cells.iter().flat_map(|cell| &cell.design.grid).map(|(key, _)| key.as_str()));
    let taken = |key: &str| RUN_COLUMNS.contains(&key) || Measure::named(key).is_some();
    let key_columns: Vec<_> =
        keys.iter().map(|&key| if taken(key) { format!("grid.{key}") } else { key.into() }).collect();
    let header = RUN_COLUMNS.into_iter().chain(measures.iter().map(|measure| measure.column()));
    let mut rows = Rows::new(out, header.chain(key_columns.iter().map(String::as_str)))?;
    for cell in cells {
        let design = &cell.design;
        // A cell off the grid has these settings too.
        let setting = |key: &&str| design.grid.iter().chain(&design.settings).find(|(name, _)| name == key);
        let grid_values: Vec<_> = keys.iter().map(|key| setting(key).map_or("", |(_, value)| value)).collect();
        let budget = Some(design.budget).filter(|budget| budget.amount() > 0);
        for run in &cell.runs {
            let solved = run.get(Measure::Solved).map(|solved| solved == 1.0).or(cell.ours.then_some(false));
            rows.cell(design).value(run.seed).optional(solved).optional(run.diverged);
            rows.optional(run.episodes).optional(run.steps).optional(run.updates);
            rows.optional(budget.map(|budget| budget.amount())).optional(budget.map(|budget| budget.unit()));
            for &measure in &measures {
                rows.optional(run.get(measure).map(Number));
            }
            rows.texts(grid_values.iter().copied()).end()?;
        }
    }
    rows.finish()
}

pub(crate) fn summary(analysis: &Analysis, out: &mut dyn Write) -> io::Result<()> {
    let mut rows = Rows::new(out, ["env", "arm", "measure", "statistic", "n", "estimate", "low", "high", "note"])?;
    let mut row = |names: [&str; 4], runs: usize, estimate, note: &str| {
        rows.texts(names).value(runs).estimate(estimate, Number).texts([note]).end()
    };
    for arm in &analysis.arms {
        let (env, label, cell) = (arm.env(), arm.label(), arm.cell);
        let partial = analysis.study.lacks_runs(cell);
        let note = |note: &str| distinct([if partial { "partial" } else { "" }, note]).join(" ").trim().to_owned();
        for summary in &arm.summaries {
            let (measure, runs) = (summary.measure.column(), summary.runs);
            let censored = summary.measure.is_time() && cell.solved() < runs;
            row([env, label, measure, "mean"], runs, summary.mean, &note(if censored { "censored" } else { "" }))?;
            let reach = if summary.median_censored { "not_reached" } else { "" };
            row([env, label, measure, "median"], runs, summary.median, &note(reach))?;
        }
        if cell.runs.iter().any(|run| run.diverged.is_some()) {
            let (runs, count) = (cell.runs.len(), Estimate { value: cell.diverged() as f64, interval: None });
            row([env, label, "diverged", "mean"], runs, stats::wilson(cell.diverged(), runs), &note(""))?;
            row([env, label, "diverged", "count"], runs, count, &note(""))?;
        }
        if let Some(choice) = analysis.choices.iter().find(|choice| std::ptr::eq(choice.cell, cell)) {
            let names = [env, label, analysis.study.measure.column(), "held_out_mean"];
            row(names, choice.held_out_runs, choice.held_out, &note(""))?;
        }
    }
    if let Some(pooled) = &analysis.pooled {
        let measure = format!("normalised_{}", pooled.measure.column());
        for arm in &pooled.arms {
            row([POOLED, arm.label, &measure, "interquartile_mean"], arm.runs, arm.interquartile_mean, "")?;
        }
    }
    rows.finish()
}

pub(crate) fn comparisons(analysis: &Analysis, out: &mut dyn Write) -> io::Result<()> {
    let header = ["env", "arm", "baseline", "measure", "statistic", "estimate", "low", "high"];
    let mut rows = Rows::new(out, header.into_iter().chain(["paired", "adjusted_p", "verdict"]))?;
    for comparison in &analysis.comparisons {
        let (arm, baseline) = (&comparison.arm.design, comparison.baseline.design.label.as_str());
        for (index, contrast) in comparison.contrasts.iter().enumerate() {
            let (measure, main) = (contrast.measure.column(), (index == 0).then_some(comparison));
            let statistic = if comparison.held_out { "held_out_mean_difference" } else { "mean_difference" };
            rows.cell(arm).texts([baseline, measure, statistic]).estimate(contrast.difference, Number);
            rows.value(contrast.pairing == Pairing::Paired).optional(main.map(|main| Number::plotted(main.adjusted_p)));
            rows.optional(main.map(|main| main.outcome())).end()?;
            if !comparison.held_out {
                rows.cell(arm).texts([baseline, measure, "probability_of_improvement"]);
                rows.estimate(contrast.improvement, Number).value(false).texts(["", ""]).end()?;
            }
        }
    }
    rows.finish()
}

pub(crate) fn curves(analysis: &Analysis, out: &mut dyn Write) -> io::Result<()> {
    let header = ["env", "arm", "curve", "statistic", "unit", "position", "n", "estimate", "low", "high"];
    let mut rows = Rows::new(out, header)?;
    let mut curve = |names: [&str; 5], runs: usize, points: &[Point]| {
        points.iter().try_for_each(|point| {
            rows.texts(names).value(Number(point.position)).value(runs).estimate(point.level, Number::plotted).end()
        })
    };
    for arm in &analysis.arms {
        let design = &arm.cell.design;
        for found in &arm.curves {
            let [name, statistic] = found.kind.columns(design.level);
            curve([arm.env(), arm.label(), name, statistic, design.budget.unit()], arm.cell.runs.len(), &found.points)?;
        }
    }
    for arm in analysis.pooled.iter().flat_map(|pooled| &pooled.arms) {
        curve([POOLED, arm.label, "profile", "mean", "normalised_score"], arm.runs, &arm.profile)?;
    }
    rows.finish()
}

pub(crate) fn published(analysis: &Analysis, out: &mut dyn Write) -> io::Result<()> {
    let header = ["env", "arm", "measure", "source", "runs", "mean", "share_below", "low", "high", "consistent"];
    let mut rows = Rows::new(out, header)?;
    for arm in &analysis.arms {
        for check in &arm.checks {
            let (published, [low, high]) = (check.published, check.placement.range);
            rows.cell(&arm.cell.design).texts([&*published.measure, &published.source]).value(published.runs);
            rows.value(Number(published.mean)).value(Number(check.placement.share_below));
            rows.value(Number(low)).value(Number(high)).value(check.is_consistent()).end()?;
        }
    }
    rows.finish()
}
