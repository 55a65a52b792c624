//! Sweeps whose numbers are easy to get wrong. Their files are in `tests/fixtures/cases`.

use crate::{Row, Sandbox, number};

/// What a sweep prints, on one line, and its runs.
fn sweep(case: &str, options: &str) -> (String, Vec<Row>) {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture(&format!("cases/{case}.toml"));
    let text = sandbox.run(&format!("sweep cases/{case}.toml --out out {options}"));
    (text.replace('\n', " "), sandbox.rows("out/runs.csv"))
}

fn mean(rows: &[Row], column: &str) -> f64 {
    rows.iter().map(|row| number(row, column)).sum::<f64>() / rows.len() as f64
}

#[test]
fn the_default_sweep_trains_on_and_shows_the_collapse() {
    let sandbox = Sandbox::new();
    let text = sandbox.run("sweep --seeds 24 --arm dqn --arm dqn-target --out out").replace('\n', " ");
    let (plain, target): (Vec<_>, Vec<_>) =
        sandbox.rows("out/runs.csv").into_iter().partition(|row| row["arm"] == "dqn");
    assert!(plain.iter().chain(&target).all(|row| row["episodes"] == "500"));
    // Over 200 seeds they end at 104 and 188. Three standard errors of 24 runs are 54 and 20.
    assert!((mean(&plain, "final_return") - 104.0).abs() < 54.0 && mean(&target, "final_return") > 168.0);
    assert!(text.contains("episodes to solve") && text.contains("final return"), "{text}");
}

#[test]
fn a_measure_that_stopped_runs_lack_is_refused_with_the_cure() {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("cases/stops.toml");
    sandbox.refuses("sweep cases/stops.toml", &["stops.toml:2", "`run.stop_when_solved = false`"]);
    let (_, rows) = sweep("stops", "--arm goes-on --seeds 10");
    assert!((mean(&rows, "final_return") - 0.5).abs() < 0.1);
}

#[test]
fn random_play_has_the_same_return_under_either_budget() {
    for budget in ["steps=20000", "episodes=900"] {
        let options = format!("--set arm.r.algorithm=random --arm r --set run.{budget}");
        let (_, rows) = sweep("unreachable", &options);
        // Gymnasium gives 22.3. Weighing episodes by their length would give 28.5.
        assert!((mean(&rows, "mean_return") - 22.3).abs() < 0.3 && (mean(&rows, "final_return") - 22.3).abs() < 0.6);
    }
}

#[test]
fn a_timeout_is_no_success_and_old_bounds_pool_nothing() {
    let (text, rows) = sweep("limit", "");
    assert!(rows.iter().all(|row| row["solved"] != "true"));
    assert!(text.contains("are not pooled"), "{text}");
}

#[test]
fn a_threshold_that_cannot_be_reached_is_named_and_not_used() {
    let (text, rows) = sweep("unreachable", "");
    assert!(rows.iter().all(|row| row["solved"].is_empty()));
    assert!(text.contains("475 cannot be reached in 200 steps"), "{text}");
}

#[test]
fn arms_under_unequal_conditions_get_no_plain_verdict() {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("cases/unequal.toml");
    let text = sandbox.run("sweep cases/unequal.toml --out out").replace('\n', " ");
    assert_eq!(sandbox.rows("out/comparisons.csv")[0]["verdict"], "");
    assert!(text.contains("time limit (env.max_episode_steps) is 150 against 200") && !text.contains("is better than"));
}

#[test]
fn a_stuck_run_is_not_scored_by_its_better_past() {
    let (_, rows) = sweep("stuck", "--arm dqn --seeds 17..18");
    assert_eq!((&*rows[0]["final_length"], &*rows[0]["cut_off"]), ("9199", "true"));
    assert!(number(&rows[0], "final_return") <= -9199.0);
}

#[test]
fn a_shorter_budget_cannot_hide_that_a_run_is_stuck() {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("cases/stuck.toml");
    sandbox.run("sweep cases/stuck.toml --arm dqn --seeds 17..18 --out out");
    sandbox.refuses("compare out --budget 5000", &["stuck in one episode"]);
}
