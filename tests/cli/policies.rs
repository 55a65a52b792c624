//! Saving, playing and animating policies.

use crate::Sandbox;

#[test]
fn a_saved_policy_plays_as_the_trained_agent_did() {
    let sandbox = Sandbox::new();
    let extras = "--set arm.net.dueling=true --set arm.net.layer_norm=true";
    for options in
        ["--arm table", "--arm net", &format!("--arm net {extras}"), "--arm net --set env.name=FrozenLake-v1"]
    {
        // The run's only evaluation and `play` draw the same start states.
        let evaluation = "--set run.episodes=80 --set run.evaluate_every_episodes=80 --set run.evaluation_episodes=40";
        let trained =
            sandbox.run(&format!("train small.toml {options} {evaluation} --seed 3 --save new/p.safetensors"));
        let played = sandbox.run("play new/p.safetensors --seed 3 --episodes 40");
        let lengths =
            played.lines().skip(1).take(40).map(|line| line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap());
        let mean_return = played.split_once("Mean return ").unwrap().1.split(' ').next().unwrap();
        let expected = format!("greedy play returns {mean_return} in {:.1} steps", lengths.sum::<f64>() / 40.0);
        assert!(trained.contains(&expected), "{options}: {expected}\n{trained}");
    }
}

#[test]
fn train_needs_only_its_own_arm_to_fit_the_environment() {
    let text = Sandbox::new().run("train --arm dqn --set env.name=Acrobot-v1 --set run.episodes=2");
    assert!(text.contains("Not solved in 2 episodes"), "{text}");
}

#[test]
fn a_wrong_policy_file_gets_a_clear_error() {
    let sandbox = Sandbox::new();
    sandbox.run("train small.toml --arm net --save p.safetensors --save p.onnx");
    sandbox.run("train maze --save maze.safetensors");
    let bytes = std::fs::read(sandbox.path("p.safetensors")).unwrap();
    sandbox.write("short.safetensors", &bytes[..bytes.len() - 1]);
    sandbox.write("foreign.safetensors", [&2u64.to_le_bytes()[..], b"{}"].concat());
    sandbox.refuses("play short.safetensors", &["short.safetensors", "cut short"]);
    sandbox.refuses("play foreign.safetensors", &["not a policy"]);
    sandbox.refuses("play p.onnx", &["p.onnx", "safetensors"]);
    sandbox.refuses("play missing.safetensors", &["missing.safetensors"]);
    sandbox.refuses("play p.safetensors --env Acrobot-v1", &["is for CartPole-v1"]);
    sandbox.refuses("play maze.safetensors --set env.map=S.G", &["9 states", "3 states"]);
    sandbox.refuses("play random", &["--env"]);
}

#[test]
fn an_output_that_cannot_be_made_is_refused_before_training() {
    let sandbox = Sandbox::new();
    sandbox.refuses("train small.toml --arm table --save p.onnx", &[".safetensors or .csv"]);
    sandbox.refuses("train small.toml --arm net --save p.csv", &[".safetensors or .onnx"]);
    sandbox.refuses("train small.toml --arm net --plot p.jpg", &[".png or .svg"]);
    sandbox.refuses("train small.toml --arm net --gif small.toml/p.gif", &["not a folder"]);
    sandbox.refuses(
        "train small.toml --arm table --set arm.table.algorithm=random --save p.csv",
        &["no table or network"],
    );
}

#[test]
fn pictures_are_written_for_tables_and_networks() {
    let sandbox = Sandbox::new();
    for line in [
        "train maze",
        "train small.toml --arm net --set env.name=Maze",
        "train small.toml --arm net",
        "play random --env CartPole-v1",
    ] {
        sandbox.run(&format!("{line} --gif a.gif"));
        let gif = std::fs::read(sandbox.path("a.gif")).unwrap();
        assert!(gif.starts_with(b"GIF89a") && (5000..2 << 20).contains(&gif.len()), "{line}");
        std::fs::remove_file(sandbox.path("a.gif")).unwrap();
    }
    sandbox.run("train maze --plot run.svg");
    assert!(sandbox.read("run.svg").contains("q-learning on Maze, seed 0"));
}

#[test]
fn a_file_of_another_kind_is_not_replaced_and_a_seed_saves_the_same_bytes() {
    let sandbox = Sandbox::new();
    for (option, name) in [("save", "x.safetensors"), ("save", "x.csv"), ("plot", "x.svg"), ("gif", "x.gif")] {
        sandbox.write(name, "my thesis");
        sandbox.refuses(&format!("train maze --{option} {name}"), &[name, "another kind"]);
        assert_eq!(sandbox.read(name), "my thesis");
    }
    let saved = || {
        sandbox.run("train small.toml --arm net --save p.safetensors");
        std::fs::read(sandbox.path("p.safetensors")).unwrap()
    };
    assert!(saved() == saved());
}
