//! What a report says besides its comparisons.

use qsweep_core::Level;

use super::numbers::{Format, grouped};
use super::{count, list};
use crate::analysis::{Analysis, Arm, Check};
use crate::measure::Measure;
use crate::study::{Cell, distinct};
use crate::{Run, Study};

/// "Acrobot-v1: " before a paragraph, where the study has several environments.
pub(super) fn place(analysis: &Analysis, env: &str) -> String {
    if analysis.has_several_environments() { format!("{env}: ") } else { String::new() }
}

fn name(study: &Study, cell: &Cell) -> String {
    if study.environments().nth(1).is_some() {
        format!("{} on {}", cell.name, cell.design.env)
    } else {
        cell.name.clone()
    }
}

/// The key to names that leave out their grid's keys.
pub(crate) fn naming(study: &Study) -> Option<String> {
    let pattern = |cell: &Cell| {
        let keys: Vec<_> = cell.design.grid.iter().map(|(key, _)| key.as_str()).collect();
        format!("{}[{}]", cell.design.arm, keys.join(","))
    };
    let patterns = distinct(study.cells.iter().filter(|cell| cell.name != cell.design.label).map(pattern));
    (!patterns.is_empty()).then(|| format!("Cells are named {}.", list(patterns, 8)))
}

/// What marks a table or figure of a partial report, which may be shown on its own.
pub(crate) fn partial_mark(study: &Study) -> Option<String> {
    study.cells.iter().any(|cell| study.lacks_runs(cell)).then(|| "PARTIAL: some runs are missing.".into())
}

/// The warning at the head of a partial report.
pub(crate) fn missing(study: &Study) -> Option<String> {
    let seeds = study.seeds.as_ref()?;
    let gaps = |cell: &Cell| {
        let starts = [seeds.start].into_iter().chain(cell.runs.iter().map(|run| run.seed.saturating_add(1)));
        let ends = cell.runs.iter().map(|run| run.seed).chain([seeds.end]);
        starts.zip(ends).filter(|(start, end)| start < end).collect::<Vec<_>>()
    };
    let (mut absent, mut parts) = (0.0, Vec::new());
    for cell in &study.cells {
        let gaps = gaps(cell);
        let lacking: u64 = gaps.iter().map(|(start, end)| end - start).sum();
        let shown =
            gaps.iter().take(4).map(|&(a, b)| if a + 1 == b { a.to_string() } else { format!("{a} to {}", b - 1) });
        let shown = shown.chain((gaps.len() > 4).then(|| "...".into())).collect::<Vec<_>>().join(", ");
        absent += lacking as f64;
        parts.extend(
            (lacking > 0).then(|| format!("{} of {} ({shown})", count(lacking as usize, "seed"), name(study, cell))),
        );
    }
    let planned = seeds.end.saturating_sub(seeds.start) as f64 * study.cells.len() as f64;
    (!parts.is_empty()).then(|| {
        format!(
            "PARTIAL REPORT: {} of {} runs are missing: {}. The runs that finish first tend to be the lucky ones, so \
             these results may flatter.",
            grouped(absent, 0),
            grouped(planned, 0),
            list(parts, 8),
        )
    })
}

/// The result of each arm, where there is nothing to compare it with.
pub(super) fn lone_arms(analysis: &Analysis) -> Vec<String> {
    let measure = analysis.study.measure;
    let sentence = |arm: &Arm| {
        let summary = arm.summary(measure)?;
        let (format, runs) = (Format::of(measure, [summary.mean]), count(summary.runs, "run"));
        let (mean, interval) = (format.number(summary.mean.value), format.interval(summary.mean));
        let name = name(analysis.study, arm.cell);
        Some(format!("Over {runs} of {name}, the mean {} is {mean}{interval}.", measure.words()))
    };
    let sentences: Vec<_> = analysis.arms.iter().filter_map(sentence).take(10).collect();
    if sentences.is_empty() { Vec::new() } else { vec![sentences.join(" ")] }
}

pub(super) fn all(analysis: &Analysis) -> Vec<String> {
    let mut paragraphs: Vec<_> = [pooled(analysis), failures(analysis), runaways(analysis.study), idle(analysis)]
        .into_iter()
        .flatten()
        .collect();
    paragraphs.extend(analysis.environments().filter_map(|arms| staying_solved(analysis, arms)));
    for arm in &analysis.arms {
        paragraphs.extend(arm.checks.iter().map(|check| published(analysis, arm, check)));
    }
    paragraphs
}

