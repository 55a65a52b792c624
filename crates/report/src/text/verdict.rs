//! The comparisons in plain words.

use qsweep_core::Budget;
use qsweep_stats::{Estimate, Pairing};

use super::numbers::{Format, roughly};
use super::{count, findings, list, settings};
use crate::analysis::{Analysis, Comparison};
use crate::measure::Measure;

/// With more comparisons than this, each environment gets one paragraph for all of its own.
const MOST_SPELLED_OUT: usize = 6;
/// Past this many seeds, a difference is too small to be worth settling.
const MOST_SEEDS: f64 = 1e6;

/// Whether the verdict sums the comparisons up, and leaves their numbers to the table.
pub(super) fn is_summarised(analysis: &Analysis) -> bool {
    on_all_seeds(analysis).len() > MOST_SPELLED_OUT
}

fn on_all_seeds<'a>(analysis: &'a Analysis) -> Vec<&'a Comparison<'a>> {
    analysis.comparisons.iter().filter(|comparison| !comparison.held_out).collect()
}

/// All that the study found, the most telling first.
pub(crate) fn paragraphs(analysis: &Analysis) -> Vec<String> {
    let mut paragraphs = Vec::new();
    for comparisons in on_all_seeds(analysis).chunk_by_mut(|a, b| a.arm.design.env == b.arm.design.env) {
        let place = findings::place(analysis, &comparisons[0].arm.design.env);
        if is_summarised(analysis) && comparisons.len() > 1 {
            paragraphs.push(place + &summed_up(analysis, comparisons));
            continue;
        }
        // The fewer settings differ, the more a comparison says about each.
        comparisons.sort_by_key(|found| settings::differing(&[found.arm, found.baseline]).len());
        paragraphs.extend(comparisons.iter().map(|comparison| place.clone() + &spelled_out(analysis, comparison)));
    }
    if analysis.comparisons.is_empty() {
        paragraphs.extend(findings::lone_arms(analysis));
    }
    paragraphs.extend(best_cells(analysis));
    paragraphs.extend(findings::all(analysis));
    paragraphs.extend(cautions(analysis));
    paragraphs
}

fn spelled_out(analysis: &Analysis, comparison: &Comparison) -> String {
    let mut sentences = vec![headline(analysis, comparison)];
    let solved = comparison.contrasts.iter().skip(1).find(|contrast| contrast.measure == Measure::Solved);
    if let Some(solved) = solved.filter(|solved| solved.difference.excludes_zero()) {
        let [ours, theirs] = [comparison.arm, comparison.baseline]
            .map(|cell| Format::PERCENT.number(cell.solved() as f64 / cell.runs.len() as f64));
        let difference = Format::PERCENT.difference(solved.difference);
        sentences.push(format!("{} solves {ours} of its runs against {theirs}: {difference}.", comparison.arm.name));
    }
    sentences.extend(settings::sentence(comparison.arm, comparison.baseline));
    sentences.join(" ")
}

/// The outcome on the main measure, with its size and interval.
fn headline(analysis: &Analysis, comparison: &Comparison) -> String {
    let (arm, baseline, main) = (&comparison.arm.name, &comparison.baseline.name, comparison.main());
    let measure = main.measure;
    let format = Format::of(measure, [main.difference]).separating(0.0, &main.difference.interval.unwrap_or_default());
    if measure.is_time() && comparison.arm.solved() + comparison.baseline.solved() == 0 {
        return format!("No run of {arm} or {baseline} solved the task, so time to solve cannot tell them apart.");
    }
    let Some(better) = comparison.is_better() else {
        let points = if measure.is_share() { " points" } else { "" };
        let size = format!("{}{points}{}", format.bare(main.difference.value), format.interval(main.difference));
        let words = measure.words();
        let outlook = outlook(analysis, comparison);
        return format!(
            "No clear difference between {arm} and {baseline}: the mean difference in {words} is {size}. {outlook}"
        );
    };
    let Estimate { value, interval } = main.difference;
    let size = if value < 0.0 {
        Estimate { value: -value, interval: interval.map(|[a, b]| [-b, -a]) }
    } else {
        main.difference
    };
    let (amount, interval) = (format.bare(size.value), format.interval(size));
    if measure.is_time() {
        let (pace, side) = if better { ("faster", "fewer") } else { ("slower", "more") };
        return format!(
            "{arm} is {pace} than {baseline}: it needs {amount} {side} {} on average{interval}.",
            measure.words()
        );
    }
    let (side, points) =
        (if value < 0.0 { "lower" } else { "higher" }, if measure.is_share() { " points" } else { "" });
    let (outcome, words) = (comparison.outcome(), measure.words());
    format!("{arm} is {outcome} than {baseline}: its {words} is {amount}{points} {side} on average{interval}.")
}

