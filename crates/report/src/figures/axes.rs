//! The vertical axes of curves, which turn logarithmic where the data call for it.

use qsweep_chart::Axis;
use qsweep_core::Level;

fn typical_size(values: &[f64]) -> f64 {
    let mut sizes: Vec<_> = values.iter().map(|value| value.abs()).filter(|size| size.is_finite()).collect();
    if sizes.is_empty() { 0.0 } else { qsweep_stats::quantile(&mut sizes, 0.5) }
}

/// Logarithmic where the `start` of training dwarfs the rest, as in a maze or on a cliff.
pub(super) fn level_axis(level: Level, start: f64, centres: &[f64], all: &[f64]) -> Axis {
    let label = if level == Level::Length { "Episode length" } else { "Return" };
    let typical = typical_size(centres);
    let [low, high] = centres.iter().fold([f64::MAX, f64::MIN], |[low, high], &at| [low.min(at), high.max(at)]);
    // The wide interval of a few runs must not squeeze the curves themselves.
    let near = all.iter().map(|value| value.max(low - 0.25 * (high - low)).min(high + 0.25 * (high - low)));
    if typical > 0.0 && start > 6.0 * typical {
        let smallest = low.abs().min(high.abs()) / 2.0;
        let same_side = |value: &f64| low * high <= 0.0 || value * low.signum() >= smallest;
        return Axis::logarithmic(label, &near.filter(same_side).collect::<Vec<_>>(), 0.5);
    }
    Axis::linear(label, near)
}

pub(super) fn loss_axis(values: &[f64]) -> Axis {
    Axis::logarithmic("TD loss", values, 0.1)
}

/// Logarithmic where some values blow up.
pub(super) fn value_axis(values: &[f64]) -> Axis {
    let label = "Largest action value";
    let typical = typical_size(values);
    let finite = || values.iter().map(|value| value.abs()).filter(|size| size.is_finite());
    let blows_up = finite().any(|size| size > 30.0 * typical || size > 1e5);
    if blows_up { Axis::logarithmic(label, values, 0.75) } else { Axis::linear(label, values.iter().copied()) }
}
