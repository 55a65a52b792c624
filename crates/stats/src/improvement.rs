//! The probability of improvement (Agarwal et al., 2021).

use rayon::prelude::*;

use crate::random::Draws;
use crate::{Estimate, RESAMPLES, sorted};

/// For each column, the chance that a run of `arm` exceeds an independent run of `baseline`, ties
/// counting half. Columns of equal length share their random draws.
pub fn probabilities_of_improvement(arm: &[&[f64]], baseline: &[&[f64]]) -> Vec<Estimate> {
    let pairs: Vec<_> = arm.iter().zip(baseline).collect();
    let mut estimates = Vec::with_capacity(pairs.len());
    for group in pairs.chunk_by(|a, b| (a.0.len(), a.1.len()) == (b.0.len(), b.1.len())) {
        let (n, m) = (group[0].0.len(), group[0].1.len());
        let rankings: Vec<_> = group.iter().map(|(arm, baseline)| rank(arm, baseline)).collect();
        let shares = |ours: &[u32], theirs: &[u32]| -> Vec<f64> {
            rankings.iter().map(|ties| half_wins(ties, ours, theirs) as f64 / (2.0 * n as f64 * m as f64)).collect()
        };
        let each_once = || ((0..=n as u32).collect::<Vec<_>>(), (0..=m as u32).collect::<Vec<_>>());
        let resample = |(ours, theirs): &mut (Vec<u32>, Vec<u32>), index| {
            Draws::new(0, index).running_totals(ours);
            Draws::new(1, index).running_totals(theirs);
            shares(ours, theirs)
        };
        let resamples: Vec<_> = (0..RESAMPLES).into_par_iter().map_init(each_once, resample).collect();
        let (ours, theirs) = each_once();
        estimates.extend(shares(&ours, &theirs).into_iter().enumerate().map(|(column, value)| {
            Estimate::from_resamples(value, n.min(m), resamples.iter().map(|shares| shares[column]).collect())
        }));
    }
    estimates
}

/// Neighbours in the sorted arm that beat, and tie with, the same runs of the baseline.
struct Tie {
    /// The rank after the last of them.
    end: u32,
    /// The baseline's runs below them, and those not above them.
    beaten: [u32; 2],
}

fn rank(arm: &[f64], baseline: &[f64]) -> Vec<Tie> {
    let (mut ties, baseline): (Vec<Tie>, _) = (Vec::new(), sorted(baseline));
    for (value, end) in sorted(arm).into_iter().zip(1..) {
        let beaten = [baseline.partition_point(|&b| b < value), baseline.partition_point(|&b| b <= value)];
        let beaten = beaten.map(|count| count as u32);
        ties.pop_if(|last| last.beaten == beaten);
        ties.push(Tie { end, beaten });
    }
    ties
}

/// Twice Mann and Whitney's U, from each side's running totals of draws by rank.
fn half_wins(ties: &[Tie], ours: &[u32], theirs: &[u32]) -> u64 {
    let (mut halves, mut before) = (0, 0);
    for &Tie { end, beaten: [below, not_above] } in ties {
        let total = ours[end as usize];
        halves += u64::from(total - before) * u64::from(theirs[below as usize] + theirs[not_above as usize]);
        before = total;
    }
    halves
}
