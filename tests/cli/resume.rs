//! No finished run is lost, and none is reused once what made it has changed.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use qsweep::{Purpose, Stream};

use crate::{SMALL, Sandbox};

/// A sweep that would take minutes, once it has begun to train.
fn endless(sandbox: &Sandbox, options: &str) -> (Child, impl Read + use<>) {
    let line = format!("sweep small.toml --out out --threads 1 --set run.steps=1e8 {options}");
    let mut child = sandbox.command(&line).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stderr, mut first) = (BufReader::new(child.stderr.take().unwrap()), String::new());
    stderr.read_line(&mut first).unwrap();
    assert!(first.starts_with("Training"), "{first}");
    (child, stderr)
}

#[test]
fn sweeping_again_trains_only_what_is_missing() {
    let (sandbox, sweep) = (Sandbox::new(), "sweep small.toml --out out");
    assert_eq!(sandbox.trains(sweep), 8);
    let first = sandbox.tables("out");
    assert!(sandbox.expect(0, sweep).1.contains("Reusing 8 runs"));
    assert_eq!(sandbox.trains(&format!("{sweep} --seeds 6")), 4);
    assert!(sandbox.expect(0, sweep).1.contains("`--seeds 0..6` would include"));
    assert_eq!(sandbox.trains(&format!("{sweep} --set arm.new.algorithm=sarsa")), 4);
    assert_eq!(sandbox.trains(&format!("{sweep} --backend candle")), 4);
    assert_eq!(sandbox.trains(&format!("{sweep} --set env.max_episode_steps=20")), 8);
    assert_eq!(sandbox.trains(&format!("{sweep} --set arm.net.hidden=[10]")), 4);
    assert_ne!(sandbox.tables("out"), first);
    assert_eq!(sandbox.trains(sweep), 0);
    assert_eq!(sandbox.tables("out"), first);
    sandbox.write("small.toml", SMALL.replace("Small", "Renamed").replace("arm.net", "arm.network"));
    assert_eq!(sandbox.trains(sweep), 0);
}

#[test]
fn an_edited_maze_is_trained_afresh() {
    let (sandbox, sweep) = (Sandbox::new(), "sweep maze --seeds 2 --set env.map_file=maze.txt");
    for (maze, trained) in [("S.G", 2), ("S..G", 2), ("S.G", 0)] {
        sandbox.write("maze.txt", maze);
        assert_eq!(sandbox.trains(sweep), trained);
    }
}

#[test]
fn fifty_kills_end_in_the_bytes_of_an_unbroken_sweep() {
    let (sandbox, sweep) = (Sandbox::new(), "sweep small.toml --seeds 300 --threads 2 --out");
    let start = Instant::now();
    sandbox.run(&format!("{sweep} whole"));
    let (whole, mut stream) = (start.elapsed(), Stream::new(0, Purpose::Learning));
    for kill in 0..50 {
        let mut child =
            sandbox.command(&format!("{sweep} out")).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        // Most fall in training, and the last few in the report.
        std::thread::sleep(whole.mul_f64(stream.unit() * if kill < 44 { 0.05 } else { 0.8 }));
        child.kill().unwrap();
        child.wait().unwrap();
    }
    assert!(sandbox.trains(&format!("{sweep} out")) < 600);
    assert_eq!(sandbox.tables("out"), sandbox.tables("whole"));
    // No run was stored twice, so none that had been stored was lost.
    let size = |folder| sandbox.stored(folder, ".runs").iter().map(|file| file.metadata().unwrap().len()).sum::<u64>();
    assert!(size("out") <= size("whole") + 50 * size("whole") / 600);
}

#[test]
fn damage_to_the_store_costs_only_the_runs_that_it_touches() {
    let (sandbox, sweep) = (Sandbox::new(), "sweep small.toml --out out");
    sandbox.run(sweep);
    let (tables, file) = (sandbox.tables("out"), sandbox.stored("out", ".runs").remove(0));
    let mut bytes = std::fs::read(&file).unwrap();
    bytes.pop();
    // The length in the first record's header.
    bytes[30] ^= 1;
    std::fs::write(&file, bytes).unwrap();
    for name in ["sweep", "outputs"] {
        let name = format!("out/qsweep-store/{name}");
        sandbox.write(&name, sandbox.read(&name).replace("format 2", "format 4"));
    }
    sandbox.refuses("report out", &["damaged"]);
    assert_eq!(sandbox.trains(sweep), 2);
    assert_eq!(sandbox.tables("out"), tables);
}

