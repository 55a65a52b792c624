//! The probability of improvement (Agarwal et al., 2021).

use crate::{Estimate, sorted, student};

/// The chance that a run of `arm` exceeds an independent run of `baseline`, ties counting half.
///
/// The interval is Newcombe's (2006, method 5). Like Wilson's, it keeps its width when one arm wins every pair.
pub fn probability_of_improvement(arm: &[f64], baseline: &[f64], miss: f64) -> Estimate {
    let baseline = sorted(baseline);
    let mut beaten = 0;
    let mut beaten_or_tied = 0;
    let mut half_wins = 0;
    for value in sorted(arm) {
        beaten += baseline[beaten..].iter().take_while(|&&other| other < value).count();
        beaten_or_tied += baseline[beaten_or_tied..].iter().take_while(|&&other| other <= value).count();
        half_wins += (beaten + beaten_or_tied) as u64;
    }
    let pairs = arm.len() as f64 * baseline.len() as f64;
    let value = half_wins as f64 / (2.0 * pairs);
    if arm.len().min(baseline.len()) < 2 {
        return Estimate::bare(value);
    }

    let z = student::normal_critical_value(miss);
    let others = (arm.len() + baseline.len()) as f64 / 2.0 - 1.0;
    let is_plausible = |chance: f64| {
        let dependence = (1.0 - chance) / (2.0 - chance) + chance / (1.0 + chance);
        let variance = chance * (1.0 - chance) * (1.0 + others * dependence) / pairs;
        (chance - value).abs() <= z * variance.sqrt()
    };
    let bound_towards = |end: f64| {
        let halve = |(inside, outside): (f64, f64), _| match inside.midpoint(outside) {
            middle if is_plausible(middle) => (middle, outside),
            middle => (inside, middle),
        };
        (0..50).fold((value, end), halve).0
    };
    Estimate::within(value, [0.0, 1.0].map(bound_towards))
}
