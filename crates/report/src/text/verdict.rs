//! The comparisons in plain words.

use qsweep_analysis::{Analysis, Comparison, Contrast, Described, Measure, Outcome};
use qsweep_core::text::{count, grouped, list};

use super::numbers::Format;
use super::{names, settings};

/// With more comparisons than this, each environment gets one paragraph for all of its own.
const MOST_SPELLED_OUT: usize = 3;
const MOST_ARMS_NAMED: usize = 3;
/// Past this many seeds, a difference is too small to be worth settling.
const MOST_SEEDS: f64 = 1e6;

/// Whether the verdict sums the comparisons up, and leaves some of their numbers to the table.
pub(crate) fn is_summarised(analysis: &Analysis) -> bool {
    analysis.comparisons.len() > MOST_SPELLED_OUT
}

/// The answer to the study's question, with advice on how to settle what is unclear.
pub(crate) fn paragraphs(analysis: &Analysis) -> Vec<String> {
    answer(analysis, true)
}

/// The same for a paper, whose readers cannot add seeds.
pub(crate) fn without_advice(analysis: &Analysis) -> Vec<String> {
    answer(analysis, false)
}

fn answer(analysis: &Analysis, advises: bool) -> Vec<String> {
    let mut paragraphs = best_of_one_grid(analysis);
    let mut comparisons: Vec<_> = analysis.comparisons.iter().collect();
    for comparisons in comparisons.chunk_by_mut(|a, b| a.env() == b.env()) {
        let place = names::place(analysis.study, comparisons[0].env());
        if is_summarised(analysis) {
            paragraphs.push(place + &summed_up(analysis, comparisons, advises));
            continue;
        }
        // The fewer settings differ, the more a comparison says about each.
        comparisons.sort_by_key(|found| settings::differing(&found.samples.map(|sample| sample.design())).len());
        paragraphs
            .extend(comparisons.iter().map(|comparison| place.clone() + &spelled_out(analysis, comparison, advises)));
    }
    if paragraphs.is_empty() {
        paragraphs.extend(lone_arms(analysis));
    }
    paragraphs
}

/// "its mean final return is 12.3 (95% interval 11.0 to 13.5)".
fn result(arm: &Described, measure: Measure) -> Option<String> {
    let mean = arm.summary(measure)?.mean;
    let format = Format::of(measure, [mean]);
    Some(format!("mean {} is {}{}", measure.words(), format.number(mean.value), format.interval(mean)))
}

/// In a study of one arm, the answer is its best cell.
fn best_of_one_grid(analysis: &Analysis) -> Vec<String> {
    let study = analysis.study;
    let sentence = |best: &Described| {
        let cells = analysis.cells.iter().filter(|cell| cell.env() == best.env()).count();
        Some(format!(
            "{}The best of the {cells} cells on the even seeds is {}. On the odd seeds, which played no part in that \
             choice, its {}.",
            names::place(study, best.env()),
            best.name,
            result(best, study.measure())?,
        ))
    };
    analysis
        .best_cells
        .iter()
        .filter(|best| best.sample.is_held_out && !study.has_several_arms())
        .filter_map(sentence)
        .collect()
}

