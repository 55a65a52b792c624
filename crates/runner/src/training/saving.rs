//! When a run saves its state.

use std::time::{Duration, Instant};

use qsweep_core::EnvError;

use super::Trainee;
use super::queue::Order;
use crate::store::{Checkpoint, Store};

/// Training goes on for at least this many times as long as the last checkpoint took.
const TRAINING_PER_SAVING: u32 = 60;
/// An interrupted run that would lose less than this is not saved.
const WORTH_SAVING: Duration = Duration::from_secs(1);

pub(super) struct Saver {
    /// `None` where the run's state cannot be saved.
    checkpoint: Option<Checkpoint>,
    period: Duration,
    last_saved: Instant,
    wait: Duration,
}

impl Saver {
    pub fn new(order: &Order, store: &Store, period: Duration) -> Self {
        let cell = &order.job.cell;
        let is_native = cell.env.python().is_none() && !cell.learner.is_python();
        let checkpoint = is_native.then(|| store.checkpoint(order.key, order.job.seed));
        Self { checkpoint, period, last_saved: Instant::now(), wait: period }
    }

    /// The run at its checkpoint, or at its start if there is no sound one.
    pub fn resume(&mut self, mut start: impl FnMut() -> Result<Trainee, EnvError>) -> Result<Trainee, EnvError> {
        let mut trainee = start()?;
        match self.checkpoint.as_ref().map(|checkpoint| checkpoint.restore(|archive| trainee.checkpoint(archive))) {
            Some(Err(_)) => {
                drop(trainee);
                start()
            }
            _ => Ok(trainee),
        }
    }

    pub fn save_if_due(&mut self, trainee: &mut Trainee) {
        self.save_after(self.wait, trainee);
    }

    pub fn save_before_leaving(&mut self, trainee: &mut Trainee) {
        self.save_after(WORTH_SAVING, trainee);
    }

    fn save_after(&mut self, wait: Duration, trainee: &mut Trainee) {
        let Some(checkpoint) = self.checkpoint.as_ref().filter(|_| self.last_saved.elapsed() >= wait) else { return };
        let start = Instant::now();
        if checkpoint
            .save(|archive| trainee.checkpoint(archive))
            .is_err_and(|error| error.kind() == std::io::ErrorKind::Unsupported)
        {
            self.checkpoint = None;
        }
        self.wait = self.period.max(TRAINING_PER_SAVING * start.elapsed());
        self.last_saved = Instant::now();
    }

    pub fn remove(&self) {
        self.checkpoint.iter().for_each(Checkpoint::remove);
    }
}
