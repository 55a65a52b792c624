//! Whether the intervals and verdicts err as rarely as they claim, by simulation.

use qsweep_core::{Purpose, Stream};
use qsweep_stats::*;

const TRIALS: usize = 10_000;
const SIZES: [usize; 5] = [3, 5, 10, 20, 100];
/// Student's 97.5% points for those sizes, and for two samples of those sizes.
const STUDENT: [f64; 5] = [4.303, 2.776, 2.262, 2.093, 1.984];
const STUDENT_UNPAIRED: [f64; 5] = [2.776, 2.306, 2.101, 2.024, 1.972];

struct Scores {
    name: &'static str,
    draw: fn(&mut Stream) -> f64,
    mean: f64,
    deviation: f64,
}

fn normal(stream: &mut Stream) -> f64 {
    (-2.0 * (1.0 - stream.unit()).ln()).sqrt() * (std::f64::consts::TAU * stream.unit()).cos()
}

const NORMAL: Scores = Scores { name: "normal", draw: normal, mean: 0.0, deviation: 1.0 };
const SKEWED: Scores = Scores {
    name: "lognormal 0.7",
    draw: |stream| (0.7 * normal(stream)).exp(),
    mean: 1.277_621,
    deviation: 1.015_944,
};
const VERY_SKEWED: Scores =
    Scores { name: "lognormal 1", draw: |stream| normal(stream).exp(), mean: 1.648_721, deviation: 2.161_197 };
const TWO_HUMPED: Scores = Scores {
    name: "two-humped",
    draw: |stream| normal(stream) + 10.0 * f64::from(stream.unit() < 0.3),
    mean: 3.0,
    deviation: 4.690_416,
};

impl Scores {
    fn sample(&self, stream: &mut Stream, runs: usize, shift: f64) -> Vec<f64> {
        (0..runs).map(|_| shift + (self.draw)(stream)).collect()
    }
}

fn share(trials: usize, mut trial: impl FnMut() -> bool) -> f64 {
    (0..trials).filter(|_| trial()).count() as f64 / trials as f64
}

/// Three standard errors of a simulated share.
fn slack(share: f64, trials: usize) -> f64 {
    3.0 * (share * (1.0 - share) / trials as f64).sqrt()
}

fn covers(estimate: Estimate, truth: f64) -> bool {
    estimate.interval.is_some_and(|[low, high]| (low..=high).contains(&truth))
}

fn variance(values: &[f64]) -> f64 {
    let centre = mean(values);
    values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (values.len() - 1) as f64
}

/// Checks an interval of something that is truly 0. `trial` also gives the half width of Student's.
fn check_on_normal_scores(name: &str, mut trial: impl FnMut() -> (Estimate, f64)) {
    let trials: Vec<_> = (0..TRIALS).map(|_| trial()).collect();
    let covered = trials.iter().filter(|trial| covers(trial.0, 0.0)).count() as f64 / TRIALS as f64;
    let mut ours: Vec<_> = trials.iter().map(|trial| trial.0.interval.map(|[a, b]| b - a).unwrap()).collect();
    let mut students: Vec<_> = trials.iter().map(|trial| 2.0 * trial.1).collect();
    let width = quantile(&mut ours, 0.5) / quantile(&mut students, 0.5);
    println!("{name}: covers {covered}, at {width:.2} times Student's width");
    assert!(covered >= 0.93 && width <= 1.5, "{name}: {covered}, {width}");
}

