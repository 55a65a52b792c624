//! Takes from the store whatever the agenda asks for, and leaves the rest to be trained.

use qsweep_analysis::Run;
use rayon::prelude::*;

use super::keys::Keys;
use super::{Agenda, Job};
use crate::store::{Index, Store};
use crate::{Error, Plan, Shard};

pub(crate) struct Stock<'a> {
    pub agenda: Agenda<'a>,
    pub keys: Keys,
    pub(super) index: Index,
    store: &'a Store,
    shard: Option<Shard>,
    /// The runs of this shard's that were found.
    pub reused: usize,
    /// Whether another shard has yet to train something that is wanted.
    pub awaits_others: bool,
}

impl<'a> Stock<'a> {
    pub fn new(plan: &'a Plan, store: &'a Store, shard: Option<Shard>) -> Result<Self, Error> {
        let index = store.index()?;
        Ok(Self {
            agenda: Agenda::new(plan),
            keys: Keys::new(plan, &index),
            index,
            store,
            shard,
            reused: 0,
            awaits_others: false,
        })
    }

    /// Goes through the rounds as far as the stored runs allow, and returns what this process must train.
    pub fn missing(&mut self) -> Result<Vec<Job>, Error> {
        let mut missing = Vec::new();
        loop {
            match self.agenda.new_jobs() {
                jobs if jobs.is_empty() => return Ok(missing),
                jobs => missing.extend(self.fetch(jobs)?),
            }
        }
    }

    /// Gives the agenda those of `jobs` that are stored, and returns the others of this shard's.
    pub fn fetch(&mut self, mut jobs: Vec<Job>) -> Result<Vec<Job>, Error> {
        let is_own = |job: &Job| self.shard.is_none_or(|shard| shard.holds(job));
        // Without rounds, a shard has no use for the runs of the others.
        jobs.retain(|job| is_own(job) || self.agenda.rounds() > 1);
        let read = |job: &Job| {
            let record = self.index.run(self.keys.of_runs(job.slot, &job.cell), job.seed)?;
            Ok(record.map(|record| Run::new(job.seed, &record, &job.cell.design)))
        };
        let found: Vec<_> =
            jobs.par_iter().map(read).collect::<std::io::Result<_>>().map_err(Error::at(&self.store.results))?;
        let mut missing = Vec::new();
        for (job, run) in jobs.into_iter().zip(found) {
            match run {
                Some(run) => {
                    self.reused += usize::from(is_own(&job));
                    self.agenda.record(&job, Ok(run));
                }
                None if is_own(&job) => missing.push(job),
                None => self.awaits_others = true,
            }
        }
        Ok(missing)
    }
}
