//! What could make a reader misjudge the verdict.

use qsweep_analysis::{Analysis, Cell, Described, Measure, Quantity, Run, Study};
use qsweep_core::text::{self, count, distinct, grouped, list};

use super::names::in_place;

const MOST_NAMED: usize = 4;

/// The warning at the head of a partial report.
pub(crate) fn missing(analysis: &Analysis) -> Option<String> {
    let study = analysis.study;
    let mut planned = 0;
    let mut absent = 0;
    let mut parts = Vec::new();
    for cell in &analysis.cells {
        let seeds = study.seeds_of(cell.sample.cell)?;
        let is_missing = |seed: &u64| cell.sample.cell.runs.binary_search_by_key(seed, |run| run.seed).is_err();
        let lacking: Vec<u64> = seeds.clone().filter(is_missing).collect();
        planned += text::seed_count(&seeds);
        absent += lacking.len();
        parts.extend(
            (!lacking.is_empty())
                .then(|| format!("{} of {}", text::seeds(&lacking, MOST_NAMED), in_place(study, cell))),
        );
    }
    let [absent, planned] = [absent, planned].map(|runs| grouped(runs as f64, 0));
    let more = if parts.len() > MOST_NAMED { "; and others" } else { "" };
    parts.truncate(MOST_NAMED);
    (!parts.is_empty()).then(|| {
        format!(
            "PARTIAL REPORT: {absent} of {planned} runs are missing: {}{more}. The runs that finish first tend to be the \
             lucky ones, so these results may flatter.",
            parts.join("; ")
        )
    })
}

pub(crate) fn all(analysis: &Analysis) -> Vec<String> {
    let study = analysis.study;
    let about_runs = [
        in_runs(analysis, |run| run.diverged == Some(true)).map(|runs| format!("Diverged, and kept in every count: {runs}.")),
        in_runs(analysis, |run| run.is_stuck).map(|runs| {
            format!("Stuck at the end, in an episode that fills most of the budget's last fifth: {runs}. That episode counts as far as it got.")
        }),
        in_runs(analysis, |run| run.cut_evaluations() > 0).map(|runs| {
            let cut: u64 = study.cells.iter().flat_map(|cell| &cell.runs).map(Run::cut_evaluations).sum();
            format!("Evaluation cut {} that would not end, in {runs}; see `run.evaluation_max_steps`.", count(cut as usize, "episode"))
        }),
        unreached_medians(analysis),
    ];
    let paragraphs = [
        study.question.notes.clone(),
        Vec::from_iter(uncompared(analysis)),
        about_environments(study),
        about_runs.into_iter().flatten().chain(cautions(analysis)).collect(),
        study.recorded().into_iter().filter_map(|name| gaps(analysis, name)).collect(),
    ];
    paragraphs.into_iter().filter(|sentences| !sentences.is_empty()).map(|sentences| sentences.join(" ")).collect()
}

/// "3 of 30 runs of a and 1 of 30 runs of b", if there are any such runs.
pub(crate) fn in_runs(analysis: &Analysis, is_such: impl Fn(&Run) -> bool) -> Option<String> {
    in_cells(analysis, |cell| cell.runs.iter().filter(|run| is_such(run)).count())
}

pub(crate) fn in_cells(analysis: &Analysis, such_runs: impl Fn(&Cell) -> usize) -> Option<String> {
    let part = |cell: &Described| {
        let runs = Some(such_runs(cell.sample.cell)).filter(|&runs| runs > 0)?;
        Some(format!("{runs} of {} of {}", count(cell.sample.size(), "run"), in_place(analysis.study, cell)))
    };
    Some(list(analysis.cells.iter().filter_map(part), MOST_NAMED)).filter(|parts| !parts.is_empty())
}

/// The arms that end up in no comparison, each with the reason.
fn uncompared(analysis: &Analysis) -> Option<String> {
    let study = analysis.study;
    let is_compared = |place: usize| analysis.comparisons.iter().any(|found| found.places.contains(&place));
    let with_reason = |(place, arm): (usize, &Described)| match arm.summary(study.measure()) {
        _ if is_compared(place) || arm.sample.size() == 0 => None,
        None => Some(format!("{} has no {}", in_place(study, arm), study.measure().words())),
        Some(_) => Some(format!("{} is the only arm with results on {}", arm.name, arm.env())),
    };
    let reasons = list(analysis.arms.iter().enumerate().filter_map(with_reason), 6);
    (study.has_several_arms() && !reasons.is_empty()).then(|| format!("In no comparison: {reasons}."))
}

/// Each note once, with the environments that it is about.
fn about_environments(study: &Study) -> Vec<String> {
    let designs = || study.cells.iter().map(|cell| &cell.design);
    let sentence = |note: &String| {
        let envs = distinct(designs().filter(|design| design.notes.contains(note)).map(|design| design.env.as_str()));
        format!("On {}, {note}.", list(envs, MOST_NAMED))
    };
    distinct(designs().flat_map(|design| &design.notes)).into_iter().map(sentence).collect()
}

fn unreached_medians(analysis: &Analysis) -> Option<String> {
    let study = analysis.study;
    let is_slow = |arm: &&Described| arm.summary(study.measure()).is_some_and(|found| found.is_median_censored);
    let slow = list(analysis.arms.iter().filter(is_slow).map(|arm| in_place(study, arm)), MOST_NAMED);
    let reason = "half the runs or more never solved, so the mean understates the time";
    (!slow.is_empty()).then(|| format!("The median was not reached for {slow}: {reason}."))
}

fn cautions(analysis: &Analysis) -> Vec<String> {
    let all = distinct(analysis.study.cells.iter().flat_map(|cell| &cell.runs).filter_map(Run::caution));
    let sentence =
        |caution| Some(format!("In {}, {caution}.", in_runs(analysis, |run| run.caution() == Some(caution))?));
    all.into_iter().take(MOST_NAMED).filter_map(sentence).collect()
}

fn gaps(analysis: &Analysis, name: &str) -> Option<String> {
    let runs = in_runs(analysis, |run| run.has_gaps_in(name))?;
    Some(match analysis.cells.iter().any(|cell| cell.summary(Measure::Mean(Quantity::Recorded(name))).is_some()) {
        true => format!(
            "Some episodes ended without `{name}` in their last `info`, and are left out of its measures, in {runs}."
        ),
        false => format!("`{name}` has no measures, since episodes ended without it in their last `info`."),
    })
}
