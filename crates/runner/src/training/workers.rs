//! A thread that trains.

use std::collections::HashSet;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::Sender;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use qsweep_analysis::Run;
use qsweep_core::{Cancel, Episode, RunRecord};
use qsweep_gym::{Audit, Handle, Session, Trace};

use super::progress::UnderWay;
use super::queue::{self, Company, Order, Queue};
use super::saving::Saver;
use super::{Job, Trainee};
use crate::Error;
use crate::plan::Cell;
use crate::store::{Appender, Kind, Store};

/// The steps between two looks at whether to stop. Looking costs as much as a step of a table.
const STRIDE: u64 = 32;
/// One trace is enough, but its run may fail.
const TRACED_IN_COMPANY: usize = 8;
/// When a company may shed runs: its pace is known, and little of their work is lost.
const SHRINKING_TIME: Range<Duration> = Duration::from_secs(2)..Duration::from_secs(20);

/// What the threads of one sweep share.
pub(super) struct Workshop<'a> {
    pub queue: Queue,
    pub store: &'a Store,
    pub appender: &'a Appender,
    /// Set when the sweep is cancelled, has failed, or wants nothing more.
    pub stop: Cancel,
    /// Whether runs under way are then worth saving.
    pub cancel: &'a Cancel,
    pub checkpoint_period: Duration,
    /// Counts up as time passes. A change tells the threads to report, and is quicker to see than the time.
    pub ticks: AtomicU64,
    /// The runs that each thread has in hand.
    pub under_way: Vec<Mutex<Vec<UnderWay>>>,
    /// The causes for which a run has failed even when it was alone in a new process.
    pub own_faults: Mutex<HashSet<String>>,
    /// The slots for whose tuning, or for whose verdict, a trace has been stored. The first run to be stored gives it,
    /// so that neither a failure nor a kill leaves runs without one.
    pub traced: Mutex<HashSet<(usize, bool)>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn trace_slot(job: &Job) -> (usize, bool) {
    (job.slot, job.trial.is_some())
}

pub(super) enum Event {
    Ended {
        job: Job,
        result: Result<Box<Finished>, String>,
        seconds: f64,
    },
    /// The sweep cannot go on.
    Fatal(Error),
}

pub(super) struct Finished {
    pub run: Run,
    pub recent_return: Option<f64>,
    pub trace: Option<Trace>,
}

pub(super) fn recent_return(record: &RunRecord) -> Option<f64> {
    (!record.episodes.is_empty()).then(|| Episode::recent_mean(&record.episodes, |episode| episode.total_reward))
}

pub(super) struct Worker<'a> {
    workshop: &'a Workshop<'a>,
    number: usize,
    session: Session,
    events: Sender<Event>,
}

impl<'a> Worker<'a> {
    /// Trains until the queue is closed.
    pub fn work(workshop: &'a Workshop<'a>, number: usize, events: Sender<Event>) {
        let mut worker = Self { workshop, number, session: Session::new(workshop.stop.clone()), events };
        while let Some(company) = workshop.queue.take() {
            // The environment may have been found unfit for company since this one was formed.
            if company.len() > 1
                && company[0].job.cell.env.python().is_some_and(|python| python.instances_per_trip() == 1)
            {
                workshop.queue.add(queue::in_companies_of(1, company));
            } else if let Err(error) = worker.train(company) {
                let _ = worker.events.send(Event::Fatal(error));
            }
            worker.report(Vec::new());
        }
        worker.session.hand_on();
    }

    fn report(&self, runs: Vec<UnderWay>) {
        *lock(&self.workshop.under_way[self.number]) = runs;
    }

