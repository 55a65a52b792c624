//! Python environments as people write them, from `habits.py`. Each must train on the task that it describes.

use crate::{Row, Sandbox, number};

const STUDY: &str = r#"seeds = 3
measure = "evaluation_return"
run = { steps = 2000, evaluate_every_steps = 2000, evaluation_episodes = 50 }
arm.table.algorithm = "q-learning"
arm.dqn = { algorithm = "dqn", hidden = [16] }
"#;

/// A folder with `habits.py`, and a `study.toml` of this environment of it.
pub fn study(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("habits.py", include_str!("habits.py"));
    sandbox.write("study.toml", format!("env.name = 'gym:habits:{name}'\n{STUDY}"));
    sandbox
}

pub fn column(rows: &[Row], name: &str) -> Vec<f64> {
    rows.iter().map(|row| number(row, name)).collect()
}

fn sweep(name: &str, options: &str) -> Vec<Row> {
    let sandbox = study(name);
    sandbox.run(&format!("sweep study.toml --out out {options}"));
    sandbox.rows("out/runs.csv")
}

fn in_one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_mask_holds_in_training_evaluation_and_play() {
    let sandbox = study("Pick");
    let text = sandbox.run("sweep study.toml --set arm.pqn.algorithm=pqn --out out");
    assert!(in_one_line(&text).contains("the action mask is honoured"), "{text}");
    for measure in ["mean_return", "evaluation_return"] {
        assert_eq!(column(&sandbox.rows("out/runs.csv"), measure), [4.0; 9]);
    }
    sandbox.run("train study.toml --arm dqn --set run.steps=40 --save p.safetensors");
    assert!(sandbox.run("play p.safetensors").contains("Mean return 4.00"));
    assert!(sandbox.run("play random --env gym:habits:Pick --set env.action_mask=false").contains("Mean return -"));
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_task_that_is_drawn_at_the_start_follows_from_the_seed() {
    for name in ["Lever", "SeededOnce"] {
        let sandbox = study(name);
        let sweep = r#"sweep study.toml --set env.record=["lever"] --seeds 4"#;
        sandbox.run(&format!("{sweep} --out out --threads 2"));
        sandbox.run(&format!("{sweep} --out again --threads 1"));
        assert_eq!(sandbox.tables("out"), sandbox.tables("again"));
        let rows = sandbox.rows("out/runs.csv");
        assert_eq!(column(&rows, "evaluation_return"), [1.0; 8], "{name}");
        let levers = column(&rows, "mean_lever");
        assert!(levers.iter().any(|&lever| lever != levers[0]), "{levers:?}");
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn unusual_spaces_and_late_registration_are_learnt() {
    for (name, arm) in
        [("Bits", "dqn"), ("Parity", "table"), ("Switches", "table"), ("Scalar", "dqn"), ("Late/Toy-v0", "table")]
    {
        assert_eq!(column(&sweep(name, &format!("--arm {arm}")), "evaluation_return"), [1.0; 3], "{name}");
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn the_advice_for_an_observation_with_text_works() {
    let sandbox = study("Worded");
    let (_, refusal) = sandbox.expect(2, "sweep study.toml");
    let advice = refusal.split('`').find(|part| part.starts_with("wrappers = ")).unwrap();
    sandbox.write("study.toml", format!("env.{advice}\n{}", sandbox.read("study.toml")));
    assert_eq!(sandbox.trains("sweep study.toml"), 6);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn an_episode_lasts_as_long_as_the_environment_says() {
    let evaluation = "--set run.evaluate_every_steps=100000 --set run.evaluation_episodes=1";
    let rows = sweep("Year", &format!("--arm table --seeds 1 --set run.episodes=2 {evaluation}"));
    for (measure, expected) in [("mean_length", 17_520.0), ("mean_return", 100.0), ("evaluation_return", 100.0)] {
        assert_eq!(column(&rows, measure), [expected], "{measure}");
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_limit_behind_a_shorter_one_is_refused() {
    let longer = "--set env.max_episode_steps=1000";
    study("nested").refuses(&format!("sweep study.toml {longer}"), &["inner limit", "200 steps"]);
    let wrapper = r#"--set env.wrappers=[{name="gymnasium.wrappers:TimeLimit",kwargs={max_episode_steps=50}}]"#;
    Sandbox::new().refuses(&format!("play random --env gym:CartPole-v1 {longer} {wrapper}"), &["50 steps"]);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn returns_are_those_beneath_a_reward_wrapper() {
    let options = "--arm dqn --seeds 1 --set run.evaluation_episodes=2";
    let real = &sweep("scaled", options)[0];
    let shaped = &sweep("scaled", &format!("{options} --set env.unshaped_returns=false"))[0];
    assert_eq!(real["mean_return"], real["mean_length"]);
    // Equal lengths show that both learnt from the same reward.
    assert_eq!(shaped["mean_length"], real["mean_length"]);
    assert!((10.0 * number(shaped, "mean_return") - number(real, "mean_return")).abs() < 1e-6);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn an_episode_counts_once_however_long_it_is() {
    let sandbox = study("Flip");
    let arms = "arm.steady = { algorithm = 'random', env.kwargs = { quick = false } }
        arm.quick = { algorithm = 'random', env.kwargs = { quick = true } }";
    sandbox.write("flip.toml", format!("seeds = 10\nenv.name = 'gym:habits:Flip'\nrun.steps = 2000\n{arms}"));
    sandbox.run("sweep flip.toml --out out");
    let returns = column(&sandbox.rows("out/runs.csv"), "mean_return");
    assert_eq!(returns[..10], [0.5; 10]);
    // Some 1800 episodes give a standard error of 0.007.
    assert!((returns[10..].iter().sum::<f64>() / 10.0 - 0.9).abs() < 0.025, "{returns:?}");
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_number_from_info_is_a_measure_with_a_curve() {
    let sandbox = study("OneStep");
    let record = r#"--set env.record=["is_success"] --set measure=mean_is_success"#;
    sandbox.run(&format!("sweep study.toml --set arm.r.algorithm=random --arm r {record} --out out"));
    // Two actions in eight succeed, and 2000 episodes give a standard error of 0.01.
    let shares = column(&sandbox.rows("out/runs.csv"), "mean_is_success");
    assert!(shares.len() == 3 && shares.iter().all(|share| (share - 0.25).abs() < 0.04), "{shares:?}");
    assert!(sandbox.read("out/curves.csv").contains("is_success"));
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_policy_keeps_its_normalisation_and_refuses_to_lose_other_learnt_state() {
    let sandbox = study("Far");
    let train =
        |wrapper| format!(r#"train study.toml --arm dqn --save p.safetensors --set env.wrappers=["{wrapper}"]"#);
    let text = sandbox.run(&train("gymnasium.wrappers:NormalizeObservation"));
    assert!(text.contains("greedy play returns 1.00"), "{text}");
    assert!(sandbox.run("play p.safetensors --episodes 50").contains("Mean return 1.00"));
    sandbox.refuses(&train("habits:Centred"), &["Centred", "would lose"]);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_run_is_the_same_whatever_shares_its_process() {
    for name in ["SharedGenerators", "SharedCount"] {
        let sandbox = study(name);
        let options = "study.toml --arm table --set run.evaluate_every_steps=500";
        sandbox.run(&format!("sweep {options} --seeds 4 --threads 2 --out together"));
        sandbox.run(&format!("sweep {options} --seeds 2..4 --threads 1 --out fewer"));
        let rows = sandbox.rows("fewer/runs.csv");
        assert_eq!(sandbox.rows("together/runs.csv")[2..], rows, "{name}");

        let log = sandbox.run(&format!("train {options} --seed 2"));
        let returns = log.lines().filter_map(|line| {
            let numbers: Vec<f64> = line.split_whitespace().map(|word| word.parse().ok()).collect::<Option<_>>()?;
            numbers.get(2).copied()
        });
        let mean = returns.sum::<f64>() / 2000.0;
        assert!((mean / number(&rows[0], "mean_return") - 1.0).abs() < 1e-6, "{name}: {mean}");
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_hang_or_a_crash_fails_its_own_run_by_name() {
    for (fate, cause) in [("hang", "it gave no answer for 3 s"), ("crash", "Python crashed")] {
        let sandbox = study("Unlucky");
        let options = format!(r#"--set env.kwargs={{fate="{fate}"}} --set env.timeout_seconds=3"#);
        let (_, stderr) = sandbox.expect(1, &format!("sweep study.toml --arm table --threads 1 --out out {options}"));
        assert!(stderr.contains(&format!("table on gym:habits:Unlucky, seed 1: {cause}")), "{stderr}");
        assert_eq!(column(&sandbox.rows("out/runs.csv"), "seed"), [0.0, 2.0]);
    }
}
