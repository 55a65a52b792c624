//! The manual stays true: its commands run, and its tables of keys are the program's.

use std::collections::BTreeSet;

use crate::{Sandbox, repository};

fn page(name: &str) -> String {
    std::fs::read_to_string(repository().join(name)).unwrap().replace("\r\n", "\n")
}

/// Runs a page's `qsweep` commands in order, after saving the blocks that are marked `file=NAME`.
/// Sweeps get two seeds, and the long ones a short budget. Returns the number of commands.
fn follow(name: &str) -> usize {
    let (sandbox, text, mut commands) = (Sandbox::new(), page(name), 0);
    for block in text.split("```").skip(1).step_by(2) {
        let (info, body) = block.split_once('\n').unwrap();
        if let Some((_, file)) = info.split_once("file=") {
            sandbox.write(file, body);
        }
        for line in body.lines().filter(|_| info == "sh") {
            let Some(line) = line.strip_prefix("qsweep ").or(line.strip_prefix("cargo run -p runner -- ")) else {
                continue;
            };
            let line = line.split(" #").next().unwrap().trim();
            let (line, output) = line.split_once(" > ").map_or((line, None), |(line, file)| (line, Some(file)));
            let mut words: Vec<_> = line.split(' ').collect();
            if words[0] == "sweep" {
                if let Some(at) = words.iter().position(|&word| word == "--seeds") {
                    words.drain(at..at + 2);
                }
                words.extend(["--seeds", "2"]);
                match words[1] {
                    "cleanrl" | "minatar" | "study.toml" => words.extend(["--set", "run.steps=300"]),
                    "dqn-extensions" | "layer-norm" | "fair.toml" => {
                        words.extend(["--set", "run.steps=300", "--set", "tuning.runs=4"])
                    }
                    "rl-zoo" => words.extend([
                        "--set=arm.dqn-target.on.CartPole-v1.run.steps=300",
                        "--set=arm.dqn-target.on.Acrobot-v1.run.steps=300",
                        "--set=arm.dqn-target.on.MountainCar-v0.run.steps=300",
                    ]),
                    "sync-period" | "replay-and-target" => words.extend(["--set", "run.episodes=30"]),
                    _ => {}
                }
            }
            let printed = sandbox.run(&words.join(" "));
            output.into_iter().for_each(|file| sandbox.write(file, &printed));
            commands += 1;
        }
    }
    commands
}

#[test]
fn the_readmes_commands_run() {
    assert!(follow("README.md") >= 3);
}

#[test]
fn the_tutorials_commands_run() {
    assert!(follow("docs/tutorial.md") >= 5);
}

#[test]
fn the_reference_pages_commands_run() {
    for name in ["experiments", "tuning", "compare", "findings", "policies", "clusters"] {
        assert!(follow(&format!("docs/{name}.md")) > 0, "{name}");
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn the_commands_for_own_environments_run() {
    assert!(follow("docs/environments.md") >= 3);
}

#[test]
fn the_manual_lists_every_key_with_its_default_and_no_other() {
    let (sandbox, mut rows) = (Sandbox::new(), BTreeSet::new());
    let listing = sandbox.run("list");
    let names = listing
        .split_once("Environments")
        .unwrap()
        .1
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    for name in names.chain(["top", "run", "tuning", "published"]) {
        let text = sandbox.run(&format!("list {name}"));
        for entry in text.split_once('\n').unwrap().1.split("\n\n").filter(|entry| !entry.is_empty()) {
            let (help, assignment) = entry.trim_end().split_once('\n').unwrap();
            let (key, default) = assignment.trim_start_matches("# ").split_once(" =").unwrap();
            let default = if default.is_empty() || default.contains('\n') {
                String::new()
            } else {
                format!("`{}`", default.trim())
            };
            rows.insert(format!("| `{key}` | {default} | {} |", help.trim_start_matches("# ").replace('|', "\\|")));
        }
    }
    let manual: BTreeSet<_> =
        page("docs/keys.md").lines().filter(|line| line.starts_with("| `")).map(String::from).collect();
    let lines = |a: &BTreeSet<String>, b| a.difference(b).map(|row| format!("{row}\n")).collect::<String>();
    assert!(
        manual == rows,
        "missing from docs/keys.md:\n{}\nout of date:\n{}",
        lines(&rows, &manual),
        lines(&manual, &rows)
    );
}
