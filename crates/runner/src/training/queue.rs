//! The runs that wait for a thread.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use qsweep_core::Budget;

use super::Job;
use crate::plan::{Cell, Fingerprint};

/// Runs in company end together, so a kill loses them together. Beyond a few, they may take only this long.
const COMPANY_SECONDS: f64 = 120.0;
const FEW: usize = 4;

/// A run with all that a worker needs to store it.
pub(super) struct Order {
    pub job: Job,
    pub key: Fingerprint,
    /// Where to store its trace, if that is wanted.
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
    let in_time = match cell.protocol.budget {
        Budget::Steps(steps) => FEW.max((COMPANY_SECONDS / (steps as f64 * python.step_seconds)) as usize),
        Budget::Episodes(_) => usize::MAX,
    };
    let in_memory = (bytes / super::memory::of_run(cell).max(1)) as usize;
    (python.instances_per_trip() / cell.protocol.environments).min(in_time).min(in_memory).max(1)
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
        let mut orders = kind.into_iter().peekable();
        while orders.peek().is_some() {
            companies.push(orders.by_ref().take(size).collect());
        }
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
