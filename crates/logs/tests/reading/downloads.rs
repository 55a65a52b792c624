//! The CSV files that TensorBoard and Weights & Biases offer for download.

use qsweep_logs::Options;

use crate::{assert_refused, read_file, read_files, read_table, scores, with_columns, with_pattern};

fn download(last: f64) -> String {
    format!("Wall time,Step,Value\r\n1700000000.25,100,0.5\r\n1700000001.5,200,{last:?}\r\n")
}

/// Two runs each of two arms, which never log on the same step.
fn export(axis: &str) -> String {
    let runs = ["dqn__1", "dqn__2", "ppo__1", "ppo__2"].map(|run| format!("Taxi-v3__{run}__1700000000"));
    let mut header = vec![axis.to_owned()];
    for run in &runs {
        for metric in ["_step", "charts/episodic_return"] {
            header.extend(["", "__MIN", "__MAX"].map(|ending| format!("{run} - {metric}{ending}")));
        }
    }
    let mut rows = vec![header];
    for row in 0..8 {
        let field = |column: usize| if column / 6 == row % 4 { row.to_string() } else { String::new() };
        rows.push([(100 * (row / 4 + 1) + row).to_string()].into_iter().chain((0..24).map(field)).collect());
    }
    Vec::from_iter(rows.iter().map(|row| format!("\"{}\"", row.join("\",\"")))).join("\n")
}

#[test]
fn tensorboards_files_are_named_for_their_run_and_tag() {
    let files = [
        ("run-PPO_1-tag-rollout_ep_rew_mean.csv", download(3.0)),
        ("run-PPO_2-tag-rollout_ep_rew_mean.csv", download(4.0)),
        ("run-PPO_2-tag-train_loss.csv", download(9.0)),
    ];
    assert_eq!(scores(read_files(files.clone(), "", &Options::default())), ["PPO [3.0, 4.0]"]);
    let loss = read_files(files, "", &Options { metric: Some("train/loss".into()), ..Options::default() });
    assert!(loss.as_ref().unwrap().question.notes[0].contains("stands for `train_loss`"));
    assert!(scores(loss)[0].ends_with("[9.0]"));
}

#[test]
fn a_second_download_of_one_name_is_not_dropped() {
    let files = [("run-A-tag-return.csv", download(3.0)), ("run-A-tag-return (1).csv", download(4.0))];
    assert_refused(read_files(files.clone(), "", &Options::default()), "--pattern 'run-{arm}-tag-{seed}.csv'");
    assert_eq!(scores(read_files(files, "", &with_pattern("run-{arm}-tag-{seed}.csv"))), ["A [4.0, 3.0]"]);
}

#[test]
fn steps_that_were_logged_again_after_a_checkpoint_count_once() {
    let steps = (1..=10).map(|step| (step, 0)).chain((9..=10).map(|step| (step, 7)));
    let rows = String::from_iter(steps.map(|(step, value)| format!("0.5,{step},{value}\n")));
    assert_eq!(scores(read_file("a.csv", format!("Wall time,Step,Value\n{rows}"), &Options::default())), ["a [7.0]"]);
}

#[test]
fn an_export_has_a_run_in_each_column() {
    let expected = ["Taxi-v3 dqn [4.0, 5.0]", "Taxi-v3 ppo [6.0, 7.0]"];
    for axis in ["global_step", "Step", "episode"] {
        let study = read_table(export(axis));
        assert_eq!(study.as_ref().unwrap().question.notes.len(), usize::from(axis == "Step"));
        assert_eq!(scores(study), expected);
    }
    assert_eq!(scores(read_table(export("global_step").replace('"', ""))), expected);
    assert_refused(read_table(export("tick")), "--column 'step=tick'");
    assert_eq!(scores(read_file("a.csv", export("tick"), &with_columns(&["step=tick"]))), expected);
}

#[test]
fn the_mean_of_a_group_is_not_a_run() {
    let table = "Step,algo: dqn - return,algo: dqn - return__MIN,algo: dqn - return__MAX\n1,5,4,6\n";
    assert_refused(read_table(table), "turn off the chart's grouping");
}
