//! Numbers for people: as many digits as the uncertainty supports.

use qsweep_analysis::{Estimate, Measure};
use qsweep_core::text::grouped;

/// How the numbers of one column or sentence are written.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    decimals: usize,
    percent: bool,
}

impl Format {
    pub const PERCENT: Self = Self { decimals: 1, percent: true };

    /// Shows two digits of the typical interval's width, or else four of the values.
    pub fn fitting(estimates: impl IntoIterator<Item = Estimate>) -> Self {
        let mut widths = Vec::new();
        let mut largest = 0.0_f64;
        for Estimate { value, interval } in estimates {
            widths.extend(interval.map(|[low, high]| high - low).filter(|&width| width > 1e-12 * value.abs()));
            largest = largest.max(value.abs());
        }
        let scale = if widths.is_empty() { largest / 100.0 } else { qsweep_stats::quantile(&mut widths, 0.5) };
        let decimals = if scale > 0.0 { 1.0 - libm::log10(scale).floor() } else { 0.0 };
        Self { decimals: decimals.max(f64::from(u8::from(largest < 1000.0))) as usize, percent: false }
    }

    pub fn of(measure: Measure, estimates: impl IntoIterator<Item = Estimate>) -> Self {
        if measure.is_share() { Self::PERCENT } else { Self::fitting(estimates) }
    }

    /// With enough further digits to tell `value` from each of the `others` that differs from it.
    pub fn separating(mut self, value: f64, others: &[f64]) -> Self {
        let blurs =
            |format: Self| others.iter().any(|&other| other != value && format.bare(other) == format.bare(value));
        for _ in 0..3 {
            self.decimals += usize::from(blurs(self));
        }
        self
    }

    /// Without a percent sign.
    pub fn bare(self, value: f64) -> String {
        grouped(if self.percent { 100.0 * value } else { value }, self.decimals)
    }

    pub fn number(self, value: f64) -> String {
        self.bare(value) + if self.percent { "%" } else { "" }
    }

    /// "12.3 [11.0, 13.5]".
    pub fn estimate(self, estimate: Estimate) -> String {
        self.number(estimate.value) + &self.brackets(estimate)
    }

    /// "+12.3 [11.0, 13.5]"; a difference of shares is in points.
    pub fn difference(self, estimate: Estimate) -> String {
        let sign = if estimate.value > 0.0 { "+" } else { "" };
        format!("{sign}{}{}", self.amount(estimate.value), self.brackets(estimate))
    }

    /// The size of a difference, which for shares is in points.
    pub fn amount(self, value: f64) -> String {
        self.bare(value) + if self.percent { " points" } else { "" }
    }

    fn brackets(self, estimate: Estimate) -> String {
        estimate.interval.map_or_else(String::new, |[low, high]| format!(" [{}, {}]", self.bare(low), self.bare(high)))
    }

    /// " (95% interval 11.0 to 13.5)", or nothing without an interval.
    pub fn interval(self, estimate: Estimate) -> String {
        let words = |[low, high]: [f64; 2]| format!(" (95% interval {} to {})", self.bare(low), self.bare(high));
        estimate.interval.map_or_else(String::new, words)
    }
}
