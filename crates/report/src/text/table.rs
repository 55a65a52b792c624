//! What the tables say, whatever their markup.

use super::numbers::{Format, grouped};
use super::{capitalised, list};
use crate::analysis::{Analysis, Arm, Comparison, Summary};
use crate::measure::Measure;
use crate::study::distinct;

const NOTHING: &str = "–";

/// The first column holds names, and the others numbers.
pub(crate) struct Table {
    pub header: Vec<String>,
    pub sections: Vec<Section>,
    pub note: String,
}

/// The rows of one environment.
pub(crate) struct Section {
    /// Empty if there is nothing to say.
    pub heading: String,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// Leaves out the intervals of the column called `name`.
    pub fn drop_intervals(&mut self, name: &str) {
        let Some(column) = self.header.iter().position(|heading| heading == name) else { return };
        for text in self.sections.iter_mut().flat_map(|section| &mut section.rows).map(|row| &mut row[column]) {
            text.truncate(text.find(" [").unwrap_or(text.len()));
        }
    }
}

/// A row per cell, on the main measure.
pub(crate) fn main(analysis: &Analysis) -> Table {
    of_measure(analysis, analysis.study.measure)
}

pub(crate) fn of_measure(analysis: &Analysis, measure: Measure) -> Table {
    let is_main = measure == analysis.study.measure;
    let any = |test: fn(&Arm) -> bool| is_main && analysis.arms.iter().any(test);
    let with_differences = is_main && super::verdict::is_summarised(analysis);
    let columns = [
        ("arm", true),
        ("runs", true),
        ("solved", measure == Measure::Solved || any(|arm| arm.cell.design.solvable)),
        ("diverged", any(|arm| arm.cell.diverged() > 0)),
        ("mean", measure != Measure::Solved),
        ("median", measure != Measure::Solved),
        ("against the first", with_differences),
        ("stays solved", measure != Measure::SuccessAfterSolving && any(stays_on)),
    ];
    let keep = |row: [String; 8]| row.into_iter().zip(columns).filter(|(_, column)| column.1).map(|(text, _)| text);
    let section = |arms: &[Arm]| {
        let format = Format::of(measure, arms.iter().filter_map(|arm| Some(arm.summary(measure)?.mean)));
        let row = |arm: &Arm| {
            let summary = arm.summary(measure);
            let difference = analysis.comparison_of(arm.cell).map(|found| {
                format.difference(found.main().difference) + if found.is_better().is_some() { " *" } else { "  " }
            });
            let texts = [
                Some(arm.cell.name.as_str().into()),
                Some(grouped(summary.map_or(0, |summary| summary.runs) as f64, 0)),
                arm.summary(Measure::Solved).map(|solved| Format::PERCENT.estimate(solved.mean)),
                Some(arm.cell.diverged().to_string()),
                summary.map(|summary| format.estimate(summary.mean)),
                summary.map(|summary| median(arm, summary, format)),
                difference,
                arm.summary(Measure::SuccessAfterSolving).map(|after| Format::PERCENT.number(after.mean.value)),
            ];
            keep(texts.map(|text| text.unwrap_or_else(|| NOTHING.into()))).collect()
        };
        Section { heading: heading(analysis, arms[0].env(), measure), rows: arms.iter().map(row).collect() }
    };
    let mut note: Vec<_> = super::findings::partial_mark(analysis.study).into_iter().collect();
    note.push("Brackets hold 95% intervals.".into());
    note.extend(super::findings::naming(analysis.study));
    note.extend(measure.definition().map(String::from));
    if measure.is_time() {
        let budgets =
            analysis.arms.iter().filter(|arm| arm.summary(measure).is_some()).map(|arm| arm.cell.design.budget);
        let amounts =
            distinct(budgets.map(|budget| format!("{} {}", grouped(budget.amount() as f64, 0), budget.unit())));
        note.push(format!("An unsolved run counts as the full budget ({}).", list(amounts, 3)));
    }
    if with_differences {
        let all = analysis.comparisons.len();
        note.push(format!("\"Against the first\" is the difference of means; * marks one that is clear after correcting for {all} comparisons."));
    }
    if columns[7].1 {
        note.push("\"Stays solved\" is the share of successes after solving, among the runs that solved.".into());
    }
    Table {
        header: keep(columns.map(|(name, _)| name.into())).collect(),
        sections: analysis.environments().map(section).collect(),
        note: note.join(" "),
    }
}

