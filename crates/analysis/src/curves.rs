//! A cell's curves along its budget. A point exists only where every run has one, so none is of survivors alone.

use qsweep_core::Level;
use qsweep_stats::{self as stats, Estimate};
use rayon::prelude::*;

use crate::series::Bins;
use crate::{Measure, Run, Sample, Series};

const SOLVED_BINS: usize = 100;

/// What a curve shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CurveKind {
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
    /// The median TD loss with the 5th and 95th percentiles of the runs.
    TdLoss,
    /// The same for the largest action value.
    LargestValue,
    /// The mean of a recorded number with its 95% interval.
    Recorded(String),
}

impl CurveKind {
    /// The kinds that need nothing recorded, and then those of the `recorded` names.
    pub fn all(recorded: &[String]) -> impl Iterator<Item = Self> {
        let fixed = [
            Self::Learning,
            Self::Spread,
            Self::Solved,
            Self::Success,
            Self::Evaluation,
            Self::TdLoss,
            Self::LargestValue,
        ];
        fixed.into_iter().chain(recorded.iter().cloned().map(Self::Recorded))
    }

    /// The `curve` and `statistic` columns of `curves.csv`.
    pub fn columns(&self, level: Level) -> [&str; 2] {
        let by_level = |of_return, of_length| if level == Level::Length { of_length } else { of_return };
        match self {
            Self::Learning => [by_level("return", "length"), "mean"],
            Self::Spread => [by_level("return", "length"), "median_25_75"],
            Self::Solved => ["solved", "mean"],
            Self::Success => ["success", "mean"],
            Self::Evaluation => [by_level("evaluation_return", "evaluation_length"), "mean"],
            Self::TdLoss => ["td_loss", "median_5_95"],
            Self::LargestValue => ["largest_value", "median_5_95"],
            Self::Recorded(name) if name == "success" => ["recorded_success", "mean"],
            Self::Recorded(name) => [name, "mean"],
        }
    }

    fn series<'a>(&self, run: &'a Run) -> &'a Series {
        let details = run.details();
        match self {
            Self::Learning | Self::Spread => &details.level,
            Self::Success => &details.success,
            Self::Evaluation => &details.evaluations,
            Self::TdLoss => &details.td_loss,
            Self::LargestValue => &details.largest_value,
            Self::Recorded(name) => run.recorded(name).map_or(&Series::None, |recorded| &recorded.curve),
            Self::Solved => &Series::None,
        }
    }
}

/// A line with its band.
#[derive(Clone, Debug)]
pub struct Curve {
    /// What it shows.
    pub kind: CurveKind,
    /// From the left.
    pub points: Vec<Point>,
}

/// One point of a curve.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    /// Where it lies on the horizontal axis.
    pub position: f64,
    /// Its height, with its band.
    pub level: Estimate,
}

pub(crate) fn of(sample: Sample, miss: f64) -> Vec<Curve> {
    if !sample.cell.curves.is_empty() {
        // Those curves are of all the seeds.
        return if sample.is_held_out { Vec::new() } else { sample.cell.curves.clone() };
    }
    let curve = |kind: CurveKind| {
        let points = match kind {
            CurveKind::Solved => solved(sample, miss),
            CurveKind::Spread => along(sample, &kind, |values| spread(values, 0.25)),
            CurveKind::TdLoss | CurveKind::LargestValue => along(sample, &kind, |values| spread(values, 0.05)),
            CurveKind::Success => {
                along(sample, &kind, |values| stats::mean_interval(values, miss).limited_to([0.0, 1.0]))
            }
            _ => along(sample, &kind, |values| stats::mean_interval(values, miss)),
        };
        (!points.is_empty()).then_some(Curve { kind, points })
    };
    CurveKind::all(&sample.design().recorded).filter_map(curve).collect()
}

/// The median between the quantiles that leave out `tail` on each side.
fn spread(values: &mut [f64], tail: f64) -> Estimate {
    let interval = (values.len() > 1).then(|| [tail, 1.0 - tail].map(|share| stats::quantile(values, share)));
    Estimate { value: stats::quantile(values, 0.5), interval }
}

/// The runs' values at the positions where the shortest run has its own.
fn along(sample: Sample, kind: &CurveKind, summarise: impl Fn(&mut [f64]) -> Estimate + Sync) -> Vec<Point> {
    let is_of_updates = matches!(kind, CurveKind::TdLoss | CurveKind::LargestValue);
    let having = sample.runs().filter(|run| !matches!(kind.series(run), Series::None));
    let Some(shortest) = having.min_by_key(|run| run.details().reach) else { return Vec::new() };
    let height = |run: &Run, position: f64| match kind.series(run) {
        Series::None if is_of_updates => Some(f64::NEG_INFINITY),
        Series::Points(_) if position as f32 > run.details().reach as f32 => None,
        series => series.at(position, run.span),
    };
    let point = |position: f64| {
        let mut heights: Vec<f64> = sample.runs().map(|run| height(run, position)).collect::<Option<_>>()?;
        Some(Point { position, level: summarise(&mut heights) }).filter(|point| point.level.value > f64::NEG_INFINITY)
    };
    let mut positions = kind.series(shortest).positions(shortest.span);
    positions.dedup();
    positions.into_par_iter().filter_map(point).collect()
}

fn solved(sample: Sample, miss: f64) -> Vec<Point> {
    let runs = sample.size();
    if !sample.design().solvable || runs == 0 {
        return Vec::new();
    }
    let budget = sample.design().budget;
    let times: Vec<_> = sample.runs().filter_map(|run| run.get(Measure::time_to_solve(budget))).collect();
    let times = stats::sorted(&times);
    let bins = Bins::new(budget.amount(), SOLVED_BINS);
    let point = |position| Point {
        position,
        level: stats::wilson(times.partition_point(|&time| time <= position), runs, miss),
    };
    (0..bins.count).map(|bin| point(bins.end(bin) as f64)).collect()
}
