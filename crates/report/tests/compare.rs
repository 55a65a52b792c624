//! Reading other tools' results.

mod common;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use common::*;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use qsweep_core::Budget;
use qsweep_report::Study;

const CLEAN: &str = "arm,seed,score\nsac,0,1234.5\nsac,1,-0.25\ntd3,0,7\ntd3,1,1.125\n";

/// Everything that was read.
fn read(contents: impl AsRef<[u8]>) -> Result<String, String> {
    let study = import(contents).map_err(|error| {
        assert!(error.is_bad_input());
        error.to_string()
    });
    study.map(|study| format!("{study:?}"))
}

fn monitors() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/sb3")
}

#[test]
fn files_as_people_save_them_read_like_a_clean_one() {
    assert_eq!(Written::of(&import(CLEAN).unwrap()).numbers("runs.csv", &[], "score"), [1234.5, -0.25, 7.0, 1.125]);
    let forms = [
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        CLEAN.replace('\n', "\r"),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        format!("Scores, by arm,\n\n{}", CLEAN.replace('\n', "\n,,\n\n").replace("arm,seed,score", "Arm,SEED,Score")),
        format!("sep=,\n{}", CLEAN.replace("td3,0", "arm,seed,score\ntd3,0").trim_end()),
        CLEAN.replace("1234.5", "\"1,234.5\"").replace("-0.25", "−2.5E-1").replace(",1,", ",1.0,"),
        ",score,seed,arm\n0,1234.5,0,sac\n1,7,0,td3\n2,1.125,1,td3\n3,-0.25,1,sac\n".into(),
        "\"arm\",\"seed\",\"score\"\n\"1\",\"sac\",0,1234.5\n\"2\",\"sac\",1,-0.25\n\"3\",\"td3\",0,7\n\"4\",\"td3\",1,1.125\n".into(),
        "arm;score\nsac;1.234,5\nsac;-0,25\ntd3;7\ntd3;1,125\n".into(),
    ];
    for form in forms {
        assert_eq!(read(&form), read(CLEAN), "{form}");
    }
    let utf16: Vec<_> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(utf16), read(CLEAN));
}

#[test]
fn faults_are_named_with_their_line() {
    let cases = [
        ("arm,score\r\na,1\r\n\r\na,\r\n", "line 4: the score is empty"),
        ("Title\narm,score\na,NA\n", "line 3: the score `NA` is not a number"),
        ("arm,score\na,nan\n", "line 2: the score `nan` is not a finite number"),
        ("arm,score\n,3\n", "line 2: the arm is empty"),
        ("arm,score\na,12,5\n", "line 2: the row has 3 fields, but the header has 2"),
        ("arm,score\na,\"1,234\"\n", "line 2: the score `1,234` could have decimals or thousands"),
        ("arm;score\na;1,5\na;2.5\n", "line 3: the score `2.5` has another decimal mark"),
        ("arm,seed,score\na,1,5\na,1,6\n", "line 3: seed 1 of `a` is also on line 2"),
        ("arm,score,note\na,1,\"x\na,2,y\n", "line 2: a quotation mark is opened here"),
        ("arm,score,Score\na,1,2\n", "line 1: two columns are called `score`"),
        ("arm,points\na,1\n", "line 1: the header has no `score` column, only `arm` and `points`"),
        ("arm,score\n\u{e9},1\ne\u{301},2\n", "is nearly"),
        ("arm,score\nsac,1\nSAC,2\n", "line 3: `SAC` is nearly `sac`"),
        ("arm,score\na,1\na,2\nTotal,3\n", "line 4: this row seems to sum up the others"),
        ("arm,score\n", "there are no rows"),
        ("", "the file is empty"),
    ];
    for (contents, expected) in cases {
        let message = read(contents).unwrap_err();
        assert!(message.contains(expected) && message.contains("results.csv"), "{message}");
    }
    assert!(read(b"arm,score\na,1\ncaf\xe9,2\n").unwrap_err().contains("line 3: this is not UTF-8"));
}

#[test]
fn input_past_the_limits_is_refused() {
    let arms: String = (0..1001).map(|arm| format!("{arm},1\n")).collect();
    assert!(read(format!("arm,score\n{arms}")).unwrap_err().contains("line 1002: there are more than 1000 arms"));
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(257 << 20).unwrap();
    assert!(Study::import(&[file.path().into()], false).unwrap_err().to_string().contains("256 MiB"));
}

#[test]
fn lower_is_better_turns_the_verdict_but_not_the_difference() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "arm,score\na,1\na,2\na,3\nb,21\nb,22\nb,23\n").unwrap();
    for (lower_is_better, verdict, chance) in [(false, "b is better", 1.0), (true, "b is worse", 0.0)] {
        let report = Written::of(&Study::import(&[file.path().into()], lower_is_better).unwrap());
        report.says(verdict);
        assert_eq!(report.numbers("comparisons.csv", &[], "estimate"), [20.0, chance]);
    }
}

