//! Stored runs are reused for ever, so a run must not change unless its fingerprint does.

use std::collections::BTreeMap;

use crate::Sandbox;

/// For each algorithm in `tests/fixtures/golden.toml`, the CRC-32 of every episode of its runs.
const DIGESTS: [(&str, u32); 8] = [
    ("double-q-learning", 4168329305),
    ("dqn", 673241267),
    ("dqn-target", 1698542507),
    ("expected-sarsa", 1405471298),
    ("pqn", 2234368258),
    ("q-learning", 1762762472),
    ("random", 3056090441),
    ("sarsa", 1365669316),
];

#[test]
fn a_change_to_an_algorithms_runs_must_be_declared() {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("golden.toml");
    sandbox.run("sweep golden.toml --run-curves --out out");
    let mut digests = BTreeMap::<_, crc32fast::Hasher>::new();
    for line in sandbox.read("out/run-curves.csv").lines().skip(1) {
        // Each arm is named after its algorithm.
        let arm = line.split(',').nth(1).unwrap().trim_start_matches('"');
        digests.entry(arm.split(['[', ' ']).next().unwrap().to_owned()).or_default().update(line.as_bytes());
    }
    let digests = Vec::from_iter(digests.iter().map(|(algorithm, sum)| (algorithm.as_str(), sum.clone().finalize())));
    let advice = "runs have changed: name the algorithm or environment in `REVISED`, and then copy these digests";
    assert_eq!(digests, DIGESTS, "{advice}");
}