#[test]
fn intervals_cover_normal_means_and_differences_without_being_wide() {
    let mut stream = Stream::new(0, Purpose::Dynamics);
    for (index, runs) in SIZES.into_iter().enumerate() {
        check_on_normal_scores(&format!("mean of {runs}"), || {
            let values = NORMAL.sample(&mut stream, runs, 0.0);
            (mean_interval(&values, MISS), STUDENT[index] * (variance(&values) / runs as f64).sqrt())
        });
        for (pairing, critical) in [(Pairing::Paired, STUDENT[index]), (Pairing::Unpaired, STUDENT_UNPAIRED[index])] {
            check_on_normal_scores(&format!("{pairing:?} difference of {runs}"), || {
                let [arm, baseline] = [0.0; 2].map(|shift| NORMAL.sample(&mut stream, runs, shift));
                let differences: Vec<_> = arm.iter().zip(&baseline).map(|(a, b)| a - b).collect();
                let spread = if pairing == Pairing::Paired {
                    variance(&differences)
                } else {
                    variance(&arm) + variance(&baseline)
                };
                (mean_difference(&arm, &baseline, pairing, MISS), critical * (spread / runs as f64).sqrt())
            });
        }
    }
}

#[test]
fn the_interval_of_a_mean_reaches_towards_a_long_tail() {
    let mut stream = Stream::new(1, Purpose::Dynamics);
    for runs in [5, 7, 10, 20, 100] {
        let trial = || covers(mean_interval(&VERY_SKEWED.sample(&mut stream, runs, 0.0), MISS), VERY_SKEWED.mean);
        let covered = share(TRIALS, trial);
        println!("lognormal mean of {runs}: covers {covered}");
        assert!(covered >= 0.88, "{runs} runs: {covered}");
    }
}

#[test]
fn the_other_intervals_cover_with_few_runs_too() {
    let mut stream = Stream::new(2, Purpose::Dynamics);
    for runs in [3, 6, 20] {
        // Normal scores one deviation apart: the chance is the normal distribution at 1 / sqrt(2).
        let improvement = share(TRIALS, || {
            let [arm, baseline] = [1.0, 0.0].map(|shift| NORMAL.sample(&mut stream, runs, shift));
            covers(probability_of_improvement(&arm, &baseline, MISS), 0.760_250)
        });
        let pooled = share(200, || {
            let strata = [0.0; 3].map(|shift| NORMAL.sample(&mut stream, runs, shift));
            covers(pooled_interquartile_mean(&strata.each_ref().map(Vec::as_slice), MISS), 0.0)
        });
        let medians = share(TRIALS, || covers(median(&VERY_SKEWED.sample(&mut stream, runs + 3, 0.0), MISS), 1.0));
        println!("{runs} runs: improvement {improvement}, pooled {pooled}, median of three more {medians}");
        assert!(improvement >= 0.93 && pooled >= 0.95 - slack(0.95, 200) && medians >= 0.95 - slack(0.95, TRIALS));
    }
}

#[test]
fn equal_arms_rarely_get_a_verdict() {
    let mut stream = Stream::new(3, Purpose::Dynamics);
    for scores in [NORMAL, VERY_SKEWED] {
        for (arms, runs) in SIZES.map(|runs| (2, runs)).into_iter().chain([(10, 20)]) {
            for pairing in [Pairing::Paired, Pairing::Unpaired] {
                let wrong = share(TRIALS, || {
                    let baseline = scores.sample(&mut stream, runs, 0.0);
                    let others: Vec<_> = (1..arms).map(|_| scores.sample(&mut stream, runs, 0.0)).collect();
                    let plain: Vec<_> =
                        others.iter().map(|arm| Evidence::new(arm, &baseline, pairing).p_value).collect();
                    others.iter().zip(holm(&plain)).filter(|&(_, p)| p < MISS).any(|(arm, p)| {
                        Verdict::new(mean_difference(arm, &baseline, pairing, MISS), p, None) != Verdict::Unclear
                    })
                });
                println!("{}, {arms} arms of {runs}, {pairing:?}: false verdicts {wrong}", scores.name);
                assert!(wrong <= MISS + slack(MISS, TRIALS), "{}, {arms} arms of {runs}: {wrong}", scores.name);
            }
        }
    }
}

