//! What must hold for any sample, and for the degenerate ones.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use qsweep_stats::*;

#[test]
fn identical_scores_give_no_interval_of_zero_width() {
    for level in [500.0, 0.1] {
        let runs = [level; 10];
        for estimate in [mean_interval(&runs, MISS), median(&runs, MISS)] {
            assert_eq!(estimate, Estimate::bare(level));
        }
        for pairing in [Pairing::Paired, Pairing::Unpaired] {
            assert_eq!(mean_difference(&runs, &runs, pairing, MISS), Estimate::bare(0.0));
            assert_eq!(Evidence::new(&runs, &runs, pairing).p_value, 1.0);
        }
        assert_eq!(pooled_interquartile_mean(&[&runs, &runs], MISS).interval, None);
        let [low, high] = probability_of_improvement(&runs, &[0.0; 10], MISS).interval.unwrap();
        assert!(low < 0.9 && high == 1.0);
    }
}

#[test]
fn one_run_gives_no_interval() {
    let difference = mean_difference(&[3.0], &[1.0, 2.0], Pairing::Unpaired, MISS);
    for estimate in [mean_interval(&[3.0], MISS), median(&[3.0], MISS), wilson(1, 1, MISS), difference] {
        assert_eq!(estimate.interval, None);
    }
}

#[test]
fn an_interval_inside_the_margin_is_equivalent_even_without_zero() {
    let difference = Estimate { value: 2.0, interval: Some([1.0, 3.0]) };
    let verdicts = [None, Some(2.5), Some(3.5)].map(|margin| Verdict::new(difference, 0.001, margin));
    assert_eq!(verdicts, [Verdict::Higher, Verdict::Higher, Verdict::Equivalent]);
}

#[test]
fn looks_grow_by_half_and_end_at_the_most() {
    assert_eq!(Looks::up_to(200).counts(), [20, 30, 45, 67, 100, 150, 200]);
    assert_eq!(Looks::up_to(21).counts(), [21]);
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
    assert!((pooled_interquartile_mean(&strata, MISS).value - 0.5).abs() < 1e-12);
    assert!((performance_profile(&strata, &[0.5], MISS)[0].value - 0.5).abs() < 1e-12);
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
        prop_assert_eq!(probability_of_improvement(&arm, &baseline, MISS).value, expected);
    }

    #[test]
    fn swapping_the_arms_mirrors_the_difference(arm in sample(), baseline in sample()) {
        let forth = mean_difference(&arm, &baseline, Pairing::Unpaired, MISS);
        prop_assert_eq!(forth.negated(), mean_difference(&baseline, &arm, Pairing::Unpaired, MISS));
    }

    #[test]
    fn an_interval_holds_its_estimate(values in sample()) {
        for Estimate { value, interval } in [mean_interval(&values, MISS), median(&values, MISS)] {
            prop_assert!(interval.is_none_or(|[low, high]| low <= value && value <= high && low < high));
        }
    }
}
