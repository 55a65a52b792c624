//! Hands runs to the threads as the agenda asks for them, and watches over them.

use std::collections::HashSet;
use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use indicatif::HumanCount;
use qsweep_core::Cancel;
use qsweep_core::text::count;

use super::memory::Allowance;
use super::progress::{self, Tally};
use super::queue::{self, Order, Queue};
use super::replay::Watched;
use super::workers::{Event, Worker, Workshop};
use super::{Job, Stock};
use crate::listener::rounded;
use crate::store::{Appender, Store};
use crate::{Error, Listener, Plan, Progress, SweepOptions};

const TICK: Duration = Duration::from_millis(50);
const SYNC_PERIOD: Duration = Duration::from_secs(1);

pub(super) struct Foreman<'a, 'p> {
    pub plan: &'p Plan,
    pub options: &'a SweepOptions,
    pub listener: &'a dyn Listener,
    pub stock: &'a mut Stock<'p>,
    pub watched: &'a mut [Watched<'p>],
    pub pool: &'a rayon::ThreadPool,
    pub allowance: Allowance,
}

/// What the foreman keeps count of.
#[derive(Default)]
struct Books {
    tallies: Vec<Tally>,
    open: usize,
    trained: usize,
}

impl Foreman<'_, '_> {
    /// Trains `jobs` and all that follow from them, and returns the number of runs that were stored.
    pub fn train(mut self, jobs: Vec<Job>, store: &Store, appender: &Appender) -> Result<usize, Error> {
        let start = Instant::now();
        let total = jobs.len() + (0..self.plan.cells.len()).map(|slot| self.to_come(slot)).sum::<usize>();
        let has_rounds = self.stock.agenda.rounds() > 1;
        self.allowance.threads = self.allowance.threads.min(if has_rounds { usize::MAX } else { total });
        let threads = self.allowance.threads;
        let at_least = if self.plan.question.settles_within.is_some() {
            ", and more until the comparisons are settled,"
        } else {
            ""
        };
        self.listener.remark(&format!("Training {}{at_least} on {}.", count(total, "run"), count(threads, "thread")));

        let workshop = &Workshop {
            queue: Queue::open(),
            store,
            appender,
            stop: Cancel::default(),
            cancel: &self.options.cancel,
            checkpoint_period: self.options.checkpoint_period,
            ticks: 0.into(),
            under_way: (0..threads).map(|_| Vec::new().into()).collect(),
            own_faults: HashSet::new().into(),
            traced: HashSet::new().into(),
        };
        let mut books = Books { tallies: vec![Tally::default(); self.plan.cells.len()], ..Books::default() };
        self.hand_out(jobs, workshop, &mut books);
        let (sender, events) = channel();
        let result = std::thread::scope(|scope| {
            let spawn = |(number, sender)| {
                std::thread::Builder::new().spawn_scoped(scope, move || Worker::work(workshop, number, sender))
            };
            let started =
                std::iter::repeat_n(sender, threads).enumerate().try_for_each(|thread| spawn(thread).map(drop));
            let started = started.map_err(|error| Error::Failed(format!("cannot start the threads: {error}")));
            let result = started.and_then(|()| self.oversee(workshop, &events, &mut books));
            workshop.stop.cancel();
            workshop.queue.close();
            result
        });
        // Some runs may have ended while the threads were stopping.
        let result = events.try_iter().try_for_each(|event| self.book(event, &mut books)).and(result);

        self.listener.progress(&Progress { is_over: true, ..self.progress(workshop, &books) });
        let seconds = start.elapsed().as_secs_f64();
        let rate = HumanCount((books.tallies.iter().map(|tally| tally.steps).sum::<u64>() as f64 / seconds) as u64);
        self.listener.remark(&format!(
            "Trained {} in {}: {rate} steps a second.",
            count(books.trained, "run"),
            rounded(seconds)
        ));
        appender.sync().and(result).map(|()| books.trained)
    }

    fn to_come(&self, slot: usize) -> usize {
        if self.options.shard.is_some() { 0 } else { self.stock.agenda.runs_to_come(slot) }
    }

    fn oversee(&mut self, workshop: &Workshop, events: &Receiver<Event>, books: &mut Books) -> Result<(), Error> {
        let threads = self.allowance.threads;
        let few = (2 * threads * self.plan.cells.len()).min(books.open / 2);
        let mut last_tick = Instant::now();
        let mut last_sync = Instant::now();
        while books.open > 0 && !self.stock.agenda.is_done() {
            for event in events.recv_timeout(TICK).into_iter().chain(events.try_iter()) {
                self.book(event, books)?;
            }
            if self.options.cancel.is_cancelled() {
                return Err(Error::Interrupted);
            }
            let mut jobs = self.pool.install(|| self.stock.missing())?;
            if jobs.is_empty()
                && (1..threads).contains(&books.open)
                && workshop.queue.is_empty()
                && self.options.shard.is_none()
            {
                let ahead = self.stock.agenda.jobs_ahead();
                jobs = self.pool.install(|| self.stock.fetch(ahead))?;
            }
            self.hand_out(jobs, workshop, books);
            if last_tick.elapsed() >= TICK {
                last_tick = Instant::now();
                workshop.ticks.fetch_add(1, Relaxed);
                workshop.queue.sort_last(few, |job| books.tallies[job.slot].seconds_a_run());
                self.listener.progress(&self.progress(workshop, books));
            }
            if last_sync.elapsed() >= SYNC_PERIOD {
                last_sync = Instant::now();
                workshop.appender.sync()?;
            }
        }
        Ok(())
    }

    fn hand_out(&self, jobs: Vec<Job>, workshop: &Workshop, books: &mut Books) {
        if jobs.is_empty() {
            return;
        }
        books.open += jobs.len();
        let keys = &self.stock.keys;
        let order = |job: Job| {
            books.tallies[job.slot].open += 1;
            let is_traced = job.cell.env.python().is_some_and(|python| python.is_reproducible);
            Order {
                key: keys.of_runs(job.slot, &job.cell),
                trace_key: is_traced.then(|| keys.of_traces(job.slot)),
                is_retry: false,
                job,
            }
        };
        workshop.queue.add(queue::companies(
            jobs.into_iter().map(order).collect(),
            self.allowance.threads,
            self.allowance.bytes,
        ));
    }

    fn book(&mut self, event: Event, books: &mut Books) -> Result<(), Error> {
        let (job, mut result, seconds) = match event {
            Event::Ended { job, result, seconds } => (job, result, seconds),
            Event::Fatal(error) => return Err(error),
        };
        books.open -= 1;
        let tally = &mut books.tallies[job.slot];
        *tally = Tally { ended: tally.ended + 1, open: tally.open - 1, seconds: tally.seconds + seconds, ..*tally };
        if let Ok(finished) = &mut result {
            books.trained += 1;
            tally.steps += finished.run.steps.unwrap_or(0);
            tally.add_return(finished.recent_return);
            if let Some(watched) =
                self.watched.iter_mut().find(|watched| watched.slots.contains(&job.slot) && watched.witness.is_none())
            {
                watched.witness = finished.trace.take();
            }
        }
        self.stock.agenda.record(&job, result.map(|finished| finished.run));
        Ok(())
    }

    fn progress(&self, workshop: &Workshop, books: &Books) -> Progress {
        let under_way: Vec<_> = workshop
            .under_way
            .iter()
            .flat_map(|runs| runs.lock().unwrap_or_else(PoisonError::into_inner).clone())
            .collect();
        progress::sum_up(self.plan, &books.tallies, &under_way, |slot| self.to_come(slot), self.allowance.threads)
    }
}
