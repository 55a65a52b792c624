//! The built-in experiments against figures from independent Python implementations.

use crate::{Row, Sandbox, number};

fn mean(rows: &[Row], arm: &str, value: impl Fn(&Row) -> f64) -> f64 {
    let values: Vec<_> = rows.iter().filter(|row| row["arm"] == arm).map(value).collect();
    values.iter().sum::<f64>() / values.len() as f64
}

#[test]
fn the_tabular_baseline_matches_and_the_published_212_fits() {
    let sandbox = Sandbox::new();
    sandbox.run("sweep tabular-baseline --out out");
    let rows = sandbox.rows("out/runs.csv");
    // Gymnasium and NumPy, over 1000 and 500 runs.
    for (arm, episodes, solved) in [("tabular", 201.0, 0.98), ("tabular-book", 189.0, 0.99)] {
        assert!((mean(&rows, arm, |row| row["episodes_to_solve"].parse().unwrap_or(500.0)) - episodes).abs() < 10.0);
        assert!((mean(&rows, arm, |row| f64::from(row["solved"] == "true")) - solved).abs() < 0.02);
    }
    let checks = sandbox.rows("out/published.csv");
    assert_eq!(Vec::from_iter(checks.iter().map(|row| (&*row["mean"], &*row["consistent"]))), [("212.9", "true"); 2]);
}

#[test]
fn every_maze_seed_ends_on_the_shortest_path_with_the_right_values() {
    let sandbox = Sandbox::new();
    sandbox.run("sweep maze --out out");
    let rows = sandbox.rows("out/runs.csv");
    assert_eq!(rows.iter().filter(|row| row["evaluation_length"] == "4").count(), 500);
    for seed in 0..20 {
        sandbox.run(&format!("train maze --seed {seed} --save table.csv"));
        let table = sandbox.rows("table.csv");
        for (state, action, value) in
            [(0, "down", 0.7236), (3, "right", 0.8085), (4, "down", 0.8997), (7, "right", 1.0)]
        {
            assert!((number(&table[state], action) - value).abs() < 0.001, "seed {seed}, state {state}");
        }
        assert_eq!((&*table[0]["up"], &*table[0]["left"]), ("", ""));
    }
}

#[test]
fn sarsa_earns_more_beside_the_cliff_and_q_learning_finds_the_edge() {
    let sandbox = Sandbox::new();
    sandbox.run("sweep cliff-walking --seeds 300 --out out");
    let rows = sandbox.rows("out/runs.csv");
    for (arm, expected) in [("q-learning", -50.15), ("sarsa", -26.9)] {
        assert!((mean(&rows, arm, |row| number(row, "final_return")) - expected).abs() < 2.0, "{arm}");
    }
    assert_eq!(mean(&rows, "q-learning", |row| number(row, "evaluation_return")), -13.0);
}

#[test]
fn the_verdict_says_when_values_blow_up_or_nothing_is_learnt() {
    let (sandbox, sweep) =
        (Sandbox::new(), "sweep small.toml --arm net --set run.steps=8000 --set arm.net.learning_rate=0.01");
    let words = |line: &str| sandbox.run(line).replace('\n', " ");
    let (runaway, healthy) =
        (words(&format!("{sweep} --set arm.net.loss=huber --set arm.net.hidden=[32,32]")), words(sweep));
    assert!(
        runaway.contains("Action values blew up") && runaway.contains("no arm ends much above random play"),
        "{runaway}"
    );
    assert!(!healthy.contains("blew up") && !healthy.contains("random play"), "{healthy}");
}

#[test]
fn another_tools_returns_can_be_set_against_a_sweep() {
    let sandbox = Sandbox::new();
    sandbox.run("sweep small.toml --out out");
    sandbox.write("theirs.csv", "arm,score\nppo,500\nppo,498\n");
    sandbox.refuses("compare out theirs.csv", &["`final_return`"]);
    sandbox.write("theirs.csv", "arm,Final Return\nppo,500\nppo,498\n");
    sandbox.run("compare out theirs.csv");
    let theirs = sandbox.rows("results/compare/summary.csv").into_iter().find(|row| row["arm"] == "ppo").unwrap();
    assert_eq!((&*theirs["measure"], &*theirs["estimate"]), ("final_return", "499"));
}
