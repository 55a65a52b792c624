//! Whether a difference is more than chance.
//!
//! Verdicts rest on t-tests, not on the bootstrap: a correction for many comparisons reaches far into
//! the tails, where percentile intervals are too narrow, most of all with few runs.

use crate::describe::{mean, variance_of_mean};
use crate::{Pairing, student};

/// What two samples say about the difference of their means.
#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    /// Two-sided, from the paired t-test or Welch's; 1 if a sample has a single run.
    pub p_value: f64,
    /// The standard deviation of the difference between two single runs, over the mean difference.
    noise_ratio: f64,
    runs: usize,
}

impl Evidence {
    /// Tests `arm` against `baseline`.
    pub fn new(arm: &[f64], baseline: &[f64], pairing: Pairing) -> Self {
        let (n, m, runs) = (arm.len() as f64, baseline.len() as f64, arm.len().min(baseline.len()));
        let difference = mean(arm) - mean(baseline);
        if runs < 2 || difference == 0.0 {
            return Self { p_value: 1.0, noise_ratio: f64::INFINITY, runs };
        }
        let (variance, freedom, spread) = match pairing {
            Pairing::Paired => {
                let variance = variance_of_mean(&crate::bootstrap::subtract(arm, baseline));
                (variance, n - 1.0, variance * n)
            }
            Pairing::Unpaired => {
                let (a, b) = (variance_of_mean(arm), variance_of_mean(baseline));
                ((a + b), (a + b) * (a + b) / (a * a / (n - 1.0) + b * b / (m - 1.0)), a * n + b * m)
            }
        };
        // Without any spread t is infinite; the exact permutation test still knows how few the runs are.
        let p_value = match pairing {
            _ if variance > 0.0 => student::two_sided_tail(difference / variance.sqrt(), freedom),
            Pairing::Paired => libm::exp2(1.0 - n),
            Pairing::Unpaired => {
                2.0 * libm::exp(libm::lgamma(n + 1.0) + libm::lgamma(m + 1.0) - libm::lgamma(n + m + 1.0))
            }
        };
        Self { p_value, noise_ratio: spread.sqrt() / difference.abs(), runs }
    }

    /// About how many runs an arm would show a true difference of the observed size four times in five,
    /// as one of `comparisons`. `None` if no difference was observed, or with a single run.
    pub fn runs_to_settle(&self, comparisons: usize) -> Option<f64> {
        let level = 0.05 / comparisons as f64;
        let (critical, power) = (student::critical_value(level, 1e4), student::critical_value(0.4, 1e4));
        let root = (critical + power) * self.noise_ratio;
        // The second term is Guenther's allowance for estimating the spread.
        let runs = root * root + critical * critical / 2.0;
        let fewest = (1.0 - libm::log2(level)).max(self.runs as f64 + 1.0);
        runs.is_finite().then(|| runs.max(fewest).ceil())
    }
}

/// Holm's adjusted p-values: calling those under 0.05 real errs in at most 5% of studies.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let (mut adjusted, mut largest) = (vec![1.0; p_values.len()], 0.0_f64);
    for (rank, &index) in order.iter().enumerate() {
        largest = largest.max((p_values[index] * (order.len() - rank) as f64).min(1.0));
        adjusted[index] = largest;
    }
    adjusted
}
