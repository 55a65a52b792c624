//! `qsweep compare` on logs that are laid out as people have them, and on results folders beside those.

use crate::{Row, Sandbox, number};

/// A monitor file whose episodes have ten steps each, and end at these seconds after `start`.
fn timed_monitor(env: &str, start: f64, episodes: impl IntoIterator<Item = (f64, u32)>) -> String {
    let rows: String = episodes.into_iter().map(|(value, time)| format!("{value:.2},10,{time}.0\n")).collect();
    format!("#{{\"t_start\": {}, \"env_id\": \"{env}\"}}\nr,l,t\n{rows}", 1.7e9 + start)
}

/// The same with an episode a second, in stretches of a count and a return.
fn monitor(start: f64, stretches: &[(usize, f64)]) -> String {
    let returns = stretches.iter().flat_map(|&(count, value)| vec![value; count]);
    timed_monitor("Toy-v0", start, returns.zip(1..))
}

/// Five episodes of one return, written at a time of their own.
fn flat(level: u32) -> String {
    monitor(100.0 * f64::from(level), &[(5, level.into())])
}

impl Sandbox {
    /// Runs `compare`, checks each arm's runs and mean of the main measure, and gives the text on one line.
    #[track_caller]
    fn compares(&self, arguments: &str, expected: &[(&str, usize, f64)]) -> String {
        let text = self.run(&format!("compare {arguments} --out out"));
        let rows = self.rows("out/summary.csv");
        let is_main = |row: &&Row| row["measure"] == rows[0]["measure"] && row["statistic"] == "mean";
        let rounded = |row: &Row| (number(row, "estimate") * 1e6).round() / 1e6;
        let arms = rows.iter().filter(is_main).map(|row| (&*row["arm"], number(row, "n") as usize, rounded(row)));
        assert_eq!(Vec::from_iter(arms), expected, "{text}");
        Vec::from_iter(text.split_whitespace()).join(" ")
    }

    fn verdicts(&self) -> Vec<String> {
        let rows = self.rows("out/comparisons.csv");
        rows.into_iter().map(|row| row["verdict"].clone()).filter(|verdict| !verdict.is_empty()).collect()
    }

    /// Three runs each of `dqn` and `ppo`, at the paths that `path` gives for an arm and a seed.
    fn with_runs(path: impl Fn(&str, u32) -> String) -> Self {
        let sandbox = Self::new();
        for seed in 0..3 {
            sandbox.write(&path("dqn", seed), flat(10 + seed));
            sandbox.write(&path("ppo", seed), flat(20 + seed));
        }
        sandbox
    }
}

const BOTH: [(&str, usize, f64); 2] = [("dqn", 3, 11.0), ("ppo", 3, 21.0)];

#[test]
fn files_that_are_named_for_algorithms_are_arms() {
    let sandbox = Sandbox::new();
    for (arm, level) in [("dqn", 10), ("a2c", 20), ("ppo", 90)] {
        sandbox.write(&format!("logs/{arm}_monitor.csv"), flat(level));
    }
    sandbox.compares("logs", &[("a2c", 1, 20.0), ("dqn", 1, 10.0), ("ppo", 1, 90.0)]);
}

#[test]
fn a_seed_in_a_files_name_tells_runs_apart_and_the_reading_comes_first() {
    let sandbox = Sandbox::with_runs(|arm, seed| format!("logs/{arm}_seed{seed}.monitor.csv"));
    let text = sandbox.compares("logs", &BOTH);
    assert!(text.starts_with("Read 6 runs of 2 arms: dqn on Toy-v0: 3 runs of 50 steps"), "{text}");
    assert!(text.contains("ppo_seed2.monitor.csv The measure is `final_return`"), "{text}");
    assert!(sandbox.read("out/reading.txt").contains("dqn_seed1.monitor.csv"));
}

#[test]
fn a_seed_in_a_folders_name_tells_runs_apart() {
    Sandbox::with_runs(|arm, seed| format!("logs/{arm}_seed{seed}/monitor.csv")).compares("logs", &BOTH);
}

#[test]
fn an_arm_of_the_zoo_reads_the_same_by_itself() {
    let sandbox = Sandbox::with_runs(|arm, seed| format!("zoo/{arm}/Toy-v0_{}/0.monitor.csv", seed + 1));
    sandbox.compares("zoo", &BOTH);
    sandbox.compares("zoo/dqn", &BOTH[..1]);
}

