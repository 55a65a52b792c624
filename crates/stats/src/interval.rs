//! Intervals of means, differences, medians and shares.

use crate::{Estimate, is_constant, mean, quantile, student};

/// Fewer runs say next to nothing about skewness.
const FEWEST_FOR_SKEWNESS: usize = 5;

/// Whether two samples belong together run by run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairing {
    /// The samples are equally long, and the runs at one index share a seed.
    Paired,
    /// The samples are independent.
    Unpaired,
}

/// A mean or a difference of means, and how it would vary from one study to the next.
#[derive(Clone, Copy)]
pub(crate) struct Uncertainty {
    pub value: f64,
    /// Zero if the runs are all the same, and NaN for a single run.
    pub variance: f64,
    pub skewness: f64,
    pub freedom: f64,
}

impl Uncertainty {
    pub fn of_mean(values: &[f64]) -> Self {
        let value = mean(values);
        let count = values.len() as f64;
        let squares: f64 = values.iter().map(|each| (each - value) * (each - value)).sum();
        let deviation = (squares / (count - 1.0)).sqrt();
        let mut skewness = 0.0;
        if values.len() >= FEWEST_FOR_SKEWNESS && deviation > 0.0 {
            let cubes: f64 = values.iter().map(|each| (each - value) / deviation).map(|z| z * z * z).sum();
            skewness = cubes * count / ((count - 1.0) * (count - 2.0)) / count.sqrt();
        }
        Self { value, variance: deviation * deviation / count, skewness, freedom: count - 1.0 }
    }

    pub fn of_difference(arm: &[f64], baseline: &[f64], pairing: Pairing) -> Self {
        let value = mean(arm) - mean(baseline);
        if pairing == Pairing::Paired {
            let differences: Vec<f64> = arm.iter().zip(baseline).map(|(ours, theirs)| ours - theirs).collect();
            return Self { value, ..Self::of_mean(&differences) };
        }
        let parts = [arm, baseline].map(Self::of_mean);
        let variance = parts[0].variance + parts[1].variance;
        let shares = parts.map(|part| part.variance / variance);
        let skewness_from = |side: usize| parts[side].skewness * shares[side] * shares[side].sqrt();
        // Welch and Satterthwaite's degrees of freedom.
        let freedom = 1.0 / (shares[0] * shares[0] / parts[0].freedom + shares[1] * shares[1] / parts[1].freedom);
        Self { value, variance, skewness: skewness_from(0) - skewness_from(1), freedom }
    }

    /// How many standard errors the interval reaches down and up: on each side the further of Student's bound and
    /// Hall's (1992). A few skewed runs tend to miss their long tail, and Hall's bound reaches out towards it.
    pub fn reach(self, miss: f64) -> [f64; 2] {
        let critical = student::critical_value(miss, self.freedom);
        let bend = self.skewness / 3.0;
        if bend.abs() < 1e-6 {
            return [critical; 2];
        }
        let untransformed = |bound: f64| (libm::cbrt(1.0 + 3.0 * bend * (bound - bend / 2.0)) - 1.0) / bend;
        [untransformed(critical).max(critical), (-untransformed(-critical)).max(critical)]
    }

    fn estimate(self, miss: f64) -> Estimate {
        if !(self.variance > 0.0 && self.variance.is_finite()) {
            return Estimate::bare(self.value);
        }
        let error = self.variance.sqrt();
        let [down, up] = self.reach(miss);
        Estimate::within(self.value, [self.value - down * error, self.value + up * error])
    }
}

/// The mean, with Student's interval widened for skewness.
pub fn mean_interval(values: &[f64], miss: f64) -> Estimate {
    Uncertainty::of_mean(values).estimate(miss)
}

/// The mean of `arm` minus that of `baseline`, with the paired interval or Welch's, widened for skewness.
pub fn mean_difference(arm: &[f64], baseline: &[f64], pairing: Pairing, miss: f64) -> Estimate {
    Uncertainty::of_difference(arm, baseline, pairing).estimate(miss)
}

/// The median, between the two ranks that hold it for any distribution. At 95% that takes six runs.
pub fn median(values: &[f64], miss: f64) -> Estimate {
    let mut values = values.to_vec();
    let count = values.len();
    let value = quantile(&mut values, 0.5);
    let chance_of_at_most = |below: usize| student::incomplete_beta(0.5, (count - below) as f64, below as f64 + 1.0);
    let ranks: Vec<usize> = (0..count / 2).collect();
    match ranks.partition_point(|&rank| chance_of_at_most(rank) <= miss / 2.0).checked_sub(1) {
        Some(rank) if !is_constant(&values) => {
            let bounds = [rank, count - 1 - rank].map(|rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1);
            Estimate::within(value, bounds)
        }
        _ => Estimate::bare(value),
    }
}

/// The share of successes with Wilson's score interval, which stays honest at 0% and 100%.
pub fn wilson(successes: usize, trials: usize, miss: f64) -> Estimate {
    let z = student::normal_critical_value(miss);
    let count = trials as f64;
    let value = successes as f64 / count;
    let centre = (successes as f64 + z * z / 2.0) / (count + z * z);
    let margin = z * (count * value * (1.0 - value) + z * z / 4.0).sqrt() / (count + z * z);
    let low = if successes == 0 { 0.0 } else { centre - margin };
    let high = if successes == trials { 1.0 } else { centre + margin };
    Estimate { value, interval: (trials > 1).then_some([low, high]) }
}
