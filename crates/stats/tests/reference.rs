//! Agreement with SciPy and rliable, as recorded by `scripts/fixtures/statistics_fixture.py`.

use qsweep_stats::*;
use serde_json::Value;

fn reference() -> Value {
    serde_json::from_str(include_str!("fixtures/reference.json")).unwrap()
}

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

#[track_caller]
fn assert_close(ours: f64, theirs: &Value) {
    let theirs = theirs.as_f64().unwrap();
    assert!((ours - theirs).abs() <= 1e-9 * theirs.abs(), "{ours} against {theirs}");
}

#[track_caller]
fn assert_agrees(ours: Estimate, theirs: &Value) {
    assert_close(ours.value, &theirs["value"]);
    assert_eq!(ours.interval.is_none(), theirs["interval"].is_null(), "{ours:?} against {theirs}");
    for (side, bound) in ours.interval.into_iter().flatten().enumerate() {
        assert_close(bound, &theirs["interval"][side]);
    }
}

#[test]
fn summaries_agree_with_scipy() {
    for sample in reference()["samples"].as_object().unwrap().values() {
        let mut values = numbers(&sample["values"]);
        assert_agrees(mean_interval(&values, MISS), &sample["mean"]);
        assert_agrees(median(&values, MISS), &sample["median"]);
        assert_close(interquartile_mean(&values), &sample["interquartile_mean"]);
        assert_close(quantile(&mut values, 0.25), &sample["quartile"]);
    }
}

#[test]
fn comparisons_agree_with_scipy() {
    let reference = reference();
    for case in reference["comparisons"].as_array().unwrap() {
        let [arm, baseline] =
            [0, 1].map(|side| numbers(&reference["samples"][case["names"][side].as_str().unwrap()]["values"]));
        let pairing = if case["paired"] == true { Pairing::Paired } else { Pairing::Unpaired };
        assert_agrees(mean_difference(&arm, &baseline, pairing, MISS), &case["difference"]);
        assert_close(probability_of_improvement(&arm, &baseline, MISS).value, &case["improvement"]);
        assert_close(Evidence::new(&arm, &baseline, pairing).p_value, &case["p_value"]);
    }
}

#[test]
fn wilson_intervals_agree_with_scipy() {
    for case in reference()["wilson"].as_array().unwrap() {
        let counts = numbers(case);
        let [low, high] = wilson(counts[0] as usize, counts[1] as usize, MISS).interval.unwrap();
        assert_close(low, &case[2]);
        assert_close(high, &case[3]);
    }
}

/// Without our allowance for few runs, each bound must lie in the range that resampling error leaves rliable's.
#[test]
fn pooled_scores_agree_with_rliable() {
    let case = &reference()["pooled"];
    let strata: Vec<_> = case["strata"].as_array().unwrap().iter().map(numbers).collect();
    let strata: Vec<_> = strata.iter().map(Vec::as_slice).collect();
    let check = |ours: Estimate, theirs: &Value| {
        assert_close(ours.value, &theirs["value"]);
        for (bound, side) in ours.interval.unwrap_or([ours.value; 2]).into_iter().zip(["low", "high"]) {
            let plain = ours.value + (bound - ours.value) / case["widening"].as_f64().unwrap();
            let range = numbers(&theirs[side]);
            let is_at_an_end = bound == 0.0 || bound == 1.0;
            assert!(is_at_an_end || (range[0] - 1e-9..=range[1] + 1e-9).contains(&plain), "{ours:?} against {theirs}");
        }
    };
    check(pooled_interquartile_mean(&strata, MISS), &case["interquartile_mean"]);
    for (index, share) in performance_profile(&strata, &numbers(&case["thresholds"]), MISS).into_iter().enumerate() {
        check(share, &case["profile"][index]);
    }
}
