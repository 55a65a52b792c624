//! Scores across environments, as Agarwal et al. (2021) define them and rliable computes them. A
//! stratum holds one environment's normalised scores, and is resampled apart from the others.

use rayon::prelude::*;

use crate::random::Draws;
use crate::{Estimate, interquartile_mean, quantile, student};

/// The resamples behind an interval. A pool of many runs gets fewer, since its interval is narrow anyway.
const RESAMPLES: std::ops::RangeInclusive<usize> = 400..=5000;
const MOST_DRAWS: usize = 20_000_000;

/// The interquartile mean of all scores. Each stratum weighs the same, however many runs it has.
pub fn pooled_interquartile_mean(strata: &[&[f64]], miss: f64) -> Estimate {
    let pool = Pool::new(strata);
    let equal_sizes = strata.iter().all(|stratum| stratum.len() == strata[0].len());
    // SciPy trims whole runs, which is defined only where they all weigh the same.
    let cut = if equal_sizes { (pool.scores.len() / 4) as f64 / pool.scores.len() as f64 } else { 0.25 };
    let statistic = |weights: &[f64]| {
        let (mut reached, mut sum) = (0.0_f64, 0.0);
        for (score, weight) in pool.scores.iter().zip(weights) {
            let before = reached.clamp(cut, 1.0 - cut);
            reached += weight;
            sum += score * (reached.clamp(cut, 1.0 - cut) - before);
        }
        (sum / (1.0 - 2.0 * cut)).max(pool.scores[0]).min(pool.scores[pool.scores.len() - 1])
    };
    let value = if equal_sizes { interquartile_mean(&pool.scores) } else { statistic(&pool.weights(None)) };
    pool.estimate(value, pool.resamples(statistic), miss)
}

/// For each of the ascending `thresholds`, the share of runs above it, averaged over the strata.
pub fn performance_profile(strata: &[&[f64]], thresholds: &[f64], miss: f64) -> Vec<Estimate> {
    let pool = Pool::new(strata);
    let starts: Vec<_> = thresholds.iter().map(|&bar| pool.scores.partition_point(|&score| score <= bar)).collect();
    let statistic = |weights: &[f64]| {
        let (mut shares, mut above, mut end) = (vec![0.0; starts.len()], 0.0, weights.len());
        for (share, &start) in shares.iter_mut().zip(&starts).rev() {
            above += weights[start..end].iter().sum::<f64>();
            (*share, end) = (if start == 0 { 1.0 } else { above.min(1.0) }, start);
        }
        shares
    };
    let resamples = pool.resamples(statistic);
    let estimate = |(index, value): (usize, f64)| {
        pool.estimate(value, resamples.iter().map(|shares| shares[index]).collect(), miss).limited_to([0.0, 1.0])
    };
    statistic(&pool.weights(None)).into_iter().enumerate().map(estimate).collect()
}

/// All scores in ascending order, so that a resample is just a weight for each.
struct Pool {
    scores: Vec<f64>,
    /// For each stratum, where its runs lie in `scores`.
    ranks: Vec<Vec<usize>>,
}

impl Pool {
    fn new(strata: &[&[f64]]) -> Self {
        let tagged = strata.iter().enumerate().flat_map(|(stratum, scores)| scores.iter().map(move |&s| (s, stratum)));
        let mut tagged: Vec<_> = tagged.collect();
        tagged.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut ranks = vec![Vec::new(); strata.len()];
        for (rank, &(_, stratum)) in tagged.iter().enumerate() {
            ranks[stratum].push(rank);
        }
        Self { scores: tagged.iter().map(|&(score, _)| score).collect(), ranks }
    }

    /// Percentiles of resamples lie too close together when runs are few. They are moved out from `value` by as
    /// much as Student's interval is wider than that of the bootstrap for a mean (Hesterberg, 2015).
    fn estimate(&self, value: f64, mut resamples: Vec<f64>, miss: f64) -> Estimate {
        let fewest = self.ranks.iter().map(Vec::len).min().unwrap_or(0) as f64;
        if fewest < 2.0 {
            return Estimate::bare(value);
        }
        let freedom = (self.scores.len() - self.ranks.len()) as f64;
        let widening = student::critical_value(miss, freedom) / student::normal_critical_value(crate::MISS);
        let widening = widening * (fewest / (fewest - 1.0)).sqrt();
        let [low, high] = [0.025, 0.975].map(|share| quantile(&mut resamples, share));
        // Resamples of equal scores differ by rounding alone.
        if high - low <= 1e-12 * value.abs() {
            return Estimate::bare(value);
        }
        Estimate::within(value, [low, high].map(|bound| value + widening * (bound - value)))
    }

    /// The weights of a resample, or of the sample itself. They sum to 1.
    fn weights(&self, resample: Option<usize>) -> Vec<f64> {
        let mut weights = vec![0.0; self.scores.len()];
        for (stratum, ranks) in self.ranks.iter().enumerate() {
            let weight = 1.0 / (ranks.len() * self.ranks.len()) as f64;
            let add = |run: usize| weights[ranks[run]] += weight;
            match resample {
                Some(index) => Draws::new(stratum, index).resample(ranks.len(), add),
                None => (0..ranks.len()).for_each(add),
            }
        }
        weights
    }

    fn resamples<T: Send>(&self, statistic: impl Fn(&[f64]) -> T + Sync) -> Vec<T> {
        let count = (MOST_DRAWS / self.scores.len()).clamp(*RESAMPLES.start(), *RESAMPLES.end());
        (0..count).into_par_iter().map(|index| statistic(&self.weights(Some(index)))).collect()
    }
}
