//! The runs that wait for a thread.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use qsweep_gym::TRIP_SECONDS;

use super::Job;
use crate::plan::{Cell, Fingerprint};

/// Runs in company end together, so a kill loses them together. They should take only this long.
const COMPANY_SECONDS: f64 = 120.0;
/// But no company is made so small that trips add more than this share to its time.
const MOST_TRIP_SHARE: f64 = 0.15;
/// Agents that take turns push each other out of the processor's cache, so only small ones come in greater numbers.
const MOST_LARGE_AGENTS: u64 = 32;
const CACHE_BYTES: u64 = 4 << 20;

/// A run with all that a worker needs to store it.
pub(super) struct Order {
    pub job: Job,
    pub key: Fingerprint,
    /// Where its trace belongs, if its environment can be replayed.
    pub trace_key: Option<Fingerprint>,
    /// Whether it has failed before where other runs may have been to blame.
    pub is_retry: bool,
}

/// Runs that one thread steps side by side, so that they share their trips to Python. Most have one.
pub(super) type Company = Vec<Order>;

#[derive(Default)]
pub(super) struct Queue {
    /// `None` once no more will come.
    waiting: Mutex<Option<VecDeque<Company>>>,
    changed: Condvar,
}

/// How many runs of this cell should go together, within this much memory.
pub(super) fn largest_company(cell: &Cell, bytes: u64) -> usize {
    let Some(python) = cell.env.python().filter(|_| !cell.learner.is_python()) else { return 1 };
    let in_cache = MOST_LARGE_AGENTS.max(CACHE_BYTES / cell.learner.bytes.max(1)) as usize;
    let in_memory = (bytes / super::memory::of_run(cell).max(1)) as usize;
    (python.instances_per_trip() / cell.protocol.environments).min(in_cache).min(in_memory).max(1)
}

/// How many runs should stay together, once their pace is known.
pub(super) fn affordable_company(seconds_a_run: f64, seconds_a_step: f64) -> usize {
    let in_time = COMPANY_SECONDS / seconds_a_run;
    let worth_while = TRIP_SECONDS / (MOST_TRIP_SHARE * seconds_a_step);
    in_time.max(worth_while).ceil().max(1.0) as usize
}

/// Companies of this size, but for the last.
pub(super) fn in_companies_of(size: usize, orders: Vec<Order>) -> Vec<Company> {
    let mut orders = orders.into_iter().peekable();
    std::iter::from_fn(|| orders.peek().is_some().then(|| orders.by_ref().take(size).collect())).collect()
}

/// Puts the orders of each arm and environment into equal companies, enough of them to keep the threads busy.
pub(super) fn companies(orders: Vec<Order>, threads: usize, bytes_a_thread: u64) -> Vec<Company> {
    let is_alike = |a: &Job, b: &Job| {
        std::sync::Arc::ptr_eq(&a.cell.env, &b.cell.env)
            && a.cell.design.arm == b.cell.design.arm
            && a.trial.is_some() == b.trial.is_some()
    };
    let mut companies = Vec::new();
    let mut kinds: Vec<Vec<Order>> = Vec::new();
    for order in orders {
        if largest_company(&order.job.cell, bytes_a_thread) == 1 {
            companies.push(vec![order]);
        } else if let Some(kind) = kinds.iter_mut().find(|kind| is_alike(&kind[0].job, &order.job)) {
            kind.push(order);
        } else {
            kinds.push(vec![order]);
        }
    }
    for kind in kinds {
        let largest = kind.iter().map(|order| largest_company(&order.job.cell, bytes_a_thread)).min().unwrap_or(1);
        let size = kind.len().div_ceil(kind.len().div_ceil(largest).next_multiple_of(threads));
        companies.extend(in_companies_of(size, kind));
    }
    companies.sort_by_key(|company| (company[0].job.trial.is_none(), company[0].job.seed));
    companies
}

impl Queue {
    pub fn open() -> Self {
        Self { waiting: Some(VecDeque::new()).into(), ..Self::default() }
    }

    fn lock(&self) -> MutexGuard<'_, Option<VecDeque<Company>>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tuning and retries go first, since other runs wait for them.
    pub fn add(&self, companies: Vec<Company>) {
        let (urgent, rest): (Vec<_>, Vec<_>) =
            companies.into_iter().partition(|company| company[0].job.trial.is_some() || company[0].is_retry);
        if let Some(waiting) = self.lock().as_mut() {
            let place = waiting.iter().position(|company| company[0].job.trial.is_none()).unwrap_or(waiting.len());
            urgent.into_iter().zip(place..).for_each(|(company, place)| waiting.insert(place, company));
            waiting.extend(rest);
        }
        self.changed.notify_all();
    }

    /// Waits for the next company; `None` once the queue is closed.
    pub fn take(&self) -> Option<Company> {
        let is_idle = |waiting: &mut Option<VecDeque<Company>>| waiting.as_ref().is_some_and(VecDeque::is_empty);
        self.changed.wait_while(self.lock(), is_idle).unwrap_or_else(PoisonError::into_inner).as_mut()?.pop_front()
    }

    pub fn is_empty(&self) -> bool {
        self.lock().as_ref().is_none_or(VecDeque::is_empty)
    }

    /// If no more than `few` companies wait, they go longest first, so that no core waits long for another at the end.
    pub fn sort_last(&self, few: usize, seconds: impl Fn(&Job) -> f64) {
        if let Some(waiting) = self.lock().as_mut().filter(|waiting| waiting.len() <= few) {
            let order =
                |a: &Job, b: &Job| a.trial.is_none().cmp(&b.trial.is_none()).then(seconds(b).total_cmp(&seconds(a)));
            waiting.make_contiguous().sort_by(|a, b| order(&a[0].job, &b[0].job));
        }
    }

    pub fn close(&self) {
        *self.lock() = None;
        self.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::affordable_company;

    #[test]
    fn long_runs_stay_together_only_if_their_steps_are_quick() {
        assert_eq!(affordable_company(2.0, 200e-6), 60);
        assert_eq!(affordable_company(600.0, 1e-3), 1);
        assert_eq!(affordable_company(600.0, 10e-6), 27);
    }
}