    fn train(&mut self, mut company: Company) -> Result<(), Error> {
        let start = Instant::now();
        let size = company.len();
        let is_retry = company[0].is_retry;
        if is_retry {
            self.session.restart();
        }
        self.session.begin(size);
        // Nothing that a run touches outlives it, so a panic leaves nothing half changed.
        let played = catch_unwind(AssertUnwindSafe(|| self.play(&mut company, start)));
        let results = played.unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            company.iter().map(|_| Err(format!("panicked: {}", message.unwrap_or("no message")))).collect()
        });
        if self.workshop.stop.is_cancelled()
            && !results.iter().flatten().any(|trainee| trainee.run.is_finished() && trainee.python_env.is_none())
        {
            self.session.restart();
            return Ok(());
        }

        let has_hung_alone = size == 1 && self.session.has_timed_out();
        let may_blame_others = (size > 1 || self.session.was_used()) && !is_retry && !has_hung_alone;
        let audit = self.session.audit();
        let are_void = match &audit {
            Audit::Edited(path) => return Err(edited(path)),
            Audit::Mingled => true,
            Audit::Ended => !is_retry && (size > 1 || results[0].is_ok()),
            Audit::Clean => false,
        };
        let has_recovered = is_retry && results[0].is_ok();
        if let Some(python) = company[0].job.cell.env.python().filter(|_| are_void || has_recovered) {
            python.stop_sharing();
        }

        let seconds = start.elapsed().as_secs_f64() / company.len() as f64;
        for (order, result) in company.into_iter().zip(results) {
            let mut own_faults = lock(&self.workshop.own_faults);
            let is_in_doubt = result.as_ref().is_err_and(|cause| may_blame_others && !own_faults.contains(cause));
            own_faults.extend(result.as_ref().err().filter(|_| is_retry).cloned());
            drop(own_faults);
            if are_void || is_in_doubt {
                // Runs that have only mingled need no new process.
                let is_retry = is_retry || audit != Audit::Mingled;
                self.workshop.queue.add(vec![vec![Order { is_retry, ..order }]]);
                continue;
            }
            let result = match result {
                Ok(trainee) => Ok(Box::new(self.store(&order, trainee)?)),
                Err(cause) => Err(beneath_name(&cause, &order.job)),
            };
            let _ = self.events.send(Event::Ended { job: order.job, result, seconds });
        }
        Ok(())
    }

    /// Steps the runs in turn until all have ended, or the sweep stops.
    fn play(&mut self, company: &mut Company, start: Instant) -> Vec<Result<Trainee, String>> {
        let workshop = self.workshop;
        let mut saver = Saver::new(&company[0], workshop.store, workshop.checkpoint_period);
        let begin = |(place, order): (usize, &Order)| {
            let trainee = saver
                .resume(|| Trainee::start(&order.job.cell, order.job.seed, &mut self.session))
                .map_err(|error| error.0)?;
            let may_be_traced = order.trace_key.is_some() && place < TRACED_IN_COMPANY;
            let needs_trace = may_be_traced && !lock(&workshop.traced).contains(&trace_slot(&order.job));
            if let Some(env) = trainee.python_env.as_ref().filter(|_| needs_trace) {
                env.start_trace(order.job.seed);
            }
            Ok(trainee)
        };
        let mut runs: Vec<Result<Trainee, String>> = company.iter().enumerate().map(begin).collect();
        let progress = |order: &Order, trainee: &Trainee| {
            let budget = order.job.cell.protocol.budget;
            budget.position(trainee.run.now()) as f64 / budget.amount() as f64
        };
        let at_first: Vec<_> = company
            .iter()
            .zip(&runs)
            .map(|(order, run)| run.as_ref().map_or((0.0, 0), |run| (progress(order, run), run.run.now().steps)))
            .collect();
        // In company, a run takes one step a turn, so that every trip to Python carries a move of each.
        let stride = if company.len() == 1 { STRIDE } else { 1 };
        let mut last_tick = workshop.ticks.load(Relaxed);
        let mut is_playing = true;
        let first_step = Instant::now();
        let mut may_shrink = company.len() > 1;
        while is_playing && !workshop.stop.is_cancelled() {
            is_playing = false;
            for run in &mut runs {
                let Ok(trainee) = run else { continue };
                match trainee.advance(stride) {
                    Ok(()) => is_playing |= !trainee.run.is_finished(),
                    Err(error) => *run = Err(error.0),
                }
            }
            let tick = workshop.ticks.load(Relaxed);
            if tick != last_tick {
                last_tick = tick;
                let status = |place: usize| {
                    let order = &company[place];
                    let trainee = runs[place].as_ref().ok()?;
                    let (share, steps) = at_first[place];
                    Some(UnderWay {
                        slot: order.job.slot,
                        share: progress(order, trainee),
                        share_now: progress(order, trainee) - share,
                        steps: trainee.run.now().steps - steps,
                        seconds: start.elapsed().as_secs_f64() / company.len() as f64,
                        recent_return: recent_return(trainee.run.record()),
                    })
                };
                let under_way: Vec<_> = (0..company.len()).filter_map(status).collect();
                if may_shrink && SHRINKING_TIME.contains(&first_step.elapsed()) {
                    may_shrink = !self.shrink(company, &under_way, first_step.elapsed());
                    runs.truncate(company.len());
                }
                self.report(under_way);
                runs.iter_mut().flatten().for_each(|trainee| saver.save_if_due(trainee));
            }
        }
        match &mut runs[0] {
            Ok(trainee) if !trainee.run.is_finished() && workshop.cancel.is_cancelled() => {
                saver.save_before_leaving(trainee)
            }
            Ok(_) => {}
            Err(_) => saver.remove(),
        }
        runs
    }

    /// Sends runs back to the queue if the company would take far too long, and says whether it has.
    fn shrink(&self, company: &mut Company, under_way: &[UnderWay], elapsed: Duration) -> bool {
        let runs_done: f64 = under_way.iter().map(|run| run.share).sum();
        let steps: u64 = under_way.iter().map(|run| run.steps).sum();
        let size = queue::affordable_company(elapsed.as_secs_f64() / runs_done, elapsed.as_secs_f64() / steps as f64);
        let is_too_large = 2 * size <= company.len();
        if is_too_large {
            self.workshop.queue.add(queue::in_companies_of(size, company.split_off(size)));
        }
        is_too_large
    }

    fn store(&self, order: &Order, trainee: Trainee) -> Result<Finished, Error> {
        let Job { cell, seed, .. } = &order.job;
        let Workshop { appender, store, checkpoint_period, .. } = self.workshop;
        let trace = trainee.python_env.as_ref().and_then(Handle::trace);
        let trace = trace.filter(|_| lock(&self.workshop.traced).insert(trace_slot(&order.job)));
        let trace = trace.and_then(|trace| self.as_played_alone(cell, trace));
        let record = trainee.run.into_record();
        let recent_return = recent_return(&record);
        if let Some((key, trace)) = order.trace_key.zip(trace.as_ref()) {
            appender.append(Kind::Trace, key, recent_return.unwrap_or(f64::MIN).to_bits(), trace)?;
        }
        appender.append(Kind::Run, order.key, *seed, &record)?;
        Saver::new(order, store, *checkpoint_period).remove();
        Ok(Finished { run: Run::new(*seed, &record, &cell.design), recent_return, trace })
    }

    /// A replay has one instance. Where the run's others may have changed its answers, through a module's state or a
    /// wrapper's statistics, the digest is taken again without them.
    fn as_played_alone(&self, cell: &Cell, trace: Trace) -> Option<Trace> {
        let python = cell.env.python()?;
        let has_others = cell.protocol.environments > 1 || cell.protocol.evaluate_every.is_some();
        let shares_state = has_others && self.session.had_state();
        if python.can_replay_alone(cell.protocol.environments) && !shares_state {
            return Some(trace);
        }
        let digest = Session::new(self.workshop.stop.clone()).replay(python, &trace).ok()??;
        Some(Trace { digest, ..trace })
    }
}

/// A cause as it stands in the list of failed runs, which names the environment already.
fn beneath_name(cause: &str, job: &Job) -> String {
    let name = format!("{}: ", job.cell.design.env);
    cause.strip_prefix(&name).unwrap_or(cause).replace('\n', "\n    ")
}

fn edited(path: &str) -> Error {
    Error::Failed(format!("{path} was changed during the sweep, which stops here so as not to mix two versions."))
}
