//! Files in each released format must open in every later release. The fixtures are never regenerated:
//! a new format gets a new folder, by the commands in `tests/fixtures/README.md`.

use crate::{Sandbox, number, repository};

#[test]
fn a_results_folder_of_format_1_opens_whole() {
    let (sandbox, fixture) = (Sandbox::new(), repository().join("tests/fixtures/format-1"));
    for entry in std::fs::read_dir(fixture.join("qsweep-store")).unwrap().map(Result::unwrap) {
        sandbox
            .write(&format!("old/qsweep-store/{}", entry.file_name().display()), std::fs::read(entry.path()).unwrap());
    }
    sandbox.write("expected.csv", std::fs::read(fixture.join("episodes.csv")).unwrap());
    let text = sandbox.run("report old");
    assert!(text.contains("published 212.9") && !text.to_lowercase().contains("partial"), "{text}");
    assert_eq!(sandbox.rows("old/episodes.csv"), sandbox.rows("expected.csv"));
    assert_eq!(sandbox.rows("old/runs.csv").iter().map(|row| number(row, "episodes")).sum::<f64>(), 72.0);
}

#[test]
fn policies_of_format_1_play() {
    let (sandbox, fixture) = (Sandbox::new(), repository().join("tests/fixtures/format-1"));
    for (name, expected) in [("table", "      1       4          1"), ("network", "Mean return 200.00")] {
        sandbox.write("p.safetensors", std::fs::read(fixture.join(format!("{name}.safetensors"))).unwrap());
        let text = sandbox.run("play p.safetensors");
        assert!(text.contains(expected), "{text}");
    }
}
