//! Student's t distribution, on `libm` so that verdicts are the same on every platform.

use libm::{exp, lgamma, log, log1p};

/// The chance of a statistic at least as far from zero as `t`.
pub(crate) fn two_sided_tail(t: f64, freedom: f64) -> f64 {
    incomplete_beta(freedom / (freedom + t * t), freedom / 2.0, 0.5)
}

/// The positive `t` whose two-sided tail is `tail`.
pub(crate) fn critical_value(tail: f64, freedom: f64) -> f64 {
    let log_peak = lgamma((freedom + 1.0) / 2.0) - lgamma(freedom / 2.0) - 0.5 * log(freedom * std::f64::consts::PI);
    // The tail is convex, so Newton's steps from zero rise to the root and never overshoot.
    let mut t = 0.0;
    for _ in 0..100 {
        let density = exp(log_peak - (freedom + 1.0) / 2.0 * log1p(t * t / freedom));
        let step = (two_sided_tail(t, freedom) - tail) / (2.0 * density);
        t += step;
        if step < 1e-7 * t {
            break;
        }
    }
    t
}

/// The same for the normal distribution.
pub(crate) fn normal_critical_value(tail: f64) -> f64 {
    let mut z: f64 = 0.0;
    for _ in 0..100 {
        let density = exp(-z * z / 2.0) / std::f64::consts::TAU.sqrt();
        let step = (libm::erfc(z / std::f64::consts::SQRT_2) - tail) / (2.0 * density);
        z += step;
        if step < 1e-10 {
            break;
        }
    }
    z
}

/// The regularised incomplete beta function, by its continued fraction (DLMF 8.17.22).
pub(crate) fn incomplete_beta(x: f64, a: f64, b: f64) -> f64 {
    if x > (a + 1.0) / (a + b + 2.0) {
        return 1.0 - incomplete_beta(1.0 - x, b, a);
    }
    let (mut fraction, mut upper, mut lower) = (1.0, 1.0, 0.0);
    for index in 1..2000 {
        let m = f64::from(index / 2);
        let term = if index % 2 == 0 {
            m * (b - m) * x / ((a + 2.0 * m - 1.0) * (a + 2.0 * m))
        } else {
            -(a + m) * (a + b + m) * x / ((a + 2.0 * m) * (a + 2.0 * m + 1.0))
        };
        lower = 1.0 / (1.0 + term * lower);
        upper = 1.0 + term / upper;
        fraction *= upper * lower;
        if (upper * lower - 1.0).abs() < 1e-14 {
            break;
        }
    }
    exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b)) / (a * fraction)
}