#[test]
fn parallel_workers_are_one_run_and_give_no_verdict() {
    let sandbox = Sandbox::new();
    for (arm, level) in [("dqn", 10.0), ("ppo", 20.0)] {
        for worker in [0.0, 1.0, 2.0, 3.0] {
            let text = monitor(100.0 * level + worker / 100.0, &[(5, level + worker / 10.0)]);
            sandbox.write(&format!("logs/{arm}/env_{worker}.monitor.csv"), text);
        }
    }
    let text = sandbox.compares("logs", &[("dqn", 1, 10.15), ("ppo", 1, 20.15)]);
    assert!(text.contains("4 parallel environments"), "{text}");
    assert_eq!(sandbox.verdicts(), ["unclear"]);
}

#[test]
fn an_evaluation_log_is_not_a_run() {
    let sandbox = Sandbox::new();
    for (arm, level) in [("dqn", 10), ("ppo", 20)] {
        sandbox.write(&format!("{arm}/monitor.csv"), flat(level));
        sandbox.write(&format!("{arm}/eval/monitor.csv"), flat(100));
    }
    sandbox.compares("dqn ppo", &[("dqn", 1, 10.0), ("ppo", 1, 20.0)]);
}

#[test]
fn a_resumed_run_keeps_the_order_of_its_files() {
    let sandbox = Sandbox::new();
    for worker in [0.0, 1.0] {
        let episodes = (1..=16).map(|time| (0.0, time)).chain((1..=4).map(|time| (100.0, time)));
        sandbox.write(&format!("logs/dqn/{worker}.monitor.csv"), timed_monitor("Toy-v0", worker / 100.0, episodes));
    }
    sandbox.compares("logs", &[("dqn", 1, 100.0)]);
}

#[test]
fn files_without_episodes_are_named_and_left_out() {
    let sandbox = Sandbox::new();
    for seed in 0..5 {
        let text = if seed < 3 { flat(10 + seed) } else { monitor(0.0, &[]) };
        sandbox.write(&format!("logs/dqn/seed{seed}/monitor.csv"), text);
    }
    let text = sandbox.compares("logs", &BOTH[..1]);
    assert!(["may flatter", "seed3", "seed4"].iter().all(|part| text.contains(part)), "{text}");
}

#[test]
fn a_score_does_not_depend_on_its_neighbours() {
    let sandbox = Sandbox::new();
    for seed in [0.0, 1.0, 2.0] {
        let write = |arm, stretches| sandbox.write(&format!("{arm}/seed{seed}/monitor.csv"), monitor(0.0, stretches));
        let a = [(160, 0.0), (30, 100.0 + seed), (10, 40.0 + seed)];
        let b = [(160, 0.0), (40, 60.0 + seed)];
        let c = [(200, 50.0 + seed), (200, 70.0 + seed)];
        write("a", &a[..]);
        write("b", &b[..]);
        write("c", &c[..]);
    }
    sandbox.compares("a b", &[("a", 3, 86.0), ("b", 3, 61.0)]);
    assert_eq!(sandbox.verdicts(), ["worse"]);
    let text = sandbox.compares("a b c", &[("a", 3, 86.0), ("b", 3, 61.0), ("c", 3, 71.0)]);
    assert_eq!(sandbox.verdicts()[0], "worse");
    assert!(text.contains("4000 steps against 2000 steps"), "{text}");
    let text = sandbox.compares("a b c --budget 2e3", &[("a", 3, 86.0), ("b", 3, 61.0), ("c", 3, 51.0)]);
    assert!(!text.contains("steps against"), "{text}");
    sandbox.refuses("compare a c --budget 4000", &["ends after 2000 steps"]);
}

#[test]
fn the_rows_of_one_curve_are_not_runs() {
    let sandbox = Sandbox::new();
    let rows =
        |arm, base| String::from_iter((1..=40).map(|k| format!("{arm},{k}000,{}\n", base + f64::from(k) / 10.0)));
    sandbox.write("curve.csv", format!("algo,step,reward\n{}{}", rows("dqn", 0.0), rows("ppo", 2.0)));
    sandbox.compares("curve.csv", &[("dqn", 1, 3.65), ("ppo", 1, 5.65)]);
    assert_eq!(sandbox.verdicts(), ["unclear"]);
}

