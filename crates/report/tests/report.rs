//! The verdict and the files of a report.

mod common;

use common::*;
use qsweep_core::Budget;
use qsweep_report::{CellDesign, Design, Published, Run, Study};

const BUDGET: Budget = Budget::Episodes(300);

fn cells(labels: &[&str]) -> Vec<CellDesign> {
    labels.iter().map(|label| cell("CartPole", label, BUDGET)).collect()
}

fn learners(labels: &[&str], seeds: u64) -> Study {
    study("episodes_to_solve", cells(labels), seeds, |place, cell, seed| {
        learner(cell, seed, 80.0 + 40.0 * place as f64)
    })
}

/// A study of one-episode runs that earn `score(place, seed)`.
fn scores(mut cells: Vec<CellDesign>, seeds: u64, score: impl Fn(usize, f64) -> f64) -> Written {
    cells.iter_mut().for_each(|cell| (cell.budget, cell.solvable) = (Budget::Episodes(1), false));
    Written::of(&study("final_return", cells, seeds, |place, _, seed| record(&[(1, score(place, seed as f64))])))
}

#[test]
fn the_verdict_gives_direction_size_and_the_settings_that_differ() {
    let report = Written::of(&learners(&["dqn", "dqn-target"], 40));
    report.says("dqn-target is slower than dqn: it needs");
    report.says("more episodes to solve on average (95% interval");
    report.says("What differs: algorithm = dqn-target (against dqn).");
    assert!(!report.text.contains("narrow") && !report.text.contains("PARTIAL"));
    let means = report.numbers("summary.csv", &["episodes_to_solve", "mean"], "estimate");
    let of = |statistic| report.numbers("comparisons.csv", &["episodes_to_solve", statistic], "estimate")[0];
    assert_eq!(of("mean_difference"), means[1] - means[0]);
    assert!(of("probability_of_improvement") < 0.3, "more time is no improvement");
}

#[test]
fn sweeps_are_paired_by_seed_and_outside_data_is_not() {
    let score = |place: usize, seed: f64| 10.0 * seed + place as f64 * (1.0 + seed % 2.0);
    scores(cells(&["a", "b"]), 20, score).says("b is better than a");
    let rows: String = (0..40)
        .map(|row| format!("{},{},{}\n", ["a", "b"][row % 2], row / 2, score(row % 2, (row / 2) as f64)))
        .collect();
    let outside = Written::of(&import(format!("arm,seed,score\n{rows}")).unwrap());
    outside.says("No clear difference between b and a");
    outside.says("seeds an arm would settle");
    outside.says("the intervals run narrow");
}

#[test]
fn a_difference_that_is_clear_alone_may_be_chance_among_many() {
    let score = |place, seed: f64| if place == 1 { 0.4 + (seed % 2.0 * 2.0 - 1.0) } else { 0.0 };
    scores(cells(&["a", "b"]), 30, score).says("b is better than a");
    let among_five = scores(cells(&["a", "b", "c", "d", "e"]), 30, score);
    among_five.says("As one of 4 comparisons, that could still be chance.");
    assert!(among_five.rows("comparisons.csv", &[]).iter().all(|row| row["baseline"] == "a"));
}

#[test]
fn a_grids_best_cell_is_scored_on_seeds_that_did_not_choose_it() {
    let mut designs = cells(&["plain"]);
    for (rate, period) in [("1", "10"), ("1", "20"), ("2", "10"), ("2", "20")] {
        designs.push(grid_cell("CartPole", "tuned", &[("rate", rate), ("period", period)], BUDGET));
    }
    let report = scores(designs, 8, |place, seed| if place == 3 && seed % 2.0 == 0.0 { 100.0 } else { place as f64 });
    assert_eq!(report.numbers("summary.csv", &["tuned[rate=2,period=10]", "held_out_mean"], "estimate"), [3.0]);
    assert_eq!(report.numbers("comparisons.csv", &["plain", "held_out_mean_difference"], "estimate"), [3.0]);
    assert_eq!(report.rows("runs.csv", &["tuned[rate=1,period=20]"])[0]["period"], "20");
    let again = Written::of(&Study::import(&[report.path().into()], false).unwrap());
    for figure in ["heat-map.svg", "sensitivity.svg"] {
        assert_eq!(again.read(figure), report.read(figure));
    }
}

#[test]
fn only_arms_that_are_in_every_environment_are_pooled() {
    let mut designs = vec![cell("E", "a", BUDGET), cell("E", "only-here", BUDGET), cell("F", "a", BUDGET)];
    designs[2].score_bounds = Some([-100.0, 300.0]);
    let report = scores(designs, 4, |_, _| 50.0);
    assert_eq!(report.numbers("summary.csv", &["interquartile_mean"], "estimate"), [(0.25 + 0.375) / 2.0]);
    assert!(report.path().join("performance-profiles.png").exists());
    assert!(report.read("report.html").contains("qsweep train experiment.toml --arm a --env F --seed 3"));
}