#[test]
fn episodes_in_any_order_make_runs() {
    let rows = "arm,seed,episode,return\na,0,2,3\na,4,1,10\na,0,1,1\na,4,2,30\n";
    let report = Written::of(&import(rows).unwrap());
    assert_eq!(report.numbers("runs.csv", &[], "mean_return"), [2.0, 20.0]);
    assert_eq!(report.numbers("runs.csv", &[], "final_return"), [3.0, 30.0]);
    assert!(
        read(format!("{rows}a,0,2,5\n")).unwrap_err().contains("line 6: episode 2 of `a`, seed 0, is also on line 2")
    );
}

#[test]
fn monitor_folders_are_read_whole_or_arm_by_arm() {
    let whole = Written::of(&Study::import(&[monitors()], false).unwrap());
    assert_eq!(whole.numbers("runs.csv", &["CartPole-v1", "sync-1"], "steps"), [2999.0, 2995.0, 2998.0]);
    assert_eq!(whole.numbers("runs.csv", &["CartPole-v1", "sync-250"], "episodes"), [203.0, 168.0, 165.0]);
    let by_arm = Study::import(&["sync-1", "sync-250"].map(|arm| monitors().join(arm)), false).unwrap();
    assert_eq!(Written::of(&by_arm).read("runs.csv"), whole.read("runs.csv"));
}

#[test]
fn parallel_environments_are_one_run_and_successive_files_are_several() {
    let folder = tempfile::tempdir().unwrap();
    for (arm, gap) in [("parallel", 1), ("successive", 100)] {
        std::fs::create_dir(folder.path().join(arm)).unwrap();
        for rank in 0..2 {
            let text = format!("#{{\"t_start\": {}, \"env_id\": \"None\"}}\nr,l,t\n1,5,2\n2,5,9\n", 1000 + rank * gap);
            std::fs::write(folder.path().join(format!("{arm}/{rank}.monitor.csv")), text).unwrap();
        }
    }
    let report = Written::of(&Study::import(&[folder.path().into()], false).unwrap());
    assert_eq!(report.numbers("runs.csv", &[], "episodes"), [4.0, 2.0, 2.0]);
}

static SWEEP: LazyLock<String> = LazyLock::new(|| {
    let cells = vec![cell("E", "a", Budget::Episodes(200))];
    Written::of(&study("episodes_to_solve", cells, 4, |_, cell, seed| learner(cell, seed, 150.0))).read("runs.csv")
});

#[test]
fn equal_names_from_two_folders_stay_apart() {
    let root = tempfile::tempdir().unwrap();
    let folders = ["before", "after"].map(|name| root.path().join(name));
    for folder in &folders {
        std::fs::create_dir(folder).unwrap();
        std::fs::write(folder.join("runs.csv"), &*SWEEP).unwrap();
    }
    Written::of(&Study::import(&folders, false).unwrap()).says("No clear difference between after/a and before/a");
    std::fs::write(folders[0].join("runs.csv"), &SWEEP[..SWEEP.len() - 2]).unwrap();
    assert!(Study::import(&folders, false).unwrap_err().to_string().contains("cut short"));
}

fn damage() -> impl Strategy<Value = Vec<(Index, usize, &'static str)>> {
    let pieces = [
        "",
        ",",
        ";",
        "\"",
        "\n",
        "\r",
        "\t",
        "-",
        ".",
        "e99",
        "0",
        "18446744073709551615",
        "é",
        "\u{feff}",
        "'",
        "inf",
    ];
    prop::collection::vec((any::<Index>(), 0..4_usize, prop::sample::select(pieces.to_vec())), 1..4)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_files_are_refused_or_reported_on(sample in 0..4_usize, edits in damage(), report in prop::bool::weighted(0.25)) {
        let episodes = "env,arm,seed,episode,length,return\nE,a,0,1,9,1\nE,a,0,2,8,2\nE,a,1,1,17,3\n";
        let monitor = "#{\"t_start\": 1.5}\nr,l,t\n1.0,5,0.1\n2.0,6,0.2\n";
        let mut bytes = Vec::from([CLEAN, episodes, &SWEEP, monitor][sample]);
        for (place, removed, inserted) in edits {
            let start = place.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + removed), inserted.bytes());
        }
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(["a.csv", "a.csv", "runs.csv", "monitor.csv"][sample]);
        std::fs::write(&path, bytes).unwrap();
        match Study::import(&[path], false) {
            Ok(study) if report => prop_assert!(!Written::of(&study).read("summary.csv").contains("NaN")),
            Ok(_) => {}
            Err(error) => prop_assert!(error.is_bad_input() && error.to_string().contains(".csv")),
        }
    }

    #[test]
    fn a_damaged_score_is_read_at_face_value_or_refused(score in "[-0-9.,e;a ]{0,6}") {
        let with = |score: &str| read(format!("arm,score\na,1.5\na,{score}\nb,2\n"));
        match score.trim_end_matches([',', ' ']).trim().parse::<f64>() {
            Ok(value) if value.abs() <= 1e38 => prop_assert_eq!(with(&score), with(&format!("{value:e}"))),
            // A space may mark thousands.
            _ if score.trim().contains(' ') && with(&score).is_ok() => prop_assert_eq!(with(&score), with(&score.replace(' ', ""))),
            _ => prop_assert!(with(&score).unwrap_err().contains("line 3")),
        }
    }
}