#[test]
fn a_table_of_seeds_and_steps_gives_a_run_for_each_seed() {
    let sandbox = Sandbox::new();
    let mut table = String::from("algo,seed,step,episode_return\n");
    for (arm, seed, base) in [("dqn", 0, 0), ("dqn", 1, 1), ("ppo", 0, 2), ("ppo", 1, 3)] {
        table.extend((1..=10).map(|k| format!("{arm},{seed},{k}000,{}\n", base + k)));
    }
    sandbox.write("steps.csv", table);
    sandbox.compares("steps.csv", &[("dqn", 2, 10.0), ("ppo", 2, 12.0)]);
}

#[test]
fn five_equal_runs_prove_little() {
    let sandbox = Sandbox::new();
    sandbox.write("five.csv", format!("arm,score\n{}{}", "a,500\n".repeat(5), "b,500\n".repeat(5)));
    let text = sandbox.compares("five.csv", &[("a", 5, 500.0), ("b", 5, 500.0)]);
    assert!(text.contains("59% of the time") && !text.contains("[500"), "{text}");
}

#[test]
fn lower_is_better_turns_the_verdict_but_not_the_difference() {
    let sandbox = Sandbox::new();
    sandbox.write("costs.csv", "arm,score\na,1\na,2\na,3\nb,21\nb,22\nb,23\n");
    for (option, verdict, chance) in [("", "better", 1.0), ("--lower-is-better", "worse", 0.0)] {
        sandbox.run(&format!("compare costs.csv {option} --out out"));
        assert_eq!(sandbox.verdicts(), [verdict]);
        let estimates = sandbox.rows("out/comparisons.csv").into_iter().map(|row| number(&row, "estimate"));
        assert_eq!(Vec::from_iter(estimates), [20.0, chance]);
    }
}

#[test]
fn each_pattern_that_a_refusal_offers_gives_its_reading() {
    let sandbox = Sandbox::with_runs(|arm, seed| format!("logs/{arm}_{}/monitor.csv", 64 << seed));
    let offers = ["--pattern '{arm}_{seed}/*'", "--pattern '{arm}/*'"];
    sandbox.refuses("compare logs", &[offers[0], "gives dqn (3 runs) and ppo (3 runs)", offers[1], "dqn_64 (1 run)"]);
    sandbox.compares(&format!("logs {}", offers[0]), &BOTH);
    assert!(sandbox.run(&format!("compare logs {}", offers[1])).starts_with("Read 6 runs of 6 arms"));
}

#[test]
fn an_arm_that_is_alone_in_its_environment_is_named() {
    let sandbox = Sandbox::with_runs(|arm, seed| format!("logs/{arm}/seed{seed}/monitor.csv"));
    sandbox.write("logs/sac/seed0/monitor.csv", flat(5).replace("Toy-v0", "Other-v0"));
    let text = sandbox.compares("logs", &[BOTH[0], BOTH[1], ("sac", 1, 5.0)]);
    assert!(text.contains("sac is the only arm with results on Other-v0"), "{text}");
}

const GRID: &str = r#"seeds = 4
measure = "final_return"
env = { name = "CartPole-v1", score_bounds = [5, 77] }
run = { steps = 500 }
arm.random = { algorithm = "random" }
arm.table = { algorithm = "q-learning", grid = { learning_rate = [0.1, 0.5] } }
"#;

