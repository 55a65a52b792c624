//! What the tables say, whatever their markup.

mod details;
pub(crate) mod latex;
pub(crate) mod markup;
mod table;

pub(crate) use details::{cells, choices, comparisons, pooled, published, settings};
use qsweep_analysis::{Analysis, Comparison, Contrast, Described, Measure, Outcome, Quantity, Summary};
use qsweep_core::text::{capitalised, distinct, grouped, list};
pub(crate) use table::{Section, Table};

use crate::text::numbers::Format;
use crate::text::{findings, names};

pub(crate) const NOTHING: &str = "–";
/// The column that sets each arm against the baseline.
pub(crate) const DIFFERENCE: &str = "difference";
const ENDING: Measure = Measure::Final(Quantity::Return);

/// A row per arm, on the main measure.
pub(crate) fn main(analysis: &Analysis) -> Table {
    of_measure(analysis, &analysis.arms, analysis.study.measure(), true)
}

/// The sign after a difference, if there is one.
fn mark(comparison: &Comparison, contrast: &Contrast) -> &'static str {
    match contrast.outcome() {
        _ if !comparison.inequalities.is_empty() => " †",
        Outcome::Better | Outcome::Worse => " *",
        Outcome::Equivalent => " =",
        Outcome::Unclear => "  ",
    }
}

/// What the signs that occur mean, and the baseline that they refer to.
fn marks(analysis: &Analysis) -> (Vec<String>, String) {
    let shown = || analysis.arms.iter().filter_map(|arm| analysis.against_baseline(arm));
    let meanings =
        [(" *", "a clear difference"), (" =", "equivalence within the margin"), (" †", "unequal conditions")];
    let used = meanings.iter().filter(|(sign, _)| shown().any(|found| mark(found, found.main()) == *sign));
    let baselines = distinct(shown().map(|found| &analysis.sides(found)[1].name));
    (used.map(|(sign, meaning)| format!("{} marks {meaning}", sign.trim())).collect(), list(baselines, 3))
}

/// A row for each of `arms`. The table of the verdict also has their differences and their other main figures.
pub(crate) fn of_measure(analysis: &Analysis, arms: &[Described], measure: Measure, is_verdicts: bool) -> Table {
    let study = analysis.study;
    let has = |measure| is_verdicts && arms.iter().any(|arm| arm.summary(measure).is_some());
    let is_solving = arms.iter().any(|arm| arm.sample.solved() > 0) || measure.needs_success();
    let with_differences = is_verdicts && !analysis.comparisons.is_empty();
    let with_staying = measure != Measure::SuccessAfterSolving && has(Measure::SuccessAfterSolving);
    let with_ending = measure.is_time() && has(ENDING);
    let columns = [
        ("arm", true),
        ("runs", true),
        ("solved", measure == Measure::Solved || (is_solving && has(Measure::Solved))),
        ("diverged", is_verdicts && arms.iter().any(|arm| arm.sample.diverged() > 0)),
        ("mean", measure != Measure::Solved),
        ("median", measure != Measure::Solved),
        (DIFFERENCE, with_differences),
        ("final return", with_ending),
        ("stays solved", with_staying),
    ];
    let keep =
        |row: [String; 9]| row.into_iter().zip(columns).filter(|(_, column)| column.1).map(|(text, _)| text).collect();
    let section = |arms: &[Described]| {
        let format_of = |measure| Format::of(measure, arms.iter().filter_map(|arm| Some(arm.summary(measure)?.mean)));
        let [format, ending_format] = [measure, ENDING].map(format_of);
        let row = |arm: &Described| {
            let summary = arm.summary(measure);
            let texts = [
                Some(arm.name.clone()),
                Some(grouped(summary.map_or(0, |summary| summary.runs) as f64, 0)),
                arm.summary(Measure::Solved).map(|solved| Format::PERCENT.estimate(solved.mean)),
                Some(arm.sample.diverged().to_string()),
                summary.map(|summary| format.estimate(summary.mean)),
                summary.map(|summary| median(arm, summary, format)),
                analysis
                    .against_baseline(arm)
                    .map(|found| format.difference(found.main().difference) + mark(found, found.main())),
                arm.summary(ENDING).map(|ending| ending_format.estimate(ending.mean)),
                arm.summary(Measure::SuccessAfterSolving).map(|after| findings::share(after, false)),
            ];
            keep(texts.map(|text| text.unwrap_or_else(|| NOTHING.into())))
        };
        Section { heading: heading(analysis, &arms[0], measure), rows: arms.iter().map(row).collect() }
    };

    let mut note: Vec<_> = names::partial_mark(study).into_iter().collect();
    note.push("Brackets hold 95% intervals.".into());
    note.extend(if is_verdicts { names::about_arms(analysis) } else { names::key(study) });
    note.extend(
        [Some(measure), with_ending.then_some(ENDING)]
            .into_iter()
            .flatten()
            .filter_map(Measure::definition)
            .map(String::from),
    );
    if measure.is_time() {
        let budgets = arms.iter().filter(|arm| arm.summary(measure).is_some()).map(|arm| arm.sample.design().budget);
        let amounts =
            distinct(budgets.map(|budget| format!("{} {}", grouped(budget.amount() as f64, 0), budget.unit())));
        note.push(format!("An unsolved run counts as the full budget ({}).", list(amounts, 3)));
    }
    let mut table = Table::new(
        keep(columns.map(|(name, _)| name.into())),
        arms.chunk_by(|a, b| a.env() == b.env()).map(section),
        note.join(" "),
    );
    let (signs, baseline) = marks(analysis);
    let signs: String = signs.iter().map(|sign| format!("; {sign}")).collect();
    table.explain(DIFFERENCE, format!("A difference is the arm's mean minus that of {baseline}{signs}."));
    table.explain(
        "stays solved",
        "\"Stays solved\" is the share of successes after solving, among the runs that solved.".into(),
    );
    table
}

