//! The runs that wait, and what each cell's runs have cost so far.

use std::collections::VecDeque;
use std::time::Duration;

/// One run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Job {
    pub cell: usize,
    pub seed: u64,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    finished: u32,
    unfinished: u32,
    spent: Duration,
}

impl Tally {
    fn mean(self) -> Option<Duration> {
        self.spent.checked_div(self.finished)
    }
}

pub(super) struct Queue {
    waiting: VecDeque<Job>,
    tallies: Vec<Tally>,
    /// The number of last runs that go longest first, so that no core waits long for another.
    tail: usize,
}

impl Queue {
    pub fn new(jobs: Vec<Job>, cells: usize, threads: usize) -> Self {
        let mut tallies = vec![Tally::default(); cells];
        jobs.iter().for_each(|job| tallies[job.cell].unfinished += 1);
        Self { tail: (2 * threads * cells).min(jobs.len() / 2), waiting: jobs.into(), tallies }
    }

    pub fn take(&mut self) -> Option<Job> {
        if self.waiting.len() == self.tail {
            // A cell with no finished run yet is the slowest of all.
            let longest_first = |job: &Job| std::cmp::Reverse(self.tallies[job.cell].mean().unwrap_or(Duration::MAX));
            self.waiting.make_contiguous().sort_by_key(longest_first);
        }
        self.waiting.pop_front()
    }

    pub fn finish(&mut self, job: Job, spent: Duration) {
        let tally = &mut self.tallies[job.cell];
        *tally = Tally { finished: tally.finished + 1, unfinished: tally.unfinished - 1, spent: tally.spent + spent };
    }

    pub fn abandon(&mut self) {
        self.waiting.clear();
    }

    /// The runs finished, and once there is one, the thread time that the others should take.
    pub fn progress(&self) -> (usize, Option<Duration>) {
        let finished: u32 = self.tallies.iter().map(|tally| tally.finished).sum();
        let overall = self.tallies.iter().map(|tally| tally.spent).sum::<Duration>().checked_div(finished);
        let left = |overall| self.tallies.iter().map(|tally| tally.mean().unwrap_or(overall) * tally.unfinished).sum();
        (finished as usize, overall.map(left))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_runs_go_longest_first_and_the_time_left_weighs_each_cell() {
        let jobs = (0..6).flat_map(|seed| [0, 1].map(|cell| Job { cell, seed })).collect();
        let (mut queue, mut order) = (Queue::new(jobs, 2, 1), Vec::new());
        while let Some(job) = queue.take() {
            order.push(job.cell);
            queue.finish(job, Duration::from_secs([1, 10][job.cell]));
            if order.len() == 3 {
                assert_eq!(queue.progress(), (3, Some(Duration::from_secs(4 + 50))));
            }
        }
        assert_eq!(order, [0, 1, 0, 1, 0, 1, 0, 1, 1, 1, 0, 0]);
    }
}