#[test]
fn a_published_mean_is_judged_against_means_of_as_many_runs() {
    let mut designs = cells(&["a"]);
    let claim =
        |runs| Published { source: "a paper".into(), measure: "final_return".into(), mean: 80.0, runs, values: vec![] };
    designs[0].published = vec![claim(1), claim(10)];
    let report = scores(designs, 100, |_, seed| seed);
    report.says("(one run; a paper) is consistent with a");
    report.says("(mean of 10 runs; a paper) is not consistent with a");
    assert_eq!(report.numbers("published.csv", &["true"], "share_below"), [0.805]);
}

#[test]
fn a_partial_report_names_what_is_missing() {
    let cells = cells(&["a", "b"]);
    let some = [0, 1, 5].map(|seed| Run::new(seed, &learner(&cells[0], seed, 80.0), &cells[0]));
    let design = Design { title: "?".into(), measure: "episodes_to_solve".into(), seeds: 0..7, cells };
    let report = Written::of(&Study::new(design.clone(), vec![some.into(), vec![]]));
    report.says("PARTIAL REPORT: 11 of 14 runs are missing: 4 seeds of a (2 to 4, 6) and 7 seeds of b (0 to 6).");
    for name in ["report.html", "table.md", "table.tex", "learning-curves.svg"] {
        assert!(report.read(name).contains("PARTIAL"), "{name}");
    }
    Written::of(&Study::import(&[report.path().into()], false).unwrap()).says("PARTIAL");
    Written::of(&Study::new(design, vec![vec![], vec![]])).says("14 of 14 runs are missing");
}

#[test]
fn names_stay_text_in_every_output_and_come_back_unchanged() {
    let report = Written::of(&learners(&["<b>&_%", "=1+1", "../x", "타깃", "'=a", " \"q\",\u{1b}[0m"], 3));
    for name in ["report.html", "learning-curves.svg", "table.md"] {
        let text = report.read(name);
        assert!(
            !text.contains("<b>")
                && !text.contains('\u{1b}')
                && text.contains("&lt;b&gt;&amp;")
                && text.contains("타깃")
        );
    }
    assert!(report.read("table.tex").contains(r"\textless{}b\textgreater{}\&\_\%"));
    assert!(report.read("report.html").contains("--arm '&lt;b&gt;&amp;_%' --seed"));
    for name in ["runs.csv", "summary.csv", "comparisons.csv", "curves.csv"] {
        assert!(report.rows(name, &["=1+1"]).is_empty() && !report.rows(name, &["'=1+1"]).is_empty(), "{name}");
    }
    report.says("타깃 is \"arm 4\"");
    let again = Written::of(&Study::import(&[report.path().into()], false).unwrap());
    for name in ["runs.csv", "summary.csv", "comparisons.csv", "curves.csv"] {
        assert_eq!(again.read(name), report.read(name), "{name}");
    }
}

#[test]
fn a_png_numbers_an_arm_whose_letters_the_font_lacks() {
    let [hangul, numbered, other] = ["타깃", "arm 2", "arm 3"]
        .map(|name| std::fs::read(scores(cells(&["a", name]), 2, |_, seed| seed).path().join("scores.png")).unwrap());
    assert!(hangul == numbered && hangul != other);
}

#[test]
fn the_bytes_do_not_depend_on_the_thread_count() {
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let report = pool.install(|| Written::of(&learners(&["a", "b", "c"], 31)));
        report.files.iter().map(|path| std::fs::read(path).unwrap()).collect::<Vec<_>>()
    });
    assert!(one == three);
}

#[test]
fn a_failed_write_keeps_the_old_file_and_names_it() {
    let folder = tempfile::tempdir().unwrap();
    let (path, design) = (folder.path().join("episodes.csv"), cell("E", "a", BUDGET));
    let run = || Ok((&design, 7, record(&[(3, 1.5), (2, -1.0)])));
    qsweep_report::write_episodes(&path, [run()].into_iter()).unwrap();
    let error =
        qsweep_report::write_episodes(&path, [run(), Err(std::io::Error::other("torn"))].into_iter()).unwrap_err();
    assert!(!error.is_bad_input() && error.to_string().contains("episodes.csv"));
    let expected = "env,arm,seed,episode,length,return,cut_off\nE,a,7,1,3,1.5,false\nE,a,7,2,2,-1,false\n";
    assert_eq!(std::fs::read_to_string(path).unwrap(), expected);
}
