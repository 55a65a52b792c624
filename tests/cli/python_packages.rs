//! Environments that others have published, and policies that an earlier release trained on them.

use crate::{Sandbox, number, repository};

#[test]
#[ignore = "needs Python with Gymnasium"]
fn gymnasium_policies_of_format_1_play_as_they_did() {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("format-1-gym");
    for name in ["blackjack-network", "blackjack-table", "cart-pole-network", "taxi-table"] {
        let played = sandbox.run(&format!("play format-1-gym/{name}.safetensors --episodes 20"));
        assert_eq!(played, sandbox.read(&format!("format-1-gym/{name}.txt")), "{name}");
    }
}

#[test]
fn gymnasium_results_of_format_1_open_whole_without_python() {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("format-1-gym/results");
    let expected = sandbox.rows("format-1-gym/results/episodes.csv");
    std::fs::remove_file(sandbox.path("format-1-gym/results/episodes.csv")).unwrap();
    sandbox.run("report format-1-gym/results --python ./no-such-python");
    let rows = sandbox.rows("format-1-gym/results/episodes.csv");
    assert_eq!((rows.len(), expected.len()), (48, 48));
    for (row, old) in rows.iter().zip(&expected) {
        assert!(old.iter().all(|(column, value)| row[column] == *value), "{row:?} against {old:?}");
    }
}

/// The manual's `[env]` table for the environment with this in its name.
fn documented(name: &str) -> String {
    let page = std::fs::read_to_string(repository().join("docs/environments.md")).unwrap();
    let mut blocks = page.split("```").filter_map(|block| block.strip_prefix("toml\n"));
    blocks.find(|block| block.starts_with("[env]") && block.contains(name)).unwrap().into()
}

#[test]
#[ignore = "needs Python with minigrid, MinAtar, ale-py, highway-env and Box2D"]
fn published_packages_train_from_the_manuals_lines() {
    const DQN: &str = "algorithm = 'dqn-target'";
    const PQN_ON_IMAGES: &str = "algorithm = 'pqn'\nenvironments = 2\nrollout_steps = 16\nbatch_size = 16
        convolutions = [{ filters = 8, size = 3 }]";
    for (name, arm, steps) in [
        ("gym:minigrid:", PQN_ON_IMAGES, 400),
        ("gym:minatar.gym:", DQN, 400),
        ("gym:ale_py:", DQN, 400),
        ("gym:highway_env:", DQN, 40),
        ("gym:LunarLander", DQN, 400),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("e.toml", format!("seeds = 1\nrun.steps = {steps}\n{}\n[arm.a]\n{arm}", documented(name)));
        let text = sandbox.run("sweep e.toml --out out");
        assert!(!text.contains("irreproducible"), "{text}");
        let run = &sandbox.rows("out/runs.csv")[0];
        assert!(number(run, "steps") == f64::from(steps) && number(run, "updates") > 0.0, "{run:?}");
    }
}
