//! How the numbers were made.

use qsweep_analysis::{Analysis, Sample};
use qsweep_core::text::{count, distinct, grouped, list};
use qsweep_stats::Pairing;

/// With fewer runs than this, an interval knows little of how skewed the scores are.
const FEW_RUNS: usize = 10;

fn pairing(analysis: &Analysis) -> &'static str {
    match analysis.comparisons.iter().filter(|found| found.main().pairing == Pairing::Paired).count() {
        0 => "unpaired",
        paired if paired == analysis.comparisons.len() => "paired by seed",
        _ => "paired by seed where both arms have the same seeds",
    }
}

/// "30", or "20 to 45".
pub(crate) fn runs_an_arm(sizes: impl Iterator<Item = usize> + Clone) -> Option<String> {
    let [fewest, most] = [sizes.clone().min()?, sizes.max()?].map(|runs| grouped(runs as f64, 0));
    Some(if fewest == most { most } else { format!("{fewest} to {most}") })
}

/// How far the verdict can be trusted.
pub(crate) fn in_short(analysis: &Analysis) -> Option<String> {
    let mut sentences = Vec::new();
    match analysis.tests() {
        0 => {}
        1 => sentences.push(format!("The difference is {}.", pairing(analysis))),
        all => sentences
            .push(format!("Differences are {}, and the verdict corrects for {all} comparisons.", pairing(analysis))),
    }
    let looks = analysis.study.looks();
    sentences
        .extend((looks > 1).then(|| format!("Seeds were added in rounds, and all intervals allow for {looks} looks.")));
    match analysis.arms.iter().filter_map(|arm| Some(arm.summary(analysis.study.measure())?.runs)).min() {
        Some(1) if analysis.comparisons.len() > 1 => {
            sentences.push("An arm with one run has no interval, and gets no verdict.".into())
        }
        Some(runs @ 2..FEW_RUNS) => {
            sentences.push(format!("As few as {} an arm can miss a rare outcome altogether.", count(runs, "run")))
        }
        _ => {}
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

fn what_was_run(analysis: &Analysis) -> Option<String> {
    let study = analysis.study;
    let runs = runs_an_arm(analysis.arms.iter().map(|arm| arm.sample.size()))?;
    let budgets = study.cells.iter().map(|cell| cell.design.budget).filter(|budget| budget.amount() > 0);
    let budgets =
        list(distinct(budgets.map(|budget| format!("{} {}", grouped(budget.amount() as f64, 0), budget.unit()))), 4);
    let of_budgets = if budgets.is_empty() { budgets } else { format!(" of {budgets}") };
    let measure = study.measure();
    let text =
        format!("Each arm is scored on {runs} runs{of_budgets} in each environment, by its {}.", measure.words());
    Some(format!("{text} {}", measure.definition().unwrap_or_default()).trim_end().into())
}

/// The whole method, point by point, for the page and for a paper.
pub(crate) fn in_full(analysis: &Analysis) -> Vec<String> {
    let study = analysis.study;
    let any_cell = |test: fn(Sample) -> bool| study.cells.iter().any(|cell| test(Sample::whole(cell)));
    let tuning_runs = runs_an_arm(study.tunings.iter().map(|tuning| tuning.runs()));
    let points = [
        what_was_run(analysis),
        tuning_runs.map(|runs| {
            format!(
                "Each tuned arm had the same budget of {runs} runs an environment. Candidates were spread evenly over the \
                 ranges and then drawn near the best ones, and the better ones got more seeds. No seed of the tuning is \
                 among the reported ones."
            )
        }),
        analysis.best_cells.iter().any(|best| best.sample.is_held_out).then(|| "A grid's best cell is chosen on the even seeds and scored on the odd ones.".into()),
        Some(
            "All intervals are 95% intervals over whole runs. That of a mean or of a difference is Student's, widened on the \
             side towards which the scores are skewed (Hall, 1992). A median's comes from ranks, and a share's is Wilson's."
                .into(),
        ),
        (analysis.tests() > 0).then(|| {
            format!(
                "Differences are {}. One is clear if its interval leaves out zero and its t-test is significant at 5% after \
                 Holm's correction over {}. Other measures are described, not tested.",
                pairing(analysis),
                count(analysis.tests(), "comparison")
            )
        }),
        study.question.margin.map(|margin| format!("Two arms are equivalent if the interval of their difference lies within {margin} of zero.")),
        study.question.settles_within.filter(|_| study.looks() > 1).map(|most| {
            format!(
                "Seeds were added in rounds, up to {most}, until every comparison was settled. The {} possible looks share \
                 the 5% equally, in the tests and in the intervals.",
                study.looks()
            )
        }),
        study.measure().is_time().then(|| "A run that never solved counts as the full budget, and is never left out.".into()),
        any_cell(|cell| cell.diverged() > 0).then(|| "Diverged runs play on at random, and stay in every count.".into()),
        analysis.pooled.as_ref().map(|_| {
            "Across environments, scores are normalised by bounds fixed beforehand. The interquartile mean and the performance \
             profiles are those of Agarwal et al. (2021), with stratified bootstrap intervals that are widened for few runs."
                .into()
        }),
        any_cell(|cell| !cell.design().published.is_empty())
            .then(|| "A published mean is consistent if it lies in a range that holds at least 95% of means of equally many of our runs.".into()),
    ];
    points.into_iter().flatten().collect()
}