/// The verdict of a study that adds runs until it is settled, and the runs an arm that it took.
fn settle(scores: &Scores, stream: &mut Stream, shift: f64, margin: Option<f64>, most: u64) -> (Verdict, usize) {
    let looks = Looks::up_to(most);
    let (mut arm, mut baseline) = (Vec::new(), Vec::new());
    for &runs in looks.counts() {
        let more = runs as usize - arm.len();
        arm.extend(scores.sample(stream, more, shift));
        baseline.extend(scores.sample(stream, more, 0.0));
        let p_value = Evidence::new(&arm, &baseline, Pairing::Paired).p_value * looks.counts().len() as f64;
        let verdict = Verdict::new(mean_difference(&arm, &baseline, Pairing::Paired, looks.miss()), p_value, margin);
        if verdict != Verdict::Unclear {
            return (verdict, arm.len());
        }
    }
    (Verdict::Unclear, arm.len())
}

#[test]
fn settling_allows_for_its_looks() {
    const TRIALS: usize = 3000;
    let mut stream = Stream::new(4, Purpose::Dynamics);
    for scores in [NORMAL, SKEWED, TWO_HUMPED] {
        let false_verdicts = share(TRIALS, || settle(&scores, &mut stream, 0.0, None, 500).0 != Verdict::Unclear);
        let false_equivalences = [0.3, 2.0].map(|size| {
            let margin = size * scores.deviation;
            // Without a margin the study would stop at a difference, so this is the harder case.
            share(TRIALS, || settle(&scores, &mut stream, margin, Some(margin), 500).0 == Verdict::Equivalent)
        });
        let runs: usize = (0..TRIALS).map(|_| settle(&scores, &mut stream, scores.deviation, None, 500).1).sum();
        let runs = runs as f64 / TRIALS as f64;
        println!("{}: false verdicts {false_verdicts}, equivalences {false_equivalences:?}, runs {runs}", scores.name);
        assert!(false_verdicts <= MISS && false_equivalences.iter().all(|&share| share <= MISS) && runs < 60.0);
    }
    assert!(share(300, || settle(&NORMAL, &mut stream, 0.0, Some(0.5), 500).0 == Verdict::Equivalent) > 0.9);
}

#[test]
fn the_suggested_runs_settle_a_difference_at_least_four_times_in_five() {
    let (arm, baseline): (Vec<_>, Vec<_>) = (0..20).map(|run| f64::from(run % 2) * 2.0).map(|x| (x + 0.4, x)).unzip();
    let runs = Evidence::new(&arm, &baseline, Pairing::Unpaired).runs_to_settle(1).unwrap() as u64;
    let mut stream = Stream::new(5, Purpose::Dynamics);
    let shift = 0.4 / variance(&baseline).sqrt();
    let settled = share(3000, || settle(&NORMAL, &mut stream, shift, None, runs).0 == Verdict::Higher);
    assert!((0.78..0.9).contains(&settled), "{runs} runs settle {settled}");
}

#[test]
fn a_published_figure_from_our_own_distribution_is_rarely_called_inconsistent() {
    let mut stream = Stream::new(6, Purpose::Dynamics);
    for scores in [NORMAL, VERY_SKEWED, TWO_HUMPED] {
        for (ours, theirs) in [(12, 1), (12, 3), (30, 3), (30, 100), (39, 1), (100, 1), (100, 10)] {
            let mut called_inconsistent = |shift: f64| {
                share(4000, || {
                    let their_mean = mean(&scores.sample(&mut stream, theirs, shift * scores.deviation));
                    let placement = place_among_means(&scores.sample(&mut stream, ours, 0.0), their_mean, theirs);
                    placement.is_consistent == Some(false)
                })
            };
            let (wrongly, rightly) = (called_inconsistent(0.0), called_inconsistent(-5.0));
            println!("{}, {ours} against {theirs}: wrongly {wrongly}, rightly {rightly}", scores.name);
            assert!(wrongly <= MISS + slack(MISS, 4000) && (ours < 30 || rightly > 0.9));
        }
    }
}
