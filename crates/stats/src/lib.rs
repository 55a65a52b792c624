//! Statistics over slices of numbers, one number per run.
//!
//! Intervals are 95% percentile bootstraps of whole runs. Every resample has a random stream of its
//! own, fixed by its number alone, so a result depends on nothing but its sample: not on the thread
//! count, the platform, or what else was computed.

mod bootstrap;
mod describe;
mod improvement;
mod pooled;
mod random;
mod significance;
mod student;

pub use bootstrap::{Pairing, Placement, RESAMPLES, mean_differences, means, median, place_among_means};
pub use describe::{interquartile_mean, mean, quantile, sorted, student_mean, wilson};
pub use improvement::probabilities_of_improvement;
pub use pooled::{performance_profile, pooled_interquartile_mean};
pub use significance::{Evidence, holm};

/// A statistic with its uncertainty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The statistic of the sample.
    pub value: f64,
    /// Its 95% interval; a single run gives none.
    pub interval: Option<[f64; 2]>,
}

impl Estimate {
    /// Whether there is an interval, and it lies on one side of zero.
    pub fn excludes_zero(&self) -> bool {
        self.interval.is_some_and(|[low, high]| low > 0.0 || high < 0.0)
    }

    /// `value` with the central 95% of its resamples, if the smallest sample has two `runs` or more.
    fn from_resamples(value: f64, runs: usize, mut resamples: Vec<f64>) -> Self {
        Self { value, interval: (runs > 1).then(|| [0.025, 0.975].map(|share| quantile(&mut resamples, share))) }
    }
}
