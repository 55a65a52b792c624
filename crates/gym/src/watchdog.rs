//! Ends a process that keeps us waiting for too long, or once the work is cancelled.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use qsweep_core::Cancel;

use crate::process::Process;

/// Patience is counted in ticks, so that time for which the machine slept does not count.
const TICK: Duration = Duration::from_millis(50);
const NOT_WAITING: u32 = u32::MAX;

pub struct Watchdog {
    process: Mutex<Process>,
    cancel: Mutex<Cancel>,
    ticks_left: AtomicU32,
    has_timed_out: AtomicBool,
}

impl Watchdog {
    pub fn start(process: Process, cancel: Cancel) -> std::io::Result<Arc<Self>> {
        let watchdog = Arc::new(Self {
            process: process.into(),
            cancel: cancel.into(),
            ticks_left: NOT_WAITING.into(),
            has_timed_out: false.into(),
        });
        let watched = Arc::downgrade(&watchdog);
        std::thread::Builder::new().spawn(move || watch(&watched))?;
        Ok(watchdog)
    }

    pub fn process(&self) -> MutexGuard<'_, Process> {
        self.process.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn cancel(&self) -> MutexGuard<'_, Cancel> {
        self.cancel.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Calls `wait`, and ends the process if that takes longer than `patience`.
    #[inline]
    pub fn guard<T>(&self, patience: Duration, wait: impl FnOnce() -> T) -> T {
        let ticks = patience.div_duration_f64(TICK) as u32;
        self.ticks_left.store(ticks.min(NOT_WAITING - 2) + 1, Relaxed);
        let result = wait();
        self.ticks_left.store(NOT_WAITING, Relaxed);
        result
    }

    pub fn has_timed_out(&self) -> bool {
        self.has_timed_out.load(Relaxed)
    }
}

fn watch(watched: &Weak<Watchdog>) {
    loop {
        std::thread::sleep(TICK);
        let Some(watchdog) = watched.upgrade() else { return };
        let count_down = |ticks| (ticks != NOT_WAITING).then(|| u32::saturating_sub(ticks, 1));
        match watchdog.ticks_left.try_update(Relaxed, Relaxed, count_down) {
            Ok(0) => {
                watchdog.has_timed_out.store(true, Relaxed);
                let mut process = watchdog.process();
                process.ask_for_its_stack();
                return process.kill();
            }
            Ok(_) if watchdog.cancel().is_cancelled() => return watchdog.process().kill(),
            _ => {}
        }
    }
}
