//! The CSV files of a results folder.

mod records;
mod rows;

use std::io::{self, Write};

use qsweep_analysis::Quantity::Return;
use qsweep_analysis::{Analysis, Estimate, Measure, Point, Study};
use qsweep_core::Budget;
use qsweep_core::text::distinct;
use qsweep_stats::{self as stats, MISS, Pairing};
pub use records::{Records, write_episodes, write_run_curves};
use rows::Number;
pub(crate) use rows::Rows;

/// The `env` of rows that are about all environments.
const POOLED: &str = "all";
/// The columns of `runs.csv` before its measures.
const RUN_COLUMNS: [&str; 10] =
    ["env", "arm", "seed", "solved", "diverged", "episodes", "steps", "updates", "budget", "budget_unit"];
const TUNING_COLUMNS: [&str; 5] = ["env", "arm", "chosen", "runs", "mean"];

/// A key as the name of a column, where `taken` are the names of the others.
fn key_column(key: &str, prefix: &str, taken: &[String]) -> String {
    if taken.iter().any(|name| name == key) { format!("{prefix}.{key}") } else { key.into() }
}

pub(crate) fn runs(analysis: &Analysis, out: &mut dyn Write) -> io::Result<()> {
    let study = analysis.study;
    let is_wanted = |&measure: &Measure| match measure {
        Measure::Solved => false,
        Measure::EpisodesToSolve | Measure::StepsToSolve | Measure::Mean(Return) | Measure::Final(Return) => true,
        _ if measure
            .quantity()
            .is_some_and(|quantity| study.recorded().iter().any(|name| *name == quantity.column())) =>
        {
            true
        }
        _ => measure == study.measure() || analysis.cells.iter().any(|cell| cell.summary(measure).is_some()),
    };
    let measures: Vec<_> = Measure::all(study.recorded()).filter(is_wanted).collect();
    let has_cut_offs = study.cells.iter().any(|cell| matches!(cell.design.budget, Budget::Steps(_)));
    let keys = distinct(study.cells.iter().flat_map(|cell| &cell.design.grid).map(|(key, _)| key.as_str()));
    let mut header: Vec<_> =
        RUN_COLUMNS.map(String::from).into_iter().chain(measures.iter().map(|measure| measure.column())).collect();
    header.extend(has_cut_offs.then(|| "cut_off".into()));
    let taken: Vec<_> = header.iter().cloned().chain(Measure::FIXED.map(Measure::column)).collect();
    header.extend(keys.iter().map(|key| key_column(key, "grid", &taken)));

    let mut rows = Rows::new(out, header.iter().map(String::as_str))?;
    for cell in &study.cells {
        let design = &cell.design;
        // A cell off the grid has these settings too.
        let setting = |key: &&str| design.grid.iter().chain(&design.settings).find(|(name, _)| name == key);
        let grid_values: Vec<_> = keys.iter().map(|key| setting(key).map_or("", |(_, value)| value)).collect();
        for run in &cell.runs {
            let budget = Some(run.span).filter(|&span| span > 0);
            rows.cell(design).value(run.seed).optional(run.get(Measure::Solved).map(|solved| solved == 1.0));
            rows.optional(run.diverged).optional(run.episodes).optional(run.steps).optional(run.updates);
            rows.optional(budget).optional(budget.map(|_| design.budget.unit()));
            for &measure in &measures {
                rows.optional(run.get(measure).map(Number));
            }
            if has_cut_offs {
                rows.value(run.is_stuck);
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
    for cell in &analysis.cells {
        let sample = cell.sample;
        let [env, label] = [cell.env(), cell.id];
        let partial = if analysis.study.lacks_runs(sample.cell) { "partial" } else { "" };
        let note = |note: &str| format!("{partial} {note}").trim().to_owned();
        for summary in &cell.summaries {
            let measure = &summary.measure.column();
            let is_censored = summary.measure.is_time() && sample.solved() < summary.runs;
            row(
                [env, label, measure, "mean"],
                summary.runs,
                summary.mean,
                &note(if is_censored { "censored" } else { "" }),
            )?;
            let reach = if summary.is_median_censored { "not_reached" } else { "" };
            row([env, label, measure, "median"], summary.runs, summary.median, &note(reach))?;
        }
        if sample.runs().any(|run| run.diverged.is_some()) {
            let runs = sample.size();
            row([env, label, "diverged", "mean"], runs, stats::wilson(sample.diverged(), runs, MISS), &note(""))?;
            row([env, label, "diverged", "count"], runs, Estimate::bare(sample.diverged() as f64), &note(""))?;
        }
        let best = analysis.best_cells.iter().find(|best| best.sample.is_of(sample.cell) && best.sample.is_held_out);
        if let Some(summary) = best.and_then(|best| best.summary(analysis.study.measure())) {
            row([env, label, &summary.measure.column(), "held_out_mean"], summary.runs, summary.mean, &note(""))?;
        }
    }
    if let Some(pooled) = &analysis.pooled {
        let measure = format!("normalised_{}", pooled.measure.column());
        for arm in &pooled.arms {
            row([POOLED, arm.id, &measure, "interquartile_mean"], arm.runs, arm.interquartile_mean, "")?;
        }
    }
    rows.finish()
}

pub(crate) fn comparisons(analysis: &Analysis, out: &mut dyn Write) -> io::Result<()> {
    let header = ["env", "arm", "baseline", "measure", "statistic", "estimate", "low", "high"];
    let more = ["paired", "adjusted_p", "verdict", "seeds_to_settle", "unequal_conditions"];
    let mut rows = Rows::new(out, header.into_iter().chain(more))?;
    for comparison in analysis.comparisons.iter().chain(&analysis.cell_comparisons) {
        let [arm, baseline] = comparison.samples.map(|sample| sample.design());
        let prefix = if comparison.is_held_out() { "held_out_" } else { "" };
        let unequal = Vec::from_iter(comparison.inequalities.iter().map(|found| found.key.as_str())).join(" ");
        for contrast in &comparison.contrasts {
            let measure = contrast.measure.column();
            let test = contrast.test;
            rows.cell(arm).texts([&*baseline.label, &measure, &format!("{prefix}mean_difference")]);
            rows.estimate(contrast.difference, Number).value(contrast.pairing == Pairing::Paired);
            let verdict = test.map(|test| test.outcome.word()).filter(|_| unequal.is_empty());
            rows.optional(test.map(|test| Number::plotted(test.adjusted_p))).optional(verdict);
            rows.optional(test.and_then(|test| test.seeds_to_settle).map(Number)).texts([&*unequal]).end()?;
            if let Some(improvement) = contrast.improvement {
                rows.cell(arm).texts([&*baseline.label, &measure, &format!("{prefix}probability_of_improvement")]);
                rows.estimate(improvement, Number).value(false).texts(["", "", "", &unequal]).end()?;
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
    for cell in &analysis.cells {
        let design = cell.sample.design();
        for found in &cell.curves {
            let [name, statistic] = found.kind.columns(design.level);
            curve([cell.env(), cell.id, name, statistic, design.budget.unit()], cell.sample.size(), &found.points)?;
        }
    }
    for arm in analysis.pooled.iter().flat_map(|pooled| &pooled.arms) {
        curve([POOLED, arm.id, "profile", "mean", "normalised_score"], arm.runs, &arm.profile)?;
    }
    rows.finish()
}

pub(crate) fn published(analysis: &Analysis, out: &mut dyn Write) -> io::Result<()> {
    let header = ["env", "arm", "measure", "source", "runs", "mean", "share_below", "low", "high", "consistent"];
    let mut rows = Rows::new(out, header)?;
    for cell in &analysis.cells {
        for check in &cell.checks {
            let published = check.published;
            let [low, high] = check.placement.range;
            rows.cell(cell.sample.design()).texts([&*published.measure, &published.source]).value(published.runs);
            rows.value(Number(published.mean)).value(Number(check.placement.share_below));
            rows.value(Number(low)).value(Number(high)).optional(check.placement.is_consistent).end()?;
        }
    }
    rows.finish()
}

pub(crate) fn tuning(study: &Study, out: &mut dyn Write) -> io::Result<()> {
    let keys = distinct(study.tunings.iter().flat_map(|tuning| &tuning.keys).map(|key| key.name.as_str()));
    let columns: Vec<_> = keys.iter().map(|key| key_column(key, "tune", &TUNING_COLUMNS.map(String::from))).collect();
    let mut rows = Rows::new(out, TUNING_COLUMNS.into_iter().chain(columns.iter().map(String::as_str)))?;
    for tuning in &study.tunings {
        let places: Vec<_> = keys.iter().map(|name| tuning.keys.iter().position(|key| key.name == *name)).collect();
        for (index, candidate) in tuning.candidates.iter().enumerate() {
            rows.texts([tuning.env.as_deref().unwrap_or(POOLED), &tuning.arm]).value(index == tuning.chosen);
            rows.value(candidate.runs).value(Number(candidate.mean));
            rows.texts(places.iter().map(|place| place.map_or("", |place| &candidate.values[place]))).end()?;
        }
    }
    rows.finish()
}