fn stays_on(arm: &Arm) -> bool {
    arm.summary(Measure::SuccessAfterSolving).is_some()
}

fn heading(analysis: &Analysis, env: &str, measure: Measure) -> String {
    let better = if analysis.study.prefers_less(measure, env) { "lower" } else { "higher" };
    let subject = if env.is_empty() { capitalised(measure.words()) } else { format!("{env}: {}", measure.words()) };
    format!("{subject} ({better} is better)")
}

fn median(arm: &Arm, summary: &Summary, format: Format) -> String {
    let budget = arm.cell.design.budget.amount() as f64;
    match summary.median.interval {
        _ if summary.median_censored => "not reached".into(),
        Some([low, high]) if summary.measure.is_time() && high >= budget && arm.cell.solved() < summary.runs => {
            format!("{} [{}, not reached]", format.number(summary.median.value), format.bare(low))
        }
        _ => format.estimate(summary.median),
    }
}

/// A row per comparison, on the main measure.
pub(crate) fn comparisons(analysis: &Analysis) -> Option<Table> {
    let measure = analysis.study.measure;
    let section = |comparisons: &[Comparison]| {
        let format = Format::of(measure, comparisons.iter().map(|found| found.main().difference));
        let row = |found: &Comparison| {
            let seeds = if found.held_out { " (held-out seeds)" } else { "" };
            let settle =
                found.evidence.runs_to_settle(analysis.comparisons.len()).filter(|_| found.is_better().is_none());
            vec![
                format!("{} − {}{seeds}", found.arm.name, found.baseline.name),
                format.difference(found.main().difference),
                Format::PERCENT.estimate(found.main().improvement),
                found.outcome().into(),
                settle.map_or_else(|| NOTHING.into(), super::numbers::roughly),
            ]
        };
        let rows = comparisons.iter().map(row).collect();
        Section { heading: heading(analysis, &comparisons[0].arm.design.env, measure) + ", arm against arm", rows }
    };
    let header = ["comparison", "difference of means", "probability of improvement", "verdict", "seeds to settle"];
    (!analysis.comparisons.is_empty()).then(|| Table {
        header: header.map(String::from).into(),
        sections: analysis.comparisons.chunk_by(|a, b| a.arm.design.env == b.arm.design.env).map(section).collect(),
        note: "Brackets hold plain 95% intervals; the verdict also corrects for the number of comparisons. The \
               probability of improvement is the chance that a run of the first arm beats one of the second."
            .into(),
    })
}

/// A row per arm, across environments.
pub(crate) fn pooled(analysis: &Analysis) -> Option<Table> {
    let pooled = analysis.pooled.as_ref()?;
    let format = Format::fitting(pooled.arms.iter().map(|arm| arm.interquartile_mean));
    let rows = pooled.arms.iter();
    let rows =
        rows.map(|arm| vec![arm.name.into(), grouped(arm.runs as f64, 0), format.estimate(arm.interquartile_mean)]);
    let bounds = pooled.environments.iter().filter_map(|&env| {
        let [poor, ideal] =
            analysis.arms.iter().filter(|arm| arm.env() == env).find_map(|arm| arm.cell.design.score_bounds)?;
        Some(format!("{poor} to {ideal} on {env}"))
    });
    Some(Table {
        header: ["arm", "runs", "interquartile mean"].map(String::from).into(),
        sections: vec![Section {
            heading: format!("Across environments: normalised {} (higher is better)", pooled.measure.words()),
            rows: rows.collect(),
        }],
        note: format!("0 to 1 stands for {}.", list(bounds, 8)),
    })
}
