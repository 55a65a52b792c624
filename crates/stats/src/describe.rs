//! Statistics of a sample, without their uncertainty.

/// The arithmetic mean; exact for a constant sample.
pub fn mean(values: &[f64]) -> f64 {
    if is_constant(values) { values[0] } else { values.iter().sum::<f64>() / values.len() as f64 }
}

/// Whether all the values are the same.
pub fn is_constant(values: &[f64]) -> bool {
    values.first().is_some_and(|first| values.iter().all(|value| value == first))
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