/// A row per arm and a column per environment, for a terminal that has no room for more.
pub(crate) fn compact(analysis: &Analysis) -> Table {
    let measure = analysis.study.measure();
    let ids = distinct(analysis.arms.iter().map(|arm| (arm.id, &arm.name)));
    let row = |(id, name): (&str, &String)| {
        let field = |arms: &[Described]| {
            let format = Format::of(measure, arms.iter().filter_map(|arm| Some(arm.summary(measure)?.mean)));
            let arm = arms.iter().find(|arm| arm.id == id)?;
            let sign = analysis.against_baseline(arm).map_or("  ", |found| mark(found, found.main()));
            Some(format.estimate(arm.summary(measure)?.mean) + sign)
        };
        [name.clone()]
            .into_iter()
            .chain(analysis.environments().map(|arms| field(arms).unwrap_or_else(|| NOTHING.into())))
            .collect()
    };
    let header =
        ["arm"].into_iter().chain(analysis.environments().map(|arms| arms[0].env())).map(String::from).collect();
    let section = Section {
        heading: format!("Mean {}, with 95% intervals", measure.words()),
        rows: ids.into_iter().map(row).collect(),
    };
    let (signs, baseline) = marks(analysis);
    let marks = (!signs.is_empty()).then(|| format!("Against {baseline}, {}.", list(signs, 3)));
    let key = names::key(analysis.study).filter(|_| !analysis.study.has_several_arms());
    Table::new(header, [section], Vec::from_iter(marks.into_iter().chain(key)).join(" "))
}

fn heading(analysis: &Analysis, arm: &Described, measure: Measure) -> String {
    let words = measure.words();
    let env = names::of_env(analysis.study, arm.env());
    let subject = if env.is_empty() { capitalised(&words) } else { format!("{env}: {words}") };
    match analysis.study.prefers_less(measure, arm.sample.cell) {
        Some(less) => format!("{subject} ({} is better)", if less { "lower" } else { "higher" }),
        None => subject,
    }
}

fn median(arm: &Described, summary: &Summary, format: Format) -> String {
    let budget = arm.sample.design().budget.amount() as f64;
    match summary.median.interval {
        _ if summary.is_median_censored => "not reached".into(),
        Some([low, high]) if summary.measure.is_time() && high >= budget && arm.sample.solved() < summary.runs => {
            format!("{} [{}, not reached]", format.number(summary.median.value), format.bare(low))
        }
        _ => format.estimate(summary.median),
    }
}
