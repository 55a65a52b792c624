//! What others have published, against our runs.

use qsweep_analysis::{Analysis, Check, Described, Estimate};
use qsweep_core::text::list;

use super::names::in_place;
use super::numbers::Format;

/// With more figures than this, only those that are not consistent are named.
const MOST_SPELLED_OUT: usize = 2;

pub(crate) fn all(analysis: &Analysis) -> Vec<String> {
    let checks: Vec<_> =
        analysis.cells.iter().flat_map(|cell| cell.checks.iter().map(move |check| (cell, check))).collect();
    if checks.len() <= MOST_SPELLED_OUT {
        return checks.iter().map(|(cell, check)| sentence(analysis, cell, check)).collect();
    }
    let with = |answer| {
        let found = checks.iter().filter(move |(_, check)| check.placement.is_consistent == answer);
        found.map(|(cell, check)| {
            let [theirs, low, high] = numbers(check);
            format!("{theirs} for {} (ours give {low} to {high})", in_place(analysis.study, cell))
        })
    };
    let mut text =
        format!("Of {} published figures, {} are consistent with our runs.", checks.len(), with(Some(true)).count());
    for (answer, start) in
        [(Some(false), "Not consistent"), (None, "Outside the range of our runs, which are too few to judge")]
    {
        text.extend(with(answer).next().map(|_| format!(" {start}: {}.", list(with(answer), 4))));
    }
    vec![text + " See published.csv."]
}

/// Their figure, and the two ends of our range.
pub(crate) fn numbers(check: &Check) -> [String; 3] {
    let mean = check.published.mean;
    let range @ [low, high] = check.placement.range;
    let format = Format::of(check.measure, [Estimate { value: mean, interval: Some(range) }]).separating(mean, &range);
    [mean, low, high].map(|value| format.number(value))
}

fn sentence(analysis: &Analysis, cell: &Described, check: &Check) -> String {
    let Check { published, placement, measure } = check;
    let [figure, low, high] = numbers(check);
    let (theirs, ours) = match published.runs {
        ..=1 => ("one run".into(), "single runs".into()),
        runs => (format!("mean of {runs} runs"), format!("means of {runs} runs")),
    };
    let start = format!("The published {figure} {} ({theirs}; {})", measure.words(), published.source);
    let name = in_place(analysis.study, cell);
    let share = if placement.runs_needed.is_some() { "which" } else { "at least 95% of which" };
    let place = format!(
        "it lies at percentile {:.0} of our {ours}, {share} fall between {low} and {high}",
        100.0 * placement.share_below
    );
    match (placement.is_consistent, placement.runs_needed) {
        (Some(true), _) => format!("{start} is consistent with {name}: {place}."),
        (None, Some(needed)) => format!("{start} cannot be judged with fewer than {needed} runs of {name}: {place}."),
        _ => format!("{start} is not consistent with {name}: {place}."),
    }
}
