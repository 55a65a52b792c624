//! Files in each released format must open in every later release. The fixtures are never regenerated:
//! a new format gets a new folder, by the commands in `tests/fixtures/README.md`.

use crate::{Sandbox, number};

#[test]
fn a_results_folder_of_each_format_opens_whole() {
    for (folder, words) in [("format-1", "published 212.9"), ("format-2", "Tuning spent")] {
        let sandbox = Sandbox::new();
        sandbox.copy_fixture(folder);
        std::fs::rename(sandbox.path(&format!("{folder}/episodes.csv")), sandbox.path("expected.csv")).unwrap();
        let text = sandbox.run(&format!("report {folder}")).replace('\n', " ");
        assert!(text.contains(words) && !text.to_lowercase().contains("partial"), "{text}");
        assert_eq!(sandbox.rows(&format!("{folder}/episodes.csv")), sandbox.rows("expected.csv"));
    }
}

#[test]
fn runs_of_format_1_are_reused() {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("format-1-reuse");
    let options = "--set run.episodes=12 --set run.stop_when_solved=true";
    assert_eq!(sandbox.trains(&format!("sweep --seeds 3 {options} --out format-1-reuse")), 3);
}

#[test]
fn timeouts_that_format_1_took_for_successes_are_corrected() {
    let sandbox = Sandbox::new();
    sandbox.copy_fixture("format-1-limit");
    sandbox.run("report format-1-limit");
    let rows = sandbox.rows("format-1-limit/runs.csv");
    assert!(rows.len() == 6 && rows.iter().all(|row| row["solved"] != "true"), "{rows:?}");
    // An episode of CartPole pays its length, and counts once.
    for row in rows.iter().filter(|row| row["env"] == "CartPole-v1") {
        assert!((number(row, "mean_return") * number(row, "episodes") / 1250.0 - 1.0).abs() < 0.05, "{row:?}");
    }
}

#[test]
fn a_newer_format_is_refused_and_left_as_it_is() {
    let sandbox = Sandbox::new();
    let rest = "format 200\n{}\n";
    let manifest = format!("{:08x}\n{rest}", crc32fast::hash(rest.as_bytes()));
    sandbox.write("out/qsweep-store/sweep", &manifest);
    sandbox.refuses("report out", &["newer format"]);
    sandbox.refuses("sweep small.toml --out out", &["newer format"]);
    assert_eq!(sandbox.read("out/qsweep-store/sweep"), manifest);

    sandbox.run("train maze --save p.safetensors");
    let mut policy = std::fs::read(sandbox.path("p.safetensors")).unwrap();
    let field = br#""qsweep_format":""#;
    let version = policy.windows(field.len()).position(|window| window == field).unwrap() + field.len();
    policy[version] = b'9';
    sandbox.write("p.safetensors", policy);
    sandbox.refuses("play p.safetensors", &["format 9", "update qsweep"]);
}

#[test]
fn policies_of_each_format_play() {
    let sandbox = Sandbox::new();
    for (name, expected) in [
        ("format-1/table", "      1       4          1"),
        ("format-1/network", "Mean return 200.00"),
        ("format-2/network", "Mean return 2.60"),
    ] {
        sandbox.copy_fixture(&format!("{name}.safetensors"));
        let text = sandbox.run(&format!("play {name}.safetensors"));
        assert!(text.contains(expected), "{text}");
    }
}
