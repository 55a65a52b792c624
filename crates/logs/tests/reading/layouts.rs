//! Which arm, environment and run a file belongs to.

use qsweep_analysis::Study;
use qsweep_logs::Options;

use crate::{assert_refused, events, read_files, with_pattern};

/// Reads a log at each path. One that ends in a slash is a folder with an event file, and monitor files follow each
/// other in time.
fn read(paths: &[&str], options: &Options) -> Result<Study, String> {
    let file = |(place, path): (usize, &&str)| match path.ends_with('/') {
        true => (format!("{path}events.out.tfevents.1700000000.host"), events()),
        false => (path.to_string(), format!("#{{\"t_start\": {}}}\nr,l,t\n1,5,2\n2,5,9\n", 100 * place).into_bytes()),
    };
    read_files(paths.iter().enumerate().map(file), "", options)
}

/// Each cell as `env arm runs`.
fn layout(study: Result<Study, String>) -> String {
    let cells = study.unwrap().cells;
    let lines = cells.iter().map(|cell| format!("{} {} {}", cell.design.env, cell.design.arm, cell.runs.len()));
    Vec::from_iter(lines.map(|line| line.trim().to_owned())).join(", ")
}

#[test]
fn the_usual_habits_need_no_options() {
    let cases: [(&[&str], &str); 10] = [
        (&["DQN_1/", "DQN_2/", "PPO_1/", "PPO_2/", "PPO_3/"], "DQN 2, PPO 3"),
        (&["tb/Pong-v4/DQN_1/", "tb/Pong-v4/DQN_2/", "tb/Taxi-v3/DQN_1/"], "Pong-v4 DQN 2, Taxi-v3 DQN 1"),
        (&["ALE/Pong-v5__c51__1__1700000000/", "Taxi-v3__c51__1__1700000000/"], "ALE/Pong-v5 c51 1, Taxi-v3 c51 1"),
        (&["Jan01_12-00-00_pc_dqn/", "Jan02_12-00-00_pc_dqn/", "Jan03_12-00-00_pc_ppo/"], "dqn 2, ppo 1"),
        (&["a/2024-01-01/12-00-00/", "a/2024-01-02/09-30-00/", "b/2024-01-01/12-00-00/"], "a 2, b 1"),
        (&["lr_0.1/1/", "lr_0.1/2/", "lr_0.2/1/"], "lr_0.1 2, lr_0.2 1"),
        (&["lr_0.1/", "lr_0.2/"], "lr_0.1 1, lr_0.2 1"),
        (
            &["sync-1/seed-0/0.monitor.csv", "sync-1/seed-1/0.monitor.csv", "sync-250/seed-0/0.monitor.csv"],
            "sync-1 2, sync-250 1",
        ),
        (&["a/0.monitor.csv", "a/1.monitor.csv", "b/0.monitor.csv"], "a 2, b 1"),
        (&["a/run1/monitor.csv", "a/run1/DQN_1/", "a/run2/monitor.csv", "a/run2/DQN_1/"], "a 2"),
    ];
    for (paths, expected) in cases {
        assert_eq!(layout(read(paths, &Options::default())), expected, "{paths:?}");
    }
}

#[test]
fn a_layout_in_doubt_is_refused_with_a_pattern_that_settles_it() {
    let workers: &[&str] = &["a/env_1/monitor.csv", "a/env_2/monitor.csv"];
    let cases: [(&[&str], &str, &str); 8] = [
        (&["a/64/", "a/128/"], "{arm}/{seed}/*", "a 2"),
        (&["a/64/", "a/128/"], "{arm}/{arm}/*", "a/128 1, a/64 1"),
        (&["a/first/monitor.csv", "a/second/monitor.csv", "b/one/monitor.csv"], "{arm}/{seed}/*", "a 2, b 1"),
        (&["a/first.monitor.csv", "a/second.monitor.csv", "b/one.monitor.csv"], "{arm}/{seed}.monitor.csv", "a 2, b 1"),
        (&["big9/", "big10/", "small1/"], "{arm}{seed}/*", "big 2, small 1"),
        (workers, "{arm}/env_{seed}/*", "a 2"),
        (workers, "{arm}/env_*/*", "a 1"),
        (&["E-v0__a__1__1700000000/", "E-v0__a__1__1700000099/"], "{env}__{arm}__{seed}__{seed}/*", "E-v0 a 2"),
    ];
    for (paths, pattern, expected) in cases {
        assert_refused(read(paths, &Options::default()), &format!("--pattern '{pattern}'"));
        assert_eq!(layout(read(paths, &with_pattern(pattern))), expected, "{paths:?}");
    }
}

#[test]
fn two_kinds_of_log_that_may_be_of_the_same_runs_are_not_both_counted() {
    let paths = ["logs/dqn/seed7/monitor.csv", "logs/dqn/seed8/monitor.csv", "tb/DQN_1/", "tb/DQN_2/"];
    assert_refused(read(&paths, &Options::default()), "--metric r");
    assert_eq!(layout(read(&paths, &Options { metric: Some("r".into()), ..Options::default() })), "dqn 2");
}

#[test]
fn two_runs_in_one_folder_are_not_taken_for_a_resumed_one() {
    let files =
        ["a/events.out.tfevents.1700000000.host", "a/events.out.tfevents.1700000099.host"].map(|name| (name, events()));
    assert_refused(read_files(files.clone(), "", &Options::default()), "--pattern '**/{arm}/*tfevents.{seed}'");
    assert_eq!(layout(read_files(files, "", &with_pattern("**/{arm}/*tfevents.{seed}"))), "a 2");
}

#[test]
fn a_file_that_the_pattern_leaves_out_may_be_faulty() {
    let files = [("a/seed1/log.csv", "step,return\n1,2\n"), ("notes.csv", "arm,score\na,oops\n")];
    assert_refused(read_files(files, "", &Options::default()), "`oops` is not a number");
    assert_eq!(layout(read_files(files, "", &with_pattern("{arm}/seed{seed}"))), "a 1");
}

#[test]
fn a_run_that_logged_no_return_is_named_beside_the_verdict() {
    let files = [
        ("a/seed1/x.tfevents.1", events()),
        ("a/seed1/x.tfevents.2", Vec::new()),
        ("b/seed1/x.tfevents.1", Vec::new()),
    ];
    let notes = read_files(files, "", &Options::default()).unwrap().question.notes;
    assert!(
        notes[0].contains("may flatter") && notes[0].ends_with("seed1.") && !notes[0].contains(" and "),
        "{notes:?}"
    );
}

#[test]
fn a_stray_file_does_not_shift_a_pattern() {
    let paths = ["a/x/monitor.csv", "a/y/monitor.csv", "a/monitor.csv"];
    assert_eq!(layout(read(&paths, &with_pattern("{arm}/{seed}/**"))), "a 2");
}

#[test]
fn the_first_line_of_a_monitor_file_may_have_a_space_and_come_again() {
    let start = "# {\"t_start\": 1.5, \"env_id\": \"E-v0\"}\nr,l,t\n";
    let files = [("a/monitor.csv", format!("{start}1,5,2\n{start}2,5,1\n"))];
    assert_eq!(crate::scores(read_files(files, "", &Options::default())), ["E-v0 a [2.0]"]);
}
