//! Statistics over slices of numbers, one number per run. Samples must not be empty.
//!
//! Every interval takes `miss`, the chance that it may miss the truth: [`MISS`] for a 95% interval. All but those
//! across environments come from formulas, which stay honest with few runs and cost nothing with many.

mod describe;
mod improvement;
mod interval;
mod looks;
mod placement;
mod pooled;
mod random;
mod significance;
mod student;

pub use describe::{interquartile_mean, is_constant, mean, quantile, sorted};
pub use improvement::probability_of_improvement;
pub use interval::{Pairing, mean_difference, mean_interval, median, wilson};
pub use looks::Looks;
pub use placement::{Placement, place_among_means};
pub use pooled::{performance_profile, pooled_interquartile_mean};
pub use significance::{Evidence, Verdict, holm};

/// The chance that a 95% interval misses, and that a study has a false verdict.
pub const MISS: f64 = 0.05;

/// A statistic with its uncertainty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The statistic of the sample.
    pub value: f64,
    /// Its interval. A single run gives none, and neither do runs that all score the same.
    pub interval: Option<[f64; 2]>,
}

impl Estimate {
    /// A value without an interval.
    pub fn bare(value: f64) -> Self {
        Self { value, interval: None }
    }

    /// An interval without width would claim a certainty that no number of runs can give, so it is left out.
    fn within(value: f64, [low, high]: [f64; 2]) -> Self {
        Self { value, interval: (low < high).then_some([low, high]) }
    }

    /// Whether there is an interval, and it lies on one side of zero.
    pub fn excludes_zero(&self) -> bool {
        self.interval.is_some_and(|[low, high]| low > 0.0 || high < 0.0)
    }

    /// The same estimate of a quantity that cannot leave this range, such as a share.
    pub fn limited_to(self, [least, most]: [f64; 2]) -> Self {
        Self { interval: self.interval.map(|[low, high]| [low.max(least), high.min(most)]), ..self }
    }

    /// The estimate of minus the quantity.
    pub fn negated(self) -> Self {
        Self { value: -self.value, interval: self.interval.map(|[low, high]| [-high, -low]) }
    }
}
