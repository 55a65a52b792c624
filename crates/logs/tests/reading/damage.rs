//! Logs that were cut off or damaged.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use qsweep_analysis::{Analysis, Study};
use qsweep_logs::Options;

use crate::{events, fixture, read_file, read_table, scores};

const EVENTS: &str = "events.out.tfevents.1700000000.host";

fn runs(study: &Study) -> String {
    format!("{:?}", Vec::from_iter(study.cells.iter().map(|cell| &cell.runs)))
}

#[test]
fn a_torn_last_number_is_never_data() {
    let logs = [
        ("monitor.csv", "#{\"t_start\": 1.5}\nr,l,t\n98.0,98,0.25\n99.0,99,0.5\n", "100.0,100,0.75"),
        ("progress.csv", "time/total_timesteps,rollout/ep_rew_mean\n10,9.5\n20,9.25\n", "30,10.25"),
        ("whole.csv", "episode,reward\n1,97\n2,98\n3,99\n", "4,100"),
        ("steps.csv", "reward,step\n1.5,80\n2.5,90\n", "3.5,100"),
        ("named.csv", "seed,step,return,arm\n0,1,5,ppo\n0,2,6,ppo\n", "0,3,7,ppo"),
    ];
    for (name, before, row) in logs {
        let read = |text: &str| read_file(name, text, &Options::default()).unwrap();
        for kept in 1..row.len() {
            let torn = read(&format!("{before}{}", &row[..kept]));
            assert_eq!(runs(&torn), runs(&read(before)), "{name} with `{}`", &row[..kept]);
            assert!(torn.question.notes.iter().any(|note| note.contains("cut off")));
        }
    }
}

#[test]
fn a_table_that_only_lacks_its_last_line_end_is_whole() {
    assert_eq!(scores(read_table("arm,step,return\na,1,9.50\na,2,10.25")), ["a [10.25]"]);
    assert_eq!(scores(read_table("arm,step,return\na,1,1\na,2,20\nb,1,3\nb,2,40")), ["a [20.0]", "b [40.0]"]);
}

#[test]
fn an_event_file_is_read_up_to_a_cut_or_a_flipped_bit() {
    let whole = events();
    // The last episode has 19 steps, and its return follows the tag after one byte.
    let last_return = whole.windows(22).rposition(|tag| tag == b"charts/episodic_return").unwrap() + 23;
    let mut flipped = whole.clone();
    flipped[last_return] ^= 1;
    for (bytes, word) in [(&whole[..last_return + 2], "cut off"), (&flipped, "damaged")] {
        let study = read_file(EVENTS, bytes, &Options::default()).unwrap();
        assert_eq!(study.cells[0].runs[0].span, 540 - 19);
        assert!(study.question.notes[0].contains(word));
    }
}

fn samples() -> Vec<(&'static str, Vec<u8>)> {
    let real = ["monitor.csv", "progress.csv", "evaluations.npz"];
    let real = real.map(|name| (name, std::fs::read(fixture("sb3/single/seed1").join(name)).unwrap()));
    let tables = [
        "arm,seed,score\na,0,1234.5\na,1,-0.25\nb,0,7\nb,1,1.125\n",
        "env,arm,seed,episode,length,return,cut_off\nE,a,0,1,9,1,0\nE,a,0,2,8,2,1\nE,a,1,1,17,3,0\n",
        "Step,a - return,a - return__MIN,b - return\n0,1,1,\n5,,,2\n9,3,3,4\n",
        "Wall time,Step,Value\n0.5,0,1\n0.5,10,2\n0.5,20,3\n",
        "env,arm,seed,solved,diverged,episodes,steps,updates,budget,budget_unit,episodes_to_solve,mean_return\n\
         E,a,0,true,false,9,90,90,9,episodes,5,1.5\nE,a,1,false,false,9,80,80,9,episodes,,2.5\n",
    ];
    real.into_iter().chain([(EVENTS, events())]).chain(tables.map(|text| ("a.csv", text.into()))).collect()
}

/// Where to edit, how many bytes to remove, and what to put in their place.
fn edits() -> impl Strategy<Value = Vec<(Index, usize, &'static str)>> {
    let marks = ["", ",", ";", "\"", "\n", "\r", "\t", "\0", "-", ".", "'", "é", "\u{feff}"];
    let numbers = ["0", "e99", "inf", "4294967295", "18446744073709551615"];
    let removed = select(vec![0, 1, 2, 3, 10_000]);
    prop::collection::vec((any::<Index>(), removed, select([&marks[..], &numbers].concat())), 1..4)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_file_is_refused_by_name_or_gives_finite_figures((name, mut bytes) in select(samples()), edits in edits()) {
        for (place, removed, inserted) in edits {
            let start = place.index(bytes.len() + 1);
            bytes.splice(start..bytes.len().min(start + removed), inserted.bytes());
        }
        match read_file(name, bytes, &Options::default()) {
            Ok(study) => {
                for cell in Analysis::new(&study).cells {
                    prop_assert!(cell.sample.values(study.measure()).iter().all(|value| value.is_finite()));
                }
            }
            Err(message) => prop_assert!(message.contains(name), "{}", message),
        }
    }

    #[test]
    fn a_damaged_score_is_read_at_face_value_or_refused(score in "[-0-9.,e;a ]{0,6}") {
        let with = |score: &str| read_table(format!("arm,score\na,1.5\na,{score}\nb,2\n")).map(|study| runs(&study));
        match score.trim_end_matches([',', ' ']).trim().parse::<f64>() {
            Ok(value) if value.abs() <= 1e38 => prop_assert_eq!(with(&score), with(&format!("{value:e}"))),
            // A space may mark thousands.
            _ if score.trim().contains(' ') && with(&score).is_ok() => prop_assert_eq!(with(&score), with(&score.replace(' ', ""))),
            _ => prop_assert!(with(&score).unwrap_err().contains("line 3")),
        }
    }
}
