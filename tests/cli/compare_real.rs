//! `qsweep compare` on logs that Stable-Baselines3 and PyTorch wrote, against the figures of other readers.

use std::path::PathBuf;

use crate::{Row, Sandbox, number, repository};

fn fixtures() -> PathBuf {
    repository().join("tests/fixtures/logs")
}

/// The runs that `compare` finds, after checking them against all the recorded runs of this kind.
#[track_caller]
fn read_as_recorded(kind: &str, folder: &str, options: &str) -> Vec<Row> {
    let sandbox = Sandbox::new();
    let output =
        sandbox.command(&format!("compare --out out {options}")).arg(fixtures().join(folder)).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let runs = sandbox.rows("out/runs.csv");
    let mut recorded = sandbox.rows(fixtures().join("figures.csv").to_str().unwrap());
    recorded.retain(|row| row["kind"] == kind);
    assert_eq!(runs.len(), recorded.len());
    for theirs in &recorded {
        let ours = find(&runs, &theirs["arm"], &theirs["seed"]);
        let mut columns = vec![("budget", "steps"), ("mean_return", "mean_return"), ("final_return", "final_return")];
        columns.extend((kind == "evaluations").then_some(("evaluation_return", "last")));
        for (own, other) in columns {
            assert!((number(ours, own) - number(theirs, other)).abs() < 1e-9, "{own} of {ours:?} against {theirs:?}");
        }
    }
    runs
}

#[track_caller]
fn find<'a>(runs: &'a [Row], arm: &str, seed: &str) -> &'a Row {
    runs.iter().find(|run| run["arm"] == arm && run["seed"] == seed).unwrap()
}

#[test]
fn with_no_options_each_run_of_sb3_counts_once_by_its_monitor_files() {
    read_as_recorded("monitor", "sb3", "");
}

#[test]
fn cleanrl_runs_are_named_by_their_folders() {
    let runs = read_as_recorded("cleanrl", "cleanrl", "");
    assert!(runs.iter().all(|run| run["env"] == "CartPole-v1"));
}

#[test]
fn event_and_progress_files_agree_but_for_single_precision() {
    let events = read_as_recorded("events", "sb3", "--pattern {arm}/seed{seed}/**/*tfevents*");
    for run in read_as_recorded("progress", "sb3", "--pattern {arm}/seed{seed}/progress.csv") {
        let other = find(&events, &run["arm"], &run["seed"]);
        assert!((number(&run, "final_return") - number(other, "final_return")).abs() < 1e-5);
    }
}

#[test]
fn a_running_mean_ends_at_the_mean_of_the_monitors_episodes() {
    let monitors = read_as_recorded("monitor", "sb3", "--metric r");
    let events = read_as_recorded("events", "sb3", "--pattern {arm}/seed{seed} --metric rollout/ep_rew_mean");
    // These runs have under 100 episodes, and one logged point in their last fifth, at the very end.
    for seed in ["1", "2"] {
        let mean = number(find(&monitors, "parallel", seed), "mean_return");
        assert!((mean - number(find(&events, "parallel", seed), "final_return")).abs() < 1e-5);
    }
}

#[test]
fn evaluations_are_scored_by_the_last_one() {
    read_as_recorded("evaluations", "sb3", "--pattern {arm}/seed{seed}/evaluations.npz");
    read_as_recorded("saved_model", "cleanrl", "--metric eval/episodic_return");
}
