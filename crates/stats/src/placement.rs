//! Whether someone else's result is an ordinary draw from our runs.

use crate::interval::Uncertainty;
use crate::{MISS, sorted, student};

/// With fewer runs, a fresh one falls beyond them all more often than 1 time in 20.
const FEWEST_FOR_ONE_RUN: usize = 39;
/// Fewer runs too often miss an outcome that one run in ten has, which would move a mean.
const FEWEST_FOR_A_MEAN: usize = 30;

/// Where someone else's mean lies among means of equally many of our runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    /// The share of our means below theirs, ties counting half.
    pub share_below: f64,
    /// Where such means fall.
    pub range: [f64; 2],
    /// The runs that we need for the range to hold at least 95% of such means, if we have fewer.
    pub runs_needed: Option<usize>,
    /// `None` if theirs lies outside the range, but our runs are too few to call it inconsistent.
    pub is_consistent: Option<bool>,
}

/// Places `their_mean`, a mean of `their_runs` runs, among means of that many runs like `ours`.
pub fn place_among_means(ours: &[f64], their_mean: f64, their_runs: usize) -> Placement {
    let order = sorted(ours);
    let count = ours.len();
    let halves = order.partition_point(|&run| run < their_mean) + order.partition_point(|&run| run <= their_mean);
    let mut share_below = halves as f64 / (2 * count) as f64;
    // A fresh run is as likely to fall into each of the n + 1 gaps that n runs leave.
    let outer_gaps = (((count + 1) as f64 * MISS / 2.0) as usize).max(1);
    let mut range = [order[outer_gaps - 1], order[count - outer_gaps]];

    let our_mean = Uncertainty::of_mean(ours);
    let mut fewest = FEWEST_FOR_ONE_RUN;
    if their_runs > 1 && our_mean.variance > 0.0 {
        let ratio = count as f64 / their_runs as f64;
        let error = (our_mean.variance * (1.0 + ratio)).sqrt();
        // The formula's own error on skewed runs takes up the other half of the chance to miss.
        let miss = MISS / 2.0;
        let critical = student::critical_value(miss, our_mean.freedom);
        // Cornish and Fisher's shift of a quantile, for the skewness of their mean.
        let shift = our_mean.skewness * ratio.sqrt() * (critical * critical - 1.0) / 6.0;
        let [down, up] = our_mean.reach(miss);
        range =
            [our_mean.value - down.max(critical - shift) * error, our_mean.value + up.max(critical + shift) * error];
        let tail = student::two_sided_tail((their_mean - our_mean.value) / error, our_mean.freedom) / 2.0;
        share_below = if their_mean < our_mean.value { tail } else { 1.0 - tail };
        fewest = FEWEST_FOR_A_MEAN;
    } else if their_runs > 1 {
        // Without any spread to go by, one odd run among theirs is enough to put their mean outside.
        fewest = FEWEST_FOR_ONE_RUN.saturating_mul(their_runs);
    }
    let runs_needed = (count < fewest).then_some(fewest);
    let is_inside = (range[0]..=range[1]).contains(&their_mean);
    let is_consistent = (is_inside || runs_needed.is_none()).then_some(is_inside);
    Placement { share_below, range, runs_needed, is_consistent }
}
