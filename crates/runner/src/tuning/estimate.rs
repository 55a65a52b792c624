//! What a candidate is probably worth, judging by its own runs and by its neighbours'.
//!
//! The best of many single runs is mostly the luckiest. Each candidate's mean is therefore drawn towards that of its
//! neighbours: far where runs are noisy and few, and hardly at all where they are not.

use qsweep_stats::mean;

use super::sampling::distance;

const NEIGHBOURS: usize = 6;
/// The most runs that the neighbours' mean may count for, and what it counts for until the noise is known.
const MOST_WEIGHT: f64 = 4.0;
const FIRST_WEIGHT: f64 = 1.0;

/// `candidates` holds the places and the scores of each; none may lack scores.
pub(super) fn worth(is_ordered: &[bool], candidates: &[(&[f64], &[f64])]) -> Vec<f64> {
    let means: Vec<f64> = candidates.iter().map(|(_, scores)| mean(scores)).collect();
    let of_neighbours = |own: usize| {
        let others = (0..candidates.len()).filter(|&other| other != own);
        let mut nearest: Vec<_> =
            others.map(|other| (distance(is_ordered, candidates[own].0, candidates[other].0), other)).collect();
        nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
        // Nearer neighbours count for more.
        let weighted =
            nearest.iter().take(NEIGHBOURS).zip(2..).map(|(&(_, other), rank)| (means[other], 1.0 / f64::from(rank)));
        let (sum, weight) = weighted.fold((0.0, 0.0), |(sum, all), (mean, weight)| (sum + weight * mean, all + weight));
        if weight > 0.0 { sum / weight } else { means[own] }
    };
    let expected: Vec<f64> = (0..candidates.len()).map(of_neighbours).collect();
    let runs = |place: usize| candidates[place].1.len() as f64;

    let squares = |place: usize| candidates[place].1.iter().map(|score| (score - means[place]).powi(2)).sum::<f64>();
    let freedom: f64 = (0..candidates.len()).map(|place| runs(place) - 1.0).sum();
    let noise = (0..candidates.len()).map(squares).sum::<f64>() / freedom;
    // How far candidates really differ from their neighbours, beyond what the noise explains.
    let surprises: Vec<f64> =
        (0..candidates.len()).map(|place| (means[place] - expected[place]).powi(2) - noise / runs(place)).collect();
    let weight = match mean(&surprises) {
        _ if freedom < 3.0 => FIRST_WEIGHT,
        signal if signal * MOST_WEIGHT > noise => noise / signal,
        _ => MOST_WEIGHT,
    };
    (0..candidates.len())
        .map(|place| (runs(place) * means[place] + weight * expected[place]) / (runs(place) + weight))
        .collect()
}