/// What it would take to settle an unclear comparison.
fn outlook(analysis: &Analysis, comparison: &Comparison) -> String {
    let difference = comparison.main().difference;
    let caveat = match (difference.excludes_zero(), analysis.comparisons.len()) {
        (false, _) => String::new(),
        (true, 1) => "With this many runs, that could still be chance. ".into(),
        (true, all) => format!("As one of {all} comparisons, that could still be chance. "),
    };
    let halves = if comparison.held_out { 2.0 } else { 1.0 };
    caveat
        + &match comparison.evidence.runs_to_settle(analysis.comparisons.len()).map(|runs| runs * halves) {
            _ if difference.interval.is_none() => "One run gives no interval; try 30 seeds or more.".into(),
            _ if comparison.identical => {
                "They score the same in every run, so more seeds are unlikely to part them.".into()
            }
            Some(seeds) if seeds <= MOST_SEEDS => {
                format!("About {} seeds an arm would settle a difference of that size.", roughly(seeds))
            }
            _ => "A difference that small would take over a million seeds to settle.".into(),
        }
}

/// One environment's comparisons, by baseline and outcome.
fn summed_up(analysis: &Analysis, comparisons: &[&Comparison]) -> String {
    let measure = analysis.study.measure;
    let format = Format::of(measure, comparisons.iter().map(|found| found.main().difference));
    let mut sentences = Vec::new();
    for against in comparisons.chunk_by(|a, b| std::ptr::eq(a.baseline, b.baseline)) {
        let baseline = &against[0].baseline.name;
        let with_outcome = |outcome| {
            let mut found: Vec<&Comparison> = against.iter().copied().filter(|c| c.is_better() == outcome).collect();
            found.sort_by(|a, b| b.main().difference.value.abs().total_cmp(&a.main().difference.value.abs()));
            found
        };
        let sized = |c: &&Comparison| format!("{} ({})", c.arm.name, format.difference(c.main().difference));
        for (better, word) in [(true, "Better"), (false, "Worse")] {
            let found = with_outcome(Some(better));
            if !found.is_empty() {
                sentences.push(format!(
                    "{word} than {baseline} in {}: {}.",
                    measure.words(),
                    list(found.iter().map(sized), 3)
                ));
            }
        }
        let unclear = with_outcome(None);
        if !unclear.is_empty() {
            let names = list(unclear.iter().map(|found| &found.arm.name), 5);
            let needs =
                unclear.iter().filter_map(|c| Some((c, c.evidence.runs_to_settle(analysis.comparisons.len())?)));
            let nearest = needs.filter(|&(_, seeds)| seeds <= MOST_SEEDS).min_by(|a, b| a.1.total_cmp(&b.1));
            let outlook = nearest.map_or_else(String::new, |(found, seeds)| {
                let which = if unclear.len() > 1 { "the strongest of these, " } else { "" };
                format!("; about {} seeds an arm would settle {which}{}", roughly(seeds), sized(found))
            });
            let all = analysis.comparisons.len();
            sentences.push(format!(
                "No clear difference from {baseline}, allowing for {all} comparisons: {names}{outlook}."
            ));
        }
    }
    sentences.join(" ")
}

/// Each grid's best cell, and how the arms compare at their best.
fn best_cells(analysis: &Analysis) -> Vec<String> {
    let measure = analysis.study.measure;
    let paragraph = |choices: &[crate::analysis::Choice]| {
        let env = &choices[0].cell.design.env;
        let chosen = choices.iter().map(|choice| {
            let (design, format) = (&choice.cell.design, Format::of(measure, [choice.held_out]));
            format!(
                "The best of the {} cells of {} on the even seeds is {}; on the odd seeds, which played no part in \
                 that choice, its mean {} is {}{}.",
                choice.candidates,
                design.arm,
                choice.cell.name,
                measure.words(),
                format.number(choice.held_out.value),
                format.interval(choice.held_out),
            )
        });
        let compared = analysis.comparisons.iter().filter(|found| found.held_out && &found.arm.design.env == env);
        let compared = compared.map(|found| format!("On those seeds: {}", headline(analysis, found)));
        findings::place(analysis, env) + &chosen.chain(compared).collect::<Vec<_>>().join(" ")
    };
    analysis.choices.chunk_by(|a, b| a.cell.design.env == b.cell.design.env).map(paragraph).collect()
}

/// How far the verdict can be trusted.
fn cautions(analysis: &Analysis) -> Option<String> {
    let mut sentences = analysis.study.notes.clone();
    let paired = analysis.comparisons.iter().filter(|found| found.main().pairing == Pairing::Paired).count();
    let pairing = match paired {
        0 => "unpaired",
        _ if paired == analysis.comparisons.len() => "paired by seed",
        _ => "paired by seed where both arms have the same seeds",
    };
    match analysis.comparisons.len() {
        0 => {}
        1 => sentences.push(format!("The difference is {pairing}.")),
        all => sentences.push(format!("Differences are {pairing}, and the verdict corrects for {all} comparisons.")),
    }
    // Imported scores come without a budget.
    let differ = |[one, other]: [Budget; 2]| one != other && one.amount().min(other.amount()) > 0;
    if analysis.comparisons.iter().any(|found| differ([found.arm.design.budget, found.baseline.design.budget])) {
        sentences.push("The arms' budgets differ, and each arm is measured against its own.".into());
    }
    match analysis.arms.iter().filter_map(|arm| Some(arm.summary(analysis.study.measure)?.runs)).min() {
        Some(1) => {
            sentences.push("An arm with one run has no interval, and under 30 runs the intervals run narrow.".into())
        }
        Some(runs @ ..30) => sentences.push(format!(
            "With as few as {} an arm, the intervals run narrow: under 30, they miss more often than 1 time in 20.",
            count(runs, "run")
        )),
        _ => {}
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}
