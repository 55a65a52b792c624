//! Stored runs of a Python environment are reused while it stays the same, wherever it is moved, and only then.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::Sandbox;
use crate::python_habits::{column, study};

const SWEEP: &str = "sweep study.toml --arm table --out out";

fn fill_database(sandbox: &Sandbox, amount: u32) {
    let script = format!("drop table if exists pay; create table pay as select {amount}");
    let mut python = Command::new(std::env::var_os("QSWEEP_PYTHON").unwrap_or("python3".into()));
    python.args(["-c", &format!("import sqlite3; sqlite3.connect('pay.db').executescript('{script}')")]);
    assert!(python.current_dir(sandbox.path("")).status().unwrap().success());
}

fn final_returns(sandbox: &Sandbox) -> Vec<f64> {
    column(&sandbox.rows("out/runs.csv"), "final_return")
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_changed_variable_or_database_trains_the_runs_again() {
    // Only a replay sees the late change.
    for late in [false, true] {
        let sandbox = study("Stored");
        let sweep = format!("{SWEEP} --set env.kwargs={{late={late}}}");
        assert_eq!(sandbox.trains(&sweep), 3);
        let (_, remarks) = sandbox.expect(0, &sweep);
        assert!(remarks.contains("a replay of 1 stored run") && remarks.contains("Reusing 3 runs"), "{remarks}");
        assert!(sandbox.command(&sweep).env("PAY", "2").output().unwrap().status.success());
        assert_eq!(final_returns(&sandbox), [2.0; 3]);
        fill_database(&sandbox, 5);
        assert_eq!(sandbox.trains(&sweep), 3);
        assert_eq!(final_returns(&sandbox), [6.0; 3]);
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn an_edit_during_a_sweep_never_mixes_two_versions() {
    let edits: [fn(&Sandbox); 2] = [|sandbox| sandbox.write("bonus.txt", "5"), |sandbox| fill_database(sandbox, 5)];
    for edit in edits {
        let sandbox = study("Edited");
        sandbox.write("bonus.txt", "0");
        // The second arm's environments are made after the edit.
        let sweep = "sweep study.toml --threads 1 --out out";
        let mut child = sandbox.command(sweep).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        while !sandbox.path("waiting").exists() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(10));
        }
        edit(&sandbox);
        sandbox.write("edited", "");
        let stderr = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
        assert!(stderr.contains("changed during the sweep"), "{stderr}");
        assert_eq!(sandbox.trains(sweep), 6);
        assert_eq!(final_returns(&sandbox), [6.0; 6]);
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn an_irreproducible_environment_is_named_and_resumes_until_fresh_is_given() {
    let sandbox = study("Unseeded");
    assert!(sandbox.run(SWEEP).contains("irreproducible"));
    assert_eq!(sandbox.trains(&format!("{SWEEP} --seeds 4")), 1);
    assert_eq!(sandbox.trains(&format!("{SWEEP} --fresh")), 3);
    assert_eq!(sandbox.trains(SWEEP), 0);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn results_and_policies_move_with_their_module_and_name_no_absolute_path() {
    let sandbox = study("Lever");
    for name in ["study.toml", "habits.py"] {
        sandbox.write(&format!("here/code/{name}"), sandbox.read(name));
        std::fs::remove_file(sandbox.path(name)).unwrap();
    }
    let experiment = format!("'{}' --arm table", sandbox.path("here/code/study.toml").display());
    sandbox.run(&format!("sweep {experiment} --out here/out"));
    sandbox.run(&format!("train {experiment} --seed 2 --save here/p.safetensors"));
    std::fs::rename(sandbox.path("here"), sandbox.path("there")).unwrap();
    assert!(sandbox.run("play there/p.safetensors").contains("Mean return 1.00"));
    assert_eq!(sandbox.trains("sweep there/out/experiment.toml --out there/out"), 0);
    assert_unmentioned(sandbox.0.path().file_name().unwrap().to_str().unwrap(), &sandbox.path("there"));
}

fn assert_unmentioned(word: &str, path: &Path) {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.for_each(|entry| assert_unmentioned(word, &entry.unwrap().path())),
        Err(_) => assert!(!String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(word), "{path:?}"),
    }
}
