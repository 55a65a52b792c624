//! Statistics that need no resampling. Samples must not be empty.

use crate::{Estimate, student};

/// The arithmetic mean; exact for a constant sample.
pub fn mean(values: &[f64]) -> f64 {
    if is_constant(values) { values[0] } else { values.iter().sum::<f64>() / values.len() as f64 }
}

pub(crate) fn is_constant(values: &[f64]) -> bool {
    values.first().is_some_and(|first| values.iter().all(|value| value == first))
}

/// The squared standard error of the mean.
pub(crate) fn variance_of_mean(values: &[f64]) -> f64 {
    let (centre, count) = (mean(values), values.len() as f64);
    values.iter().map(|value| (value - centre) * (value - centre)).sum::<f64>() / (count - 1.0) / count
}

/// A copy in ascending order.
pub fn sorted(values: &[f64]) -> Vec<f64> {
    let mut copy = values.to_vec();
    copy.sort_unstable_by(f64::total_cmp);
    copy
}

/// The quantile with NumPy's default interpolation. It reorders `values`, which may be infinite.
pub fn quantile(values: &mut [f64], share: f64) -> f64 {
    let rank = share * (values.len() - 1) as f64;
    let (_, &mut below, rest) = values.select_nth_unstable_by(rank as usize, f64::total_cmp);
    if rank.fract() == 0.0 || below.is_infinite() {
        return below;
    }
    let above = rest.iter().copied().fold(f64::INFINITY, f64::min);
    below + (above - below) * rank.fract()
}

/// The mean without the lowest and the highest quarter, as SciPy's `trim_mean(values, 0.25)`.
pub fn interquartile_mean(values: &[f64]) -> f64 {
    let cut = values.len() / 4;
    mean(&sorted(values)[cut..values.len() - cut])
}

/// The mean with Student's interval: for the many points of a curve, where a bootstrap would be slow.
pub fn student_mean(values: &[f64]) -> Estimate {
    let value = mean(values);
    let interval = (values.len() > 1).then(|| {
        let margin = student::critical_value(0.05, values.len() as f64 - 1.0) * variance_of_mean(values).sqrt();
        [value - margin, value + margin]
    });
    Estimate { value, interval }
}

/// The share of successes with Wilson's score interval, which stays honest at 0% and 100%.
pub fn wilson(successes: usize, trials: usize) -> Estimate {
    const Z: f64 = 1.959_963_984_540_054;
    let (count, value) = (trials as f64, successes as f64 / trials as f64);
    let centre = (successes as f64 + Z * Z / 2.0) / (count + Z * Z);
    let margin = Z * (count * value * (1.0 - value) + Z * Z / 4.0).sqrt() / (count + Z * Z);
    let low = if successes == 0 { 0.0 } else { centre - margin };
    let high = if successes == trials { 1.0 } else { centre + margin };
    Estimate { value, interval: (trials > 1).then_some([low, high]) }
}
