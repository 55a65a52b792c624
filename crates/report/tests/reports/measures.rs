//! A run's measures and curves, on records small enough to work out by hand.

use qsweep_analysis::CellDesign;
use qsweep_core::{Budget, Evaluation, Moment, RunRecord};

use crate::{Written, cell, record, study};

fn report_of(cell: CellDesign, record: &RunRecord) -> Written {
    Written::of(&study("mean_return", vec![cell], 1, |_, _, _| record.clone()))
}

fn measure(report: &Written, column: &str) -> f64 {
    report.numbers("runs.csv", &[], column)[0]
}

/// A run under a budget of steps, whose last episode was cut off.
fn cut_off(episodes: &[(u32, f64)]) -> Written {
    let mut played = record(episodes);
    played.unfinished.extend(played.episodes.pop());
    report_of(cell("E", "a", Budget::Steps(played.steps)), &played)
}

#[test]
fn an_episode_counts_once_however_long_and_a_short_one_that_is_cut_off_does_not() {
    let report = cut_off(&[(50, 1.0), (30, 2.0), (4, 3.0), (6, 6.0), (10, 1000.0)]);
    assert_eq!(measure(&report, "mean_return"), 3.0);
    // The episode that ends on step 80 is not in the last fifth.
    assert_eq!(measure(&report, "final_return"), 4.5);
    assert_eq!([measure(&report, "episodes"), measure(&report, "steps")], [5.0, 100.0]);
    assert_eq!(report.rows("runs.csv", &[])[0]["cut_off"], "false");
}

#[test]
fn an_episode_that_is_cut_off_counts_where_it_fills_most_of_the_window() {
    let report = cut_off(&[(60, 1.0), (25, 3.0), (15, -15.0)]);
    assert_eq!([measure(&report, "mean_return"), measure(&report, "final_return")], [2.0, -6.0]);
    assert_eq!(report.rows("runs.csv", &[])[0]["cut_off"], "true");
    report.says("Stuck at the end");
}

#[test]
fn a_stopped_run_has_no_measure_and_no_curve_beyond_what_it_played() {
    let make = |_, _: &_, seed| {
        let played = 17 + 3 * seed;
        let solved = (seed == 0).then_some(Moment { episodes: played, steps: played });
        RunRecord { solved, ..record(&Vec::from_iter((1..=played).map(|number| (1, number as f64)))) }
    };
    let report = Written::of(&study("episodes_to_solve", vec![cell("E", "a", Budget::Episodes(20))], 2, make));
    let stopped = &report.rows("runs.csv", &[])[0];
    assert_eq!([&stopped["mean_return"], &stopped["final_return"]], ["", ""]);
    assert!(report.rows("summary.csv", &["final_return"]).is_empty());
    assert_eq!(report.numbers("curves.csv", &["return", "mean"], "estimate").last(), Some(&17.0));
    assert_eq!(report.numbers("curves.csv", &["solved"], "estimate")[15..17], [0.0, 0.5]);
}

#[test]
fn later_successes_and_the_last_evaluation_are_measured() {
    let mut played = record(&[(1, 0.0); 6]);
    for episode in [0, 1, 3] {
        played.episodes[episode].success = true;
    }
    played.solved = Some(Moment { episodes: 2, steps: 2 });
    let evaluation = |(at, level)| Evaluation {
        at: Moment { episodes: at, steps: at },
        mean_return: level,
        mean_length: 9.0,
        cut: 0,
    };
    played.evaluations = [(3, 8.0), (6, 5.0)].map(evaluation).into();
    let report = report_of(CellDesign { stop_when_solved: false, ..cell("E", "a", Budget::Episodes(6)) }, &played);
    assert_eq!([measure(&report, "success_after_solving"), measure(&report, "evaluation_return")], [0.25, 5.0]);
    assert_eq!(report.numbers("curves.csv", &["evaluation_return"], "estimate"), [8.0, 5.0]);
    report.says("25.0% (one run)");
    assert!(report.path().join("staying-solved.png").exists());
}

#[test]
fn unsolved_runs_count_as_the_budget_and_can_put_the_median_out_of_reach() {
    let report =
        Written::of(&study("episodes_to_solve", vec![cell("E", "a", Budget::Episodes(10))], 4, |_, _, seed| {
            let solved = (seed < 2).then_some(Moment { episodes: 4, steps: 4 });
            RunRecord { solved, ..record(&vec![(1, 1.0); if seed < 2 { 4 } else { 10 }]) }
        }));
    assert_eq!(report.numbers("summary.csv", &["episodes_to_solve", "mean"], "estimate"), [7.0]);
    assert_eq!(report.rows("summary.csv", &["episodes_to_solve", "median", "not_reached"]).len(), 1);
    assert!(report.rows("summary.csv", &["steps_to_solve"]).is_empty());
    assert_eq!(report.rows("runs.csv", &[])[3]["episodes_to_solve"], "");
    assert!(report.numbers("curves.csv", &[], "n").iter().all(|&runs| runs == 4.0));
    report.says("An unsolved run counts as the full budget (10 episodes)");
    report.says("The median was not reached");
}

#[test]
fn diverged_runs_stay_in_every_count_and_plot() {
    let design = cell("E", "a", Budget::Episodes(3));
    let make = |_, _: &_, seed| {
        let mut played = RunRecord { diverged: seed > 0, ..record(&[(1, 1.0); 3]) };
        (played.episodes[0].td_loss, played.episodes[0].largest_value) = (Some(3e38), Some(-3e38));
        played
    };
    let report = Written::of(&study("mean_return", vec![design], 3, make));
    report.says("2 of 3 runs of a");
    assert!(report.numbers("summary.csv", &[], "n").iter().all(|&runs| runs == 3.0));
    assert_eq!(report.numbers("curves.csv", &["td_loss"], "estimate"), [3e38, f64::INFINITY, f64::INFINITY]);
    assert!(report.read("td-loss.svg").contains("counts as infinite"));
}