/// The result of each arm, where there is nothing to compare it with.
fn lone_arms(analysis: &Analysis) -> Option<String> {
    let study = analysis.study;
    let sentence = |arm: &Described| {
        let runs = count(arm.summary(study.measure())?.runs, "run");
        Some(format!("Over {runs} of {}, the {}.", names::in_place(study, arm), result(arm, study.measure())?))
    };
    let sentences: Vec<_> = analysis.arms.iter().filter_map(sentence).take(6).collect();
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

/// With enough digits to show on which side of zero an interval ends.
fn format_of(contrast: &Contrast) -> Format {
    let ends = contrast.difference.interval.unwrap_or_default();
    Format::of(contrast.measure, [contrast.difference]).separating(0.0, &ends)
}

fn spelled_out(analysis: &Analysis, comparison: &Comparison, advises: bool) -> String {
    let mut sentences = vec![headline(analysis, comparison)];
    let mut subject = "it";
    if comparison.main().outcome() == Outcome::Unclear {
        sentences.extend(caveat(analysis, comparison));
        sentences.extend(advice(analysis, comparison).filter(|_| advises));
        subject = &analysis.sides(comparison)[0].name;
    }
    sentences.extend(comparison.ending().map(|ending| how_it_ends(subject, comparison, ending)));
    let solved = comparison.contrasts.iter().skip(1).find(|contrast| contrast.measure == Measure::Solved);
    if let Some(solved) = solved.filter(|solved| solved.difference.excludes_zero()) {
        let [ours, theirs] = solved.means.map(|share| Format::PERCENT.number(share));
        sentences.push(format!("It solves the task in {ours} of its runs, against {theirs}."));
    }
    sentences.extend(settings::sentence(comparison));
    sentences.join(" ")
}

/// The outcome on the main measure, with its size and interval.
fn headline(analysis: &Analysis, comparison: &Comparison) -> String {
    let [arm, baseline] = analysis.sides(comparison).map(|side| &side.name);
    let main = comparison.main();
    let words = main.measure.words();
    let format = format_of(main);
    let is_fair = comparison.inequalities.is_empty();
    let unfair = if is_fair {
        String::new()
    } else {
        format!(", but the conditions differ: {}", settings::conditions(comparison))
    };
    if never_solved(comparison) {
        return format!(
            "No run of {arm} or {baseline} solved the task, so time to solve cannot tell them apart{unfair}."
        );
    }
    let signed = format!("{}{}", format.amount(main.difference.value), format.interval(main.difference));
    let is_lower = main.difference.value < 0.0;
    let size = if is_lower { main.difference.negated() } else { main.difference };
    let amount = format.amount(size.value);
    let interval = format.interval(size);
    let side = match main.measure.is_time() {
        true => ["more", "fewer"][usize::from(is_lower)],
        false => ["higher", "lower"][usize::from(is_lower)],
    };
    let claim = match main.outcome() {
        Outcome::Unclear => {
            format!("No clear difference between {arm} and {baseline}: the mean difference in {words} is {signed}")
        }
        Outcome::Equivalent => {
            let margin = analysis.study.question.margin.unwrap_or_default();
            format!(
                "{arm} is equivalent to {baseline}: the mean difference in {words} is {signed}, within the margin of {margin}"
            )
        }
        _ if main.measure.is_time() && is_fair => {
            let pace = if is_lower { "faster" } else { "slower" };
            format!("{arm} is {pace} than {baseline}: it needs {amount} {side} {words} on average{interval}")
        }
        _ if main.measure.is_time() => {
            format!("{arm} needs {amount} {side} {words} than {baseline} on average{interval}")
        }
        outcome if is_fair => {
            format!("{arm} is {} than {baseline}: its {words} is {amount} {side} on average{interval}", outcome.word())
        }
        _ => format!("The {words} of {arm} is {amount} {side} than that of {baseline} on average{interval}"),
    };
    format!("{claim}{unfair}.")
}

fn never_solved(comparison: &Comparison) -> bool {
    comparison.main().measure.is_time() && comparison.samples.iter().all(|sample| sample.solved() == 0)
}

/// The other half of the answer, where the main measure is a time to solve.
fn how_it_ends(subject: &str, comparison: &Comparison, ending: &Contrast) -> String {
    let format = format_of(ending);
    let [ours, theirs] = ending.means.map(|mean| format.number(mean));
    let main = comparison.main().outcome();
    let start = match ending.outcome() {
        outcome if !outcome.is_difference() => format!("In the end, {subject} is not clearly different"),
        _ if !comparison.inequalities.is_empty() => format!("In the end, {subject} differs"),
        outcome if main == outcome => format!("It also ends {}", outcome.word()),
        outcome => format!("But {subject} ends {}", outcome.word()),
    };
    let size = if ending.difference.value < 0.0 { ending.difference.negated() } else { ending.difference };
    let side = if ending.difference.value < 0.0 { "lower" } else { "higher" };
    let amount = format.amount(size.value);
    format!("{start}: its final return is {ours} against {theirs}, which is {amount} {side}{}.", format.interval(size))
}

/// Why a comparison is unclear, where its interval does not show that.
fn caveat(analysis: &Analysis, comparison: &Comparison) -> Option<String> {
    let main = comparison.main();
    let runs = comparison.samples.map(|sample| sample.size()).into_iter().min().unwrap_or(0);
    if never_solved(comparison) {
        return None;
    } else if runs < 2 {
        return Some("One run gives no interval, and so no verdict.".into());
    } else if main.difference.interval.is_none() {
        return Some(without_spread(main, runs));
    }
    main.difference.excludes_zero().then(|| match analysis.tests() {
        1 => "With this many runs, that could still be chance.".into(),
        all => format!("As one of {all} comparisons, that could still be chance."),
    })
}

/// What it would take to settle an unclear comparison.
fn advice(analysis: &Analysis, comparison: &Comparison) -> Option<String> {
    comparison.main().difference.interval.filter(|_| !never_solved(comparison))?;
    let Some(seeds) = seeds_to_settle(comparison) else {
        let cure = "a `margin` can show that it does not matter";
        return Some(format!("A difference that small would take over a million seeds to show; {cure}."));
    };
    let seeds = grouped(seeds, 0);
    Some(format!("About {seeds} seeds an arm would settle a difference of that size; {}.", valid_way(analysis)))
}

/// Runs that all agree say nothing of the outcomes that they happened to miss.
fn without_spread(contrast: &Contrast, runs: usize) -> String {
    let start = if contrast.is_identical {
        "They score the same in every run"
    } else {
        "The difference is the same in every run"
    };
    let chance = 0.9_f64.powf(runs as f64);
    let missed = if chance > 0.05 {
        format!("{runs} runs miss an outcome that one run in ten has {:.0}% of the time", 100.0 * chance)
    } else {
        format!("{runs} runs can still miss an outcome that one run in {} has", runs / 3)
    };
    format!("{start}, which gives no interval and proves little: {missed}.")
}

pub(crate) fn seeds_to_settle(comparison: &Comparison) -> Option<f64> {
    comparison.main().test?.seeds_to_settle.filter(|&seeds| seeds <= MOST_SEEDS && !never_solved(comparison))
}

/// Adding seeds by hand until a verdict comes would make it false one time in five.
fn valid_way(analysis: &Analysis) -> &'static str {
    match (&analysis.study.seeds, analysis.study.question.settles_within) {
        (None, _) => "fix that number beforehand, and make them all anew",
        (Some(_), None) => "set that many `seeds` with `until_settled = true`, which allows for looking again",
        (Some(_), Some(_)) => "allow that many `seeds`",
    }
}

