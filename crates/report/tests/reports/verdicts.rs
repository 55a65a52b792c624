//! The verdict and the files of a report.

use qsweep_analysis::{CellDesign, Published, Run, Study};
use qsweep_core::Budget;

use crate::{Written, cell, design, grid_cell, learner, record, study};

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
fn arms_are_paired_by_seed() {
    let score = |place: usize, seed: f64| 10.0 * seed + place as f64 * (1.0 + seed % 2.0);
    scores(cells(&["a", "b"]), 20, score).says("b is better than a");
}

#[test]
fn a_difference_that_is_clear_alone_may_be_chance_among_many() {
    let score = |place, seed: f64| if place == 1 { 0.4 + (seed % 2.0 * 2.0 - 1.0) } else { 0.0 };
    scores(cells(&["a", "b"]), 30, score).says("b is better than a");
    let among_five = scores(cells(&["a", "b", "c", "d", "e"]), 30, score);
    among_five.says("b, c, d and e are not clearly different");
    among_five.says("corrects for 4 comparisons");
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
    assert_eq!(
        report.numbers("comparisons.csv", &["plain", "final_return", "held_out_mean_difference"], "estimate"),
        [3.0]
    );
    assert_eq!(report.rows("runs.csv", &["tuned[rate=1,period=20]"])[0]["period"], "20");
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
    let design = design("episodes_to_solve", cells, 7);
    let report = Written::of(&Study::new(design.clone(), vec![some.into(), vec![]]));
    report.says("PARTIAL REPORT: 11 of 14 runs are missing: seeds 2 to 4 and 6 of a; seeds 0 to 6 of b.");
    for name in ["report.html", "table.md", "table.tex", "learning-curves.svg"] {
        assert!(report.read(name).contains("PARTIAL"), "{name}");
    }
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
fn an_interval_inside_the_margin_is_equivalent_even_if_it_leaves_out_zero() {
    for (margin, verdict) in [(5.0, "equivalent"), (1.0, "better")] {
        let mut cells = cells(&["a", "b"]);
        cells.iter_mut().for_each(|cell| (cell.budget, cell.solvable) = (Budget::Episodes(1), false));
        let score = |place: usize, seed: u64| record(&[(1, (place as u64 * (1 + seed % 2)) as f64)]);
        let runs = |place| (0..20).map(|seed| Run::new(seed, &score(place, seed), &cells[place])).collect();
        let runs = vec![runs(0), runs(1)];
        let mut design = design("final_return", cells, 20);
        design.question.margin = Some(margin);
        let report = Written::of(&Study::new(design, runs));
        assert_eq!(report.rows("comparisons.csv", &["final_return", "mean_difference"])[0]["verdict"], verdict);
    }
}
