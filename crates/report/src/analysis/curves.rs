//! A cell's curves along its budget. Every run counts at every point, stopped and diverged ones too.

use qsweep_core::Level;
use qsweep_stats::{self as stats, Estimate};

use crate::Run;
use crate::measure::Measure;
use crate::run::Bins;
use crate::study::Cell;

const SOLVED_BINS: u64 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CurveKind {
    /// The mean level with its 95% interval.
    Learning,
    /// The median level with the quartiles of the runs.
    Spread,
    /// The share solved so far with its 95% interval.
    Solved,
    /// The mean share of successes with its 95% interval.
    Success,
    /// The mean greedy level with its 95% interval.
    Evaluation,
    /// The median with the 5th and 95th percentiles of the runs, as is the next.
    TdLoss,
    LargestValue,
}

impl CurveKind {
    pub const ALL: [Self; 7] =
        [Self::Learning, Self::Spread, Self::Solved, Self::Success, Self::Evaluation, Self::TdLoss, Self::LargestValue];

    /// The `curve` and `statistic` columns of `curves.csv`.
    pub fn columns(self, level: Level) -> [&'static str; 2] {
        let by_level = |of_return, of_length| if level == Level::Length { of_length } else { of_return };
        match self {
            Self::Learning => [by_level("return", "length"), "mean"],
            Self::Spread => [by_level("return", "length"), "median_25_75"],
            Self::Solved => ["solved", "mean"],
            Self::Success => ["success", "mean"],
            Self::Evaluation => [by_level("evaluation_return", "evaluation_length"), "mean"],
            Self::TdLoss => ["td_loss", "median_5_95"],
            Self::LargestValue => ["largest_value", "median_5_95"],
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Curve {
    pub kind: CurveKind,
    pub points: Vec<Point>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Point {
    pub position: f64,
    pub level: Estimate,
}

pub(super) fn of(cell: &Cell) -> Vec<Curve> {
    if !cell.curves.is_empty() || cell.runs.is_empty() {
        return cell.curves.clone();
    }
    let curve = |kind| {
        let points = match kind {
            CurveKind::Learning => binned(cell, |run| &run.level, |values| mean(values)),
            CurveKind::Spread => binned(cell, |run| &run.level, |values| spread(values, 0.25)),
            CurveKind::Solved => solved(cell),
            CurveKind::Success => binned(cell, |run| &run.success, |values| mean(values)),
            CurveKind::Evaluation => evaluation(cell),
            CurveKind::TdLoss => binned(cell, |run| &run.td_loss, |values| spread(values, 0.05)),
            CurveKind::LargestValue => binned(cell, |run| &run.largest_value, |values| spread(values, 0.05)),
        };
        (!points.is_empty()).then_some(Curve { kind, points })
    };
    CurveKind::ALL.into_iter().filter_map(curve).collect()
}

/// The band is cut at the best and the worst run; with few runs it would reach levels that cannot occur.
fn mean(values: &[f64]) -> Estimate {
    let (least, most) = values
        .iter()
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(least, most), &value| (value.min(least), value.max(most)));
    let Estimate { value, interval } = stats::student_mean(values);
    Estimate { value, interval: interval.map(|[low, high]| [low.max(least).min(value), high.min(most).max(value)]) }
}

/// The median between the quantiles that leave out `tail` on each side.
fn spread(values: &mut [f64], tail: f64) -> Estimate {
    let interval = (values.len() > 1).then(|| [tail, 1.0 - tail].map(|share| stats::quantile(values, share)));
    Estimate { value: stats::quantile(values, 0.5), interval }
}

fn binned(cell: &Cell, curve: fn(&Run) -> &[f32], summarise: fn(&mut [f64]) -> Estimate) -> Vec<Point> {
    let count = cell.runs.iter().map(|run| curve(run).len()).max().unwrap_or(0);
    let bins = Bins::new(cell.design.budget, count as u64);
    let point = |bin| {
        let height = |run| curve(run).get(bin).map_or(f64::NEG_INFINITY, |&height| f64::from(height));
        Point { position: bins.centre(bin), level: summarise(&mut cell.runs.iter().map(height).collect::<Vec<_>>()) }
    };
    (0..bins.count).map(point).filter(|point| point.level.value > f64::NEG_INFINITY).collect()
}

fn solved(cell: &Cell) -> Vec<Point> {
    if !cell.design.solvable {
        return Vec::new();
    }
    let measure = Measure::time_to_solve(cell.design.budget);
    let times = stats::sorted(&cell.runs.iter().filter_map(|run| run.get(measure)).collect::<Vec<_>>());
    let bins = Bins::new(cell.design.budget, SOLVED_BINS);
    let point = |position: f64| Point {
        position,
        level: stats::wilson(times.partition_point(|&time| time <= position), cell.runs.len()),
    };
    (0..bins.count).map(|bin| point(bins.end(bin) as f64)).collect()
}

/// Each run's latest evaluation, at the positions where the most evaluated run had its own.
fn evaluation(cell: &Cell) -> Vec<Point> {
    let latest = |run: &Run, position: f32| {
        let past = &run.evaluations[..run.evaluations.partition_point(|&[at, _]| at <= position)];
        past.last().map(|&[_, level]| f64::from(level))
    };
    let point = |position: f32| {
        let levels = cell.runs.iter().map(|run| latest(run, position)).collect::<Option<Vec<_>>>()?;
        Some(Point { position: position.into(), level: mean(&levels) })
    };
    let fullest = cell.runs.iter().map(|run| &run.evaluations[..]).max_by_key(|points| points.len()).unwrap_or(&[]);
    let mut positions: Vec<_> = fullest.iter().map(|&[position, _]| position).collect();
    positions.push(cell.design.budget.amount() as f32);
    positions.dedup();
    positions.into_iter().filter_map(point).collect()
}
