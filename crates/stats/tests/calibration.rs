//! Whether the intervals and verdicts err as rarely as they claim, by simulation.

use qsweep_core::{Purpose, Stream};
use qsweep_stats::{Evidence, Pairing, holm, means, place_among_means};

const RUNS: usize = 100;
const TRIALS: usize = 5000;

/// A name, a map from a standard normal, and the true mean.
type Distribution = (&'static str, fn(f64) -> f64, f64);

const DISTRIBUTIONS: [Distribution; 3] = [
    ("normal", |z| z, 0.0),
    ("lognormal", |z| (0.7 * z).exp(), 1.277_621_313),
    // Half the runs at a ceiling; the mean is minus the normal density at zero.
    ("capped", |z| z.min(0.0), -0.398_942_280),
];

fn sample(stream: &mut Stream, shape: impl Fn(f64) -> f64, runs: usize) -> Vec<f64> {
    let mut normal = || (-2.0 * (1.0 - stream.unit()).ln()).sqrt() * (std::f64::consts::TAU * stream.unit()).cos();
    (0..runs).map(|_| shape(normal())).collect()
}

fn share(outcomes: impl Iterator<Item = bool>) -> f64 {
    let outcomes: Vec<_> = outcomes.collect();
    outcomes.iter().filter(|&&outcome| outcome).count() as f64 / outcomes.len() as f64
}

#[test]
fn intervals_of_the_mean_cover_the_truth() {
    let mut stream = Stream::new(0, Purpose::Dynamics);
    for (name, shape, truth) in DISTRIBUTIONS {
        let samples: Vec<_> = (0..TRIALS).map(|_| sample(&mut stream, shape, RUNS)).collect();
        let estimates = means(&samples.iter().map(Vec::as_slice).collect::<Vec<_>>());
        let covered = share(estimates.iter().map(|mean| mean.interval.is_some_and(|[a, b]| (a..=b).contains(&truth))));
        println!("{name}: covered {covered}");
        assert!((0.92..=0.97).contains(&covered), "{name}: {covered}");
    }
}

/// A verdict also needs an interval that leaves out zero, so it is false at most as often as this test.
#[test]
fn equal_arms_rarely_get_a_verdict() {
    let mut stream = Stream::new(1, Purpose::Dynamics);
    for (name, shape, _) in DISTRIBUTIONS {
        for (cells, runs) in [(2, RUNS), (20, RUNS), (2, 3)] {
            let mut trial = |pairing| {
                let baseline = sample(&mut stream, shape, runs);
                let test = |_| Evidence::new(&sample(&mut stream, shape, runs), &baseline, pairing).p_value;
                holm(&(1..cells).map(test).collect::<Vec<_>>()).iter().any(|&p| p < 0.05)
            };
            for pairing in [Pairing::Paired, Pairing::Unpaired] {
                let wrong = share((0..TRIALS).map(|_| trial(pairing)));
                println!("{name}, {cells} cells of {runs}, {pairing:?}: false verdicts {wrong}");
                assert!(wrong <= 0.065, "{name}, {cells} cells of {runs}, {pairing:?}: {wrong}");
            }
        }
    }
}

#[test]
fn the_suggested_runs_settle_a_difference_four_times_in_five() {
    let (arm, baseline): (Vec<_>, Vec<_>) = (0..20).map(|run| f64::from(run % 2) * 2.0).map(|x| (x + 0.4, x)).unzip();
    let runs = Evidence::new(&arm, &baseline, Pairing::Unpaired).runs_to_settle(1).unwrap() as usize;
    let (mut stream, spread) = (Stream::new(2, Purpose::Dynamics), (20.0_f64 / 19.0).sqrt());
    let settled = share((0..TRIALS).map(|_| {
        let [arm, baseline] = [0.4, 0.0].map(|shift| sample(&mut stream, |z| shift + spread * z, runs));
        Evidence::new(&arm, &baseline, Pairing::Unpaired).p_value < 0.05
    }));
    assert!((0.77..0.83).contains(&settled), "{runs} runs settle {settled}");
}

#[test]
fn the_range_for_a_published_mean_allows_for_both_sides_errors() {
    let ours = sample(&mut Stream::new(3, Purpose::Dynamics), |z| z, 400);
    for theirs in [10, 400] {
        let [low, high] = place_among_means(&ours, 0.0, theirs).range;
        let expected = 2.0 * 1.96 * (1.0 / theirs as f64 + 1.0 / 400.0).sqrt();
        assert!(((high - low) / expected - 1.0).abs() < 0.1, "{low} to {high}, not {expected} wide");
    }
}
