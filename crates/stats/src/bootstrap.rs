//! Percentile bootstraps of means and medians. Samples must not be empty.

use rayon::prelude::*;

use crate::Estimate;
use crate::describe::{is_constant, mean, quantile, sorted};
use crate::random::Draws;

/// The resamples behind every bootstrap interval.
pub const RESAMPLES: usize = 5000;

/// How many columns share one pass of random draws: a cache line of them.
const LANES: usize = 8;

/// Whether two samples belong together run by run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairing {
    /// The samples are equally long, and the runs at one index share a seed.
    Paired,
    /// The samples are independent.
    Unpaired,
}

/// The mean of each column. Asking for several equally long columns at once costs little more than
/// asking for one, and gives the same results.
pub fn means(columns: &[&[f64]]) -> Vec<Estimate> {
    let estimate = |(column, means): (&&[f64], _)| Estimate::from_resamples(mean(column), column.len(), means);
    columns.iter().zip(resampled_means(columns, 0)).map(estimate).collect()
}

/// The mean of each of `arm`'s columns minus that of the same column of `baseline`.
pub fn mean_differences(arm: &[&[f64]], baseline: &[&[f64]], pairing: Pairing) -> Vec<Estimate> {
    let pairs = arm.iter().zip(baseline);
    let resamples = match pairing {
        Pairing::Paired => {
            let differences: Vec<_> = pairs.clone().map(|(a, b)| subtract(a, b)).collect();
            resampled_means(&differences.iter().map(Vec::as_slice).collect::<Vec<_>>(), 0)
        }
        Pairing::Unpaired => {
            resampled_means(arm, 0).iter().zip(resampled_means(baseline, 1)).map(|(a, b)| subtract(a, &b)).collect()
        }
    };
    let estimates = pairs.zip(resamples);
    estimates.map(|((a, b), means)| Estimate::from_resamples(mean(a) - mean(b), a.len().min(b.len()), means)).collect()
}

pub(crate) fn subtract(left: &[f64], right: &[f64]) -> Vec<f64> {
    left.iter().zip(right).map(|(a, b)| a - b).collect()
}

fn resampled_means(columns: &[&[f64]], sample: usize) -> Vec<Vec<f64>> {
    let mut means = Vec::with_capacity(columns.len());
    for group in columns.chunk_by(|a, b| a.len() == b.len()).flat_map(|equal| equal.chunks(LANES)) {
        let size = group[0].len();
        let row = |run: usize| Row(std::array::from_fn(|lane| group.get(lane).map_or(0.0, |column| column[run])));
        let rows: Vec<Row> = (0..size).map(row).collect();
        let sums: Vec<_> = (0..RESAMPLES).into_par_iter().map(|index| sum(&rows, Draws::new(sample, index))).collect();
        means.extend(group.iter().enumerate().map(|(lane, column)| match is_constant(column) {
            true => vec![column[0]; RESAMPLES],
            false => sums.iter().map(|sums| sums[lane] / size as f64).collect(),
        }));
    }
    means
}

#[repr(align(64))]
struct Row([f64; LANES]);

fn sum(rows: &[Row], mut draws: Draws) -> [f64; LANES] {
    let mut sums = [0.0; LANES];
    draws.resample(rows.len(), |run| sums.iter_mut().zip(&rows[run].0).for_each(|(sum, value)| *sum += value));
    sums
}

/// The median.
pub fn median(values: &[f64]) -> Estimate {
    let (mut values, size) = (sorted(values), values.len());
    // A resample's median needs only its two middle draws. Sorted uniform draws are ratios of sums of
    // exponentials, so those two can be drawn directly, whatever the size.
    let resample = |index| {
        let mut draws = Draws::new(0, index);
        let lower = draws.gamma(size.div_ceil(2));
        let upper = lower + draws.gamma(1 - size % 2);
        let total = upper + draws.gamma(size.div_ceil(2));
        let at = |sum: f64| values[((sum / total * size as f64) as usize).min(size - 1)];
        at(lower).midpoint(at(upper))
    };
    let resamples = (0..RESAMPLES).map(resample).collect();
    Estimate::from_resamples(quantile(&mut values, 0.5), size, resamples)
}

/// Where someone else's mean lies among means of equally many of our runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    /// The share of our means below theirs, ties counting half.
    pub share_below: f64,
    /// The central 95% of our means.
    pub range: [f64; 2],
}

/// Places `their_mean`, a mean of `their_runs` runs, among means of that many of `ours`.
///
/// Each mean is drawn from a fresh resample of `ours`, so the range allows for our own sampling error.
pub fn place_among_means(ours: &[f64], their_mean: f64, their_runs: usize) -> Placement {
    let draw_mean = |index| {
        let mut draws = Draws::new(0, index);
        let mut draw = || ours[Draws::new(1 + draws.below(ours.len()), index).below(ours.len())];
        mean(&(0..their_runs).map(|_| draw()).collect::<Vec<_>>())
    };
    let mut means: Vec<f64> =
        if their_runs > 1 { (0..RESAMPLES).into_par_iter().map(draw_mean).collect() } else { ours.to_vec() };
    let halves: usize =
        means.iter().map(|&ours| usize::from(ours < their_mean) + usize::from(ours <= their_mean)).sum();
    // A fresh run is as likely to fall into each of the n + 1 gaps that n runs leave.
    let count = means.len() as f64;
    let tail = ((0.025 * (count + 1.0) - 1.0) / (count - 1.0)).max(0.0);
    Placement {
        share_below: halves as f64 / (2 * means.len()) as f64,
        range: [tail, 1.0 - tail].map(|share| quantile(&mut means, share)),
    }
}