#[cfg(unix)]
#[test]
fn a_full_disk_stops_the_sweep_and_loses_nothing() {
    let (sandbox, sweep) = (Sandbox::new(), "sweep small.toml --seeds 60 --out");
    sandbox.run(&format!("{sweep} whole"));
    // A limit on file size fails a write part-way, as a full disk does.
    let script = format!("trap '' XFSZ; ulimit -f 20; exec \"$0\" {sweep} out");
    let output = sandbox.shell(&script);
    assert!(
        output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("are kept"),
        "{output:?}"
    );
    assert!((1..120).contains(&sandbox.trains(&format!("{sweep} out"))));
    assert_eq!(sandbox.tables("out"), sandbox.tables("whole"));
}

#[cfg(unix)]
#[test]
fn a_signal_stops_a_sweep_in_mid_run_and_says_how_to_go_on() {
    for signal in ["INT", "TERM"] {
        let sandbox = Sandbox::new();
        let (mut child, mut stderr) = endless(&sandbox, "");
        std::thread::sleep(Duration::from_millis(50));
        std::process::Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
        let mut text = String::new();
        stderr.read_to_string(&mut text).unwrap();
        assert!(child.wait().unwrap().code() == Some(130) && text.contains("same command"), "{text}");
    }
}

#[test]
fn a_second_sweep_on_the_same_work_is_refused() {
    for (first, refused, allowed) in [
        ("", ["", "--shard 0/2", "--seeds 1"], None),
        ("--shard 0/2", ["", "--shard 0/2", "--shard 1/3"], Some("--shard 1/2")),
    ] {
        let sandbox = Sandbox::new();
        let (mut child, _stderr) = endless(&sandbox, first);
        let statuses = refused
            .into_iter()
            .chain(allowed)
            .map(|options| sandbox.command(&format!("sweep small.toml --out out {options}")).output().unwrap());
        let outputs: Vec<_> = statuses.collect();
        child.kill().unwrap();
        child.wait().unwrap();
        for (index, output) in outputs.iter().enumerate() {
            let busy = String::from_utf8_lossy(&output.stderr).contains("another sweep");
            assert_eq!((busy, output.status.success()), (index < 3, index == 3), "{output:?}");
        }
    }
}

#[test]
fn other_peoples_files_are_never_replaced() {
    let sandbox = Sandbox::new();
    sandbox.write("theirs/runs.csv", "arm,score\na,1\na,2\n");
    sandbox.refuses("sweep small.toml --out theirs", &["runs.csv", "did not write"]);
    sandbox.refuses("compare theirs/runs.csv --out theirs", &["runs.csv"]);
    assert_eq!(std::fs::read_dir(sandbox.path("theirs")).unwrap().count(), 1);

    sandbox.write("out/notes.txt", "mine");
    sandbox.run("sweep small.toml --out out");
    sandbox.refuses("compare theirs/runs.csv --out out", &["holds a sweep"]);
    sandbox.write("out/episodes.csv", "mine");
    sandbox.refuses("sweep small.toml --out out", &["episodes.csv"]);
    sandbox.refuses("report out", &["episodes.csv"]);
    sandbox.refuses("sweep small.toml --out out --dry-run", &["episodes.csv"]);
    assert_eq!([sandbox.read("out/notes.txt"), sandbox.read("out/episodes.csv")], ["mine"; 2]);
}

#[test]
fn an_edited_output_is_kept_and_a_stale_one_removed() {
    let sandbox = Sandbox::new();
    sandbox.run("sweep small.toml --out out --set run.evaluate_every_episodes=10");
    assert!(sandbox.path("out/evaluation.png").exists());
    let resolved = sandbox.read("out/experiment.toml");
    for (round, notes) in [(1, "# first"), (2, "# second")] {
        sandbox.write("out/experiment.toml", notes);
        assert!(sandbox.expect(0, "report out").1.contains("was changed"));
        assert_eq!(sandbox.read(&format!("out/edited-{round}-experiment.toml")), notes);
        assert_eq!(sandbox.read("out/experiment.toml"), resolved);
    }
    sandbox.run("sweep small.toml --out out");
    assert!(!sandbox.path("out/evaluation.png").exists());
}
