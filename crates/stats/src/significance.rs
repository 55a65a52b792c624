//! Whether a difference is more than chance.

use crate::interval::Uncertainty;
use crate::{Estimate, Looks, MISS, Pairing, student};

/// What two samples say about the difference of their means.
#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    /// Two-sided, from the paired t-test or Welch's; 1 if a sample has a single run.
    pub p_value: f64,
    /// The variance that one run an arm would give the difference, over the square of the difference.
    relative_variance: f64,
    runs: usize,
}

impl Evidence {
    /// Tests `arm` against `baseline`.
    pub fn new(arm: &[f64], baseline: &[f64], pairing: Pairing) -> Self {
        let runs = arm.len().min(baseline.len());
        let difference = Uncertainty::of_difference(arm, baseline, pairing);
        if runs < 2 || difference.value == 0.0 {
            return Self { p_value: 1.0, relative_variance: f64::INFINITY, runs };
        }
        let n = arm.len() as f64;
        let m = baseline.len() as f64;
        // Without any spread t is infinite; the exact permutation test still knows how few the runs are.
        let p_value = match pairing {
            _ if difference.variance > 0.0 => {
                student::two_sided_tail(difference.value / difference.variance.sqrt(), difference.freedom)
            }
            Pairing::Paired => libm::exp2(1.0 - n),
            Pairing::Unpaired => {
                2.0 * libm::exp(libm::lgamma(n + 1.0) + libm::lgamma(m + 1.0) - libm::lgamma(n + m + 1.0))
            }
        };
        let relative_variance = difference.variance * runs as f64 / (difference.value * difference.value);
        Self { p_value, relative_variance, runs }
    }

    /// About how many runs an arm a study with [`Looks`] must allow, to show a true difference of the observed size
    /// four times in five as one of `comparisons`. `None` if no difference was observed, or with a single run.
    pub fn runs_to_settle(&self, comparisons: usize) -> Option<f64> {
        let needed = |looks: usize| {
            let level = MISS / (comparisons * looks) as f64;
            let critical = student::normal_critical_value(level);
            let power = student::normal_critical_value(0.4);
            // The second term is Guenther's allowance for estimating the spread.
            let runs = (critical + power).powi(2) * self.relative_variance + critical * critical / 2.0;
            runs.max(1.0 - libm::log2(level)).max(self.runs as f64 + 1.0).ceil()
        };
        // More runs mean more looks, which need more runs; this settles within a few turns.
        let runs = (0..4).fold(needed(1), |runs, _| needed(Looks::up_to(runs as u64).counts().len()));
        runs.is_finite().then_some(runs)
    }
}

/// What a comparison shows about the arm's mean against the baseline's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It is clearly higher.
    Higher,
    /// It is clearly lower.
    Lower,
    /// It is clearly within the margin.
    Equivalent,
    /// None of these.
    Unclear,
}

impl Verdict {
    /// `adjusted_p` allows for the other comparisons and for the looks. An interval inside the margin is
    /// equivalent even if it leaves out zero: the difference is real, but too small to matter.
    pub fn new(difference: Estimate, adjusted_p: f64, margin: Option<f64>) -> Self {
        let is_inside = |(margin, [low, high]): (f64, [f64; 2])| -margin < low && high < margin;
        if margin.zip(difference.interval).is_some_and(is_inside) {
            return Self::Equivalent;
        }
        let may_be_zero = difference.interval.is_some() && !difference.excludes_zero();
        if may_be_zero || adjusted_p >= MISS {
            Self::Unclear
        } else if difference.value > 0.0 {
            Self::Higher
        } else {
            Self::Lower
        }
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