fn pooled(analysis: &Analysis) -> Option<String> {
    let Some(pooled) = &analysis.pooled else {
        let unbounded = analysis.arms.iter().all(|arm| arm.cell.design.score_bounds.is_none());
        let reason = "Scores are not pooled across environments, since these have no score bounds.";
        return (analysis.has_several_environments() && unbounded).then(|| reason.into());
    };
    let first = &pooled.arms[0];
    let best =
        pooled.arms.iter().rev().max_by(|a, b| a.interquartile_mean.value.total_cmp(&b.interquartile_mean.value))?;
    let format = Format::fitting([first.interquartile_mean, best.interquartile_mean]);
    let mut text = format!(
        "Across {}, the interquartile mean of the normalised {} is {} for {}",
        list(pooled.environments.iter().copied(), 4),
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
    Some(text + ".")
}

/// Divergence, and medians that were not reached.
fn failures(analysis: &Analysis) -> Option<String> {
    let study = analysis.study;
    let diverged = study.cells.iter().filter(|cell| cell.diverged() > 0);
    let diverged: Vec<_> = diverged
        .map(|cell| format!("{} of {} runs of {}", cell.diverged(), cell.runs.len(), name(study, cell)))
        .collect();
    let slow = analysis.arms.iter().filter(|arm| arm.summary(study.measure).is_some_and(|found| found.median_censored));
    let slow: Vec<_> = slow.map(|arm| name(study, arm.cell)).collect();
    let mut sentences = Vec::new();
    if !diverged.is_empty() {
        sentences.push(format!("Diverged, and kept in every count: {}.", list(diverged, 4)));
    }
    if !slow.is_empty() {
        sentences.push(format!(
            "The median was not reached for {}: half the runs or more never solved, so the mean understates the time.",
            list(slow, 4)
        ));
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

/// Values can run away for a whole run and still stay finite, which is not marked as divergence.
fn runaways(study: &Study) -> Option<String> {
    const TIMES_ANY_RETURN: f32 = 1000.0;
    let part = |cell: &Cell| {
        let returns = cell.runs.iter().flat_map(|run| &run.level).filter(|_| cell.design.level == Level::Return);
        let limit = TIMES_ANY_RETURN * returns.fold(1.0, |largest, level| level.abs().max(largest));
        let ran_away = |run: &&Run| run.diverged != Some(true) && run.largest_value.iter().any(|&value| value > limit);
        let runs = cell.runs.iter().filter(ran_away).count();
        (runs > 0).then(|| format!("{runs} of {} runs of {}", cell.runs.len(), name(study, cell)))
    };
    let parts: Vec<_> = study.cells.iter().filter_map(part).collect();
    (!parts.is_empty()).then(|| {
        format!(
            "Action values blew up, to over {TIMES_ANY_RETURN} times any return, in {}; see largest-value.png.",
            list(parts, 4)
        )
    })
}

/// Environments in which every arm ends within a twentieth of the way from poor to ideal.
fn idle(analysis: &Analysis) -> Option<String> {
    let stays_poor = |arm: &Arm| match (arm.cell.design.score_bounds, arm.summary(Measure::FinalReturn)) {
        (Some([poor, ideal]), Some(found)) => (found.mean.value - poor) / (ideal - poor) < 0.05,
        _ => false,
    };
    let envs: Vec<_> =
        analysis.environments().filter(|arms| arms.iter().all(stays_poor)).map(|arms| arms[0].env()).collect();
    (!envs.is_empty()).then(|| {
        format!("On {}, no arm ends much above random play, so differences say little; try a larger budget or other settings.", list(envs, 4))
    })
}

fn staying_solved(analysis: &Analysis, arms: &[Arm]) -> Option<String> {
    let shares =
        arms.iter().filter_map(|arm| Some((arm.cell.name.as_str(), arm.summary(Measure::SuccessAfterSolving)?.mean)));
    let mut shares: Vec<_> = shares.collect();
    shares.sort_by(|a, b| a.1.value.total_cmp(&b.1.value));
    let describe = |&(label, share): &(&str, _)| format!("{} for {label}", Format::PERCENT.estimate(share));
    let (lowest, highest) = (shares.first()?, shares.last()?);
    let answer = match (lowest.1.value >= 0.95, highest.1.value >= 0.95) {
        (true, _) => "Solved runs stay solved",
        (false, true) => "Solved runs stay solved in some arms only",
        (false, false) => "Solved runs do not always stay solved",
    };
    let figures = match shares.len() {
        ..=3 => format!("is {}", list(shares.iter().map(describe), 3)),
        _ => format!("ranges from {} to {}", describe(lowest), describe(highest)),
    };
    let place = place(analysis, arms[0].env());
    Some(format!("{place}{answer}: among the runs that solved, the share of later episodes that succeed {figures}."))
}

fn published(analysis: &Analysis, arm: &Arm, check: &Check) -> String {
    let (published, range) = (check.published, check.placement.range);
    let format = Format::of(check.measure, [qsweep_stats::Estimate { value: published.mean, interval: Some(range) }]);
    let format = format.separating(published.mean, &range);
    // Fewer runs than this cannot show where the outer 2.5% begin.
    let few = !check.is_consistent() && arm.cell.runs.len() < 40;
    let doubt = if few { " With so few runs of our own, that range is probably too narrow." } else { "" };
    let (theirs, ours) = match published.runs {
        ..=1 => ("one run".into(), "single runs".into()),
        runs => (format!("mean of {runs} runs"), format!("means of {runs} runs")),
    };
    format!(
        "The published {} {} ({theirs}; {}) is {} with {}: it lies at percentile {:.0} of our {ours}, 95% of which \
         fall between {} and {}.{doubt}",
        format.number(published.mean),
        check.measure.words(),
        published.source,
        if check.is_consistent() { "consistent" } else { "not consistent" },
        name(analysis.study, arm.cell),
        100.0 * check.placement.share_below,
        format.number(range[0]),
        format.number(range[1]),
    )
}
