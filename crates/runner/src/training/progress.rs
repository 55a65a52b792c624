//! How far a sweep has come, and what the rest should take.

use std::time::Duration;

use qsweep_core::text::distinct;

use crate::{Plan, Progress};

/// The weight of a finished run in its cell's recent return.
const RECENCY: f64 = 0.1;

/// A run that a thread has in hand.
#[derive(Clone, Copy)]
pub(super) struct UnderWay {
    pub slot: usize,
    /// Of its budget, and the part of that which this sweep has trained.
    pub share: f64,
    pub share_now: f64,
    pub steps: u64,
    pub seconds: f64,
    pub recent_return: Option<f64>,
}

/// The runs of one of the plan's cells.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub ended: usize,
    /// Waiting or under way.
    pub open: usize,
    pub seconds: f64,
    pub steps: u64,
    pub recent_return: Option<f64>,
}

impl Tally {
    pub fn add_return(&mut self, latest: Option<f64>) {
        let mixed = self.recent_return.zip(latest).map(|(old, latest)| old + RECENCY * (latest - old));
        self.recent_return = mixed.or(latest).or(self.recent_return);
    }

    /// Infinite until a run has ended, since the slowest cell is the last to get one.
    pub fn seconds_a_run(&self) -> f64 {
        if self.ended == 0 { f64::INFINITY } else { self.seconds / self.ended as f64 }
    }
}

/// `to_come` gives the runs of a slot that have not been asked for yet.
pub(super) fn sum_up(
    plan: &Plan,
    tallies: &[Tally],
    under_way: &[UnderWay],
    to_come: impl Fn(usize) -> usize,
    threads: usize,
) -> Progress {
    let of_slot = |slot: usize| under_way.iter().filter(move |run| run.slot == slot);
    let spent = |slot: usize| tallies[slot].seconds + of_slot(slot).map(|run| run.seconds).sum::<f64>();
    let done = |slot: usize| tallies[slot].ended as f64 + of_slot(slot).map(|run| run.share_now).sum::<f64>();
    let slots = 0..tallies.len();
    let usual_pace = slots.clone().map(spent).sum::<f64>() / slots.clone().map(done).sum::<f64>();
    let pace = |slot: usize| if done(slot) > 0.0 { spent(slot) / done(slot) } else { usual_pace };
    let remaining: Vec<usize> = slots.clone().map(|slot| tallies[slot].open + to_come(slot)).collect();
    let work =
        |slot: usize| pace(slot) * (remaining[slot] as f64 - of_slot(slot).map(|run| run.share).sum::<f64>()).max(0.0);
    let longest = under_way.iter().map(|run| pace(run.slot) * (1.0 - run.share)).fold(0.0, f64::max);
    let seconds_left = slots.clone().map(work).sum::<f64>() / threads as f64;

    // Returns of different environments cannot be mixed, so those of one that is being trained are shown.
    let env = under_way.first().map(|run| &plan.cells[run.slot].design.env);
    let shown = slots.filter(|&slot| Some(&plan.cells[slot].design.env) == env);
    let recent = |arm: &str| {
        let own = shown.clone().filter(|&slot| plan.cells[slot].design.arm_name() == arm);
        let of_slot = |slot: usize| {
            tallies[slot]
                .recent_return
                .into_iter()
                .chain(of_slot(slot).filter_map(|run| run.recent_return).filter(move |_| tallies[slot].ended == 0))
        };
        let returns: Vec<f64> = own.flat_map(of_slot).collect();
        (!returns.is_empty()).then(|| (arm.to_owned(), qsweep_stats::mean(&returns)))
    };
    let finished = tallies.iter().map(|tally| tally.ended).sum();
    let total = finished + remaining.iter().sum::<usize>();
    Progress {
        finished,
        total,
        share: (finished as f64 + under_way.iter().map(|run| run.share).sum::<f64>()) / total.max(1) as f64,
        steps: tallies.iter().map(|tally| tally.steps).chain(under_way.iter().map(|run| run.steps)).sum(),
        time_left: Duration::try_from_secs_f64(seconds_left)
            .ok()
            .map(|left| left.max(Duration::try_from_secs_f64(longest).unwrap_or_default())),
        recent_returns: distinct(shown.clone().map(|slot| plan.cells[slot].design.arm_name()))
            .into_iter()
            .filter_map(recent)
            .collect(),
        env: env.filter(|&env| plan.cells.iter().any(|cell| cell.design.env != *env)).cloned(),
        is_over: false,
    }
}