#[test]
fn a_results_folder_keeps_its_grid_and_its_bounds_beside_logs() {
    let sandbox = Sandbox::new();
    sandbox.write("grid.toml", GRID);
    sandbox.run("sweep grid.toml --out sweep");
    for seed in [0, 2, 4] {
        let episodes = (1..=50).map(|time| (f64::from(300 + seed), time));
        sandbox.write(&format!("sb3/seed{seed}/monitor.csv"), timed_monitor("CartPole-v1", 0.0, episodes));
    }
    sandbox.run("compare sweep sb3 --out out");
    let of_sweep = |row: &Row| row["arm"] != "sb3";
    assert_eq!(
        Vec::from_iter(sandbox.rows("out/summary.csv").into_iter().filter(of_sweep)),
        sandbox.rows("sweep/summary.csv")
    );
    let cells = qsweep::load(&sandbox.path("out")).unwrap().cells;
    assert!(cells.len() == 4 && cells.iter().all(|cell| cell.design.score_bounds == Some([5.0, 77.0])));
    // The grid's best cell is scored on its odd seeds, which must not cost the log its even ones.
    assert_eq!(
        sandbox.rows("out/comparisons.csv").iter().filter(|row| !of_sweep(row) && !row["verdict"].is_empty()).count(),
        2
    );

    let tables = sandbox.tables("out");
    sandbox.run("report out");
    assert_eq!(sandbox.tables("out"), tables);
    sandbox.refuses("compare sweep --metric final_lenth", &["did you mean `final_length`"]);
    sandbox.refuses("compare sweep --budget 5", &["stuck in one episode"]);
    sandbox.refuses("compare sb3 --out sweep", &["holds a sweep's results"]);
}

#[test]
fn a_budget_cuts_a_sweep_as_if_it_had_been_shorter() {
    let sandbox = Sandbox::new();
    // A learner's schedules would stretch with its budget.
    sandbox.write("grid.toml", GRID);
    sandbox.run("sweep grid.toml --arm random --set run.steps=2000 --out long");
    sandbox.run("sweep grid.toml --arm random --set run.steps=1500 --out short");
    sandbox.run("compare long --budget 1500 --out out");
    assert_eq!(sandbox.read("out/summary.csv"), sandbox.read("short/summary.csv"));
}

#[test]
fn a_python_environment_is_the_one_that_a_log_names_and_equal_names_stay_apart() {
    let sandbox = Sandbox::new();
    sandbox.run("sweep small.toml --arm table --set measure=final_return --out sweep");
    let runs = sandbox.read("sweep/runs.csv");
    sandbox.write("before/runs.csv", runs.replace("CartPole-v1", "gym:Toy-v0"));
    sandbox.write("after/runs.csv", runs.replace("CartPole-v1", "gym:my_envs:Toy-v0"));
    sandbox.write("dqn/monitor.csv", flat(10));
    sandbox.run("compare before after dqn --out out");
    let rows = sandbox.rows("out/comparisons.csv");
    let pairs = rows.iter().filter(|row| row["measure"] == "final_return" && row["statistic"] == "mean_difference");
    let pairs = pairs.map(|row| [&*row["env"], &row["arm"], &row["baseline"]]);
    let expected = [
        ["Toy-v0", "after/table", "before/table"],
        ["Toy-v0", "dqn", "before/table"],
        ["Toy-v0", "dqn", "after/table"],
    ];
    assert_eq!(Vec::from_iter(pairs), expected);

    sandbox.write("before/runs.csv", &runs[..runs.len() - 2]);
    sandbox.refuses("compare before after", &["cut short"]);
}

#[test]
fn a_pattern_may_start_as_the_path_does_but_never_joins_two_folders() {
    let sandbox = Sandbox::with_runs(|arm, seed| format!("all/{arm}/x/r{seed}/monitor.csv"));
    sandbox.compares("./all/dqn all/ppo --pattern all/{arm}/x/r{seed}", &BOTH);
    sandbox.refuses("compare all/dqn all/ppo --pattern {arm}/r{seed}", &["run `0` of `x` is also in all/dqn"]);
    sandbox.compares("all/dqn all/ppo --pattern {arm}/{arm}/r{seed}", &[("dqn/x", 3, 11.0), ("ppo/x", 3, 21.0)]);
}

#[test]
fn scores_are_set_against_logs_only_under_the_name_of_their_measure() {
    let sandbox = Sandbox::with_runs(|arm, seed| format!("{arm}/seed{seed}/monitor.csv"));
    sandbox.write("paper.csv", "arm,score\nsac,1\nsac,2\n");
    sandbox.refuses("compare dqn paper.csv", &["cannot be compared", "`final_return`"]);
    sandbox.write("paper.csv", "arm,final_return\nsac,1\nsac,2\n");
    sandbox.compares("dqn paper.csv", &[BOTH[0], ("sac", 2, 1.5)]);
}