/// One environment's comparisons, by baseline and outcome.
fn summed_up(analysis: &Analysis, comparisons: &[&Comparison], advises: bool) -> String {
    let baselines = if analysis.study.has_several_environments() { 1 } else { usize::MAX };
    let mut sentences = Vec::new();
    for against in comparisons.chunk_by(|a, b| a.places[1] == b.places[1]).take(baselines) {
        let mains: Vec<_> = against.iter().map(|&found| (found, found.main())).collect();
        let endings: Vec<_> = against.iter().filter_map(|&found| Some((found, found.ending()?))).collect();
        sentences.extend([mains, endings].iter().filter_map(|contrasts| against_one(analysis, contrasts)));
    }
    let open = comparisons.iter().filter_map(|&found| Some((found, seeds_to_settle(found)?)));
    if let Some((nearest, seeds)) = open.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| advises) {
        let [arm, baseline] = analysis.sides(nearest).map(|side| &side.name);
        let way = if analysis.study.seeds.is_some() { "With `until_settled`, about" } else { "In a new study, about" };
        sentences.push(format!("{way} {} seeds an arm would settle {arm} against {baseline}.", grouped(seeds, 0)));
    }
    sentences.join(" ")
}

/// One sentence on how arms stand against one baseline in one measure.
fn against_one(analysis: &Analysis, contrasts: &[(&Comparison, &Contrast)]) -> Option<String> {
    let &(first, Contrast { measure, .. }) = contrasts.first()?;
    let format = Format::of(*measure, contrasts.iter().map(|(_, contrast)| contrast.difference));
    let mut by_size = contrasts.to_vec();
    by_size.sort_by(|a, b| b.1.difference.value.abs().total_cmp(&a.1.difference.value.abs()));
    let (fair, unfair): (Vec<_>, Vec<_>) = by_size.into_iter().partition(|(found, _)| found.inequalities.is_empty());
    let name = |found: &Comparison| &analysis.sides(found)[0].name;
    let clause = |outcome: Outcome| {
        let found: Vec<_> = fair.iter().filter(|(_, contrast)| contrast.outcome() == outcome).collect();
        let has_room = outcome.is_difference() || contrasts.len() <= MOST_ARMS_NAMED;
        let sized = found.iter().map(|(found, contrast)| match has_room {
            true => format!("{} ({})", name(found), format.difference(contrast.difference)),
            false => name(found).clone(),
        });
        let verb = if found.len() == 1 { "is" } else { "are" };
        let state = if outcome == Outcome::Unclear { "not clearly different" } else { outcome.word() };
        (!found.is_empty()).then(|| format!("{} {verb} {state}", list(sized, MOST_ARMS_NAMED)))
    };
    let mut clauses: Vec<_> = [Outcome::Better, Outcome::Worse, Outcome::Equivalent, Outcome::Unclear]
        .into_iter()
        .filter_map(clause)
        .collect();
    let unfairly = |(found, contrast): &(&Comparison, &Contrast)| {
        format!(
            "{} differs by {}, but {}",
            name(found),
            format.difference(contrast.difference),
            settings::conditions(found)
        )
    };
    clauses.extend(unfair.iter().take(2).map(unfairly));
    clauses.extend((unfair.len() > 2).then(|| format!("{} more have other conditions too", unfair.len() - 2)));
    Some(format!("Against {} in {}, {}.", analysis.sides(first)[1].name, measure.words(), clauses.join("; ")))
}
