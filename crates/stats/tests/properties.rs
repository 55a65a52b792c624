//! What must hold for any sample, and for the degenerate ones.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use qsweep_stats::*;

#[test]
fn constant_scores_have_a_point_interval_and_even_odds() {
    for level in [500.0, 0.1] {
        let (runs, exactly) = ([level; 10], |value| Estimate { value, interval: Some([value; 2]) });
        assert_eq!(means(&[&runs])[0], exactly(level));
        assert_eq!(median(&runs), exactly(level));
        assert_eq!(probabilities_of_improvement(&[&runs], &[&runs])[0], exactly(0.5));
        assert_eq!(Evidence::new(&runs, &runs, Pairing::Paired).p_value, 1.0);
    }
}

#[test]
fn one_run_gives_no_interval() {
    let difference = mean_differences(&[&[3.0]], &[&[1.0, 2.0]], Pairing::Unpaired)[0];
    for estimate in [means(&[&[3.0]])[0], median(&[3.0]), wilson(1, 1), student_mean(&[3.0]), difference] {
        assert_eq!(estimate.interval, None);
    }
}

#[test]
fn a_few_runs_without_spread_prove_nothing() {
    assert_eq!(Evidence::new(&[5.0; 3], &[2.0; 3], Pairing::Paired).p_value, 0.25);
    assert!((Evidence::new(&[5.0; 3], &[2.0; 3], Pairing::Unpaired).p_value - 0.1).abs() < 1e-12);
}

#[test]
fn holm_steps_down_and_never_reorders() {
    assert_eq!(holm(&[0.25, 0.015625, 0.1875, 0.75]), [0.5625, 0.0625, 0.5625, 0.75]);
}

#[test]
fn an_environment_with_more_runs_weighs_no_more() {
    let strata: [&[f64]; 2] = [&[0.0; 2], &[1.0; 30]];
    assert!((pooled_interquartile_mean(&strata).value - 0.5).abs() < 1e-12);
    assert!((performance_profile(&strata, &[0.5])[0].value - 0.5).abs() < 1e-12);
}

fn sample() -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec((-8..8).prop_map(|level| f64::from(level) / 3.0), 2..30)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn improvement_is_the_share_of_pairs_won(arm in sample(), baseline in sample()) {
        let halves: usize = arm.iter().flat_map(|a| baseline.iter().map(move |b| usize::from(a > b) + usize::from(a >= b))).sum();
        let expected = halves as f64 / (2 * arm.len() * baseline.len()) as f64;
        prop_assert_eq!(probabilities_of_improvement(&[&arm], &[&baseline])[0].value, expected);
    }

    #[test]
    fn a_result_does_not_depend_on_its_company(values in sample(), other in sample()) {
        let doubled: Vec<_> = values.iter().map(|value| 2.0 * value).collect();
        prop_assert_eq!(means(&[&other, &doubled, &values])[2], means(&[&values])[0]);
    }

    #[test]
    fn intervals_stay_within_the_sample(values in sample()) {
        let order = sorted(&values);
        for estimate in [means(&[&values])[0], median(&values), pooled_interquartile_mean(&[&values, &values])] {
            let [low, high] = estimate.interval.unwrap();
            prop_assert!(order[0] - 1e-12 <= low && low <= high && high <= order[order.len() - 1] + 1e-12);
        }
    }
}
