//! `gym:` environments through the command. `QSWEEP_PYTHON` names an interpreter that has Gymnasium.

use crate::{Sandbox, number, repository};

const CORRIDOR: &str = r#"
seeds = 4
env = { name = "gym:corridor_env:Corridor-v0", kwargs = { length = 8 } }
run = { episodes = 200, evaluate_every_episodes = 200 }
arm.table.algorithm = "q-learning"
arm.net.algorithm = "dqn-target"
"#;

fn with_corridor(edit: impl Fn(String) -> String) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("mine/corridor.toml", CORRIDOR);
    sandbox.write(
        "mine/corridor_env.py",
        edit(std::fs::read_to_string(repository().join("crates/gym/tests/corridor_env.py")).unwrap()),
    );
    sandbox
}

#[test]
fn a_missing_interpreter_is_named_and_a_file_cannot_choose_one() {
    let sandbox = with_corridor(|source| source);
    sandbox.refuses("sweep mine/corridor.toml --python ./no-such-python", &["corridor.toml:3", "no-such-python"]);
    sandbox.refuses("sweep mine/corridor.toml --set env.python=python3", &["unknown key"]);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn the_baseline_network_learns_gymnasiums_own_cart_pole() {
    let sandbox = Sandbox::new();
    sandbox.run("sweep --arm dqn-target --seeds 6 --set env.name=gym:CartPole-v1 --out out");
    assert!(sandbox.rows("out/runs.csv").iter().filter(|row| row["solved"] == "true").count() >= 5);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_users_environment_trains_resumes_and_plays() {
    let (sandbox, sweep) = (with_corridor(|source| source), "sweep mine/corridor.toml --out");
    assert_eq!(sandbox.trains(&format!("{sweep} out --threads 2")), 8);
    assert!(sandbox.rows("out/runs.csv").iter().all(|row| number(row, "evaluation_return") == -7.0));
    sandbox.run(&format!("{sweep} alone --threads 1"));
    assert_eq!(sandbox.tables("alone"), sandbox.tables("out"));
    assert_eq!(sandbox.trains("sweep out/experiment.toml --out out"), 0);
    sandbox.run("report out --python ./no-such-python");

    sandbox.run("train mine/corridor.toml --arm net --save p.safetensors");
    assert!(sandbox.run("play p.safetensors").contains("Mean return -7.00"));
    sandbox.refuses("play p.safetensors --gif p.gif", &["does not draw"]);

    let dearer = sandbox.read("mine/corridor_env.py").replace("-1.0", "-2.0");
    sandbox.write("other/corridor_env.py", &dearer);
    assert!(sandbox.run("play p.safetensors --set env.module_folder=other").contains("Mean return -14.00"));
    sandbox.refuses("play p.safetensors --set env.module_folder=nowhere", &["nowhere"]);
    sandbox.write("mine/corridor_env.py", dearer);
    assert_eq!(sandbox.trains(&format!("{sweep} out")), 8);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn an_exception_in_some_runs_loses_no_other() {
    let failing = "super().reset(seed=seed)\n        assert self.np_random.random() > 0.002, 'the floor gave way'";
    let sandbox = with_corridor(|source| source.replace("super().reset(seed=seed)", failing));
    let (_, stderr) = sandbox.expect(1, "sweep mine/corridor.toml --arm table --seeds 20 --out out");
    let kept = sandbox.rows("out/runs.csv").len();
    assert!(
        stderr.contains("the floor gave way") && stderr.contains(&format!("{} runs failed", 20 - kept)),
        "{stderr}"
    );
}
