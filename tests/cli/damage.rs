//! Property tests: damaged files cause no panic, no hang and no silent misreading.

use std::collections::HashSet;

use qsweep::{Error, Experiment, Plan, Purpose, Registry, Stream};
use qsweep_policy::Policy;

use crate::Sandbox;

/// `bytes` cut short, or with a bit flipped, a stretch removed or a stretch overwritten by another.
fn damaged(bytes: &[u8], stream: &mut Stream) -> Vec<u8> {
    let (mut bytes, at) = (bytes.to_vec(), stream.below(bytes.len()));
    let length = (1 + stream.below(30)).min(bytes.len() - at);
    match stream.below(4) {
        0 => bytes.truncate(at),
        1 => bytes[at] ^= 1 << stream.below(8),
        2 => drop(bytes.drain(at..at + length)),
        _ => {
            let to = stream.below(bytes.len() - length + 1);
            bytes.copy_within(at..at + length, to);
        }
    }
    bytes
}

#[test]
fn a_damaged_experiment_is_planned_or_refused_with_a_line() {
    let (registry, mut stream, mut refused) = (Registry::default(), Stream::new(0, Purpose::Learning), 0);
    let values = [
        "0",
        "-1",
        "1e300",
        "nan",
        "''",
        "[]",
        "[[]]",
        "{}",
        "{ a = 1 }",
        "true",
        "1979-05-27",
        "9007199254740993",
        "[0, 0]",
        "'타깃'",
    ];
    for (_, text) in qsweep_experiments::ALL.iter().cycle().take(3000) {
        let text = if stream.unit() < 0.5 {
            String::from_utf8_lossy(&damaged(text.as_bytes(), &mut stream)).into_owned()
        } else {
            let assignments: Vec<_> = text.lines().filter_map(|line| Some((line, line.split_once(" = ")?.0))).collect();
            let (line, key) = assignments[stream.below(assignments.len())];
            text.replacen(line, &format!("{key} = {}", values[stream.below(values.len())]), 1)
        };
        if let Err(error) = Experiment::parse("file", &text).and_then(|experiment| Plan::new(&experiment, &registry)) {
            assert!(matches!(&error, Error::BadInput(message) if message.starts_with("file:")), "{error}\n{text}");
            refused += 1;
        }
    }
    assert!((1000..2900).contains(&refused), "{refused}");
}

#[test]
fn a_damaged_policy_is_refused_or_unchanged() {
    let (sandbox, mut stream) = (Sandbox::new(), Stream::new(1, Purpose::Learning));
    for arm in ["net", "table --set arm.table.bins=2"] {
        sandbox.run(&format!("train small.toml --arm {arm} --save p.safetensors"));
        let bytes = std::fs::read(sandbox.path("p.safetensors")).unwrap();
        let whole = Policy::from_safetensors(&bytes).unwrap();
        for _ in 0..2000 {
            assert!(Policy::from_safetensors(&damaged(&bytes, &mut stream)).ok().is_none_or(|policy| policy == whole));
        }
    }
}

#[test]
fn a_damaged_store_gives_only_true_runs() {
    let (sandbox, mut stream) = (Sandbox::new(), Stream::new(2, Purpose::Learning));
    sandbox.run("sweep small.toml --arm table --set run.episodes=3 --seeds 8 --out out");
    let truth = sandbox.read("out/runs.csv");
    let files = [sandbox.stored("out", ".runs").remove(0), sandbox.path("out/qsweep-store/sweep")];
    let mut sizes = HashSet::new();
    for file in [0, 0, 0, 1].map(|index| &files[index]).iter().cycle().take(60) {
        let whole = std::fs::read(file).unwrap();
        std::fs::write(file, damaged(&whole, &mut stream)).unwrap();
        match qsweep::report(&sandbox.path("out"), None) {
            Ok(outcome) => {
                assert!(sandbox.read("out/runs.csv").lines().skip(1).all(|row| truth.lines().any(|line| line == row)));
                sizes.insert(outcome.reused);
            }
            Err(error) => assert!(matches!(error, Error::BadInput(_)), "{error}"),
        }
        std::fs::write(file, whole).unwrap();
    }
    assert!(sizes.len() > 3, "{sizes:?}");
}
