//! Tuning, settling, and what is written for a paper.

use crate::{Sandbox, number};

const STUDY: &str = r#"
    seeds = 60
    until_settled = true
    margin = 3
    baseline = "q"
    env.name = "Taxi-v4"
    run.episodes = 60
    tuning.runs = 40
    [arm.sarsa]
    label = "SARSA & co"
    algorithm = "sarsa"
    tune.learning_rate = { log = [1e-3, 0.5] }
    tune.epsilon = [0.01, 0.1, 0.3]
    [arm.q]
    like = "sarsa"
    label = "Q-learning"
    algorithm = "q-learning"
"#;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("study.toml", STUDY);
    sandbox
}

#[test]
fn every_arm_spends_the_same_budget_and_only_its_winner_is_judged() {
    let sandbox = sandbox();
    let text = sandbox.run("sweep study.toml --out out").replace('\n', " ");
    for arm in ["sarsa", "q"] {
        let candidates = Vec::from_iter(sandbox.rows("out/tuning.csv").into_iter().filter(|row| row["arm"] == arm));
        assert_eq!(candidates.iter().map(|row| number(row, "runs")).sum::<f64>(), 40.0);
        let winners = Vec::from_iter(candidates.iter().filter(|row| row["chosen"] == "true"));
        // Taxi is deterministic, so a larger step is always better.
        assert!(winners.len() == 1 && number(winners[0], "learning_rate") > 0.2, "{winners:?}");
    }
    assert!(text.contains("the top of learning_rate") && text.contains("SARSA & co"), "{text}");
    let runs = sandbox.rows("out/runs.csv");
    assert!(runs.iter().all(|row| ["sarsa", "q"].contains(&&*row["arm"]) && number(row, "seed") < 60.0));
    assert!(sandbox.rows("out/comparisons.csv").iter().all(|row| row["baseline"] == "q"));

    assert_eq!(sandbox.trains("sweep study.toml --out out"), 0);
    sandbox.run("sweep out/tuned.toml --out again");
    assert_eq!(sandbox.read("again/runs.csv"), sandbox.read("out/runs.csv"));
}

#[test]
fn rounds_give_the_same_bytes_on_any_thread_count_and_in_shards() {
    let sandbox = sandbox();
    let files = |folder: &str| (sandbox.tables(folder), sandbox.read(&format!("{folder}/tuning.csv")));
    sandbox.run("sweep study.toml --threads 1 --out one");
    sandbox.run("sweep study.toml --threads 5 --out five");
    assert!(files("one") == files("five"));

    let facts = sandbox.run("sweep study.toml --freeze frozen.toml");
    let fact = |name| facts.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    let sweep = format!("sweep frozen.toml --expect {} --out shards", fact("digest "));
    for shard in (0..2).cycle().take(2 * fact("rounds ").parse::<usize>().unwrap()) {
        sandbox.run(&format!("{sweep} --shard {shard}/2"));
    }
    assert_eq!(sandbox.trains(&format!("{sweep} --report-only")), 0);
    assert!(files("one") == files("shards"));
    sandbox.refuses(&format!("{sweep} --set run.episodes=61"), &["has changed"]);
}

#[test]
fn settling_stops_at_the_first_round_that_answers_and_else_when_the_seeds_run_out() {
    let sandbox = Sandbox::new();
    let settle = |algorithm: &str, more: &str| {
        let arms = format!("arm.a.algorithm = 'q-learning'\narm.b.algorithm = '{algorithm}'");
        let study =
            format!("seeds = 100\nuntil_settled = true\nenv.name = 'Taxi-v4'\nrun.episodes = 40\n{arms}\n{more}");
        sandbox.write("study.toml", study);
        sandbox.run("sweep study.toml --out out");
        (sandbox.rows("out/runs.csv").len() / 2, sandbox.rows("out/comparisons.csv").remove(0)["verdict"].clone())
    };
    assert_eq!(settle("random", ""), (20, "worse".into()));
    assert_eq!(settle("expected-sarsa", "margin = 200"), (20, "equivalent".into()));
    // These two arms are one agent.
    assert_eq!(settle("q-learning", ""), (100, "unclear".into()));
}

#[test]
fn the_answer_to_a_large_grid_fits_a_screen_and_compares_arms() {
    let sandbox = sandbox();
    let grid = STUDY.replace("tune.epsilon", "grid.epsilon").replace("until_settled = true", "");
    sandbox.write(
        "grid.toml",
        grid.replace("tune.learning_rate = { log = [1e-3, 0.5] }", "grid.discount = [0.5, 0.8, 0.9, 1]"),
    );
    let environments = r#"env.name=["Taxi-v4","CartPole-v1","CliffWalking-v1"]"#;
    let text = sandbox.run(&format!("sweep grid.toml --seeds 4 --set {environments} --out out"));
    assert!(text.lines().count() <= 50 && text.replace('\n', " ").contains("corrects for 3 comparisons"), "{text}");
}

#[test]
fn the_paper_has_every_figure_that_it_names_and_each_runs_curves_can_be_exported() {
    let sandbox = sandbox();
    sandbox.run("sweep study.toml --out out");
    sandbox.run("report out --paper --run-curves");
    let source = sandbox.read("out/paper/paper.tex");
    let figures = Vec::from_iter(source.split("keepaspectratio]{").skip(1).filter_map(|rest| rest.split('}').next()));
    assert!(figures.len() > 3 && source.contains(r"SARSA \& co"));
    for name in figures {
        assert!(std::fs::read(sandbox.path("out/paper").join(name)).unwrap().starts_with(b"%PDF"));
    }
    let curves = sandbox.read("out/run-curves.csv");
    assert!(["return", "td_loss", "largest_value"].iter().all(|name| curves.contains(name)));
}
