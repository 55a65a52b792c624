//! A long run saves its state, and goes on from there to the bytes of an unbroken one.

use std::process::Stdio;
use std::time::{Duration, Instant};

use qsweep::{Purpose, Stream};

use crate::Sandbox;

const LONG_RUNS: &str = r#"
    seeds = 1
    env.name = "MinAtar/Breakout-v1"
    run = { steps = 12_000, evaluate_every_steps = 1000, evaluation_episodes = 2 }
    [arm.rainbow]
    algorithm = "dqn-target"
    convolutions = [{ filters = 4, size = 3, stride = 2 }]
    hidden = [16]
    replay_capacity = 500
    batch_size = 16
    distribution = "categorical"
    atoms = 21
    value_range = [0, 10]
    noisy = true
    double = true
    dueling = true
    layer_norm = true
    prioritized_replay = true
    return_steps = 3
    sync_share = 0.5
    learning_rate_final = 0
    [arm.pqn]
    algorithm = "pqn"
    convolutions = [{ filters = 4, size = 3, stride = 2 }]
    hidden = [16]
    run.steps = 60_000
"#;

fn modified(sandbox: &Sandbox) -> Option<std::time::SystemTime> {
    sandbox.stored("out", ".checkpoint").first()?.metadata().ok()?.modified().ok()
}

/// Starts a sweep, and kills it `delay` after its next checkpoint. Says whether it came to that.
fn kill_after_a_checkpoint(sandbox: &Sandbox, sweep: &str, delay: Duration) -> bool {
    let before = modified(sandbox);
    let mut child = sandbox.command(sweep).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while modified(sandbox) == before && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_micros(200));
    }
    std::thread::sleep(delay);
    child.kill().unwrap();
    !child.wait().unwrap().success() && modified(sandbox).is_some()
}

#[test]
fn twenty_kills_end_in_the_bytes_of_an_unbroken_run() {
    let mut stream = Stream::new(0, Purpose::Learning);
    for arm in ["rainbow", "pqn"] {
        let sandbox = Sandbox::new();
        sandbox.write("long.toml", LONG_RUNS);
        let sweep = format!("sweep long.toml --arm {arm} --run-curves --checkpoint-every 0.001 --out");
        let start = Instant::now();
        sandbox.run(&format!("{sweep} whole"));
        let whole = start.elapsed();
        let kill =
            |_: &_| kill_after_a_checkpoint(&sandbox, &format!("{sweep} out"), whole.mul_f64(stream.unit() / 200.0));
        assert!((0..20).filter(kill).count() > 0, "no run of {arm} was killed");
        sandbox.run(&format!("{sweep} out"));
        assert!(sandbox.read("out/run-curves.csv") == sandbox.read("whole/run-curves.csv"), "{arm}");
        assert!(sandbox.stored("out", ".checkpoint").is_empty() && sandbox.stored("out", ".partial").is_empty());
    }
}

#[test]
fn a_damaged_checkpoint_only_restarts_its_run() {
    let sandbox = Sandbox::new();
    sandbox.write("long.toml", LONG_RUNS);
    let sweep = "sweep long.toml --arm rainbow --checkpoint-every 0.001 --out";
    sandbox.run(&format!("{sweep} whole"));
    assert!(kill_after_a_checkpoint(&sandbox, &format!("{sweep} out"), Duration::ZERO));
    let file = sandbox.stored("out", ".checkpoint").remove(0);
    let mut bytes = std::fs::read(&file).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle..middle + 64].fill(0x41);
    std::fs::write(file, bytes).unwrap();
    assert_eq!(sandbox.trains(&format!("{sweep} out")), 1);
    assert_eq!(sandbox.tables("out"), sandbox.tables("whole"));
}

#[cfg(unix)]
#[test]
fn an_interrupted_train_writes_what_was_asked_for() {
    use std::io::BufRead;

    let sandbox = Sandbox::new();
    let train = "train small.toml --arm net --set run.episodes=1e6 --save p.safetensors --plot p.svg";
    let mut child = sandbox.command(train).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = std::io::BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    lines.nth(3).unwrap();
    sandbox.shell(&format!("kill -INT {}", child.id()));
    lines.for_each(drop);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(sandbox.read("p.svg").contains("TD loss") && sandbox.run("play p.safetensors").contains("Mean return"));
}
