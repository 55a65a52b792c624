//! What a study shows besides its comparisons.

use qsweep_analysis::{Analysis, Cell, Described, Measure, Quantity, Run, Summary};
use qsweep_core::Level;
use qsweep_core::text::list;

use super::names::in_place;
use super::numbers::Format;
use super::warnings::in_cells;

pub(crate) fn all(analysis: &Analysis) -> Vec<String> {
    [runaways(analysis), idle(analysis), pooled(analysis), staying_solved(analysis)].into_iter().flatten().collect()
}

fn pooled(analysis: &Analysis) -> Option<String> {
    let is_unbounded = |arms: &&[Described]| arms.iter().all(|arm| arm.sample.design().score_bounds.is_none());
    let unbounded = list(analysis.environments().filter(is_unbounded).map(|arms| arms[0].env()), 4);
    let left_out = (analysis.study.has_several_environments() && !unbounded.is_empty())
        .then(|| format!("Scores on {unbounded} are not pooled, for want of `env.score_bounds`."));
    let Some(pooled) = &analysis.pooled else { return left_out };
    let is_baseline = |id: &str| analysis.comparisons.first().is_some_and(|found| analysis.sides(found)[1].id == id);
    let first = pooled.arms.iter().find(|arm| is_baseline(arm.id)).unwrap_or(&pooled.arms[0]);
    let best =
        pooled.arms.iter().rev().max_by(|a, b| a.interquartile_mean.value.total_cmp(&b.interquartile_mean.value))?;
    let format = Format::fitting([first.interquartile_mean, best.interquartile_mean]);
    let mut text = format!(
        "Across {} environments, the interquartile mean of the normalised {} is {} for {}",
        pooled.environments.len(),
        pooled.measure.words(),
        format.estimate(first.interquartile_mean),
        first.name,
    );
    if !std::ptr::eq(first, best) {
        text +=
            &format!(", and highest, in hindsight, for {}, at {}", best.name, format.estimate(best.interquartile_mean));
    } else if pooled.arms.len() > 1 {
        text += ", and no higher for any other arm";
    }
    Some(format!("{text}. {}", left_out.unwrap_or_default()).trim_end().into())
}

/// Values can run away for a whole run and still stay finite, which is not marked as divergence.
fn runaways(analysis: &Analysis) -> Option<String> {
    const TIMES_ANY_RETURN: f32 = 1000.0;
    let ran_away = |cell: &Cell| {
        let returns =
            cell.runs.iter().flat_map(|run| run.level().values()).filter(|_| cell.design.level == Level::Return);
        let ideal = cell.design.score_bounds.map_or(1.0, |[poor, ideal]| poor.abs().max(ideal.abs()) as f32);
        let limit = TIMES_ANY_RETURN * returns.fold(ideal.max(1.0), |largest, level| largest.max(level.abs()));
        let is_such =
            |run: &&Run| run.diverged != Some(true) && run.largest_value().values().any(|value| value > limit);
        cell.runs.iter().filter(is_such).count()
    };
    let runs = in_cells(analysis, ran_away)?;
    Some(format!("Action values blew up, to over {TIMES_ANY_RETURN} times any return, in {runs}."))
}

/// Environments in which every arm ends within a twentieth of the way from poor to ideal.
fn idle(analysis: &Analysis) -> Option<String> {
    let stays_poor =
        |arm: &Described| match (arm.sample.design().score_bounds, arm.summary(Measure::Final(Quantity::Return))) {
            (Some([poor, ideal]), Some(found)) => (found.mean.value - poor) / (ideal - poor) < 0.05,
            _ => false,
        };
    let envs = list(analysis.environments().filter(|arms| arms.iter().all(stays_poor)).map(|arms| arms[0].env()), 4);
    let advice = "so differences say little; try a larger budget or other settings";
    (!envs.is_empty()).then(|| format!("On {envs}, no arm ends much above random play, {advice}."))
}

/// A share of later episodes, which says so if it comes from a single run.
pub(crate) fn share(summary: &Summary, with_interval: bool) -> String {
    let text =
        if with_interval { Format::PERCENT.estimate(summary.mean) } else { Format::PERCENT.number(summary.mean.value) };
    if summary.runs == 1 { text + " (one run)" } else { text }
}

fn staying_solved(analysis: &Analysis) -> Option<String> {
    let shares = analysis.arms.iter().filter_map(|arm| Some((arm, arm.summary(Measure::SuccessAfterSolving)?)));
    let mut shares: Vec<_> = shares.collect();
    shares.sort_by(|a, b| a.1.mean.value.total_cmp(&b.1.mean.value));
    let describe = |&(arm, summary): &(&Described, &Summary)| {
        format!("{} for {}", share(summary, true), in_place(analysis.study, arm))
    };
    let (lowest, highest) = shares.first().zip(shares.last())?;
    let answer = match [lowest, highest].map(|share| share.1.mean.value >= 0.95) {
        _ if shares.iter().all(|share| share.1.runs == 1) => "Too few runs solved to say whether they stay solved",
        [true, _] => "Solved runs stay solved",
        [false, true] => "Solved runs stay solved in some arms only",
        [false, false] => "Solved runs do not always stay solved",
    };
    let figures = match shares.len() {
        ..=3 => format!("is {}", list(shares.iter().map(describe), 3)),
        _ => format!("ranges from {} to {}", describe(lowest), describe(highest)),
    };
    Some(format!("{answer}: the share of later episodes that succeed {figures}."))
}
