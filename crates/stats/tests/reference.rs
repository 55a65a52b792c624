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

/// The value must match; each bound must lie in the range that resampling error allows.
#[track_caller]
fn assert_agrees(ours: Estimate, theirs: &Value) {
    assert_close(ours.value, &theirs["value"]);
    for (bound, side) in ours.interval.unwrap().into_iter().zip(["low", "high"]) {
        let range = numbers(&theirs[side]);
        assert!((range[0] - 1e-9..=range[1] + 1e-9).contains(&bound), "{ours:?} against {theirs}");
    }
}

#[test]
fn summaries_agree_with_scipy() {
    for sample in reference()["samples"].as_object().unwrap().values() {
        let mut values = numbers(&sample["values"]);
        assert_agrees(means(&[&values])[0], &sample["mean"]);
        assert_agrees(median(&values), &sample["median"]);
        assert_close(interquartile_mean(&values), &sample["interquartile_mean"]);
        let [low, high] = student_mean(&values).interval.unwrap();
        assert_close(low, &sample["student"][0]);
        assert_close(high, &sample["student"][1]);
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
        assert_agrees(mean_differences(&[&arm], &[&baseline], pairing)[0], &case["difference"]);
        assert_agrees(probabilities_of_improvement(&[&arm], &[&baseline])[0], &case["improvement"]);
        assert_close(Evidence::new(&arm, &baseline, pairing).p_value, &case["p_value"]);
    }
}

#[test]
fn wilson_intervals_agree_with_scipy() {
    for case in reference()["wilson"].as_array().unwrap() {
        let counts = numbers(case);
        let [low, high] = wilson(counts[0] as usize, counts[1] as usize).interval.unwrap();
        assert_close(low, &case[2]);
        assert_close(high, &case[3]);
    }
}

#[test]
fn pooled_scores_agree_with_rliable() {
    let case = &reference()["pooled"];
    let strata: Vec<_> = case["strata"].as_array().unwrap().iter().map(numbers).collect();
    let strata: Vec<_> = strata.iter().map(Vec::as_slice).collect();
    assert_agrees(pooled_interquartile_mean(&strata), &case["interquartile_mean"]);
    for (index, share) in performance_profile(&strata, &numbers(&case["thresholds"])).into_iter().enumerate() {
        assert_agrees(share, &case["profile"][index]);
    }
}
